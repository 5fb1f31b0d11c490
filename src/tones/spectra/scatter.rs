//! Measures how the noise scatters about its level.
//!
//! The number of powers that were averaged says what that should be. But if bursts have outshone most of them, the noise
//! scatters more, has a longer tail, and is alike in neighbouring bins. A window, or coarse rounding, changes it too.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::flat::Flat;
use super::lanes::{Sums, counted, kept, sums};
use crate::compute::cpu::simd::AlignedBuffer;
use crate::compute::statistics::median;
use crate::tones::grid::{Grid, MAX_RUNGS};

/// Moments are gathered in pieces of this many bins. One whose mean is this many deviations high holds a signal.
const PIECE_BINS: usize = 256;
const WARM_DEVIATIONS: f32 = 4.0;
/// A measure is taken to be what it should be, unless it is off by this many standard errors.
const ERRORS: f64 = 4.0;
/// A spread is the median of this many segments of a subband, so that the valleys of one dense signal do not raise it.
const SEGMENTS: usize = 7;
/// The tail is taken to be the usual one, unless its skewness is this many times that.
const SKEWED: f64 = 1.15;

/// That of one polarisation.
pub(super) struct Scatter {
    /// One of each for each spectrum.
    pub means: Vec<f32>,
    pub deviations: Vec<f32>,
    /// How many averaged powers would have as long a tail.
    pub averaged: f64,
}

/// Those of one spectrum's noise.
struct Moments {
    count: f64,
    mean: f64,
    variance: f64,
    skewness: f64,
    /// The median of its pieces. It is too low if the tail is long, but a few lines do not raise it.
    skewness_of_most: f64,
}

/// How far above its level noise hardly ever is, as a share of that. `deviation` is in the same measure.
#[inline(always)]
pub(super) fn cap_for(deviation: f32) -> f32 {
    6.0 * deviation + 8.0 * deviation * deviation
}

/// A spectrum's standard deviation over its level, to within a tenth. It needs no level, and no signal moves it much.
pub(super) fn rough_deviation(row: &[f32]) -> f32 {
    const PAIRS: usize = 200;
    const APART: usize = 37;
    let apart = APART.min(row.len() / 8 + 1);
    let lowers = (0..row.len().saturating_sub(apart)).step_by(row.len() / PAIRS + 1);
    let mut sum = 0.0;
    let mut count = 0;
    for [lower, upper] in lowers.map(|bin| [row[bin], row[bin + apart]]) {
        let contrast = ((upper - lower) / (upper + lower)).abs();
        if contrast <= 1.0 {
            sum += contrast;
            count += 1;
        }
    }
    std::f32::consts::PI.sqrt() * sum / count.max(1) as f32
}

