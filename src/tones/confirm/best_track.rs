//! Finds the best track of a block in plain code. It is the twin of the back ends, and its score is the one that counts.

use rayon::prelude::*;

use super::line::Line;
use super::powers::{Corridor, Noise, Powers};
use crate::error::Error;
use crate::sky::Track;
use crate::tones::grid::{BLOCK_CELLS, Grid, RATE_STEP_BINS, TrackBlock};
use crate::tones::scores::{Scores, compressed};
use crate::tones::stack::plain::PlainStack;
use crate::tones::watch::Watch;

/// The best track of a block.
pub(in crate::tones) struct BestTrack {
    pub block: TrackBlock,
    pub score: f32,
    pub(super) line: Line,
    /// What each spectrum adds to the score.
    pub(super) gains: Vec<f32>,
}

pub(in crate::tones) struct TrackFinder {
    pub grid: Grid,
    pub scores: Scores,
    stack: PlainStack,
}

impl TrackFinder {
    pub fn new(grid: Grid, scores: &Scores) -> Self {
        Self { grid, scores: scores.clone(), stack: PlainStack::new(grid) }
    }

    /// How far a back end's score of a faint track may be from ours.
    pub fn tolerance(&self, width: usize) -> f32 {
        self.stack.layout.tolerance(&self.scores, width)
    }

    /// It works on the current pool's threads.
    pub fn best_tracks(
        &self,
        powers: &impl Powers,
        blocks: &[TrackBlock],
        watch: &Watch,
    ) -> Result<Vec<BestTrack>, Error> {
        let best = |&block| {
            watch.check()?;
            Ok(watch.time("confirm", || self.best_track(powers, block)))
        };
        blocks.par_iter().map(best).collect()
    }

    fn best_track(&self, powers: &impl Powers, block: TrackBlock) -> BestTrack {
        let grid = &self.grid;
        let path = self.stack.best_path(block.width, self.narrow_rows(powers, block));
        let terms = grid.terms(block.width) as f32;
        let noise_in_cell = terms / grid.spectra as f32;
        let gains = path.values.iter().map(|value| (value - noise_in_cell) / terms.sqrt()).collect();

        let width_bins = f64::from(1 << block.width);
        let drift_taken_out = f64::from(RATE_STEP_BINS * block.rate);
        let drift_left = f64::from(path.drift) * width_bins / (2 * grid.spectra - 2) as f64;
        let first_cell = block.index * BLOCK_CELLS + path.cell;
        // The drift that is left moves a tone's peak to where it is half-way through the spectrum.
        let start = ((first_cell + 1) as f64 * width_bins - 1.0 - drift_left) / 2.0;
        let line = Line { track: Track::starting_at(start, drift_taken_out + drift_left), width: width_bins };
        BestTrack { block, score: self.scores.of_sum(block.width, path.sum.into()), line, gains }
    }

    /// For each spectrum, the cells of width 0 that a block's tracks pass through.
    fn narrow_rows(&self, powers: &impl Powers, block: TrackBlock) -> impl Iterator<Item = Vec<f32>> {
        let grid = &self.grid;
        let count = self.stack.narrow_cells(block.width);
        let first_cell = ((block.index * BLOCK_CELLS) as i64 - grid.reach(block.width) as i64) << block.width;
        let corridor = Corridor {
            drift: (RATE_STEP_BINS * block.rate).into(),
            bins: count / 2 + 1,
            points_per_bin: 2,
            first_points: (0..grid.spectra)
                .map(|spectrum| first_cell + grid.shear(block.rate, spectrum))
                .collect(),
            noise: Noise::Local,
        };
        let knee = self.scores.knee;
        powers.along(corridor).map(move |mut cells| {
            cells.truncate(count);
            for cell in &mut cells {
                *cell = compressed(*cell, knee);
            }
            cells
        })
    }
}
