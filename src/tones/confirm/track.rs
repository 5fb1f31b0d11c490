//! Finds the best track of a block in plain code. It is the twin of the back ends, and its score is the one that counts.

use rayon::prelude::*;

use super::line::Line;
use crate::error::Error;
use crate::tones::grid::{BLOCK_CELLS, Block, Grid, RATE_STEP_BINS};
use crate::tones::scores::{Scores, compressed};
use crate::tones::screen::{self, Screen, Source, Width};
use crate::tones::spectra::{Spectra, Zoom};
use crate::tones::watch::Watch;

/// A strip's bins on each side, and its points in each bin.
const ZOOM: [usize; 2] = [128, 2];
const DRIFTS_IN_TREE: usize = 400;

/// The best track of a block.
pub(super) struct Track {
    pub block: Block,
    pub score: f32,
    pub line: Line,
    /// What each spectrum adds to the score.
    pub gains: Vec<f32>,
}

pub(in crate::tones) struct PlainScreen {
    pub grid: Grid,
    pub(super) scores: Scores,
    widths: Vec<Width>,
}

impl PlainScreen {
    pub fn new(grid: Grid, scores: &Scores) -> Self {
        Self { grid, scores: scores.clone(), widths: screen::widths(&grid, DRIFTS_IN_TREE, 1) }
    }

    /// How far a back end's score of a faint track may be from ours.
    pub fn tolerance(&self, width: usize) -> f32 {
        screen::tolerance(&self.scores, &self.grid, width, &self.widths[width].trees[0])
    }

    pub(super) fn best_tracks(
        &self,
        spectra: &Spectra,
        blocks: &[Block],
        watch: &Watch,
    ) -> Result<Vec<Track>, Error> {
        let best = |&block| watch.check().map(|()| watch.time("confirm", || self.best_track(spectra, block)));
        blocks.par_iter().map(best).collect()
    }

    fn best_track(&self, spectra: &Spectra, block: Block) -> Track {
        let (grid, Block { rate, width, index }) = (&self.grid, block);
        let (map, trees) = (self.map(spectra, block), &self.widths[width].trees);
        let (mut highest, mut best) = (f32::MIN, (&trees[0], 0, 0));
        for tree in trees {
            for (row, sums) in tree.sums(&map, grid.block_cells(width)).iter().enumerate() {
                if sums.iter().fold(false, |any, &sum| any | (sum > highest)) {
                    highest = sums.iter().copied().fold(highest, f32::max);
                    best = (tree, row, sums.iter().position(|&sum| sum == highest).unwrap_or(0));
                }
            }
        }
        let ((tree, row, cell), terms, bins) = (best, grid.terms(width) as f32, f64::from(1 << width));
        let gain = |(row, offset): (&Vec<f32>, usize)| {
            (row[cell + offset] - terms / grid.spectra as f32) / terms.sqrt()
        };
        let taken_out = f64::from(RATE_STEP_BINS * rate);
        let left = f64::from(tree.drifts.start() + row as i32) * bins / (2 * grid.spectra - 2) as f64;
        // The drift that is left moves a tone's peak to where it is half-way through the spectrum.
        let start = ((index * BLOCK_CELLS + cell + 1) as f64 * bins - 1.0 - left) / 2.0;
        Track {
            block,
            score: self.scores.of_sum(width, highest.into()),
            line: Line { start, slope: taken_out + left, width: bins },
            gains: map.iter().zip(tree.path(row)).map(gain).collect(),
        }
    }

    /// The cells that a block's tracks pass through: `map[spectrum][cell]`, with the lead.
    fn map(&self, spectra: &Spectra, Block { rate, width, index }: Block) -> Vec<Vec<f32>> {
        let (grid, lead) = (&self.grid, self.grid.reach(width));
        let count = (grid.block_cells(width) + 2 * lead + 2) << width;
        let mut zoom = Zoom::new(grid, count / 2 + 1, (RATE_STEP_BINS * rate).into(), ZOOM);
        let row = |spectrum: usize| {
            let first = (((index * BLOCK_CELLS) as i64 - lead as i64) << width) + grid.shear(rate, spectrum);
            let mut cells = vec![0.0; count];
            for own in spectra.at(spectrum) {
                for ((cell, power), at) in cells.iter_mut().zip(zoom.powers(own, first)).zip(first..) {
                    *cell += power / own.level(at >> 1);
                }
            }
            cells.iter_mut().for_each(|cell| *cell = compressed(*cell, self.scores.knee));
            for _ in 0..width {
                cells = cells.windows(3).step_by(2).map(|near| near[0] + near[2]).collect();
            }
            cells.resize(self.widths[width].length - grid.cells(width) + grid.block_cells(width), 0.0);
            cells
        };
        (0..grid.spectra).map(row).collect()
    }
}

/// Spectra that are too short for the fast back ends are few, and are searched by this one.
impl Screen for PlainScreen {
    fn scores(&mut self, source: Source, rates: &[i32], watch: &Watch) -> Result<Vec<f32>, Error> {
        let Source::Host(samples) = source else { unreachable!("only a device keeps samples on a device") };
        let (spectra, mut scores) = (Spectra::new(&self.grid, samples, watch)?, Vec::new());
        for &rate in rates {
            let tracks = self.best_tracks(&spectra, &Vec::from_iter(self.grid.blocks(rate)), watch)?;
            scores.extend(tracks.iter().map(|track| track.score));
        }
        Ok(scores)
    }
}
