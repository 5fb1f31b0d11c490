//! Runs a plan. A *lane* takes a group of subbands, cuts it, and searches its subbands one by one.
//!
//! The CPU has one lane, whose every step uses all threads. A GPU has two, so that the host cuts one group while the GPU
//! searches another.

use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::ThreadPool;

use super::confirm::notch::Notch;
use super::confirm::track::PlainScreen;
use super::confirm::{Examiner, Subject};
use super::cut::Cut;
use super::cut::store::{self, Store};
use super::grid::Grid;
use super::memory::{Budget, Needs, Place};
use super::plan::{Part, Plan};
use super::screen::{Screen, cpu, opencl};
use super::tally::Tally;
use super::watch::Watch;
use crate::compute::cpu::CpuFeatures;
use crate::compute::cpu::fft::padded;
use crate::compute::opencl::{Device, DeviceKind};
use crate::compute::threads::{lock, thread_pool};
use crate::error::Error;

/// A device's first subband in each group is checked on the host, and then one in this many.
const SUBBANDS_PER_AUDIT: usize = 64;
/// The share of a GPU's memory that a search takes by default.
const GPU_SHARE: f64 = 0.6;
/// The share of the progress that the cutting stands for.
const CUTTING_SHARE: f64 = 0.15;

/// A plan, laid out on the processors that are to run it.
pub(super) struct Lanes<'a> {
    pub plan: &'a Plan<'a>,
    pub features: CpuFeatures,
    /// Each lane's device, if it has one.
    pub devices: Vec<Option<&'a Device>>,
    /// What each lane may take on its device.
    device_bytes: u64,
    pub groups: Vec<(Part, Place)>,
    pub pool: ThreadPool,
}

type AfterSubband<'a> = dyn Fn() -> Result<(), Error> + Sync + 'a;

/// What the lanes share while they run.
struct Shared<'a> {
    next_group: AtomicUsize,
    /// Held while a lane cuts. Lanes that cut together would also want their device together.
    cutting: Mutex<()>,
    tally: &'a Mutex<Tally>,
    watch: &'a Watch<'a>,
    after_subband: &'a AfterSubband<'a>,
    work: f64,
}

impl<'a> Lanes<'a> {
    /// `host_bytes` is the memory that it should keep within.
    pub fn new(
        plan: &'a Plan,
        features: CpuFeatures,
        devices: &'a [Device],
        threads: usize,
        host_bytes: u64,
    ) -> Result<Self, Error> {
        let (grid, mut host_bytes) = (plan.main_grid(), host_bytes);
        let is_gpu = |device: &Device| device.info.kind != DeviceKind::Cpu;
        // Any other device's memory is the host's.
        let usual = |device: &Device| {
            if is_gpu(device) {
                (GPU_SHARE * device.limits.memory_bytes as f64) as u64
            } else {
                host_bytes / 3
            }
        };
        let limit =
            |device: &Device| device.options.max_memory_bytes.map_or(usual(device), |bytes| bytes as u64);
        let device_bytes = devices.iter().map(limit).min().unwrap_or(0);
        let has_room_for_two =
            |part: &Part| device_bytes > 3 * part.subbands.len() as u64 * Needs::of(&grid).subband;
        let is_paired = threads > 1
            && devices.iter().all(is_gpu)
            && plan.parts.len() > 1
            && plan.parts.iter().all(has_room_for_two);
        let each = if is_paired { 2 } else { 1 };
        host_bytes -= if devices.iter().all(is_gpu) { 0 } else { host_bytes / 3 };
        let mut devices: Vec<_> = devices.iter().cycle().take(each * devices.len()).map(Some).collect();
        devices.resize(devices.len().max(1), None);
        let (device_bytes, host_bytes) = (device_bytes / each as u64, host_bytes / devices.len() as u64);
        let mut lanes =
            Self { plan, features, devices, device_bytes, groups: Vec::new(), pool: thread_pool(threads)? };
        let budget =
            Budget { host_bytes, device_bytes, may_use_file: !plan.recording.is_in_memory(), threads };
        lanes.divide(budget);
        let file_bytes = lanes.stored_bytes(Place::File);
        if let Some(error) = (file_bytes > 0).then(|| store::temporary_file(file_bytes).err()).flatten() {
            let folder = tempfile::env::temp_dir();
            log::warn!(
                "{} cannot take {} MiB ({error}), so each channel is read many times",
                folder.display(),
                file_bytes >> 20
            );
            lanes.divide(Budget { may_use_file: false, ..budget });
        }
        Ok(lanes)
    }

    fn divide(&mut self, budget: Budget) {
        let mut last: Option<(Grid, u64)> = None;
        let groups = self.plan.parts.iter().flat_map(|part| {
            let grid = self.plan.grid(part);
            let spare = |device| {
                budget
                    .device_bytes
                    .saturating_sub(opencl::Sizes::new(&grid, device, budget.device_bytes).total_bytes)
            };
            last = last.filter(|(earlier, _)| *earlier == grid);
            let (_, device_bytes) = *last.get_or_insert_with(|| {
                (grid, self.devices[0].filter(|_| has_fast_screens(&grid)).map_or(0, spare))
            });
            let (place, groups) =
                Needs::of(&grid).groups(part.subbands.clone(), Budget { device_bytes, ..budget });
            groups.map(move |subbands| (Part { subbands, ..*part }, place))
        });
        self.groups = groups.collect();
    }

    /// The most that all lanes keep in one place at once.
    pub fn stored_bytes(&self, place: Place) -> u64 {
        let groups = self.groups.iter().filter(|(_, own)| *own == place);
        let bytes =
            groups.map(|(group, _)| group.subbands.len() as u64 * Needs::of(&self.plan.grid(group)).subband);
        bytes.max().unwrap_or(0) * self.devices.len().min(self.groups.len()) as u64
    }

