//! The back ends, which give the highest score of every block of tracks. They only say where the host should look.
//!
//! Both keep cells as 16-bit integers, in a *map* for each chirp rate. A map's row is one spectrum, at every width:
//!
//! ```text
//!   | lead | cells of width 0 | overhang || lead | cells of width 1 | overhang || …
//! ```
//!
//! Each row is rotated so that a tone of exactly the map's chirp rate stays in one column. A spectrum is a circle, so
//! the lead repeats its last cells and the overhang its first.

pub(super) mod cpu;
mod cpu_cells;
mod cpu_stack;
mod kernels;
pub(super) mod known_answer;
mod launches;
pub(super) mod opencl;
#[cfg(test)]
mod tests;

use super::cut::store::Resident;
use super::grid::Grid;
use super::samples::Sample;
use super::scores::{CELL_STEPS, Scores};
use super::tree::{ROW_UNIT, Tree};
use super::watch::Watch;
use crate::error::Error;

/// Where a subband's samples are.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Host(&'a [Sample]),
    /// Only the screen of that device can read them.
    Device(Resident<'a>),
}

pub(super) trait Screen: Send {
    /// For each of the chirp rates in turn, the highest score of each of [`Grid::blocks`].
    fn scores(&mut self, source: Source, rates: &[i32], watch: &Watch) -> Result<Vec<f32>, Error>;
}

/// One width's part of a map's row, and the trees that add it up.
pub(super) struct Width {
    pub trees: Vec<Tree>,
    /// Where it starts in the row, and its length with the lead and the overhang.
    pub start: usize,
    pub length: usize,
}

/// The widths of a grid, with up to `drifts_in_tree` drifts in each tree. Each column of a row holds `segments` cells.
pub(super) fn widths(grid: &Grid, drifts_in_tree: usize, segments: usize) -> Vec<Width> {
    let mut end = 0;
    let width = |width: usize| {
        let trees = Tree::fan(grid.spectra, grid.reach(width), drifts_in_tree);
        // The next width reads a little past the last cell.
        let length =
            grid.cells(width) / segments + trees.iter().map(|tree| tree.overhang).fold(ROW_UNIT, usize::max);
        end += length;
        Width { trees, start: end - length, length }
    };
    (0..grid.widths).map(width).collect()
}

fn row_length(widths: &[Width]) -> usize {
    widths.iter().map(|width| width.length).sum()
}

/// The score that a tree's integer stands for.
fn score(scores: &Scores, grid: &Grid, width: usize, tree: &Tree, integer: u32) -> f32 {
    // A wider cell is the mean of two, rounded up.
    let rounded_up = 0.25 * (width * grid.spectra) as f64;
    scores.of_sum(
        width,
        (f64::from(integer) * tree.unit + tree.dropped - rounded_up) * cell_power(scores, width),
    )
}

/// The power that an integer of 1 in a cell stands for.
fn cell_power(scores: &Scores, width: usize) -> f64 {
    f64::from(scores.knee / CELL_STEPS) * f64::from(1 << width)
}

/// How far a back end's score of a faint track may be from the host's. It allows five standard deviations of the
/// integers' rounding, and of what the host loses by looking at a strip of the spectrum only.
pub(super) fn tolerance(scores: &Scores, grid: &Grid, width: usize, tree: &Tree) -> f32 {
    const STRIP_VARIANCE: f64 = 0.06 * 0.06;
    let rounding = (tree.variance + grid.spectra as f64 / 8.0) * cell_power(scores, width).powi(2);
    5.0 * (STRIP_VARIANCE + rounding / grid.terms(width)).sqrt() as f32
}
