//! The filter bank: blocks of one channel in, and the samples of its subbands out.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::Level;
use num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

use super::design::{Design, Purpose};
use super::filter::Filter;
use super::input::{Cleaning, Input, Losses, ringing_gate};
use super::noise_shape::{NoiseShape, probe_starts};
use super::output::{ChannelBlock, Output, SubbandBlock, mean_under_window};
use super::subbands::{BLOCK, HOP, REACH, Subbands};
use crate::compute::noise::QuickNoise;
use crate::compute::threads::side_by_side;
use crate::error::Error;
use crate::formats::recording::reader::Reader;

/// The transforms and buffers for one way of dividing a channel.
#[derive(Clone)]
pub(crate) struct Bank {
    subbands: Subbands,
    simd: Level,
    forward: Arc<dyn Fft<f32>>,
    inverse: Arc<dyn Fft<f32>>,
    /// The spectrum of the block that the subbands are being cut from.
    spectrum: Vec<Complex32>,
    /// The spectrum of the block after it.
    ahead: Vec<Complex32>,
    scratch: Vec<Complex32>,
    /// Whether another thread makes that one meanwhile. By default it does.
    pub has_helper: bool,
}

/// One span of one channel on its way through the bank.
pub(crate) struct Pass<'a> {
    bank: &'a mut Bank,
    input: Input<'a>,
    design: &'a Design,
    outputs: Vec<Output<'a>>,
    /// The losses of the block that the bank has read ahead.
    losses_ahead: Option<Losses>,
    /// The subbands' samples that are still to come.
    remaining: Range<u64>,
    /// How many of the channel's samples have been replaced by noise so far.
    pub lost_samples: u64,
}

impl Bank {
    pub fn new(subbands: Subbands, simd: Level) -> Self {
        let mut planner = FftPlanner::new();
        let forward = planner.plan_fft_forward(subbands.block_length());
        let inverse = planner.plan_fft_inverse(BLOCK);
        let spectrum = vec![Complex32::ZERO; forward.len()];
        let ahead = spectrum.clone();
        let scratch = vec![Complex32::ZERO; forward.get_inplace_scratch_len()];
        Self { subbands, simd, forward, inverse, spectrum, ahead, scratch, has_helper: true }
    }

    /// Measures the noise in a span, and designs the filters of the `wanted` subbands. `span` counts a subband's
    /// samples.
    pub fn design(
        &mut self,
        reader: Reader,
        span: &Range<u64>,
        wanted: Range<usize>,
        purpose: Purpose,
        check_cancel: &dyn Fn() -> Result<(), Error>,
    ) -> Result<Design, Error> {
        let subbands = self.subbands;
        let mut input = Input::learn(reader, subbands, span, self.simd)?;
        let probes = probe_starts(span, purpose.most_probes);
        let buffers = [&mut self.ahead[..], &mut self.scratch[..]];
        let mut shape = NoiseShape::measure(
            &mut input,
            probes,
            purpose.ignores_sweeps,
            self.forward.as_ref(),
            buffers,
            check_cancel,
        )?;
        let has_offset = shape.offset != Complex32::ZERO;
        if !purpose.removes_offset {
            shape.count_offset_as_carrier();
        }
        let design = |subband| {
            Filter::design(&subbands, subband, &shape, purpose.loudest_carrier, self.inverse.as_ref())
        };
        let filters: Vec<Filter> = wanted.clone().map(design).collect();
        let cleaning = Cleaning { offset: shape.offset, ..input.cleaning };
        let mut design = Design {
            has_offset,
            subbands,
            cleaning,
            scale: shape.scale,
            first_subband: wanted.start,
            filters,
        };
        // A sample that is left out is a click of the whole channel's power, which is loudest where the noise is low.
        design.cleaning.longest_unfaded =
            (cleaning.longest_unfaded as f32 / design.contrast()).round() as usize;
        Ok(design)
    }

