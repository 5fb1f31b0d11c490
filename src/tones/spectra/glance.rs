//! Flattens a subband in the quickest way, which is right only if it holds nothing but the usual noise.

use fearless_simd::{Level, Simd, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::lanes::{counted, sums};
use super::levels::{Levels, RUN_BINS, runs};
use super::peaks::{least_peak, least_steady_line};
use super::window::Raw;
use crate::compute::cpu::highest;

/// A spectrum's variance may be off by this share, beside this many standard errors.
const VARIANCE_SLACK: f32 = 0.02;
const VARIANCE_ERRORS: f32 = 5.0;

/// One thread's buffers.
#[derive(Default)]
pub(super) struct Glance {
    excesses: Vec<f32>,
    /// Each bin's excess, added over all spectra.
    totals: Vec<f32>,
}

impl Glance {
    /// Gives `take` each spectrum's excesses in turn, with the polarisations added. It gives up, and says so, as soon as
    /// the subband proves not to be plain.
    pub fn flatten(&mut self, simd: Level, raw: &Raw, mut take: impl FnMut(usize, &[f32])) -> bool {
        let grid = &raw.grid;
        let bins = raw.recorded.len();
        let least_peak = least_peak(grid, 1) * grid.polarisations as f32;
        // A strong line shows in the first spectrum already.
        let first = raw.rows(0).next().expect("it has spectra");
        if dispatch!(simd, simd => has_peak(simd, first, 1.0 + 2.0 * least_peak)) {
            return false;
        }
        let levels_of = |polarisation: usize| {
            let means: Option<Vec<Vec<f32>>> = raw
                .rows(polarisation)
                .map(|row| dispatch!(simd, simd => means(simd, row, raw.has_true_zeros)))
                .collect();
            Some(Levels::new(grid, &means?))
        };
        let Some(levels) = (0..grid.polarisations).map(levels_of).collect::<Option<Vec<Levels>>>() else {
            return false;
        };

        let variance = (grid.polarisations as f64 / grid.averaged()) as f32;
        let is_usual = |squares: f32, count: usize| {
            let error = ((2.0 + 6.0 / grid.powers_in_bin() as f32) / count as f32).sqrt();
            (squares / count as f32 / variance - 1.0).abs() < VARIANCE_SLACK + VARIANCE_ERRORS * error
        };
        self.totals.clear();
        self.totals.resize(grid.length, 0.0);
        self.excesses.clear();
        self.excesses.resize(grid.length, 0.0);
        let mut all_squares = 0.0;
        for spectrum in 0..grid.spectra {
            let excesses = &mut self.excesses[raw.recorded.clone()];
            for (polarisation, levels) in levels.iter().enumerate() {
                let row = raw.rows(polarisation).nth(spectrum).expect("it has all its spectra");
                levels.find_excesses(simd, spectrum, row, polarisation > 0, excesses);
            }
            let [squares, peak] = dispatch!(simd, simd => measure(simd, excesses, &mut self.totals));
            if !is_usual(squares, bins) || peak > least_peak {
                return false;
            }
            all_squares += squares;
            take(spectrum, &self.excesses);
        }
        let steadiest = highest(&self.totals) / (grid.spectra * grid.polarisations) as f32;
        is_usual(all_squares, bins * grid.spectra) && steadiest < least_steady_line(grid)
    }
}

/// Whether a value is over this many times the mean of its run.
#[simd]
fn has_peak<S: Simd>(simd: S, row: &[f32], factor: f32) -> bool {
    for run in runs(row.len()) {
        let values = &row[run];
        let [sum] = sums(
            simd,
            values,
            0.0,
            #[inline(always)]
            |values| [values],
        );
        if highest(values) * values.len() as f32 > factor * sum {
            return true;
        }
    }
    false
}

/// The mean of each run, unless a value has been flagged.
#[simd]
fn means<S: Simd>(simd: S, row: &[f32], has_true_zeros: bool) -> Option<Vec<f32>> {
    let mut means = Vec::with_capacity(row.len() / RUN_BINS + 1);
    for run in runs(row.len()) {
        let values = &row[run];
        let [sum, not_zero] = sums(
            simd,
            values,
            0.0,
            #[inline(always)]
            |values| [values, counted(simd, values.abs().simd_gt(0.0))],
        );
        if !sum.is_finite() || (not_zero < values.len() as f32 && !has_true_zeros) {
            return None;
        }
        means.push(sum / values.len() as f32);
    }
    Some(means)
}

/// Adds the excesses to the totals, and gives the sum of their squares and the highest.
#[simd]
fn measure<S: Simd>(simd: S, excesses: &[f32], totals: &mut [f32]) -> [f32; 2] {
    for (total, excess) in totals.iter_mut().zip(excesses) {
        *total += excess;
    }
    let [squares] = sums(
        simd,
        excesses,
        0.0,
        #[inline(always)]
        |excess| [excess * excess],
    );
    [squares, highest(excesses)]
}
