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
use crate::tones::confirm::{Powers, TrackFinder};
use crate::tones::follow_up::{JOINED, Series};
use crate::tones::geometry::Geometry;
use crate::tones::options::ToneOptions;
use crate::tones::parts::RADIX;
use crate::tones::scores::Scores;
use crate::tones::stack::map::{Lead, Stacked};
use crate::tones::voltages::geometry::RecordingShape;
use crate::tones::voltages::samples::{NOISE_AMPLITUDE, Sample};
use crate::tones::voltages::spares::Spares;
use crate::tones::voltages::spectra::Spectra;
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
        // These are the fewest spectra that have leads. Only a tree of three layers uses every kernel, and the stack's are the same
        // for every shape.
        let spectra = if self.length == *padded::LENGTHS.start() { RADIX * RADIX + 1 } else { 2 * JOINED };
        let case = Case::new(self, spectra, 2.0, vec![-2]);
        let pool = thread_pool(threads)?;
        let budget_bytes = device.options.max_memory_bytes.unwrap_or(device.limits.buffer_bytes) as u64;
        let mut screen = opencl::screen(device, case.geometry, &case.scores, budget_bytes, simd, &pool)?;
        let found = case.stacked_by(&mut *screen)?;
        let of_scores = case.compare(&found.scores, &case.plainly_stacked(simd)?.scores);
        Ok(of_scores.worse(case.compare_series(&mut *screen, &found.leads, simd)?))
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

    pub fn stacked_by(&self, screen: &mut dyn Screen) -> Result<Stacked, Error> {
        screen.stack(SampleSource::Host(&self.samples), &self.rates, &Watch::silent())
    }

    pub fn plainly_stacked(&self, simd: Level) -> Result<Stacked, Error> {
        self.stacked_by(&mut *plain::screen(simd, self.geometry.grid, &self.scores))
    }

    /// How far the series that a back end makes of some leads are from the plain ones, on average. There must be one.
    pub fn compare_series(
        &self,
        screen: &mut dyn Screen,
        leads: &[Lead],
        simd: Level,
    ) -> Result<StageCheck, Error> {
        /// Both leave out a little of what is far from the track, and not the same.
        const BOUND: f32 = 0.1;
        let grid = self.geometry.grid;
        let watch = Watch::silent();
        let spectra = Spectra::new(&grid, &self.samples, &Spares::default(), simd, &watch)?;
        let all = screen.follow_up(SampleSource::Host(&self.samples), &[1.0; 2], leads, &watch)?;
        let likeness =
            |series: &Series| spectra.series(&series.curve).map_or(0.0, |right| right.likeness(series));
        let mean = all.iter().map(likeness).sum::<f64>() / all.len().max(1) as f64;
        Ok(StageCheck::new("tones", grid.length, 1.0 - mean as f32, BOUND))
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
