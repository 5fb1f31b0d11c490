//! A subband whose scores the plain back end knows, to test the fast ones on.

use std::ops::ControlFlow;

use super::{Screen, Source, opencl};
use crate::compute::complex::{single, turned};
use crate::compute::cpu::fft::padded;
use crate::compute::noise::noise;
use crate::compute::opencl::Device;
use crate::compute::profile::{Profile, Profiling};
use crate::compute::stage_check::StageCheck;
use crate::compute::threads::thread_pool;
use crate::error::Error;
use crate::tones::confirm::track::PlainScreen;
use crate::tones::grid::{Grid, Material};
use crate::tones::options::ToneOptions;
use crate::tones::samples::{NOISE_AMPLITUDE, Sample};
use crate::tones::scores::Scores;
use crate::tones::tree::RADIX;
use crate::tones::watch::Watch;

/// What the shape of the kernels depends on.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub length: usize,
    pub polarisations: usize,
}

impl Shape {
    /// All that a search can build.
    pub fn all() -> impl Iterator<Item = Self> {
        let lengths = (padded::LENGTHS.start().ilog2()..=padded::LENGTHS.end().ilog2()).map(|bits| 1 << bits);
        lengths.flat_map(|length| [1, 2].map(|polarisations| Self { length, polarisations }))
    }

    pub(in crate::tones) fn check(self, device: &Device, threads: usize) -> Result<StageCheck, Error> {
        // These are the fewest spectra that make a tree of two layers, and so use every kernel.
        let (case, pool) = (Case::new(self, RADIX + 1, 2.0, vec![-2]), thread_pool(threads)?);
        let budget_bytes = device.options.max_memory_bytes.unwrap_or(device.limits.buffer_bytes) as u64;
        let found =
            case.scores(&mut *opencl::screen(device, case.grid, &case.scores, budget_bytes, &pool)?)?;
        Ok(case.compare(&found, &case.scores(&mut PlainScreen::new(case.grid, &case.scores))?))
    }
}

/// A subband with a faint tone, and in its first spectra a carrier that is too strong for the fixed-point FFT.
pub(super) struct Case {
    pub grid: Grid,
    pub scores: Scores,
    samples: Vec<Sample>,
    rates: Vec<i32>,
}

impl Case {
    /// Each spectrum lasts a second.
    pub fn new(
        Shape { length, polarisations }: Shape,
        spectra: usize,
        max_width_hz: f64,
        rates: Vec<i32>,
    ) -> Self {
        let (shortest, duration_s) = (*padded::LENGTHS.start(), spectra as f64 + 0.01);
        let channel_rate_hz = shortest as f64 * 15.0 / 16.0;
        let material =
            Material { channel_rate_hz, is_complex: true, polarisations, duration_s, highest_hz: 1e6 };
        let (resolution_hz, max_width_hz) = (Some(1.0), Some(max_width_hz));
        let options =
            ToneOptions { resolution_hz, max_width_hz, max_drift_hz_per_s: 7.0, ..ToneOptions::default() };
        let mut grid = Grid::choose(material, &options).expect("these options suit this material");
        // A wider channel would be cut into several subbands, so this one is widened afterwards.
        grid.subbands.channel_rate_hz *= length as f64 / grid.length as f64;
        grid.length = length;
        let sample = |(at, noise): (usize, _)| {
            let time = (at % grid.samples()) as f64 / length as f64;
            let tone = turned((100.3 - 2.7 * time) * time) * (8.0 / length as f64).sqrt();
            let carrier = turned(2000.25 * time) * f64::from(time < 2.0) * (600.0 / length as f64).sqrt();
            Sample::nearest(single(tone + carrier + noise) * NOISE_AMPLITUDE)
        };
        let samples =
            noise(length as u64).take(polarisations * grid.samples()).enumerate().map(sample).collect();
        Self { grid, scores: Scores::new(grid, 1e9, 0.1), samples, rates }
    }

    pub fn scores(&self, screen: &mut dyn Screen) -> Result<Vec<f32>, Error> {
        let watch = Watch::new(&|_| ControlFlow::Continue(()), Profile::new(Profiling::Off));
        screen.scores(Source::Host(&self.samples), &self.rates, &watch)
    }

    /// The block whose score comes nearest to its tolerance, or furthest past it.
    pub fn compare(&self, found: &[f32], expected: &[f32]) -> StageCheck {
        let plain = PlainScreen::new(self.grid, &self.scores);
        let blocks = self.rates.iter().flat_map(|&rate| self.grid.blocks(rate));
        let checks = blocks.zip(found.iter().zip(expected)).map(|(block, (found, expected))| {
            let (bound, scale) =
                (plain.tolerance(block.width) + 0.01 * expected.abs(), expected.abs().max(1.0));
            StageCheck::new("tones", self.grid.length, (found - expected).abs() / scale, bound / scale)
        });
        checks.reduce(StageCheck::worse).expect("a grid has blocks")
    }
}
