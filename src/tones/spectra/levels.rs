//! The level of the noise in each spectrum, as far as it changes slowly along the band.
//!
//! It is measured in *runs* of bins, and is the product of two things. The *shape* is that of all spectra together, so a tone
//! that drifts adds little to it, and short runs can follow a filter's edge. Each spectrum's *gain* is averaged over so many
//! runs that even the fastest tone adds little to that.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use crate::compute::statistics::median;
use crate::tones::grid::Grid;

pub(super) const RUN_BINS: usize = 512;
/// A gain is averaged over this many times the bins of the top rung.
const GAIN_WIDTHS: usize = 32;

pub(super) struct Levels {
    bins: usize,
    /// For each run, the level in the usual spectrum.
    shape: Vec<f32>,
    /// `gains[spectrum][run]`
    gains: Vec<Vec<f32>>,
}

/// The runs of this many bins. They are as nearly equal as can be.
pub(super) fn runs(bins: usize) -> impl Iterator<Item = Range<usize>> {
    let count = (bins / RUN_BINS).max(1);
    (0..count).map(move |run| bins * run / count..bins * (run + 1) / count)
}

/// A gain is averaged over this many bins to each side.
pub(super) fn gain_reach(grid: &Grid) -> usize {
    ((GAIN_WIDTHS << (grid.widths - 1)) / 2).max(RUN_BINS)
}

impl Levels {
    /// `means[spectrum][run]` is NaN where there is no noise to measure.
    pub fn new(grid: &Grid, bins: usize, means: &[Vec<f32>]) -> Self {
        let mut room = Vec::with_capacity(means.len().max(means[0].len()));
        let row_gains: Vec<f32> =
            means.iter().map(|row| median_of_known(row.iter().copied(), &mut room)).collect();
        let usual_gain = median_of_known(row_gains.iter().copied(), &mut room);
        let shape_at = |run: usize| {
            let shapes = means.iter().zip(&row_gains).map(|(row, gain)| row[run] / gain);
            usual_gain * median_of_known(shapes, &mut room)
        };
        let shape = with_gaps_filled((0..means[0].len()).map(shape_at).collect());

        let each_side = gain_reach(grid) / RUN_BINS;
        let gains_of = |row: &Vec<f32>| {
            let ratios: Vec<f32> = row.iter().zip(&shape).map(|(mean, shape)| mean / shape).collect();
            let gain_at = |run: usize| {
                let near = &ratios[run.saturating_sub(each_side)..(run + each_side + 1).min(ratios.len())];
                let known = || near.iter().filter(|ratio| ratio.is_finite());
                known().sum::<f32>() / known().count() as f32
            };
            with_gaps_filled((0..ratios.len()).map(gain_at).collect())
        };
        Self { bins, gains: means.iter().map(gains_of).collect(), shape }
    }

    /// How many times the usual noise a spectrum has.
    pub fn gain(&self, spectrum: usize) -> f32 {
        median(&mut self.gains[spectrum].clone())
    }

    /// Fills `out` with one spectrum's level in each bin.
    pub fn fill(&self, simd: Level, spectrum: usize, out: &mut [f32]) {
        dispatch!(simd, simd => interpolate(simd, &self.of_runs(spectrum), out, |_, level| level));
    }

    /// Divides one spectrum's values by those.
    pub fn divide(&self, simd: Level, spectrum: usize, values: &mut [f32]) {
        dispatch!(simd, simd => interpolate(simd, &self.of_runs(spectrum), values, |value, level| value / level));
    }

    fn of_runs(&self, spectrum: usize) -> Vec<f32> {
        self.shape.iter().zip(&self.gains[spectrum]).map(|(shape, gain)| shape * gain).collect()
    }

    /// The level of the usual spectrum in each bin.
    pub fn shape(&self, simd: Level) -> Vec<f32> {
        let mut shape = vec![0.0; self.bins];
        dispatch!(simd, simd => interpolate(simd, &self.shape, &mut shape, |_, level| level));
        shape
    }
}

/// It is NaN if no value is above 0.
fn median_of_known(values: impl Iterator<Item = f32>, room: &mut Vec<f32>) -> f32 {
    room.clear();
    room.extend(values.filter(|value| value.is_normal() && *value > 0.0));
    if room.is_empty() { f32::NAN } else { median(room) }
}

/// Gives each unknown value that of a neighbour, or 1 if none is known.
fn with_gaps_filled(mut values: Vec<f32>) -> Vec<f32> {
    let is_known = |value: f32| value.is_normal() && value > 0.0;
    let mut last = values.iter().copied().find(|&value| is_known(value)).unwrap_or(1.0);
    for value in &mut values {
        if is_known(*value) {
            last = *value;
        }
        *value = last;
    }
    values
}

/// Draws straight lines through the middles of the runs. Beyond the outer ones they go on, but do not fall far.
/// Each value is replaced by what `new` makes of it and of its level.
#[simd]
fn interpolate<S: Simd>(_simd: S, of_runs: &[f32], out: &mut [f32], new: impl Fn(f32, f32) -> f32) {
    let Some(last) = of_runs.len().checked_sub(2) else {
        return out.iter_mut().for_each(|out| *out = new(*out, of_runs[0]));
    };
    let bins = out.len();
    let run_bins = bins as f32 / of_runs.len() as f32;
    let middle = |run: usize| (run as f32 + 0.5) * run_bins - 0.5;
    for (run, pair) in of_runs.windows(2).enumerate() {
        let start = if run == 0 { 0 } else { middle(run) as usize + 1 };
        let end = if run == last { bins } else { middle(run + 1) as usize + 1 };
        let slope = (pair[1] - pair[0]) / run_bins;
        let first = pair[0] + slope * (start as f32 - middle(run));
        let lowest = 0.5 * pair[0].min(pair[1]);
        for (step, out) in out[start..end].iter_mut().enumerate() {
            let level = first + slope * step as i32 as f32;
            *out = new(*out, if level > lowest { level } else { lowest });
        }
    }
}
