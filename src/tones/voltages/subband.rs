//! Searches the subbands of a store, by offering each to the rounds.

use super::cut::CutSubband;
use super::gains::Gains;
use super::held::HeldSubband;
use super::samples::Sample;
use super::schedule::Schedule;
use super::screen::{SampleSource, Screen, cpu, opencl, plain};
use super::spares::Spares;
use super::spectra::Spectra;
use super::store::Store;
use crate::compute::opencl::Device;
use crate::compute::turns::{Turn, Turns};
use crate::error::Error;
use crate::tones::confirm::{Axes, Notch, Overview, Peak, Reshaping, TrackFinder};
use crate::tones::follow_up::Series;
use crate::tones::geometry::Geometry;
use crate::tones::injection::InjectedTone;
use crate::tones::outcome::SearchedSubband;
use crate::tones::plan::Group;
use crate::tones::rounds::{Checking, Findings, Mendable, Rounds, Subband};
use crate::tones::stack::map::{Lead, Stacked};
use crate::tones::watch::Watch;

/// A device's first subband in each group gets spot checks, and then one in this many.
const SUBBANDS_PER_SPOT_CHECK: usize = 128;

/// What searches the subbands of one geometry.
pub(super) struct SubbandSearch<'a> {
    pub geometry: Geometry,
    pub screener: Screener<'a>,
    finder: TrackFinder,
    /// Room for one subband.
    samples: Vec<Sample>,
    room: &'a HostRoom,
}

/// The host's memory for the subbands that it works on, which all workers share.
pub(super) struct HostRoom {
    turns: Turns,
    pub spares: Spares,
}

impl HostRoom {
    pub fn new(subbands: usize) -> Self {
        Self { turns: Turns::new(subbands), spares: Spares::default() }
    }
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
    store: &'a Store,
    index: usize,
    held: HeldSubband<'a>,
    room: &'b HostRoom,
    /// It lasts from the first fetch on.
    turn: Option<Turn<'b>>,
    is_fetched: bool,
    /// Whether the samples that it holds are no longer the store's.
    is_changed: bool,
    /// The spectra of those, if they have been made since the last change.
    spectra: Option<Spectra>,
    /// Those of the store's samples, which are kept for the pictures unless their memory is needed.
    whole_spectra: Option<Spectra>,
    is_quiet: bool,
}

impl<'a> SubbandSearch<'a> {
    pub fn new(
        schedule: &'a Schedule,
        geometry: Geometry,
        device: Option<&'a Device>,
        room: &'a HostRoom,
        watch: &'a Watch,
    ) -> Result<Self, Error> {
        let grid = geometry.grid;
        let scores = schedule.plan.scores(grid);
        let device = device.filter(|_| grid.has_fast_transforms());
        let screen = match device {
            Some(device) => opencl::screen(
                device,
                geometry,
                &scores,
                schedule.device_bytes,
                schedule.features.simd,
                &schedule.pool,
            )?,
            None if grid.has_fast_transforms() => cpu::screen(schedule.features, grid, &scores),
            None => plain::screen(schedule.features.simd, grid, &scores),
        };
        let screener = Screener { screen, is_device: device.is_some(), schedule, watch };
        Ok(Self { geometry, screener, finder: TrackFinder::new(grid, &scores), samples: Vec::new(), room })
    }

    /// Leaves its memory to the cutting.
    pub fn free_samples(&mut self) {
        self.samples = Vec::new();
    }

