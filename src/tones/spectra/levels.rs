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
    pub fn new(grid: &Grid, means: &[Vec<f32>]) -> Self {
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
        Self { gains: means.iter().map(gains_of).collect(), shape }
    }

    /// How many times the usual noise a spectrum has.
    pub fn gain(&self, spectrum: usize) -> f32 {
        median(&mut self.gains[spectrum].clone())
    }

    /// Makes `excesses` how far one spectrum's values are above their levels, or adds that to them.
    pub fn find_excesses(
        &self,
        simd: Level,
        spectrum: usize,
        values: &[f32],
        is_added: bool,
        excesses: &mut [f32],
    ) {
        let of_runs = self.of_runs(spectrum);
        let new = |old: f32, value: f32, level: f32| value / level - 1.0 + if is_added { old } else { 0.0 };
        dispatch!(simd, simd => interpolate(simd, &of_runs, excesses, Some(values), new));
    }

    /// Divides one spectrum's values by their levels.
    pub fn divide(&self, simd: Level, spectrum: usize, values: &mut [f32]) {
        dispatch!(simd, simd => interpolate(simd, &self.of_runs(spectrum), values, None, |value, _, level| value / level));
    }

    fn of_runs(&self, spectrum: usize) -> Vec<f32> {
        self.shape.iter().zip(&self.gains[spectrum]).map(|(shape, gain)| shape * gain).collect()
    }

    /// Multiplies each value by the level of the usual spectrum in its bin.
    pub fn multiply_by_shape(&self, simd: Level, values: &mut [f32]) {
        dispatch!(simd, simd => interpolate(simd, &self.shape, values, None, |value, _, level| value * level));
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
/// Each value is replaced by what `new` makes of it, of the one of `others` that is in its bin, and of its level.
#[simd]
fn interpolate<S: Simd>(
    _simd: S,
    of_runs: &[f32],
    values: &mut [f32],
    others: Option<&[f32]>,
    new: impl Fn(f32, f32, f32) -> f32,
) {
    let bins = values.len();
    let run_bins = bins as f32 / of_runs.len() as f32;
    let middle = |run: usize| (run as f32 + 0.5) * run_bins - 0.5;
    let last = of_runs.len().saturating_sub(2);
    for run in 0..=last {
        let below = of_runs[run];
        let above = of_runs.get(run + 1).copied().unwrap_or(below);
        let start = if run == 0 { 0 } else { middle(run) as usize + 1 };
        let end = if run == last { bins } else { middle(run + 1) as usize + 1 };
        let slope = (above - below) / run_bins;
        let first = below + slope * (start as f32 - middle(run));
        let lowest = 0.5 * below.min(above);
        let level_at = |step: usize| {
            let level = first + slope * step as i32 as f32;
            if level > lowest { level } else { lowest }
        };
        let own = values[start..end].iter_mut();
        match others {
            Some(others) => {
                for (step, (value, &other)) in own.zip(&others[start..end]).enumerate() {
                    *value = new(*value, other, level_at(step));
                }
            }
            None => {
                for (step, value) in own.enumerate() {
                    *value = new(*value, 0.0, level_at(step));
                }
            }
        }
    }
}