    /// Searches the subbands that `tally` lacks. Fails with [`Error::Interrupted`] only if no lane has a worse error.
    pub fn run(
        &self,
        tally: &Mutex<Tally>,
        watch: &Watch,
        after_subband: &AfterSubband,
    ) -> Result<(), Error> {
        let work = self.plan.parts.iter().map(|part| self.plan.work(part)).sum();
        let shared =
            &Shared { next_group: 0.into(), cutting: Mutex::new(()), tally, watch, after_subband, work };
        let outcomes: Vec<Result<(), Error>> = std::thread::scope(|scope| {
            let start = |&device| {
                let lane = move || self.run_lane(device, shared).inspect_err(|_| watch.stop());
                std::thread::Builder::new()
                    .spawn_scoped(scope, lane)
                    .map_err(|error| Error::Threads(error.to_string()))
            };
            let lanes: Vec<_> = self.devices.iter().map(start).collect();
            lanes.into_iter().map(|lane| lane?.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
        });
        outcomes
            .into_iter()
            .filter_map(Result::err)
            .min_by_key(|error| matches!(error, Error::Interrupted))
            .map_or(Ok(()), Err)
    }

    fn run_lane(&self, device: Option<&Device>, shared: &Shared) -> Result<(), Error> {
        let (Self { plan, pool, .. }, Shared { tally, watch, .. }) = (self, shared);
        let (mut last_store, mut last_examiner) = (None::<Store>, None::<Examiner>);
        while let Some((whole, place)) = self.groups.get(shared.next_group.fetch_add(1, Ordering::Relaxed)) {
            let done =
                whole.subbands.clone().take_while(|&subband| lock(tally).is_done(whole, subband)).count();
            let group = &Part { subbands: whole.subbands.start + done..whole.subbands.end, ..*whole };
            watch.advance((plan.work(whole) - plan.work(group)) / shared.work)?;
            if group.subbands.is_empty() {
                continue;
            }
            let (grid, count, share) =
                (plan.grid(group), group.subbands.len(), plan.work(group) / shared.work);
            let examiner = last_examiner.take().filter(|examiner| examiner.plain.grid == grid);
            let examiner =
                examiner.map_or_else(|| watch.time("set up", || self.examiner(grid, device, watch)), Ok)?;
            let store = last_store.take().and_then(|store| store.reused(grid, count, *place));
            let store = store.map_or_else(|| Store::new(grid, count, *place, device), Ok)?;
            let (examiner, store) = (last_examiner.insert(examiner), last_store.insert(store));
            examiner.samples = Vec::new();
            {
                let (cut, _cutting) = (Cut::design(plan, group, pool, watch)?, lock(&shared.cutting));
                let repairs = cut.fill(
                    |chunk, samples, sums| store.put(chunk, samples, sums),
                    pool,
                    watch,
                    CUTTING_SHARE * share,
                )?;
                lock(tally).add_cut(plan, group, &cut, &repairs);
            }
            for (index, subband) in group.subbands.clone().enumerate() {
                let (base_hz, own) = (
                    group.center_hz + grid.subbands.base_hz(subband),
                    plan.band_hz(&Part { subbands: subband..subband + 1, ..*group }),
                );
                let is_masked = plan
                    .options
                    .masks_hz
                    .iter()
                    .any(|mask| mask.contains(own.start()) && mask.contains(own.end()));
                let seed = base_hz.to_bits() ^ plan.spans[group.span].times_s().end.to_bits().rotate_left(32);
                let masks = self.masked_bins(&grid, base_hz).map(|bins| Notch::mask(&grid, bins)).collect();
                let subject =
                    Subject { store, index, masks, seed, is_audited: index % SUBBANDS_PER_AUDIT == 0 };
                // An earlier run with other groups may have finished it.
                if !lock(tally).is_done(group, subband) {
                    let findings = if is_masked { Default::default() } else { examiner.examine(subject)? };
                    lock(tally).add_subband(plan, group, subband, &findings);
                    (shared.after_subband)()?;
                }
                watch.advance((1.0 - CUTTING_SHARE) * share / count as f64)?;
            }
        }
        Ok(())
    }

    /// The bins of each mask that meets the subband with this base.
    fn masked_bins(&self, grid: &Grid, base_hz: f64) -> impl Iterator<Item = Range<i64>> {
        let bin =
            move |hz: &f64| ((hz - base_hz) / grid.bin_hz()).round().clamp(-1.0, grid.length as f64) as i64;
        let masks = self.plan.options.masks_hz.iter();
        masks
            .map(move |mask| bin(mask.start()).max(0)..(bin(mask.end()) + 1).min(grid.length as i64))
            .filter(|bins| !bins.is_empty())
    }

    pub fn examiner<'b>(
        &'b self,
        grid: Grid,
        device: Option<&'b Device>,
        watch: &'b Watch,
    ) -> Result<Examiner<'b>, Error> {
        let (scores, pool, device) =
            (self.plan.scores(grid), &self.pool, device.filter(|_| has_fast_screens(&grid)));
        let screen: Box<dyn Screen> = match device {
            Some(device) => opencl::screen(device, grid, &scores, self.device_bytes, pool)?,
            None if has_fast_screens(&grid) => cpu::screen(self.features, grid, &scores),
            None => Box::new(PlainScreen::new(grid, &scores)),
        };
        let (plain, auditor) = (PlainScreen::new(grid, &scores), device.map(|_| self.features));
        Ok(Examiner { screen, plain, auditor, samples: Vec::new(), pool, watch })
    }
}

pub(super) fn has_fast_screens(grid: &Grid) -> bool {
    padded::LENGTHS.contains(&grid.length)
}