    /// `store` holds the group, and `cut` is what the cutting has learnt of this subband.
    pub fn search(
        &mut self,
        group: &Group,
        subband: usize,
        store: &Store,
        cut: CutSubband,
    ) -> Result<SearchedSubband<Spectra>, Error> {
        let Screener { schedule, watch, is_device, .. } = self.screener;
        let plan = schedule.plan;
        let axes = plan.axes(group, subband);
        let masks_hz = &plan.options.masks_hz;
        let masks = || Vec::from_iter(Notch::of_masks(masks_hz, &axes));
        let CutSubband { gains, is_quiet, has_offset, may_flatten_for_pictures } = cut;
        let faintest_cn0_hz = self.finder.scores.faintest_cn0_hz();
        let searched = |findings, gains: Vec<Gains>, whole_spectra| {
            let responses = gains.into_iter().map(Gains::into_response).collect();
            SearchedSubband { findings, responses, faintest_cn0_hz, has_offset, whole_spectra }
        };
        let own_hz = plan.band_hz(&group.only(subband));
        if masks_hz.iter().any(|mask| mask.contains(own_hz.start()) && mask.contains(own_hz.end())) {
            let findings = Findings { taken_out: masks(), ..Findings::default() };
            return Ok(searched(findings, gains, None));
        }

        let index = subband - group.subbands.start;
        let checking = match is_device {
            false => Checking::None,
            true if index.is_multiple_of(SUBBANDS_PER_SPOT_CHECK) => Checking::WithSpotChecks,
            true => Checking::Usual,
        };
        let seed = axes.seed();
        let Self { screener, finder, samples, room, .. } = self;
        let room = *room;
        let spares = &room.spares;
        let finder = &*finder;
        let recorded = plan.integrations[group.integration].recorded;
        let held = HeldSubband {
            grid: axes.grid,
            samples,
            gains,
            recorded,
            spares,
            simd: schedule.features.simd,
            watch,
        };
        let mut stored = StoredSubband {
            screener,
            finder,
            store,
            index,
            held,
            room,
            turn: None,
            is_fetched: false,
            is_changed: false,
            spectra: None,
            whole_spectra: None,
            is_quiet,
        };
        let pool = &schedule.pool;

        let injected = plan.injected_in(&axes);
        let untouched = stored.held.gains.clone();
        let mut noise = Vec::from_iter(untouched.iter().map(|gains| gains.noise));
        if !injected.is_empty() {
            // A tone's strength is set against the usual noise, which is known only once the subband has been cleaned.
            if !is_quiet {
                let findings = Findings::default();
                Rounds { subband: &mut stored, finder, checking, seed, pool, watch, findings }.clean()?;
            }
            noise = stored.start_anew(&untouched).iter().map(|gains| gains.noise).collect();
            stored.is_quiet = false;
            stored.inject(&injected, &axes, &noise)?;
        }
        let findings = Findings::default();
        let findings = Rounds { subband: &mut stored, finder, checking, seed, pool, watch, findings }
            .run(masks(), Rounds::clean)?;

        let gains = stored.start_anew(&untouched);
        let mut whole_spectra = None;
        if !findings.detections.is_empty() {
            stored.inject(&injected, &axes, &noise)?;
            if may_flatten_for_pictures {
                stored.flatten_in_time(&[], 0)?;
            }
            whole_spectra = Some(stored.powers(1)?);
        }
        Ok(searched(findings, gains, whole_spectra))
    }
}

impl Screener<'_> {
    /// Gives the back end some work.
    pub fn run<T: Send>(&mut self, work: impl FnOnce(&mut dyn Screen, &Watch) -> T + Send) -> T {
        let Self { screen, watch, .. } = self;
        if self.is_device {
            // Waiting for a device must not hold up one of the pool's threads.
            work(&mut **screen, watch)
        } else {
            self.schedule.pool.install(|| work(&mut **screen, watch))
        }
    }
}

