//! The layout of a map, and what its integers stand for.
//!
//! The fast back ends keep cells as 16-bit integers, in a *map* for each chirp rate. A map's row is one spectrum, at
//! every width:
//!
//! ```text
//!   | lead | cells of width 0 | overhang || lead | cells of width 1 | overhang || …
//! ```
//!
//! Each row is rotated so that a tone of exactly the map's chirp rate stays in one column. A spectrum is a circle, so
//! the lead repeats its last cells and the overhang its first.
//!
//! A wider cell is made of two narrower ones. For voltages it is their mean, rounded up. A ladder has so many widths that
//! the noise of means would fall below one step. So it takes their mean only on even rungs, rounded to an odd number so that
//! there is no bias. On odd rungs it takes their sum, less the [`PEDESTAL`].

use super::tree::{ROW_UNIT, Tree};
use crate::compute::statistics::bisect;
use crate::sky::Curve;
use crate::tones::grid::{Grid, TrackBlock};
use crate::tones::parts::Part;
use crate::tones::scores::{CELL_STEPS, PEDESTAL, Scores};

pub(in crate::tones) struct MapLayout {
    pub grid: Grid,
    /// One for each width.
    pub sections: Vec<Section>,
}

/// One width's cells in a row, and the trees that add them up.
pub(in crate::tones) struct Section {
    pub trees: Vec<Tree>,
    /// Where it starts in the row.
    pub start: usize,
    /// Its length with the lead and the overhang.
    pub length: usize,
}

/// What a back end says of some blocks.
#[derive(Default, PartialEq)]
pub(in crate::tones) struct Stacked {
    /// The highest score of each.
    pub scores: Vec<f32>,
    pub leads: Vec<Lead>,
}

/// The best track of a block of width 0, over the whole integration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::tones) struct Lead {
    pub block: TrackBlock,
    /// The cell of the block at which it starts, and the cells that it moves from the first spectrum to the last.
    pub cell: usize,
    pub drift: i32,
}

impl Stacked {
    pub fn append(&mut self, later: Self) {
        self.scores.extend(later.scores);
        self.leads.extend(later.leads);
    }
}

impl Lead {
    pub fn curve(&self, grid: &Grid) -> Curve {
        let mut line = grid.line_of(self.block, self.cell, self.drift);
        // The spectrum is a circle, and the line must be on it half-way through.
        let length = grid.length as f64;
        line.frequency -= line.at(grid.spectra as f64 / 2.0).div_euclid(length) * length;
        Curve::straight(line, 0.0..grid.spectra as f64)
    }
}

impl MapLayout {
    /// Each tree has up to `drifts_in_tree` drifts. Each column of a row holds `cells_in_column` cells.
    pub fn new(grid: Grid, drifts_in_tree: usize, cells_in_column: usize) -> Self {
        let mut sections = Vec::new();
        let mut start = 0;
        for width in 0..grid.widths {
            let trees = Tree::fan(grid.spectra, &Vec::from_iter(grid.drifts(width)), drifts_in_tree);
            // The next width reads a little past the last cell.
            let overhang = trees.iter().map(|tree| tree.overhang).fold(ROW_UNIT, usize::max);
            let length = grid.cells(width) / cells_in_column + overhang;
            sections.push(Section { trees, start, length });
            start += length;
        }
        Self { grid, sections }
    }

    pub fn row_length(&self) -> usize {
        self.sections.iter().map(|section| section.length).sum()
    }

    /// The score of a block, from the highest integer in each slot.
    pub fn score(&self, scores: &Scores, width: usize, highest: impl Fn(usize) -> u32) -> f32 {
        let of_part =
            |(index, part): (usize, &Part)| self.part_score(scores, width, index, highest(part.slot));
        scores.parts.iter().enumerate().map(of_part).fold(f32::MIN, f32::max)
    }

    fn part_score(&self, scores: &Scores, width: usize, part: usize, integer: u32) -> f32 {
        let tree = &self.sections[width].trees[0];
        let cell_power = self.cell_power(scores, width);
        // What a cell has more than its power over that.
        let offset = match self.grid.ladder {
            Some(_) => f64::from(PEDESTAL) - scores.grid.powers_in_bin() * f64::from(1 << width) / cell_power,
            None => 0.25 * width as f64,
        };
        let spectra = scores.parts[part].spectra.len() as f64;
        let cells =
            f64::from(integer) * tree.unit + spectra * (tree.dropped / self.grid.spectra as f64 - offset);
        scores.of_sum(width, part, cells * cell_power)
    }

    /// A track of this width is a lead only if its integer is above this.
    pub fn lead_floor(&self, scores: &Scores, width: usize) -> u16 {
        let Some(least) = scores.lead_score.filter(|_| width == 0) else { return u16::MAX };
        bisect(0.0..u16::MAX.into(), |integer| self.part_score(scores, 0, 0, integer as u32) >= least) as u16
    }

    /// How far a back end's score of a faint track may be from the host's. It allows five standard deviations of the
    /// integers' rounding, and of what the host loses by looking at a strip of the spectrum only.
    pub fn tolerance(&self, scores: &Scores, width: usize) -> f32 {
        const STRIP_VARIANCE: f64 = 0.06 * 0.06;
        let tree = &self.sections[width].trees[0];
        // In a ladder, each halving adds as much again.
        let roundings = if self.grid.ladder.is_some() { 2 + width / 2 } else { 1 };
        let in_cells = tree.variance + (roundings * self.grid.spectra) as f64 / 8.0;
        let rounding = in_cells * self.cell_power(scores, width).powi(2);
        5.0 * (STRIP_VARIANCE + rounding / scores.grid.terms(width)).sqrt() as f32
    }

    /// The power that an integer of 1 in a cell stands for.
    fn cell_power(&self, scores: &Scores, width: usize) -> f64 {
        let halvings = if self.grid.ladder.is_some() { width / 2 } else { width };
        f64::from(scores.scale.knee / CELL_STEPS) * f64::from(1 << halvings)
    }
}
