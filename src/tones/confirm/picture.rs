//! Measures the power around a track, for pictures.

use std::ops::Range;

use super::axes::Axes;
use super::powers::{Noise, Powers, Strip};
use crate::sky::Curve;
use crate::tones::tone::Tone;
use crate::tones::waterfall::{self, COLUMNS, MOST_ROWS, Waterfall, levels_of};

/// A spectrum is measured at this many points in each bin.
const POINTS_PER_BIN: usize = 2;
/// A waterfall reaches at least this many bins to each side of its track, and this many of the line's widths.
const REACH_BINS: usize = COLUMNS / 2 / POINTS_PER_BIN;
const REACH_WIDTHS: f64 = 3.0;

/// A track whose time is counted from the recording's start, and how much of each side is wanted.
#[derive(Clone)]
pub(crate) struct StripRequest {
    pub track: Curve,
    /// The integration whose middle is nearest to this time is the one that is wanted.
    pub time_s: f64,
    pub reach_hz: f64,
}

impl StripRequest {
    pub(in crate::tones) fn reach_bins(&self, axes: &Axes) -> usize {
        ((self.reach_hz / axes.grid.bin_hz()).ceil() as usize).clamp(1, axes.grid.length / 4)
    }

    /// A strip of the right size, whose track is nowhere in the band.
    pub(in crate::tones) fn blank_strip(&self, axes: &Axes) -> waterfall::Strip {
        let columns = 2 * self.reach_bins(axes) * POINTS_PER_BIN + 1;
        let column_hz = axes.grid.bin_hz() / POINTS_PER_BIN as f64;
        let times_s = axes.times_s.start..axes.seconds(axes.grid.spectra as f64);
        waterfall::Strip { power: vec![vec![0.0; columns]; axes.grid.spectra], column_hz, times_s }
    }
}

/// The waterfall of a tone, in some spectra of the subband that saw it. There must be at least one.
pub(in crate::tones) fn waterfall_of(
    tone: &Tone,
    powers: &impl Powers,
    axes: &Axes,
    spectra: Range<usize>,
) -> Waterfall {
    let bin_hz = axes.grid.bin_hz();
    let wanted = (REACH_WIDTHS * tone.band_hz() / bin_hz / REACH_BINS as f64).ceil() as usize;
    // An odd number of points has a middle.
    let points_per_column = wanted.min(axes.grid.length / (8 * REACH_BINS)) | 1;
    let points = COLUMNS * points_per_column;
    let reach_bins = (points / 2).div_ceil(POINTS_PER_BIN);
    let spare_points = reach_bins * POINTS_PER_BIN - points / 2;

    let rows = spectra.len().min(MOST_ROWS);
    let edge = |row: usize| spectra.start + spectra.len() * row / rows;
    let mut means = Vec::with_capacity(rows * COLUMNS);
    for own in (0..rows).map(|row| edge(row)..edge(row + 1)) {
        let terms = (own.len() * points_per_column) as f32;
        let mut sums = [0.0; COLUMNS];
        for spectrum in own {
            let row = powers_about(&tone.track, powers, axes, spectrum, reach_bins);
            for (sum, column) in sums.iter_mut().zip(row[spare_points..].chunks(points_per_column)) {
                *sum += column.iter().sum::<f32>();
            }
        }
        means.extend(sums.map(|sum| sum / terms));
    }
    let times_s = axes.seconds(spectra.start as f64)..axes.seconds(spectra.end as f64);
    let middle_hz = tone.track.at(times_s.start.midpoint(times_s.end));
    Waterfall {
        times_s,
        middle_hz,
        column_hz: bin_hz * points_per_column as f64 / POINTS_PER_BIN as f64,
        levels: levels_of(&means),
    }
}

/// One spectrum's powers on both sides of a track, as the mean of the polarisations.
pub(in crate::tones) fn powers_about(
    track: &Curve,
    powers: &impl Powers,
    axes: &Axes,
    spectrum: usize,
    reach_bins: usize,
) -> Vec<f32> {
    let grid = axes.grid;
    let time_s = axes.seconds(spectrum as f64 + 0.5);
    let bin = (track.at(time_s) - axes.hz(0.0)) / grid.bin_hz();
    let fastest = grid.length as f64;
    let drift = (track.drift_at(time_s) / grid.unit_drift_hz_per_s()).clamp(-fastest, fastest);
    let strip = Strip::about(bin, drift, reach_bins, POINTS_PER_BIN);
    let sums = powers.strip(spectrum, 0..grid.polarisations, Strip { noise: Noise::Local, ..strip });
    sums.iter().map(|sum| sum / powers.grid().powers_in_bin() as f32).collect()
}
