//! One span of one channel on its way through the bank: blocks in, and the samples of its subbands out.

use std::ops::Range;

use num_complex::Complex32;
use rustfft::Fft;

use super::bank::{Bank, BlockBuffer};
use super::design::Design;
use super::input::{Input, Losses, ringing_gate};
use super::output::{ChannelBlock, Output, SubbandBlock, mean_under_window};
use super::subbands::{BLOCK, HOP, REACH};
use crate::compute::noise::QuickNoise;
use crate::error::Error;
use crate::formats::recording::reader::Reader;

pub(crate) struct Pass<'a> {
    bank: &'a mut Bank,
    /// One for each of the bank's buffers.
    inputs: Vec<Input<'a>>,
    design: &'a Design,
    outputs: Vec<Output<'a>>,
    /// The subbands' samples that are still to come.
    remaining: Range<u64>,
    /// How many of the channel's samples have been replaced by noise so far.
    pub lost_samples: u64,
}

impl<'a> Pass<'a> {
    /// Starts on a span, for some of the design's subbands. `span` counts a subband's samples, and starts at a
    /// multiple of [`ALIGNMENT`](super::subbands::ALIGNMENT). Spans join with no change of phase if their starts are whole hops apart.
    /// `seed` chooses the made-up noise.
    pub fn new(
        bank: &'a mut Bank,
        reader: Reader<'a>,
        design: &'a Design,
        span: Range<u64>,
        wanted: Range<usize>,
        seed: u64,
    ) -> Self {
        let Bank { subbands, simd, .. } = *bank;
        let inputs = vec![Input::new(reader, subbands, design.cleaning, simd); bank.buffers.len()];
        let output = |subband: usize| Output {
            first_bin: subbands.first_bin(subband),
            filter: design.filter(subband),
            simd,
            level: 1.0,
            peak: 0.0,
            noise: QuickNoise::new(seed, subband as u64),
        };
        let outputs = wanted.map(output).collect();
        Self { bank, inputs, design, outputs, remaining: span, lost_samples: 0 }
    }

    /// Filters the next few blocks. Each wanted subband has a sink, and `take` gets its blocks in order. Returns how many new
    /// samples each subband got, which is 0 once the span has ended.
    pub fn advance<Sink: Send>(
        &mut self,
        sinks: &mut [Sink],
        take: impl Fn(&mut Sink, SubbandBlock) + Sync,
    ) -> Result<usize, Error> {
        let Bank { forward, inverse, crew, buffers, .. } = self.bank;
        let design = self.design;
        let end = self.remaining.end;
        let spans = self.remaining.clone().step_by(HOP).map(|first| first..end.min(first + HOP as u64));
        let jobs = spans.zip(&mut self.inputs).zip(buffers);
        let blocks = crew
            .map(jobs, |((span, input), buffer)| transform(input, design, span, forward.as_ref(), buffer));
        let blocks: Vec<ChannelBlock> = blocks.into_iter().collect::<Result<_, _>>()?;

        let group = self.outputs.len().div_ceil(crew.threads());
        let groups = self.outputs.chunks_mut(group).zip(sinks.chunks_mut(group));
        crew.map(groups, |(outputs, sinks)| {
            let mut scratch = vec![Complex32::ZERO; inverse.get_inplace_scratch_len()];
            let mut samples = [Complex32::ZERO; BLOCK];
            for (output, sink) in outputs.iter_mut().zip(sinks) {
                for block in &blocks {
                    output.make(block, |bins| inverse.process_with_scratch(bins, &mut scratch), &mut samples);
                    let new = REACH..REACH + block.new_samples;
                    let power_left = block.power_left.as_deref();
                    take(sink, SubbandBlock { samples: &mut samples, new, peak: output.peak, power_left });
                }
            }
        });

        let count: usize = blocks.iter().map(|block| block.new_samples).sum();
        self.lost_samples += blocks.iter().map(|block| block.lost_samples).sum::<u64>();
        self.remaining.start += count as u64;
        Ok(count)
    }
}

/// Reads and transforms the block that gives this span of a subband's samples.
fn transform<'a>(
    input: &mut Input,
    design: &Design,
    span: Range<u64>,
    forward: &dyn Fft<f32>,
    buffer: &'a mut BlockBuffer,
) -> Result<ChannelBlock<'a>, Error> {
    let first = span.start as i64 - REACH as i64;
    let new_samples = span.count();
    let losses = input.read(first, &mut buffer.values)?;
    buffer.transform(forward);
    let power_left = losses.as_ref().map(Losses::power_left);
    let is_steep = design.filters.iter().any(|filter| filter.is_steep);
    let gate = power_left.as_deref().filter(|_| is_steep).map(ringing_gate);
    let lost_samples = losses.map_or(0, |losses| {
        count_lost(&losses, gate.as_deref(), input.recorded(first), new_samples, design.subbands.decimation())
    });
    Ok(ChannelBlock {
        spectrum: &buffer.values,
        scale: design.scale,
        time_left: power_left.as_deref().map_or(1.0, mean_under_window),
        power_left,
        gate,
        new_samples,
        lost_samples,
    })
}

/// The lost samples in the part of a block that is used. What lies beyond the `recorded` ones is not a loss.
fn count_lost(
    losses: &Losses,
    gate: Option<&[f32]>,
    recorded: Range<i64>,
    count: usize,
    decimation: f64,
) -> u64 {
    let channel_sample = |at: usize| (at as f64 * decimation) as i64;
    let start = channel_sample(REACH).max(recorded.start);
    let end = channel_sample(REACH + count).min(recorded.end);
    let overlap = |lost: &Range<usize>| ((lost.end as i64).min(end) - (lost.start as i64).max(start)).max(0);
    let is_recorded = |lost: &Range<usize>| recorded.contains(&(lost.start.midpoint(lost.end) as i64));
    let gate = gate.filter(|_| losses.ranges.iter().any(is_recorded));
    let shut = gate.map_or(0, |gate| gate[REACH..][..count].iter().filter(|&&weight| weight < 0.5).count());
    let lost = losses.ranges.iter().map(overlap).sum::<i64>() as u64;
    lost.max((shut as f64 * decimation) as u64)
}