    /// Starts on a span, for some of the design's subbands. `span` counts a subband's samples, and starts at a
    /// multiple of [`ALIGNMENT`](super::subbands::ALIGNMENT). Spans join with no change of phase if their starts are whole hops apart.
    /// `seed` chooses the made-up noise.
    pub fn start<'a>(
        &'a mut self,
        reader: Reader<'a>,
        design: &'a Design,
        span: Range<u64>,
        wanted: Range<usize>,
        seed: u64,
    ) -> Result<Pass<'a>, Error> {
        let subbands = self.subbands;
        let mut input = Input::new(reader, subbands, design.cleaning, self.simd);
        let output = |subband: usize| Output {
            first_bin: subbands.first_bin(subband),
            filter: design.filter(subband),
            simd: self.simd,
            level: 1.0,
            peak: 0.0,
            noise: QuickNoise::new(seed, subband as u64),
        };
        let outputs = wanted.map(output).collect();
        let losses_ahead =
            transform(&mut input, span.start, self.forward.as_ref(), [&mut self.ahead, &mut self.scratch])?;
        Ok(Pass { bank: self, input, design, outputs, losses_ahead, remaining: span, lost_samples: 0 })
    }
}

/// Makes the spectrum of the block that gives a subband's samples from `first` on. Gives its losses, if it has any.
fn transform(
    input: &mut Input,
    first: u64,
    forward: &dyn Fft<f32>,
    [block, scratch]: [&mut [Complex32]; 2],
) -> Result<Option<Losses>, Error> {
    let losses = input.read(first as i64 - REACH as i64, block)?;
    forward.process_with_scratch(block, scratch);
    Ok(losses)
}

impl Pass<'_> {
    /// Filters the next block, and gives `take` the index and the block of each wanted subband. Returns how
    /// many new samples each got, which is 0 once the span has ended.
    pub fn next_block(&mut self, mut take: impl FnMut(usize, SubbandBlock)) -> Result<usize, Error> {
        let count = (self.remaining.end - self.remaining.start).min(HOP as u64) as usize;
        if count == 0 {
            return Ok(0);
        }
        let first = self.remaining.start as i64 - REACH as i64;
        let losses = self.losses_ahead.take();
        let power_left = losses.as_ref().map(Losses::power_left);
        let is_steep = self.design.filters.iter().any(|filter| filter.is_steep);
        let gate = power_left.as_deref().filter(|_| is_steep).map(ringing_gate);
        if let Some(losses) = losses {
            self.lost_samples += self.count_lost(&losses, gate.as_deref(), first, count);
        }
        self.remaining.start += count as u64;
        let Bank { forward, inverse, spectrum, ahead, scratch, has_helper, .. } = self.bank;
        std::mem::swap(spectrum, ahead);
        let block = ChannelBlock {
            spectrum,
            scale: self.design.scale,
            time_left: power_left.as_deref().map_or(1.0, mean_under_window),
            power_left: power_left.as_deref(),
            gate: gate.as_deref(),
        };
        let mut read_ahead = || {
            if self.remaining.is_empty() {
                return Ok(None);
            }
            transform(&mut self.input, self.remaining.start, forward.as_ref(), [ahead, scratch])
        };
        let mut cut_subbands = || {
            let mut scratch = vec![Complex32::ZERO; inverse.get_inplace_scratch_len()];
            let mut samples = [Complex32::ZERO; BLOCK];
            for (index, output) in self.outputs.iter_mut().enumerate() {
                output.make(&block, |bins| inverse.process_with_scratch(bins, &mut scratch), &mut samples);
                let new = REACH..REACH + count;
                let power_left = block.power_left;
                take(index, SubbandBlock { samples: &mut samples, new, peak: output.peak, power_left });
            }
        };
        self.losses_ahead = if *has_helper {
            side_by_side(cut_subbands, read_ahead)??
        } else {
            cut_subbands();
            read_ahead()?
        };
        Ok(count)
    }

    /// The lost samples in the part of a block that is used. What lies beyond the recording's ends is not a loss.
    fn count_lost(&self, losses: &Losses, gate: Option<&[f32]>, first: i64, count: usize) -> u64 {
        let channel_sample = |at: usize| (at as f64 * self.bank.subbands.decimation()) as i64;
        let recorded = self.input.recorded(first);
        let start = channel_sample(REACH).max(recorded.start);
        let end = channel_sample(REACH + count).min(recorded.end);
        let overlap =
            |lost: &Range<usize>| ((lost.end as i64).min(end) - (lost.start as i64).max(start)).max(0);
        let is_recorded = |lost: &Range<usize>| recorded.contains(&(lost.start.midpoint(lost.end) as i64));
        let gate = gate.filter(|_| losses.ranges.iter().any(is_recorded));
        let shut =
            gate.map_or(0, |gate| gate[REACH..][..count].iter().filter(|&&weight| weight < 0.5).count());
        let lost = losses.ranges.iter().map(overlap).sum::<i64>() as u64;
        lost.max((shut as f64 * self.bank.subbands.decimation()) as u64)
    }
}
