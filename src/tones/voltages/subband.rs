//! Searches the subbands of a store, by offering each to the rounds.

use std::ops::RangeInclusive;

use super::geometry::Geometry;
use super::peel::peel;
use super::plan::Group;
use super::samples::Sample;
use super::schedule::Schedule;
use super::screen::{SampleSource, Screen, cpu, opencl, plain};
use super::spectra::Spectra;
use super::store::Store;
use crate::compute::opencl::Device;
use crate::error::Error;
use crate::tones::confirm::{Notch, TrackFinder};
use crate::tones::grid::Grid;
use crate::tones::rounds::{Checking, Findings, Rounds, Subband};
use crate::tones::watch::Watch;

/// A device's first subband in each group gets spot checks, and then one in this many.
const SUBBANDS_PER_SPOT_CHECK: usize = 64;

/// What searches the subbands of one geometry.
pub(super) struct SubbandSearch<'a> {
    pub geometry: Geometry,
    pub screener: Screener<'a>,
    finder: TrackFinder,
    /// Room for one subband.
    samples: Vec<Sample>,
}

/// A back end's screen, with what it needs to run.
pub(super) struct Screener<'a> {
    screen: Box<dyn Screen + 'a>,
    is_device: bool,
    schedule: &'a Schedule<'a>,
    watch: &'a Watch<'a>,
}

/// One subband of a store. It is fetched only when the host needs it.
struct StoredSubband<'a, 'b> {
    screener: &'a mut Screener<'b>,
    finder: &'a TrackFinder,
    store: &'a mut Store,
    index: usize,
    samples: &'a mut Vec<Sample>,
    is_fetched: bool,
}

impl<'a> SubbandSearch<'a> {
    pub fn new(
        schedule: &'a Schedule,
        geometry: Geometry,
        device: Option<&'a Device>,
        watch: &'a Watch,
    ) -> Result<Self, Error> {
        let grid = geometry.grid;
        let scores = schedule.plan.scores(grid);
        let device = device.filter(|_| grid.has_fast_transforms());
        let screen = match device {
            Some(device) => opencl::screen(device, geometry, &scores, schedule.device_bytes, &schedule.pool)?,
            None if grid.has_fast_transforms() => cpu::screen(schedule.features, grid, &scores),
            None => plain::screen(schedule.features.simd, grid, &scores),
        };
        let screener = Screener { screen, is_device: device.is_some(), schedule, watch };
        Ok(Self { geometry, screener, finder: TrackFinder::new(grid, &scores), samples: Vec::new() })
    }

    /// Leaves its memory to the cutting.
    pub fn free_samples(&mut self) {
        self.samples = Vec::new();
    }

    /// `store` holds the group.
    pub fn search(&mut self, group: &Group, subband: usize, store: &mut Store) -> Result<Findings, Error> {
        let Screener { schedule, watch, is_device, .. } = self.screener;
        let plan = schedule.plan;
        let masks_hz = &plan.options.masks_hz;
        let own_hz = plan.band_hz(&group.only(subband));
        if masks_hz.iter().any(|mask| mask.contains(own_hz.start()) && mask.contains(own_hz.end())) {
            return Ok(Findings::default());
        }
        let base_hz = group.center_hz + self.geometry.subbands.base_hz(subband);
        let masks = masks_hz.iter().filter_map(|mask| notch_of(mask, &self.geometry.grid, base_hz)).collect();

        let index = subband - group.subbands.start;
        let checking = match is_device {
            false => Checking::None,
            true if index.is_multiple_of(SUBBANDS_PER_SPOT_CHECK) => Checking::WithSpotChecks,
            true => Checking::Usual,
        };
        let seed = base_hz.to_bits() ^ plan.times_s(group).end.to_bits().rotate_left(32);
        let Self { screener, finder, samples, .. } = self;
        let subband = StoredSubband { screener, finder, store, index, samples, is_fetched: false };
        Rounds { subband, finder, checking, seed, pool: &schedule.pool, watch }.run(masks)
    }
}

/// The bins of a mask, if it meets the subband with this base.
fn notch_of(mask_hz: &RangeInclusive<f64>, grid: &Grid, base_hz: f64) -> Option<Notch> {
    let bin = |hz: f64| ((hz - base_hz) / grid.bin_hz()).round().clamp(-1.0, grid.length as f64) as i64;
    let bins = bin(*mask_hz.start()).max(0)..(bin(*mask_hz.end()) + 1).min(grid.length as i64);
    (!bins.is_empty()).then(|| Notch::mask(grid, bins))
}

impl Screener<'_> {
    pub fn scores(&mut self, source: SampleSource, rates: &[i32]) -> Result<Vec<f32>, Error> {
        let Self { screen, watch, .. } = self;
        if self.is_device {
            // Waiting for a device must not hold up one of the pool's threads.
            screen.scores(source, rates, watch)
        } else {
            self.schedule.pool.install(|| screen.scores(source, rates, watch))
        }
    }
}

impl StoredSubband<'_, '_> {
    fn fetch(&mut self) -> Result<(), Error> {
        if !self.is_fetched {
            self.screener.watch.time("fetch", || self.store.fetch(self.index, self.samples))?;
            self.is_fetched = true;
        }
        Ok(())
    }
}

impl Subband for StoredSubband<'_, '_> {
    type Powers = Spectra;

    fn screen(&mut self, rates: &[i32]) -> Result<Vec<f32>, Error> {
        if !self.is_fetched
            && let Some(resident) = self.store.resident(self.index)
        {
            return self.screener.scores(SampleSource::Device(resident), rates);
        }
        self.fetch()?;
        self.screener.scores(SampleSource::Host(self.samples), rates)
    }

    fn screen_on_cpu(&mut self, rates: &[i32]) -> Result<Vec<f32>, Error> {
        self.fetch()?;
        let Screener { schedule, watch, .. } = *self.screener;
        let mut screen = cpu::screen(schedule.features, self.finder.grid, &self.finder.scores);
        let source = SampleSource::Host(self.samples);
        schedule.pool.install(|| screen.scores(source, rates, watch))
    }

    fn powers(&mut self) -> Result<Spectra, Error> {
        self.fetch()?;
        let Screener { schedule, watch, .. } = *self.screener;
        let grid = &self.finder.grid;
        let samples = &*self.samples;
        schedule.pool.install(|| Spectra::new(grid, samples, schedule.features.simd, watch))
    }

    fn take_out(&mut self, notches: &[Notch], seed: u64) -> Result<(), Error> {
        self.fetch()?;
        let Screener { schedule, watch, .. } = *self.screener;
        let grid = &self.finder.grid;
        let samples = &*self.samples;
        *self.samples =
            schedule.pool.install(|| peel(grid, samples, notches, seed, schedule.features.simd, watch))?;
        Ok(())
    }
}
