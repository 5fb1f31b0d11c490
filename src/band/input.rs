//! Reads a channel a block at a time, without its losses and without the receiver's offset.

use std::f32::consts::FRAC_PI_2;
use std::ops::Range;

use fearless_simd::Level;
use num_complex::Complex32;

use super::losses::LossRules;
use super::subbands::{BLOCK, REACH, Subbands};
use crate::error::Error;
use crate::formats::recording::reader::Reader;

/// A sudden gap would spread a carrier, or the loud part of the band, over all the rest. So the samples fade out
/// before it and in after it, over this many of a subband's samples.
const FADE: f64 = 32.0;
/// The pieces from which the [`LossRules`] are learnt: how many, and how long.
const PIECES: u64 = 32;
const PIECE_SAMPLES: usize = 1024;

#[derive(Clone)]
pub(super) struct Input<'a> {
    reader: Reader<'a>,
    subbands: Subbands,
    simd: Level,
    pub cleaning: Cleaning,
}

/// What is done to a channel's samples as they are read.
#[derive(Clone, Copy)]
pub(crate) struct Cleaning {
    pub rules: LossRules,
    /// What is subtracted from every sample.
    pub offset: Complex32,
    /// A loss of up to this many of the channel's samples is too short to need a fade.
    pub longest_unfaded: usize,
}

/// What was lost in a block.
pub(super) struct Losses {
    /// The lost samples of the channel.
    pub ranges: Vec<Range<usize>>,
    /// What each of the channel's samples was multiplied by.
    pub weights: Vec<f32>,
}

impl<'a> Input<'a> {
    pub fn new(reader: Reader<'a>, subbands: Subbands, cleaning: Cleaning, simd: Level) -> Self {
        Self { reader, subbands, simd, cleaning }
    }

    /// Learns what counts as a loss in a span, which counts a subband's samples.
    pub fn learn(
        mut reader: Reader<'a>,
        subbands: Subbands,
        span: &Range<u64>,
        simd: Level,
    ) -> Result<Self, Error> {
        let piece = |index: u64| {
            let first = span.start + (span.end - span.start) * index / PIECES;
            let mut samples = vec![Complex32::ZERO; PIECE_SAMPLES];
            reader.read((first as f64 * subbands.decimation()) as i64, &mut samples).map(|()| samples)
        };
        let pieces: Vec<_> = (0..PIECES).map(piece).collect::<Result<_, _>>()?;
        let rules = LossRules::learn(&pieces, reader.encoding().full_scale());
        let longest_unfaded = (2.0 * subbands.decimation()) as usize;
        Ok(Self::new(reader, subbands, Cleaning { rules, offset: Complex32::ZERO, longest_unfaded }, simd))
    }

    /// The channel's samples in a block that were recorded at all, if the block starts at `first`.
    pub fn recorded(&self, first: i64) -> Range<i64> {
        let start = self.subbands.channel_sample(first);
        -start..self.reader.segment.samples() as i64 - start
    }

    /// Reads the block that starts at a subband's sample `first`. Gives its losses, if it has any.
    pub fn read(&mut self, first: i64, block: &mut [Complex32]) -> Result<Option<Losses>, Error> {
        let start = self.subbands.channel_sample(first);
        self.reader.read(start, block)?;
        let ranges = self.cleaning.rules.find(self.simd, block);
        if self.reader.is_upside_down() {
            turn_upright(block, start, &ranges);
        }
        let offset = self.cleaning.offset;
        if offset != Complex32::ZERO {
            block.iter_mut().for_each(|sample| *sample -= offset);
        }
        if ranges.is_empty() {
            return Ok(None);
        }
        let weights = self.weights(&ranges, block.len());
        for (sample, &weight) in block.iter_mut().zip(&weights) {
            *sample = if weight == 0.0 { Complex32::ZERO } else { *sample * weight };
        }
        Ok(Some(Losses { ranges, weights }))
    }

    fn weights(&self, lost: &[Range<usize>], length: usize) -> Vec<f32> {
        let fade = (FADE * self.subbands.decimation()) as usize;
        let mut weights = vec![1.0f32; length];
        let ramp: Vec<f32> =
            (1..=fade).map(|step| libm::sinf(FRAC_PI_2 * step as f32 / fade as f32).powi(2)).collect();
        let lower = |(weight, ramp): (&mut f32, &f32)| *weight = weight.min(*ramp);
        for range in lost {
            weights[range.clone()].fill(0.0);
            if range.len() > self.cleaning.longest_unfaded {
                weights[..range.start].iter_mut().rev().zip(&ramp).for_each(lower);
                weights[range.end..].iter_mut().zip(&ramp).for_each(lower);
            }
        }
        weights
    }
}

/// Mirrors the band of real samples, the first of which has index `start`. Negating every other one moves a frequency f to
/// half the rate less f. That would make a carrier of the receiver's offset, so the mean goes first.
fn turn_upright(block: &mut [Complex32], start: i64, lost: &[Range<usize>]) {
    for range in lost {
        block[range.clone()].fill(Complex32::ZERO);
    }
    let kept = block.len() - lost.iter().map(Range::len).sum::<usize>();
    let sum: f64 = block.iter().map(|sample| f64::from(sample.re)).sum();
    let mean = (sum / kept.max(1) as f64) as f32;
    for (index, sample) in (start..).zip(block) {
        sample.re = if index % 2 == 0 { sample.re - mean } else { mean - sample.re };
    }
}

impl Losses {
    /// The share of the noise's power that is left in each of a subband's samples.
    pub fn power_left(&self) -> Vec<f32> {
        let length = self.weights.len();
        let edge = |half_samples: usize| (half_samples * length / (2 * BLOCK)).min(length - 1);
        let share = |sample: usize| {
            let first = edge((2 * sample).saturating_sub(1));
            let weights = &self.weights[first..edge(2 * sample + 1).max(first + 1)];
            (weights.iter().map(|weight| weight * weight).sum::<f32>() / weights.len() as f32).min(1.0)
        };
        (0..BLOCK).map(share).collect()
    }
}

/// What to multiply a subband's samples by, to shut out a steep filter's ringing on both sides of each gap.
pub(super) fn ringing_gate(power_left: &[f32]) -> Vec<f32> {
    let gaps: Vec<usize> = (0..BLOCK).filter(|&sample| power_left[sample] < 0.5).collect();
    let weight = |sample: usize| {
        let next = gaps.partition_point(|&gap| gap < sample);
        let nearest = gaps.iter().take(next + 1).skip(next.saturating_sub(1));
        let distance = nearest.map(|gap| gap.abs_diff(sample)).min().unwrap_or(BLOCK);
        let opened = (distance as f64 - (REACH as f64 - 2.0 * FADE)) / FADE;
        libm::sinf(FRAC_PI_2 * opened.clamp(0.0, 1.0) as f32).powi(2)
    };
    (0..BLOCK).map(weight).collect()
}
