//! Each worker's buffers, and how a device's memory is shared out among the workers.

use num_complex::Complex32;

use super::layout::{OVERRUN, fold_stride};
use super::records::{CoarseJob, LagSummary, ListCounts, PairJob, Record, Survivor};
use super::setup::Setup;
use crate::compute::opencl::Device;
use crate::compute::opencl::buffer::Buffer;
use crate::compute::opencl::fft::FftPlan;
use crate::error::Error;

/// With what a driver takes for itself, this keeps a search under 1 GiB.
const DEFAULT_BUDGET_BYTES: usize = 448 << 20;
/// The records, and the survivors, that a worker has room for until a single pair needs more.
const INITIAL_CANDIDATES: usize = 1 << 17;
/// The jobs that a worker has room for until a range has more pairs.
const INITIAL_JOBS: usize = 8192;
/// What a worker's [`Lists`] are expected to take, with 1 MiB for the jobs.
const LISTS_BYTES: usize = INITIAL_CANDIDATES * (size_of::<Record>() + size_of::<Survivor>()) + (1 << 20);
/// The most samples in a batch, over all its jobs. At this size, launches cost nothing to speak of.
const MAX_BATCH_SAMPLES: usize = 32 << 20;
const MAX_BATCH_JOBS: usize = 1024;

/// A worker's lists: the jobs that the host sends, and what the kernels find.
pub(super) struct Lists {
    pub jobs: Buffer<PairJob>,
    pub coarse_jobs: Buffer<CoarseJob>,
    pub counts: Buffer<ListCounts>,
    /// `records` and `survivors` always have the same capacity.
    pub records: Buffer<Record>,
    pub survivors: Buffer<Survivor>,
}

impl Lists {
    pub fn new(device: &Device) -> Result<Self, Error> {
        Ok(Self {
            jobs: Buffer::new(device, INITIAL_JOBS)?,
            coarse_jobs: Buffer::new(device, INITIAL_JOBS)?,
            // `tests/cli/faulty_opencl.c` knows the records as the buffer that is made after the counts.
            counts: Buffer::new(device, 1)?,
            records: Buffer::new(device, INITIAL_CANDIDATES)?,
            survivors: Buffer::new(device, INITIAL_CANDIDATES)?,
        })
    }

    /// Replaces the lists of records and survivors with ones of this capacity. If that fails, both are kept.
    pub fn grow(&mut self, device: &Device, capacity: usize) -> Result<(), Error> {
        let records = Buffer::new(device, capacity)?;
        let survivors = Buffer::new(device, capacity)?;
        self.records = records;
        self.survivors = survivors;
        Ok(())
    }
}

/// What a worker's kernels pass on to each other. These are separate buffers and not parts of one, as
/// NVIDIA's driver crashes on releasing sub-buffers that overlap.
pub(super) struct WorkBuffers {
    /// How many jobs the buffers have room for.
    pub batch_jobs: usize,
    /// The same for the rough powers of the coarse grid, which are half as large.
    pub rough_batch_jobs: usize,
    /// `power[job][spectrum][column]`. At a length whose powers are not kept, it holds the half-done DCTs.
    pub power: Buffer<f32>,
    /// Holds, one after another: half-done FFTs, summed curves, and windows rounded for the sieve.
    pub scratch: Buffer<u8>,
    /// The half-done DCTs, at a length whose powers are kept too.
    pub dct_halfway: Buffer<Complex32>,
    /// Holds, one after another: each long spectrum's highest listed power, the DCT's partial sums, and the
    /// windows' means.
    pub summaries: Buffer<u8>,
    /// On the coarse grid, either a ring of the lags' bounds, or the padded spectra that `nearby` filters.
    pub coarse: Buffer<u8>,
    pub lag_summaries: Buffer<LagSummary>,
    /// `fold_sums[work-group][element]`, the folds that `pulse` is working on.
    pub fold_sums: Buffer<f32>,
}

impl WorkBuffers {
    pub fn new(setup: &Setup, batch_jobs: usize) -> Result<Self, Error> {
        let device = setup.device;
        let job = JobBytes::of(setup);
        // To give its stage outputs, a worker keeps the powers of one job at any length.
        let dct_bytes = job.power.max(batch_jobs * job.dct_halfway);
        let coarse_bytes = job.padded.max(lag_slots(batch_jobs) * job.lag_bounds);
        let jobs_fitting =
            |room: usize, needed: usize| (batch_jobs * room).checked_div(needed).unwrap_or(usize::MAX);
        let rough_batch_jobs = (2 * batch_jobs)
            .min(jobs_fitting(job.scratch, job.rounded))
            .min(jobs_fitting(job.summaries, job.window_means));
        Ok(Self {
            batch_jobs,
            rough_batch_jobs,
            power: Buffer::new(device, batch_jobs * job.power / size_of::<f32>())?,
            scratch: Buffer::new(device, batch_jobs * job.scratch)?,
            dct_halfway: Buffer::new(device, dct_bytes / size_of::<Complex32>())?,
            summaries: Buffer::new(device, batch_jobs * job.summaries)?,
            coarse: Buffer::new(device, if coarse_batch_jobs(batch_jobs) > 0 { coarse_bytes } else { 0 })?,
            lag_summaries: Buffer::new(device, lag_slots(batch_jobs) * job.lag_spectra)?,
            fold_sums: Buffer::new(device, fold_sum_count(setup))?,
        })
    }
}

/// A coarse job takes the room of two others in `power` and `scratch`.
pub(super) fn coarse_batch_jobs(batch_jobs: usize) -> usize {
    batch_jobs / 2
}

/// The ring of the lags' bounds holds a batch, and the last job of the batch before.
pub(super) fn lag_slots(batch_jobs: usize) -> usize {
    coarse_batch_jobs(batch_jobs) + 1
}

