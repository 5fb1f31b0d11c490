//! Finds the samples that hold nothing of the sky: missing, not a number, stuck at one value, or clipped.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;
use num_complex::Complex32;

use crate::compute::opencl::arguments::shared_structs;
use crate::compute::statistics::median;

/// Samples are screened for NaNs and clipping in groups of this many.
pub(crate) const GROUP: usize = 32;
/// No shorter run of equal samples counts as stuck.
const MIN_STUCK_RUN: usize = 8;
/// A run of equal samples counts as stuck if chance would start it at fewer than this share of the samples.
const CHANCE_OF_RUN: f64 = 1e-12;
/// Noise does not reach this many times its root mean square.
const OUT_OF_REACH: f32 = 6.0;
/// If this share of ordinary samples is at the extremes, then clipping cannot be told from the rest.
const ALWAYS_CLIPPED: f64 = 0.125;

/// What ordinary samples of one recording look like, and so what counts as a loss in it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LossRules {
    pub stuck_run: usize,
    root_mean_square: f32,
    /// The largest value of the recording's integers, or infinity for floats.
    pub full_scale: f32,
    /// The share of ordinary samples that have a part at the extreme value.
    pub clipped_share: f64,
}

shared_structs! {
    /// What a device has seen in one block. Magnitudes are given as their bits.
    pub(crate) struct LossSigns {
        highest: u32,
        /// The highest at which half of some group's samples lie.
        highest_flat: u32,
        is_stuck: u32,
    }
}

impl LossRules {
    /// Learns from pieces of the recording. Medians keep the losses among them from counting.
    pub fn learn(pieces: &[Vec<Complex32>], full_scale: f32) -> Self {
        let is_live = |part: &&[Complex32]| {
            part.iter().all(|sample| !sample.is_nan()) && part.iter().any(|sample| *sample != part[0])
        };
        let live: Vec<&[Complex32]> =
            pieces.iter().flat_map(|piece| piece.chunks(256)).filter(is_live).collect();
        let usual = |measure: &dyn Fn(&[Complex32]) -> f64| {
            let mut values: Vec<f64> = live.iter().map(|part| measure(part) / part.len() as f64).collect();
            if values.is_empty() { 0.0 } else { median(&mut values) }
        };
        let repeated = usual(&|part| 1.0 + part.windows(2).filter(|pair| pair[0] == pair[1]).count() as f64);
        let stuck_run = libm::log(CHANCE_OF_RUN) / libm::log(repeated.min(0.99));
        let clipped_share = usual(&|part| {
            let top = part.iter().copied().map(extent).fold(0.0, f32::max).min(full_scale);
            part.iter().filter(|&&sample| extent(sample) >= top).count() as f64
        });
        let power = usual(&|part| part.iter().map(|sample| f64::from(sample.l1_norm()).powi(2)).sum());
        Self {
            stuck_run: (stuck_run as usize).max(MIN_STUCK_RUN),
            root_mean_square: (power / 2.0).sqrt() as f32,
            full_scale,
            clipped_share,
        }
    }

    /// The lost ranges of a block, in order and apart from each other.
    pub fn find(&self, simd: Level, samples: &[Complex32]) -> Vec<Range<usize>> {
        let mut found = self.stuck_runs(samples);
        let mut tops = vec![0; samples.len().div_ceil(GROUP)];
        dispatch!(simd, simd => group_tops(simd, samples, &mut tops));
        let groups = || {
            (0..).step_by(GROUP).zip(samples.chunks(GROUP)).zip(tops.iter().map(|&top| f32::from_bits(top)))
        };
        for ((first, group), _) in groups().filter(|(_, top)| top.is_nan()) {
            found
                .extend((first..).zip(group).filter(|(_, sample)| sample.is_nan()).map(|(at, _)| at..at + 1));
        }
        if self.clipped_share < ALWAYS_CLIPPED {
            let rail = groups().map(|(_, top)| top).fold(0.0, f32::max).min(self.full_scale);
            let at_rail =
                |group: &[Complex32]| group.iter().filter(|&&sample| extent(sample) >= rail).count();
            let reaching: Vec<_> = groups()
                .filter(|(_, top)| *top >= rail)
                .map(|((first, group), _)| (first..first + group.len(), at_rail(group)))
                .collect();
            // One highest sample is only a peak. A value that recurs, far above the noise, is a limit.
            let is_limit =
                rail == self.full_scale || reaching.iter().map(|(_, count)| count).sum::<usize>() > 1;
            let least = if is_limit && rail > OUT_OF_REACH * self.root_mean_square { 1 } else { GROUP / 2 };
            found.extend(reaching.into_iter().filter(|(_, count)| *count >= least).map(|(group, _)| group));
        }
        joined(found)
    }

    /// It is true of every block in which [`Self::find`] finds a loss, and of few others.
    pub fn may_find_any(&self, signs: &LossSigns) -> bool {
        let highest = f32::from_bits(signs.highest);
        let rail = highest.min(self.full_scale);
        let may_be_clipped =
            rail > OUT_OF_REACH * self.root_mean_square || f32::from_bits(signs.highest_flat) >= rail;
        signs.is_stuck != 0 || highest.is_nan() || (self.clipped_share < ALWAYS_CLIPPED && may_be_clipped)
    }

    fn stuck_runs(&self, samples: &[Complex32]) -> Vec<Range<usize>> {
        // A run of the least length holds two neighbouring multiples of half that length.
        let step = self.stuck_run / 2;
        let mut runs = Vec::new();
        let mut at = 0;
        while at + step < samples.len() {
            let is_same = |other: &&Complex32| **other == samples[at];
            if is_same(&&samples[at + step]) {
                let start = at - samples[..at].iter().rev().take_while(is_same).count();
                let end = at + samples[at..].iter().take_while(is_same).count();
                if end - start >= self.stuck_run {
                    runs.push(start..end);
                }
                at = (end - 1) / step * step;
            }
            at += step;
        }
        runs
    }
}

/// The larger magnitude of a sample's two parts.
fn extent(sample: Complex32) -> f32 {
    sample.re.abs().max(sample.im.abs())
}

/// The bits of each group's largest magnitude. They sort as the magnitudes do, with NaN above them all.
#[simd]
fn group_tops<S: Simd>(_simd: S, samples: &[Complex32], tops: &mut [u32]) {
    let parts: &[u32] = bytemuck::cast_slice(samples);
    for (top, group) in tops.iter_mut().zip(parts.as_chunks::<{ 2 * GROUP }>().0) {
        *top = group.iter().fold(0, |top, part| top.max(part & !(1 << 31)));
    }
}

/// Sorts ranges, and joins those that touch.
fn joined(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| {
        let touches = later.start <= earlier.end;
        if touches {
            earlier.end = earlier.end.max(later.end);
        }
        touches
    });
    ranges
}