impl<'a> StoredSubband<'a, '_> {
    fn fetch(&mut self) -> Result<&mut HeldSubband<'a>, Error> {
        if !self.is_fetched {
            self.turn.get_or_insert_with(|| self.room.turns.take());
            self.screener.watch.time("fetch", || self.store.fetch(self.index, self.held.samples))?;
            self.is_fetched = true;
        }
        Ok(&mut self.held)
    }

    /// Forgets all that has been done to the samples, and returns the gains that it had led to.
    fn start_anew(&mut self, untouched: &[Gains]) -> Vec<Gains> {
        if std::mem::take(&mut self.is_changed) {
            self.is_fetched = false;
            self.spectra = self.whole_spectra.take();
        }
        std::mem::replace(&mut self.held.gains, untouched.to_vec())
    }

    fn inject(&mut self, tones: &[InjectedTone], axes: &Axes, noise: &[f64]) -> Result<(), Error> {
        if !tones.is_empty() {
            self.note_change();
            self.fetch()?.inject(tones, axes, noise);
        }
        Ok(())
    }

    fn note_change(&mut self) {
        let spectra = self.spectra.take();
        if !std::mem::replace(&mut self.is_changed, true) {
            self.whole_spectra = spectra;
        }
    }

    /// Gives the back end some work on the samples, wherever they are now.
    fn on_back_end<T: Send>(
        &mut self,
        work: impl FnOnce(&mut dyn Screen, SampleSource, &Watch) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        if self.store.resident(self.index).is_none() {
            self.fetch()?;
        }
        let resident = self.store.resident(self.index).filter(|_| !self.is_changed);
        let source = resident.map_or(SampleSource::Host(self.held.samples), SampleSource::Device);
        self.screener.run(|screen, watch| work(screen, source, watch))
    }

    /// Runs `work` on the pool's threads.
    fn on_host<T: Send>(
        &mut self,
        work: impl FnOnce(&mut HeldSubband) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        let pool = &self.screener.schedule.pool;
        let held = self.fetch()?;
        pool.install(|| work(held))
    }
}

impl Subband for StoredSubband<'_, '_> {
    type Powers = Spectra;
    type Overview = Overview;

    fn screen(&mut self, rates: &[i32]) -> Result<Stacked, Error> {
        self.on_back_end(|screen, source, watch| screen.stack(source, rates, watch))
    }

    fn follow_up(&mut self, leads: &[Lead]) -> Result<Vec<Series>, Error> {
        let levels: Vec<f64> = self.held.gains.iter().map(|gains| gains.level).collect();
        self.on_back_end(|screen, source, watch| screen.follow_up(source, &levels, leads, watch))
    }

    fn screen_on_cpu(&mut self, rates: &[i32]) -> Result<Vec<f32>, Error> {
        let mut screen = cpu::screen(self.screener.schedule.features, self.finder.grid, &self.finder.scores);
        self.on_host(|held| Ok(screen.stack(SampleSource::Host(held.samples), rates, held.watch)?.scores))
    }

    fn is_quiet(&self) -> bool {
        self.is_quiet
    }

    fn shares_pool(&self) -> bool {
        self.screener.schedule.workers.len() > 1
    }

    fn overview(powers: &Spectra) -> Overview {
        Overview::of(powers)
    }

    fn peaks_in_short_spectra(&mut self) -> Result<Vec<Peak>, Error> {
        self.on_host(|held| held.peaks_in_short_spectra())
    }

    fn powers(&mut self, shortening: usize) -> Result<Spectra, Error> {
        if shortening > 1 {
            self.whole_spectra = None;
            return self.on_host(|held| held.spectra(shortening));
        }
        let spectra = match self.spectra.take() {
            Some(spectra) => spectra.with_gains(&self.held.gains),
            None => self.on_host(|held| held.spectra(1))?,
        };
        Ok(self.spectra.insert(spectra).clone())
    }

    fn take_out(&mut self, notches: &[Notch], seed: u64) -> Result<(), Error> {
        self.note_change();
        self.on_host(|held| held.take_out(&Vec::from_iter(notches), seed))
    }
}

impl Mendable for StoredSubband<'_, '_> {
    fn reshape(&mut self, reshaping: &Reshaping, seed: u64) -> Result<(), Error> {
        self.note_change();
        self.on_host(|held| held.reshape(reshaping, seed))
    }

    fn flatten_in_time(&mut self, taken_out: &[Notch], seed: u64) -> Result<bool, Error> {
        if self.on_host(|held| Ok(held.measure_if_steady()))? {
            return Ok(false);
        }
        self.note_change();
        self.whole_spectra = None;
        self.on_host(|held| held.flatten_in_time(taken_out, seed))?;
        Ok(true)
    }

    fn flatten_slices(&mut self) -> Result<bool, Error> {
        if !self.on_host(|held| Ok(held.has_unsteady_slices()))? {
            return Ok(false);
        }
        self.note_change();
        self.whole_spectra = None;
        self.on_host(|held| held.flatten_slices())?;
        Ok(true)
    }
}
