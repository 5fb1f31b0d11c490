//! Lays a plan out on the processors: how many workers there are, and the groups of subbands that they take.
//!
//! The CPU has one worker, whose every step uses all threads. A GPU has up to four, so that it has work while the
//! host reads one group, and describes the hits of another.

use std::path::Path;

use rayon::ThreadPool;

use super::cut;
use super::memory::{Budget, Needs, Place};
use super::screen::opencl;
use super::store;
use crate::compute::backend::Processors;
use crate::compute::cpu::CpuFeatures;
use crate::compute::opencl::{Device, DeviceKind};
use crate::compute::threads::thread_pool;
use crate::error::Error;
use crate::tones::geometry::Geometry;
use crate::tones::plan::{Group, Plan};

/// The share of a GPU's memory that a search takes by default.
const GPU_SHARE: f64 = 0.6;
/// The most workers that a GPU has, and how many of those may have a subband on the host at once.
const GPU_WORKERS: usize = 4;
const HOLDING_WORKERS: usize = 2;
/// A further worker is worth setting up for this many subbands.
const FEWEST_SUBBANDS: usize = 8;

pub(in crate::tones) struct Schedule<'a> {
    pub(super) plan: &'a Plan,
    pub(super) features: CpuFeatures,
    /// Each worker's device, if it has one.
    pub(super) workers: Vec<Option<&'a Device>>,
    /// How many of them may have a subband on the host at once.
    pub(super) holders: usize,
    /// It is 1 if the CPU searches.
    pub(super) devices: usize,
    /// What each worker may take on its device.
    pub(super) device_bytes: u64,
    pub(super) temporary_folder: Option<&'a Path>,
    pub(super) passes: Vec<Pass>,
    pub(super) pool: ThreadPool,
}

/// One pass through a channel: the subbands that it keeps, and where.
pub(super) struct Pass {
    pub group: Group,
    pub place: Place,
}

impl<'a> Schedule<'a> {
    /// `memory_bytes` is the host's memory that it should keep within.
    pub fn new(
        plan: &'a Plan,
        processors: &'a Processors,
        devices: &'a [Device],
        memory_bytes: u64,
    ) -> Result<Self, Error> {
        // The memory of a device that is no GPU is the host's.
        let lent_bytes = if devices.iter().all(is_gpu) { 0 } else { memory_bytes / 3 };
        let device_bytes = devices.iter().map(|device| device_limit(device, lent_bytes)).min().unwrap_or(0);
        let may_pair = processors.threads > 1 && devices.iter().all(is_gpu);
        let workers_on_each = if may_pair { workers_within(plan, device_bytes) } else { 1 };
        let holders = devices.len().max(1) * workers_on_each.min(HOLDING_WORKERS);
        let mut workers: Vec<_> =
            devices.iter().cycle().take(workers_on_each * devices.len()).map(Some).collect();
        if workers.is_empty() {
            workers.push(None);
        }
        let temporary_folder = processors.options.temporary_folder.as_deref();
        let budget = Budget {
            host_bytes: (memory_bytes - lent_bytes) / workers.len() as u64,
            device_bytes: device_bytes / workers_on_each as u64,
            may_use_file: temporary_folder.is_some() && !plan.recording.is_in_memory(),
            threads: processors.threads,
        };
        let mut schedule = Self {
            plan,
            features: processors.features,
            workers,
            holders,
            devices: devices.len().max(1),
            device_bytes: budget.device_bytes,
            temporary_folder,
            passes: Vec::new(),
            pool: thread_pool(processors.threads)?,
        };
        schedule.divide(budget);
        if !schedule.has_room_for_files() {
            schedule.divide(Budget { may_use_file: false, ..budget });
        }
        Ok(schedule)
    }

    /// Divides each channel's subbands into groups of nearly equal size.
    fn divide(&mut self, budget: Budget) {
        let plan = self.plan;
        self.passes.clear();
        for alike in plan.groups.chunk_by(|a, b| plan.geometry(a) == plan.geometry(b)) {
            let geometry = plan.geometry(&alike[0]);
            let budget = Budget { device_bytes: self.spare_device_bytes(&geometry), ..budget };
            for whole in alike {
                let subbands = &whole.subbands;
                let passes = Needs::of(&geometry).passes(subbands.len(), budget);
                let edge = |pass: usize| subbands.start + subbands.len() * pass / passes.count;
                for pass in 0..passes.count {
                    self.passes
                        .push(Pass { group: whole.with(edge(pass)..edge(pass + 1)), place: passes.place });
                }
            }
        }
    }

    /// What a worker has left for subbands on its device, beside the buffers that it searches with.
    fn spare_device_bytes(&self, geometry: &Geometry) -> u64 {
        let Some(device) = self.workers[0].filter(|_| geometry.grid.has_fast_transforms()) else { return 0 };
        let searching_bytes = opencl::Sizes::new(geometry, device, self.device_bytes).total_bytes;
        let cutting_bytes = self.cutting_sizes(geometry).map_or(0, |sizes| sizes.device_bytes());
        self.device_bytes.saturating_sub(searching_bytes + cutting_bytes)
    }

    /// They are present if every device has room to cut the groups that it keeps.
    pub(super) fn cutting_sizes(&self, geometry: &Geometry) -> Option<cut::Sizes> {
        let on_each =
            self.workers.iter().map(|&device| cut::Sizes::within(geometry, device?, self.device_bytes));
        on_each.reduce(Option::and).flatten()
    }

    /// It warns if there is none.
    fn has_room_for_files(&self) -> bool {
        let bytes = self.stored_bytes(Place::File);
        let Some(folder) = self.temporary_folder.filter(|_| bytes > 0) else { return true };
        let Err(error) = store::temporary_file(folder, bytes) else { return true };
        log::warn!(
            "{} cannot take {} MiB ({error}), so each channel is read many times",
            folder.display(),
            bytes >> 20
        );
        false
    }

    /// The most that all workers keep in one place at once.
    pub(super) fn stored_bytes(&self, place: Place) -> u64 {
        let bytes_of =
            |group: &Group| group.subbands.len() as u64 * Needs::of(&self.plan.geometry(group)).subband;
        let passes = self.passes.iter().filter(|pass| pass.place == place);
        let largest = passes.map(|pass| bytes_of(&pass.group)).max().unwrap_or(0);
        largest * self.workers.len().min(self.passes.len()) as u64
    }
}

fn is_gpu(device: &Device) -> bool {
    device.info.kind != DeviceKind::Cpu
}

/// The memory that a search may take on a device. One that is no GPU has `lent_bytes` of the host's by default.
fn device_limit(device: &Device, lent_bytes: u64) -> u64 {
    match device.options.max_memory_bytes {
        Some(bytes) => bytes as u64,
        None if is_gpu(device) => (GPU_SHARE * device.limits.memory_bytes as f64) as u64,
        None => lent_bytes,
    }
}

/// How many workers on a device have work, and can each keep a whole channel there with room to spare.
fn workers_within(plan: &Plan, device_bytes: u64) -> usize {
    let most_subbands = plan.groups.iter().map(|group| group.subbands.len()).fold(1, usize::max);
    let channel_bytes = most_subbands as u64 * Needs::of(&plan.main_geometry()).subband;
    let fitting = (2 * device_bytes / (3 * channel_bytes)) as usize;
    let subbands: usize = plan.groups.iter().map(|group| group.subbands.len()).sum();
    fitting.min(subbands / FEWEST_SUBBANDS).clamp(1, GPU_WORKERS)
}