impl Scatter {
    /// `ratios[spectrum][bin]` are about 1, and have roughly these deviations.
    pub fn of(simd: Level, grid: &Grid, ratios: &[&mut [f32]], deviations: &[f32]) -> Self {
        let rows = ratios.iter().zip(deviations);
        let moments: Vec<Moments> = rows.map(|(row, &deviation)| Moments::of(simd, row, deviation)).collect();
        let known: Vec<&Moments> = moments.iter().filter(|own| own.variance > 0.0).collect();
        let averaged = grid.averaged();
        // The standard error of a variance, as a share of it.
        let error = |count: f64| ((2.0 + 6.0 / averaged) / count).sqrt();
        let is_near =
            |variance: f64, other: f64, count: f64| (variance / other - 1.0).abs() < ERRORS * error(count);

        // The spectra that are alike share one measure, which is surer.
        let usual = if known.is_empty() {
            0.0
        } else {
            median(&mut Vec::from_iter(known.iter().map(|own| own.variance)))
        };
        let is_usual = |own: &Moments| is_near(own.variance, usual, own.count);
        let count: f64 = known.iter().filter(|own| is_usual(own)).map(|own| own.count).sum();
        let pooled =
            known.iter().filter(|own| is_usual(own)).map(|own| own.variance * own.count).sum::<f64>() / count;
        let shared = if is_near(pooled, averaged.recip(), count) { averaged.recip() } else { pooled };

        let all: f64 = known.iter().map(|own| own.count).sum();
        let mean_of =
            |value: fn(&Moments) -> f64| known.iter().map(|own| value(own) * own.count).sum::<f64>() / all;
        // The spectra with the longest tails matter most.
        let skewness = mean_of(|own| own.skewness.max(own.skewness_of_most).powi(2)).sqrt();
        let usual_skewness = 2.0 / averaged.sqrt();
        let is_skewed = mean_of(|own| own.skewness_of_most)
            > SKEWED * usual_skewness + ERRORS * ((6.0 + 50.0 / averaged) / all).sqrt();
        Self {
            means: moments.iter().map(|own| own.mean as f32).collect(),
            deviations: moments
                .iter()
                .map(|own| if is_usual(own) { shared } else { own.variance }.sqrt() as f32)
                .collect(),
            averaged: if is_skewed { (4.0 / (skewness * skewness)).max(1.0) } else { averaged },
        }
    }
}

impl Moments {
    fn of(simd: Level, row: &[f32], deviation: f32) -> Self {
        let first = Self::below(simd, row, cap_for(deviation));
        // A long tail must not be cut off.
        let cap = (first.variance.sqrt() * (6.0 + 4.0 * first.skewness)) as f32;
        if cap > 1.2 * cap_for(deviation) { Self::below(simd, row, cap) } else { first }
    }

    /// Those of the values that are up to `cap` from 1.
    fn below(simd: Level, row: &[f32], cap: f32) -> Self {
        let mut pieces = dispatch!(simd, simd => sums_of_pieces(simd, row, cap));
        pieces.retain(|[count, ..]| *count > 0.0);
        let mut means: Vec<f32> = pieces.iter().map(|[count, sum, ..]| sum / count).collect();
        if means.len() >= 8 {
            let usual = median(&mut means);
            let deviation =
                1.483 * median(&mut Vec::from_iter(means.iter().map(|mean| (mean - usual).abs())));
            pieces.retain(|[count, sum, ..]| sum / count <= usual + WARM_DEVIATIONS * deviation);
        }
        let total = |power: usize| pieces.iter().map(|sums| f64::from(sums[power])).sum::<f64>();
        let count = total(0);
        let mean = total(1) / count;
        let variance = total(2) / count - mean * mean;
        let third = total(3) / count - 3.0 * mean * variance - mean.powi(3);
        let mut thirds: Vec<f64> = pieces.iter().map(|[count, .., cubes]| f64::from(cubes / count)).collect();
        let third_of_most = if thirds.is_empty() { 0.0 } else { median(&mut thirds) - 3.0 * mean * variance };
        let cubed_deviation = variance.powf(1.5);
        Self {
            count,
            mean: 1.0 + mean,
            variance,
            skewness: third / cubed_deviation,
            skewness_of_most: third_of_most / cubed_deviation,
        }
    }
}

/// For each piece, the sums of its excesses to the powers 0 to 3.
#[simd]
fn sums_of_pieces<S: Simd>(simd: S, row: &[f32], cap: f32) -> Vec<[f32; 4]> {
    let mut pieces = Vec::with_capacity(row.len().div_ceil(PIECE_BINS));
    for piece in row.chunks(PIECE_BINS) {
        pieces.push(sums(
            simd,
            piece,
            f32::NAN,
            #[inline(always)]
            |ratios| {
                let is_noise = (ratios - 1.0).abs().simd_le(cap);
                let excesses = kept(ratios - 1.0, is_noise);
                [counted(simd, is_noise), excesses, excesses * excesses, excesses * excesses * excesses]
            },
        ));
    }
    pieces
}

