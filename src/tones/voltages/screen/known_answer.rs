//! A subband whose scores the plain back end knows, to test the fast ones on.

use fearless_simd::Level;

use super::interface::{SampleSource, Screen};
use super::{opencl, plain};
use crate::compute::complex::{single, turned};
use crate::compute::cpu::fft::padded;
use crate::compute::noise::noise;
use crate::compute::opencl::Device;
use crate::compute::stage_check::StageCheck;
use crate::compute::threads::thread_pool;
use crate::error::Error;
use crate::tones::confirm::TrackFinder;
use crate::tones::geometry::Geometry;
use crate::tones::options::ToneOptions;
use crate::tones::parts::RADIX;
use crate::tones::scores::Scores;
use crate::tones::voltages::geometry::RecordingShape;
use crate::tones::voltages::samples::{NOISE_AMPLITUDE, Sample};
use crate::tones::watch::Watch;

/// What the sources of the kernels depend on.
#[derive(Clone, Copy)]
pub(crate) struct KernelShape {
    pub length: usize,
    pub polarisations: usize,
}

impl KernelShape {
    /// All that a search can build.
    pub fn all() -> impl Iterator<Item = Self> {
        let lengths = (padded::LENGTHS.start().ilog2()..=padded::LENGTHS.end().ilog2()).map(|bits| 1 << bits);
        lengths.flat_map(|length| [1, 2].map(|polarisations| Self { length, polarisations }))
    }

    pub(in crate::tones) fn check(
        self,
        device: &Device,
        threads: usize,
        simd: Level,
    ) -> Result<StageCheck, Error> {
        // These are the fewest spectra that make a tree of two layers, and so use every kernel.
        let case = Case::new(self, RADIX + 1, 2.0, vec![-2]);
        let pool = thread_pool(threads)?;
        let budget_bytes = device.options.max_memory_bytes.unwrap_or(device.limits.buffer_bytes) as u64;
        let mut screen = opencl::screen(device, case.geometry, &case.scores, budget_bytes, &pool)?;
        let found = case.scores_from(&mut *screen)?;
        Ok(case.compare(&found, &case.plain_scores(simd)?))
    }
}

/// A subband with a faint tone, and in its first spectra a carrier that is too strong for the fixed-point FFT.
pub(super) struct Case {
    pub geometry: Geometry,
    pub scores: Scores,
    samples: Vec<Sample>,
    rates: Vec<i32>,
}

impl Case {
    pub fn new(shape: KernelShape, spectra: usize, max_width_hz: f64, rates: Vec<i32>) -> Self {
        let geometry = geometry(shape, spectra, max_width_hz);
        let grid = geometry.grid;
        let length = grid.length as f64;
        let sample = |(at, noise): (usize, _)| {
            let time = (at % grid.samples()) as f64 / length;
            let tone = turned((100.3 - 2.7 * time) * time) * (8.0 / length).sqrt();
            let carrier = turned(2000.25 * time) * f64::from(time < 2.0) * (600.0 / length).sqrt();
            Sample::nearest(single(tone + carrier + noise) * NOISE_AMPLITUDE)
        };
        let samples =
            noise(grid.length as u64).take(grid.polarisations * grid.samples()).enumerate().map(sample);
        Self { geometry, scores: Scores::new(grid, 1e9, 0.1), samples: samples.collect(), rates }
    }

    pub fn scores_from(&self, screen: &mut dyn Screen) -> Result<Vec<f32>, Error> {
        screen.scores(SampleSource::Host(&self.samples), &self.rates, &Watch::silent())
    }

    pub fn plain_scores(&self, simd: Level) -> Result<Vec<f32>, Error> {
        self.scores_from(&mut *plain::screen(simd, self.geometry.grid, &self.scores))
    }

    /// The block whose score comes nearest to its tolerance, or furthest past it.
    pub fn compare(&self, found: &[f32], expected: &[f32]) -> StageCheck {
        let grid = self.geometry.grid;
        let finder = TrackFinder::new(grid, &self.scores);
        let checks =
            grid.blocks_of(&self.rates).zip(found.iter().zip(expected)).map(|(block, (found, expected))| {
                let bound = finder.tolerance(block.width) + 0.01 * expected.abs();
                let scale = expected.abs().max(1.0);
                StageCheck::new("tones", grid.length, (found - expected).abs() / scale, bound / scale)
            });
        checks.reduce(StageCheck::worse).expect("a grid has blocks")
    }
}

/// One subband, each of whose spectra lasts a second.
fn geometry(shape: KernelShape, spectra: usize, max_width_hz: f64) -> Geometry {
    let recording = RecordingShape {
        channel_rate_hz: *padded::LENGTHS.start() as f64 * 15.0 / 16.0,
        is_complex: true,
        polarisations: shape.polarisations,
        duration_s: spectra as f64 + 0.001,
        highest_hz: 1e6,
    };
    let options = ToneOptions {
        resolution_hz: Some(1.0),
        max_width_hz: Some(max_width_hz),
        max_drift_hz_per_s: 7.0,
        ..ToneOptions::default()
    };
    let mut geometry = Geometry::choose(recording, &options).expect("these options suit this recording");
    // A wider channel would be cut into several subbands, so this one is widened afterwards.
    geometry.subbands.channel_rate_hz *= shape.length as f64 / geometry.grid.length as f64;
    geometry.grid.length = shape.length;
    geometry
}
