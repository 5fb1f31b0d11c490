//! Finds the best path through one block of a map, in floats and plain code.

use super::map::MapLayout;
use super::tree::sums;
use crate::tones::grid::Grid;
use crate::tones::scores::Scores;

const DRIFTS_IN_TREE: usize = 400;

pub(in crate::tones) struct PlainStack {
    pub layout: MapLayout,
}

/// The path with the highest score.
pub(in crate::tones) struct BestPath {
    pub score: f32,
    /// The part of the integration in which it has that score.
    pub part: usize,
    /// The cell of the block at which it starts.
    pub cell: usize,
    /// The cells that it moves from the first spectrum to the last.
    pub drift: i32,
    /// What it takes from each spectrum of its part.
    pub values: Vec<f32>,
    /// The cell and the drift of the best path over the whole integration, if that is high enough for a lead.
    pub lead: Option<(usize, i32)>,
}

impl PlainStack {
    pub fn new(grid: Grid) -> Self {
        Self { layout: MapLayout::new(grid, DRIFTS_IN_TREE, 1) }
    }

    /// How many cells of width 0 make a block's row at this width, from the start of its lead on.
    pub fn narrow_cells(&self, width: usize) -> usize {
        let grid = &self.layout.grid;
        (grid.block_cells(width) + 2 * grid.reach(width) + 2) * grid.cell_step(width)
    }

    /// `narrow_rows` gives those cells for each spectrum.
    pub fn best_path(
        &self,
        scores: &Scores,
        width: usize,
        narrow_rows: impl Iterator<Item = Vec<f32>>,
    ) -> BestPath {
        let map: Vec<Vec<f32>> = narrow_rows.map(|cells| self.widened(cells, width)).collect();
        let cells = self.layout.grid.block_cells(width);
        let mut best =
            BestPath { score: f32::MIN, part: 0, cell: 0, drift: 0, values: Vec::new(), lead: None };
        let mut lead_score = scores.lead_score.filter(|_| width == 0).unwrap_or(f32::MAX);
        for tree in &self.layout.sections[width].trees {
            let below = tree.below_root(&map, cells);
            for (index, part) in scores.parts.iter().enumerate() {
                for (row, terms) in tree.rows_of(part) {
                    let sums = sums(&below, terms, cells);
                    // The bits of sums that are not negative are in the same order. Those are compared in vectors.
                    let highest =
                        f32::from_bits(sums.iter().map(|sum| sum.to_bits() as i32).fold(0, i32::max) as u32);
                    let score = scores.of_sum(width, index, highest.into());
                    let cell = || sums.iter().position(|&sum| sum == highest).unwrap_or(0);
                    let drift = tree.drifts[row];
                    if score > best.score {
                        best = BestPath { score, part: index, cell: cell(), drift, ..best };
                    }
                    if index == 0 && score > lead_score {
                        lead_score = score;
                        best.lead = Some((cell(), drift));
                    }
                }
            }
        }
        best.values = self.values_along(&best, scores, width, &map);
        best
    }

    fn values_along(&self, path: &BestPath, scores: &Scores, width: usize, map: &[Vec<f32>]) -> Vec<f32> {
        let trees = &self.layout.sections[width].trees;
        let tree =
            trees.iter().find(|tree| tree.drifts.contains(&path.drift)).expect("a path is some tree's");
        let offsets = tree.path(tree.drifts.partition_point(|&drift| drift < path.drift));
        let spectra = scores.parts[path.part].spectra.clone();
        spectra.map(|spectrum| map[spectrum][path.cell + offsets[spectrum]]).collect()
    }

    fn widened(&self, mut cells: Vec<f32>, width: usize) -> Vec<f32> {
        let grid = &self.layout.grid;
        for wider in 1..=width {
            cells = if grid.cell_step(wider) == 1 {
                cells.windows(2).map(|near| near[0] + near[1]).collect()
            } else {
                cells.windows(3).step_by(2).map(|near| near[0] + near[2]).collect()
            };
        }
        let overhang = self.layout.sections[width].length - grid.cells(width);
        cells.resize(grid.block_cells(width) + overhang, 0.0);
        cells
    }
}
