//! Blanks short bursts that fill a subband, as from a radar or a spark.
//!
//! Blanking would also chop up any carrier, and give it sidebands. So the carriers are carried on through each gap.

use std::f32::consts::PI;
use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Level, Simd, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

use super::subbands::{BLOCK, REACH};
use crate::compute::statistics::median;

/// Powers are compared in groups of this many samples.
const GROUP: usize = 16;
const GROUPS: usize = BLOCK / GROUP;
/// The groups that matter to a block's samples or to its level. Its very ends hold the click of its wrapping round.
const JUDGED: Range<usize> = REACH / GROUP / 2..GROUPS - REACH / GROUP / 2;
/// Noise makes a group this many times as strong as usual about once in 10⁸.
const LOUD: f32 = 3.2;
/// A loud group is a burst if the median bin of its spectrum is this many times the noise. Carriers that beat are loud
/// in a few bins only.
const FILLS_BAND: f32 = 1.3;
/// A bin of a block holds a carrier if it is this many times the median.
const CARRIER: f32 = 20.0;
const MAX_PASSES: i32 = 12;

pub(super) struct Blanker {
    simd: Level,
    pub forward: Arc<dyn Fft<f32>>,
    inverse: Arc<dyn Fft<f32>>,
    short: Arc<dyn Fft<f32>>,
}

impl Blanker {
    pub fn new(simd: Level) -> Self {
        let mut planner = FftPlanner::new();
        let forward = planner.plan_fft_forward(BLOCK);
        let inverse = planner.plan_fft_inverse(BLOCK);
        Self { simd, forward, inverse, short: planner.plan_fft_forward(2 * GROUP) }
    }

    /// A quick test, which nearly every block without a burst fails.
    pub fn may_have_burst(&self, samples: &[Complex32; BLOCK]) -> bool {
        let powers = &dispatch!(self.simd, simd => group_powers(simd, samples))[JUDGED];
        let least = 0.9 * LOUD * powers.iter().sum::<f32>() / powers.len() as f32;
        powers.iter().fold(false, |any, &power| any | (power > least))
    }

    /// Gives the share of each sample's noise that is left, if it has blanked any. `level` is the noise's power, bursts
    /// included, and `power_left` is what losses have left of it.
    pub fn blank(
        &self,
        samples: &mut [Complex32; BLOCK],
        level: f32,
        power_left: &[f32],
    ) -> Option<Vec<f32>> {
        let powers = dispatch!(self.simd, simd => group_powers(simd, samples));
        let is_whole = |group: &usize| power_left[group * GROUP..][..GROUP].iter().all(|&left| left > 0.5);
        let mut whole: Vec<f32> = (0..GROUPS).filter(is_whole).map(|group| powers[group]).collect();
        let usual = (!whole.is_empty()).then(|| median(&mut whole))?;
        let is_loud = |group: usize| powers[group] > LOUD * usual;
        let mut blanked: [bool; GROUPS] = std::array::from_fn(|group| {
            is_loud(group) && self.median_bin(samples, group) > FILLS_BAND * level.min(usual)
        });
        // The tails on both sides of a burst are not white.
        for group in 1..GROUPS {
            blanked[group] |= blanked[group - 1] && is_loud(group);
        }
        for group in (0..GROUPS - 1).rev() {
            blanked[group] |= blanked[group + 1] && is_loud(group);
        }
        if !blanked[JUDGED].contains(&true) {
            return None;
        }
        let gaps =
            || (0..GROUPS).filter(|&group| blanked[group]).map(|group| group * GROUP..(group + 1) * GROUP);
        for gap in gaps() {
            samples[gap].fill(Complex32::ZERO);
        }
        // The gaps give the carriers sidebands, which must not be taken for carriers. Each filling weakens them.
        let share = gaps().count() as f32 / GROUPS as f32;
        for pass in 1..=MAX_PASSES {
            let sidebands = (2.0 * share.powi(pass)).powi(2).min(0.9);
            let Some((carriers, is_whole)) = self.carriers(samples, sidebands) else { break };
            for gap in gaps() {
                samples[gap.clone()].copy_from_slice(&carriers[gap]);
            }
            if is_whole && pass > 1 {
                break;
            }
        }
        Some((0..BLOCK).map(|at| f32::from(!blanked[at / GROUP])).collect())
    }

    /// The median power in the spectrum of the samples around a group. White noise of power 1 has a mean of 1.
    fn median_bin(&self, samples: &[Complex32], group: usize) -> f32 {
        let first = (group * GROUP).saturating_sub(GROUP / 2).min(BLOCK - 2 * GROUP);
        let mut bins: [Complex32; 2 * GROUP] = std::array::from_fn(|at| {
            samples[first + at] * libm::sinf(PI * at as f32 / (2 * GROUP) as f32).powi(2)
        });
        self.short.process(&mut bins);
        median(&mut bins.map(|bin| bin.norm_sqr())) / (0.75 * GROUP as f32)
    }

    /// The samples of the carriers alone, if there are any. Those under `sidebands` of the strongest one's power are left
    /// out, and it says whether none are.
    fn carriers(&self, samples: &[Complex32; BLOCK], sidebands: f32) -> Option<([Complex32; BLOCK], bool)> {
        let mut bins = *samples;
        for at in 0..REACH {
            let rise = (at as f32 + 0.5) / REACH as f32;
            let weight = rise * rise * (3.0 - 2.0 * rise);
            bins[at] *= weight;
            bins[BLOCK - 1 - at] *= weight;
        }
        self.forward.process(&mut bins);
        let mut powers = bins.map(|bin| bin.norm_sqr());
        let over_noise = CARRIER * median(&mut powers);
        let least = over_noise.max(sidebands * powers.into_iter().fold(0.0, f32::max));
        bins.iter_mut().for_each(|bin| *bin *= f32::from(bin.norm_sqr() > least) / BLOCK as f32);
        bins.iter().any(|&bin| bin != Complex32::ZERO).then(|| {
            self.inverse.process(&mut bins);
            (bins, least == over_noise)
        })
    }
}

#[simd]
fn group_powers<S: Simd>(simd: S, samples: &[Complex32; BLOCK]) -> [f32; GROUPS] {
    let mut powers = [0.0; GROUPS];
    for (power, [low, high]) in powers.iter_mut().zip(bytemuck::cast_slice::<_, [[f32; 16]; 2]>(samples)) {
        let low = f32x16::load_array_ref(simd, low);
        let high = f32x16::load_array_ref(simd, high);
        *power = low.mul_add(low, high * high).reduce_sum() / GROUP as f32;
    }
    powers
}
