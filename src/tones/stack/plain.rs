//! Finds the best path through one block of a map, in floats and plain code.

use super::map::MapLayout;
use crate::tones::grid::Grid;

const DRIFTS_IN_TREE: usize = 400;

pub(in crate::tones) struct PlainStack {
    pub layout: MapLayout,
}

/// The path with the highest sum.
pub(in crate::tones) struct BestPath {
    pub sum: f32,
    /// The cell of the block at which it starts.
    pub cell: usize,
    /// The cells that it moves from the first spectrum to the last.
    pub drift: i32,
    /// What it takes from each spectrum.
    pub values: Vec<f32>,
}

impl PlainStack {
    pub fn new(grid: Grid) -> Self {
        Self { layout: MapLayout::new(grid, DRIFTS_IN_TREE, 1) }
    }

    /// How many cells of width 0 make a block's row at this width, from the start of its lead on.
    pub fn narrow_cells(&self, width: usize) -> usize {
        let grid = &self.layout.grid;
        (grid.block_cells(width) + 2 * grid.reach(width) + 2) << width
    }

    /// `narrow_rows` gives those cells for each spectrum.
    pub fn best_path(&self, width: usize, narrow_rows: impl Iterator<Item = Vec<f32>>) -> BestPath {
        let map: Vec<Vec<f32>> = narrow_rows.map(|cells| self.widened(cells, width)).collect();
        let trees = &self.layout.sections[width].trees;
        let mut highest = f32::MIN;
        let mut best_tree = &trees[0];
        let mut best_row = 0;
        let mut cell = 0;
        for tree in trees {
            for (row, sums) in tree.sums(&map, self.layout.grid.block_cells(width)).iter().enumerate() {
                // Unlike `any`, this fold is done in vectors.
                let has_higher = sums.iter().fold(false, |found, &sum| found | (sum > highest));
                if has_higher {
                    highest = sums.iter().copied().fold(highest, f32::max);
                    best_tree = tree;
                    best_row = row;
                    cell = sums.iter().position(|&sum| sum == highest).unwrap_or(0);
                }
            }
        }
        let offsets = best_tree.path(best_row);
        let values = map.iter().zip(offsets).map(|(cells, offset)| cells[cell + offset]).collect();
        BestPath { sum: highest, cell, drift: best_tree.drifts.start() + best_row as i32, values }
    }

    fn widened(&self, mut cells: Vec<f32>, width: usize) -> Vec<f32> {
        for _ in 0..width {
            cells = cells.windows(3).step_by(2).map(|near| near[0] + near[2]).collect();
        }
        let grid = &self.layout.grid;
        let overhang = self.layout.sections[width].length - grid.cells(width);
        cells.resize(grid.block_cells(width) + overhang, 0.0);
        cells
    }
}
