//! The filter bank: the transforms and buffers with which a channel is measured and cut.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::Level;
use num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

use super::design::{Design, Purpose};
use super::filter::Filter;
use super::input::{Cleaning, Input};
use super::noise_shape::{NoiseShape, ProbeSums, hann_window, probe_starts, take_probe};
use super::subbands::{BLOCK, Subbands};
use crate::compute::threads::Crew;
use crate::error::Error;
use crate::formats::recording::reader::Reader;

/// Several threads transform a block each, as far as their buffers fit in this many bytes.
const BUFFER_BYTES: usize = 1 << 28;

/// It serves one way of dividing a channel. What it makes does not depend on its threads.
#[derive(Clone)]
pub(crate) struct Bank {
    pub(super) subbands: Subbands,
    pub(super) simd: Level,
    pub(super) forward: Arc<dyn Fft<f32>>,
    pub(super) inverse: Arc<dyn Fft<f32>>,
    pub(super) crew: Crew,
    /// One for each of the blocks that are transformed at once.
    pub(super) buffers: Vec<BlockBuffer>,
}

#[derive(Clone)]
pub(super) struct BlockBuffer {
    /// The block's samples, and then its spectrum.
    pub values: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl BlockBuffer {
    pub fn transform(&mut self, forward: &dyn Fft<f32>) {
        forward.process_with_scratch(&mut self.values, &mut self.scratch);
    }
}

impl Bank {
    pub fn new(subbands: Subbands, simd: Level, crew: Crew) -> Self {
        let mut planner = FftPlanner::new();
        let forward = planner.plan_fft_forward(subbands.block_length());
        let inverse = planner.plan_fft_inverse(BLOCK);
        let buffer = BlockBuffer {
            values: vec![Complex32::ZERO; forward.len()],
            scratch: vec![Complex32::ZERO; forward.get_inplace_scratch_len()],
        };
        let bytes = size_of::<Complex32>() * (buffer.values.len() + buffer.scratch.len());
        let buffers = vec![buffer; (BUFFER_BYTES / bytes).clamp(1, crew.threads())];
        Self { subbands, simd, forward, inverse, crew, buffers }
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
        let input = Input::learn(reader, subbands, span, self.simd)?;
        let mut shape = self.measure_noise(&input, span, purpose, check_cancel)?;
        let has_offset = shape.offset != Complex32::ZERO;
        if !purpose.removes_offset {
            shape.count_offset_as_carrier();
        }
        let inverse = self.inverse.as_ref();
        let filters = self.crew.map(wanted.clone(), |subband| {
            Filter::design(&subbands, subband, &shape, purpose.loudest_carrier, inverse)
        });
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

    fn measure_noise(
        &mut self,
        input: &Input,
        span: &Range<u64>,
        purpose: Purpose,
        check_cancel: &dyn Fn() -> Result<(), Error>,
    ) -> Result<NoiseShape, Error> {
        let forward = self.forward.as_ref();
        let hann = hann_window(forward.len());
        let mut inputs = vec![input.clone(); self.buffers.len()];
        let mut sums = ProbeSums::new(forward.len());
        let starts: Vec<i64> = probe_starts(span, purpose.most_probes).collect();
        for starts in starts.chunks(self.buffers.len()) {
            check_cancel()?;
            let jobs = starts.iter().zip(&mut inputs).zip(&mut self.buffers);
            let probes = self
                .crew
                .map(jobs, |((&first, input), buffer)| take_probe(input, first, &hann, forward, buffer));
            for probe in probes {
                if let Some(probe) = probe? {
                    sums.add(probe);
                }
            }
        }
        Ok(sums.shape(purpose.ignores_sweeps))
    }
}