/// The [spread](crate::tones::grid::Ladder::spreads) of each rung. A pattern that stays in the same bins counts too.
pub(super) fn spreads(simd: Level, flat: &Flat, recorded: &Range<usize>) -> [f32; MAX_RUNGS] {
    let grid = &flat.grid;
    let rows = || flat.excesses.chunks(grid.length).map(|row| &row[recorded.clone()]);
    let mut steady = AlignedBuffer::new(recorded.len());
    // Flattening has given a single bin the right variance in each spectrum.
    let mut in_spectra = Dips::default();
    for row in rows() {
        dispatch!(simd, simd => in_spectra.add(simd, row, 1..grid.widths, Some(&mut steady)));
    }
    let mut over_time = Dips::default();
    dispatch!(simd, simd => over_time.add(simd, &steady, 0..grid.widths, None));

    let with_values = flat.weights.iter().filter(|&&weight| weight > 0.0).count() as f64;
    let share = with_values / flat.weights.len() as f64;
    let in_spectra = in_spectra.spreads(grid.averaged(), share / grid.averaged());
    let over_time = over_time.spreads(with_values * grid.averaged(), with_values / grid.averaged());
    let mut spread = 1.0;
    std::array::from_fn(|rung| {
        spread = in_spectra[rung].max(over_time[rung]).max(spread);
        spread as f32
    })
}

/// For each rung, how many sums there are, and the squares of those below 0. Signals only add power, so those are of noise.
#[derive(Default)]
struct Dips {
    counts: [f64; MAX_RUNGS],
    /// `squares[rung][segment]`
    squares: [[f64; SEGMENTS]; MAX_RUNGS],
    room: Sums,
}

impl Dips {
    /// It also adds the excesses to `totals`.
    #[simd]
    fn add<S: Simd>(&mut self, simd: S, excesses: &[f32], rungs: Range<usize>, totals: Option<&mut [f32]>) {
        if let Some(totals) = totals {
            totals.iter_mut().zip(excesses).for_each(|(total, excess)| *total += excess);
        }
        for rung in rungs {
            let own = self.room.of(simd, excesses, 1 << rung);
            // Whole vectors are quicker.
            let unit = if own.len() >= 64 * SEGMENTS { 16 } else { 1 };
            let edge = |segment: usize| own.len() / unit * segment / SEGMENTS * unit;
            for (segment, total) in self.squares[rung].iter_mut().enumerate() {
                let within = &own[edge(segment)..edge(segment + 1)];
                let [squares] = sums(
                    simd,
                    within,
                    0.0,
                    #[inline(always)]
                    |sums| [kept(sums * sums, sums.simd_lt(0.0))],
                );
                *total += f64::from(squares) * own.len() as f64 / within.len().max(1) as f64;
            }
            self.counts[rung] += own.len() as f64;
        }
    }

    /// One bin should have this variance, and the tail of this many powers. All are 1 unless some rung is surely more.
    fn spreads(&self, powers: f64, variance: f64) -> [f64; MAX_RUNGS] {
        /// A skewness of 1 takes this share of the variance from below the mean to above it.
        const SHIFTED: f64 = 0.125;
        let error = |rung: usize| (7.5 / self.counts[rung]).sqrt();
        let spread_of = |rung: usize| {
            let bins = f64::from(1 << rung);
            let below = median(&mut self.squares[rung].clone()) / self.counts[rung] / (bins * variance);
            let skewness = 2.0 * ((2.0 * below).clamp(1.0, bins) / (bins * powers)).sqrt();
            if below.is_finite() { below / (0.5 - SHIFTED * skewness) } else { 1.0 }
        };
        let is_spread = (0..MAX_RUNGS).any(|rung| spread_of(rung) > 1.02 + ERRORS * error(rung));
        std::array::from_fn(|rung| if is_spread { spread_of(rung) } else { 1.0 })
    }
}
