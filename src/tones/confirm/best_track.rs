//! Finds the best track of a block in plain code. It is the twin of the back ends, and its score is the one that counts.

use std::sync::Arc;

use rayon::prelude::*;

use super::measure::middle;
use super::powers::{Noise, Powers, Strip};
use crate::error::Error;
use crate::sky::Curve;
use crate::tones::grid::{BLOCK_CELLS, Grid, RATE_STEP_BINS, TrackBlock};
use crate::tones::scores::Scores;
use crate::tones::stack::map::Lead;
use crate::tones::stack::plain::PlainStack;
use crate::tones::watch::Watch;

/// The best track of a block.
pub(in crate::tones) struct BestTrack {
    pub block: TrackBlock,
    pub score: f32,
    pub ln_false_alarms: f64,
    pub lead: Option<Lead>,
    /// It is straight, and its span is the part of the integration that has the score.
    pub(super) curve: Curve,
    /// How far its power is above the noise's, in each spectrum of that part.
    pub(super) excesses: Vec<f64>,
}

pub(in crate::tones) struct TrackFinder {
    pub grid: Grid,
    pub scores: Scores,
    stack: Arc<PlainStack>,
}

impl TrackFinder {
    pub fn new(grid: Grid, scores: &Scores) -> Self {
        Self { grid, scores: scores.clone(), stack: Arc::new(PlainStack::new(grid)) }
    }

    /// One for a grid that differs only in its noise.
    pub fn on_grid(&self, grid: Grid) -> Self {
        Self { grid, scores: self.scores.on_grid(grid), stack: Arc::clone(&self.stack) }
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
        let path = self.stack.best_path(&self.scores, block.width, self.narrow_rows(powers, block));
        let noise_in_cell = grid.powers_in_bin() as f32 * (1 << block.width) as f32;
        let excesses: Vec<f64> = path.values.iter().map(|value| f64::from(value - noise_in_cell)).collect();
        let ln_false_alarms = self.scores.ln_false_alarms_of_score(block.width, path.part, path.score);

        let mut line = grid.line_of(block, path.cell, path.drift);
        // The spectrum is a circle, and the line must be on it while it is on.
        let spectra = &self.scores.parts[path.part].spectra;
        let length = grid.length as f64;
        line.frequency -= line.at(spectra.start as f64 + middle(&excesses)).div_euclid(length) * length;
        let curve = Curve::straight(line, spectra.start as f64..spectra.end as f64);
        let lead = path.lead.map(|(cell, drift)| Lead { block, cell, drift });
        BestTrack { block, score: path.score, ln_false_alarms, lead, curve, excesses }
    }

    /// For each spectrum, the cells of width 0 that a block's tracks pass through.
    fn narrow_rows(&self, powers: &impl Powers, block: TrackBlock) -> impl Iterator<Item = Vec<f32>> {
        let grid = &self.grid;
        let first_cell = ((block.index * BLOCK_CELLS) as i64 - grid.reach(block.width) as i64)
            * grid.cell_step(block.width) as i64;
        (0..grid.spectra).map(move |spectrum| {
            let strip = Strip {
                drift: (RATE_STEP_BINS * block.rate).into(),
                lowest_bin: (first_cell + grid.shear(block.rate, spectrum)) as f64
                    / grid.cells_per_bin() as f64,
                points: self.stack.narrow_cells(block.width),
                points_per_bin: grid.cells_per_bin(),
                noise: Noise::Local,
                is_windowed: false,
            };
            let mut cells = powers.strip(spectrum, 0..grid.polarisations, strip);
            for cell in &mut cells {
                *cell = self.scores.scale.compressed(*cell);
            }
            cells
        })
    }
}