/// The bytes that one job needs in each of the [`WorkBuffers`], at the length that needs most.
struct JobBytes {
    power: usize,
    scratch: usize,
    dct_halfway: usize,
    summaries: usize,
    /// A coarse job's padded spectra, if any length filters them, and its bounds on the lags of this many spectra.
    padded: usize,
    lag_bounds: usize,
    lag_spectra: usize,
    /// The parts of `scratch` and of `summaries` that the pulse search needs, at the lengths on the coarse grid.
    rounded: usize,
    window_means: usize,
}

impl JobBytes {
    fn of(setup: &Setup) -> Self {
        let plan = &setup.task.plan;
        let samples = plan.header.sample_count;
        let mut scratch = 8 * samples;
        let mut dct_halfway = 0;
        let mut summaries = 0;
        let mut rounded = 0;
        let mut window_means = 0;
        for (length, on_device) in plan.lengths.iter().zip(&setup.lengths) {
            if matches!(on_device.fft, FftPlan::TwoStep { .. }) {
                summaries = summaries.max(4 * length.spectra);
            }
            if let Some(dct) = on_device.dct {
                summaries = summaries.max(8 * length.spectra * dct.partials());
                dct_halfway = if length.is_searched_over_time() { 4 * samples } else { 0 };
            }
            if length.folds.is_some() {
                let windows = length.windows.count() * length.length;
                let rounded_bytes = 2 * windows * length.windows.length + 4 * OVERRUN;
                let mean_bytes = 4 * windows;
                scratch = scratch.max(rounded_bytes);
                summaries = summaries.max(2 * mean_bytes);
                if !on_device.coarse_kernels.is_empty() {
                    rounded = rounded.max(rounded_bytes);
                    window_means = window_means.max(mean_bytes);
                }
            }
        }
        let lengths = || plan.lengths.iter().zip(&setup.lengths);
        let is_filtered = lengths().any(|(length, on_device)| {
            length.is_searched_over_time() && !on_device.coarse_kernels.is_empty()
        });
        let mut lag_bounds = 0;
        let mut lag_spectra = 0;
        // At most one length has the autocorrelation search.
        for (length, on_device) in lengths() {
            if let Some(lags) = on_device.lags {
                lag_bounds = 4 * length.spectra * lags.bounds();
                lag_spectra = length.spectra;
            }
        }
        Self {
            power: 4 * samples,
            scratch,
            dct_halfway,
            summaries,
            padded: if is_filtered { 8 * samples } else { 0 },
            lag_bounds,
            lag_spectra,
            rounded,
            window_means,
        }
    }

    fn total(&self) -> usize {
        self.power + self.scratch + self.dct_halfway + self.summaries + self.lag_bounds / 2
    }

    fn largest(&self) -> usize {
        self.power.max(self.scratch).max(self.dct_halfway).max(self.summaries)
    }
}

fn fold_sum_count(setup: &Setup) -> usize {
    let folded = setup.task.plan.lengths.iter().filter(|length| length.folds.is_some());
    pulse_groups(setup.device) * folded.map(fold_stride).max().unwrap_or(0)
}

/// The work-groups of `pulse`, each of which has its own fold in memory.
pub(super) fn pulse_groups(device: &Device) -> usize {
    2 * device.info.compute_units as usize
}

/// How a search uses its share of a device's memory.
pub(super) struct Allotment {
    pub workers: usize,
    /// How many jobs fit in each worker's batches.
    pub batch_jobs: usize,
}

/// Allots memory to as many workers as it suffices for, up to `wanted`. The default budget is divided among the
/// `searches` that use the device at once.
pub(super) fn share_out(setup: &Setup, wanted: usize, searches: usize) -> Result<Allotment, Error> {
    let plan = &setup.task.plan;
    let limits = &setup.device.limits;
    let job = JobBytes::of(setup);
    let shared = setup.bytes();
    let per_job = job.total();
    let piece = job.largest();
    let dense = LISTS_BYTES + size_of::<f32>() * fold_sum_count(setup) + job.power - job.dct_halfway;
    // A worker that has room for only one job does without the coarse grid.
    let per_worker = dense + job.padded.max(job.lag_bounds);
    let needed = shared + dense + per_job;
    let usual = (DEFAULT_BUDGET_BYTES.min(limits.memory_bytes / 2) / searches).max(needed);
    let budget = setup.device.options.max_memory_bytes.unwrap_or(usual).min(limits.memory_bytes);
    if needed > budget || piece > limits.buffer_bytes {
        let [needed, piece, budget, most] =
            [needed, piece, budget, limits.buffer_bytes].map(|bytes| bytes.div_ceil(1 << 20));
        return Err(Error::NoDevice(format!(
            "this workunit needs {needed} MiB on the device, {piece} of them in one piece, \
             but may take {budget} in pieces of up to {most}"
        )));
    }
    let workers = wanted.min((budget - shared) / (per_worker + per_job)).max(1);
    let useful =
        (MAX_BATCH_SAMPLES / plan.header.sample_count).min(MAX_BATCH_JOBS).min(plan.pairs.len().div_ceil(4));
    let affordable = (((budget - shared) / workers).saturating_sub(per_worker) / per_job).max(1);
    let jobs = affordable.min(limits.buffer_bytes / piece).min(useful);
    let fixed = if coarse_batch_jobs(jobs) > 0 { per_worker } else { dense };
    let total = shared + workers * (fixed + jobs * per_job);
    log::debug!("{} MiB of device memory, for {workers} workers of {jobs} jobs", total.div_ceil(1 << 20));
    Ok(Allotment { workers, batch_jobs: jobs })
}
