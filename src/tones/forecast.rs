//! Says what a search would take, without running it.

use std::ops::ControlFlow;
use std::time::Instant;

use num_complex::Complex32;
use rustfft::FftPlanner;

use super::lanes::Lanes;
use super::memory::{Needs, Place};
use super::samples::{NOISE_AMPLITUDE, Sample};
use super::watch::Watch;
use crate::compute::noise::QuickNoise;
use crate::compute::profile::{Profile, Profiling};
use crate::error::Error;

/// The whole of the cutting takes about this many times as long as the bank's long FFTs would, sample for sample.
const CUTTING_OVER_FFT: f64 = 4.0;
/// The program, its threads' stacks and its tables.
const PROGRAM_BYTES: u64 = 40 << 20;

pub(crate) struct Forecast {
    pub memory_bytes: u64,
    pub temporary_file_bytes: u64,
    /// The time for a recording without interference. Each subband that has hits takes a few times as long.
    pub seconds: f64,
}

impl Lanes<'_> {
    /// Times this machine on a subband of noise.
    pub(super) fn forecast(&self) -> Result<Forecast, Error> {
        let (plan, grid, threads) = (self.plan, self.plan.main_grid(), self.pool.current_num_threads());
        let watch = Watch::new(&|_| ControlFlow::Continue(()), Profile::new(Profiling::Off));
        let (mut examiner, mut noise) =
            (self.examiner(grid, self.devices[0], &watch)?, QuickNoise::new(0, 0));
        let spectrum: Vec<Sample> =
            (0..grid.length).map(|_| Sample::nearest(noise.sample() * NOISE_AMPLITUDE)).collect();
        examiner.samples = spectrum.repeat(grid.spectra * grid.polarisations);
        let mut time = |rates: usize| {
            let start = Instant::now();
            examiner.screen(None, &vec![0; rates]).map(|_| start.elapsed().as_secs_f64())
        };
        // The first run warms everything up. The other two tell the time of a rate from that of the rest.
        let (_, few, many) = (time(3)?, time(3)?, time(9)?);
        let rate_s = ((many - few) / 6.0).max(many / 20.0);
        let subband_s = rate_s * grid.rates().count() as f64
            + if self.devices[0].is_none() { (few - 3.0 * rate_s).max(0.0) } else { 0.0 };
        let subbands = plan.parts.iter().map(|part| plan.samples(part)).sum::<f64>()
            / (grid.samples() * grid.polarisations) as f64;
        let is_paired = self.devices.len() > 1;
        let searching_s = subbands * subband_s / self.devices.len().div_ceil(2) as f64;
        let passes = self.groups.iter().map(|(group, _)| {
            plan.samples(group) * (grid.subbands.count as f64 / group.subbands.len() as f64 + 1.0) / 2.0
        });
        let cutting_s =
            passes.sum::<f64>() * CUTTING_OVER_FFT * fft_s(grid.subbands.block_length()) / threads as f64;
        let working = Needs::of(&grid).working(threads) * self.devices.len() as u64;
        Ok(Forecast {
            memory_bytes: PROGRAM_BYTES + working + self.stored_bytes(Place::Memory),
            temporary_file_bytes: self.stored_bytes(Place::File),
            seconds: if is_paired { searching_s.max(cutting_s) } else { searching_s + cutting_s },
        })
    }
}

/// The time that an FFT of this length takes, for each of its points.
fn fft_s(length: usize) -> f64 {
    let fft = FftPlanner::<f32>::new().plan_fft_forward(length);
    let [mut values, mut scratch] =
        [length, fft.get_inplace_scratch_len()].map(|length| vec![Complex32::ZERO; length]);
    let mut time = || {
        let start = Instant::now();
        fft.process_with_scratch(&mut values, &mut scratch);
        start.elapsed().as_secs_f64()
    };
    (0..3).map(|_| time()).fold(f64::MAX, f64::min) / length as f64
}
