//! Says what a search would take, without running it.

use std::time::Instant;

use num_complex::Complex32;
use rustfft::FftPlanner;

use super::memory::{Needs, Place};
use super::samples::{NOISE_AMPLITUDE, Sample};
use super::schedule::{Pass, Schedule};
use super::screen::SampleSource;
use super::subband::{HostRoom, SubbandSearch};
use crate::compute::noise::QuickNoise;
use crate::error::Error;
use crate::tones::forecast::{Forecast, PROGRAM_BYTES};
use crate::tones::watch::Watch;

/// The whole of the cutting takes about this many times as long as the bank's long FFTs would, sample for sample.
const CUTTING_OVER_FFT: f64 = 4.0;
/// Where a device cuts, this share of that is left to the host.
const READING_SHARE: f64 = 0.1;
/// Following up adds this share to the time of the first stage.
const FOLLOWING_SHARE: f64 = 0.07;

impl Schedule<'_> {
    pub(in crate::tones) fn forecast(&self) -> Result<Forecast, Error> {
        let geometry = self.plan.main_geometry();
        let grid = geometry.grid;
        let samples: f64 = self.plan.groups.iter().map(|group| self.plan.samples(group)).sum();
        let subbands = samples / (grid.samples() * grid.polarisations) as f64;
        let searching_s = subbands * self.subband_s()? / self.devices as f64;
        let cutting_s = self.cutting_s();
        let working_bytes =
            Needs::of(&geometry).working(self.pool.current_num_threads()) * self.holders as u64;
        Ok(Forecast {
            memory_bytes: PROGRAM_BYTES + working_bytes + self.stored_bytes(Place::Memory),
            temporary_file_bytes: self.stored_bytes(Place::File),
            seconds: if self.workers.len().min(self.passes.len()) > 1 {
                searching_s.max(cutting_s)
            } else {
                searching_s + cutting_s
            },
        })
    }

    /// Times this machine on a subband of noise.
    fn subband_s(&self) -> Result<f64, Error> {
        let geometry = self.plan.main_geometry();
        let grid = geometry.grid;
        let watch = Watch::silent();
        let room = HostRoom::new(1);
        let mut search = SubbandSearch::new(self, geometry, self.workers[0], &room, &watch)?;
        let mut noise = QuickNoise::new(0, 0);
        let spectrum: Vec<Sample> =
            (0..grid.length).map(|_| Sample::nearest(noise.sample() * NOISE_AMPLITUDE)).collect();
        let samples = spectrum.repeat(grid.spectra * grid.polarisations);
        let mut time_of = |rates: usize| -> Result<f64, Error> {
            let start = Instant::now();
            search
                .screener
                .run(|screen, watch| screen.stack(SampleSource::Host(&samples), &vec![0; rates], watch))?;
            Ok(start.elapsed().as_secs_f64())
        };
        // The first run warms everything up. The other two tell the time of a rate from that of the rest.
        time_of(3)?;
        let three_s = time_of(3)?;
        let nine_s = time_of(9)?;
        let rate_s = ((nine_s - three_s) / 6.0).max(nine_s / 20.0);
        // On a device the rest is the upload, which a real search seldom needs.
        let rest_s = if self.workers[0].is_none() { (three_s - 3.0 * rate_s).max(0.0) } else { 0.0 };
        let first_stage_s = rate_s * grid.rates().count() as f64 + rest_s;
        Ok(first_stage_s * if grid.can_follow_up() { 1.0 + FOLLOWING_SHARE } else { 1.0 })
    }

    fn cutting_s(&self) -> f64 {
        let subbands = self.plan.main_geometry().subbands;
        // Half of the work is done for the whole channel in each pass, and half for the subbands that are kept.
        let cut_samples = |Pass { group, place }: &Pass| {
            let is_on_device =
                *place == Place::Device && self.cutting_sizes(&self.plan.geometry(group)).is_some();
            let share = if is_on_device { READING_SHARE } else { 1.0 };
            share * self.plan.samples(group) * (subbands.count as f64 / group.subbands.len() as f64 + 1.0)
                / 2.0
        };
        let samples: f64 = self.passes.iter().map(cut_samples).sum();
        samples * CUTTING_OVER_FFT * fft_s(subbands.block_length()) / self.pool.current_num_threads() as f64
    }
}

/// The time that an FFT of this length takes, for each of its points.
fn fft_s(length: usize) -> f64 {
    let fft = FftPlanner::<f32>::new().plan_fft_forward(length);
    let mut values = vec![Complex32::ZERO; length];
    let mut scratch = vec![Complex32::ZERO; fft.get_inplace_scratch_len()];
    let mut time = || {
        let start = Instant::now();
        fft.process_with_scratch(&mut values, &mut scratch);
        start.elapsed().as_secs_f64()
    };
    (0..3).map(|_| time()).fold(f64::MAX, f64::min) / length as f64
}
