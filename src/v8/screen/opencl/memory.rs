//! How device memory is shared out among lanes, and what each keeps between its kernels.

use super::layout::{Fft, OVERRUN};
use super::records::{Record, SURVIVOR_BYTES};
use super::session::{Route, Session, level_row};
use crate::compute::opencl::queue::Buffer;
use crate::error::Error;

/// With a driver's own share, this stays under 1 GiB.
const DEFAULT_BUDGET: usize = 448 << 20;
/// The records that a lane has room for, until a single pair needs more.
pub(super) const FIRST_CAPACITY: usize = 1 << 17;
/// A lane's records, survivors and table of jobs.
const MAILBOX_BYTES: usize = FIRST_CAPACITY * (size_of::<Record>() + SURVIVOR_BYTES) + (1 << 20);
/// The most samples in a batch, over all its jobs. Past this, launches cost nothing to speak of.
const MAX_BATCH_SAMPLES: usize = 32 << 20;
const MAX_BATCH_JOBS: usize = 1024;

/// A lane's working memory. These are whole buffers, as NVIDIA's driver crashes on releasing
/// sub-buffers that overlap.
pub(super) struct Regions {
    /// How many jobs they have room for.
    pub jobs: usize,
    pub power: Buffer,
    /// In turn: half-done FFTs, summed curves, and windows rounded for the sieve.
    pub scratch: Buffer,
    /// Half-done DCTs, where the powers are kept too. Otherwise they take the powers' place.
    pub beside_power: Buffer,
    /// In turn: each long spectrum's highest power, the DCT's partial sums, and the windows' means.
    pub figures: Buffer,
    pub fold_sums: Buffer,
}

impl Regions {
    pub fn new(session: &Session, jobs: usize) -> Result<Self, Error> {
        let buffer = |bytes| Buffer::new(&session.device.context, bytes);
        let sizes = job_bytes(session);
        // A probe keeps the powers of its one job at any length.
        let spare = [0, 0, sizes[0], 0];
        let [power, scratch, beside_power, figures] =
            std::array::from_fn(|region| buffer(spare[region].max(jobs * sizes[region])));
        Ok(Self {
            jobs,
            power: power?,
            scratch: scratch?,
            beside_power: beside_power?,
            figures: figures?,
            fold_sums: buffer(fold_bytes(session))?,
        })
    }
}

/// What one job needs of each of the first four [`Regions`], at the length that needs most.
fn job_bytes(session: &Session) -> [usize; 4] {
    let plan = &session.task.plan;
    let samples = plan.header.sample_count;
    let (mut scratch, mut beside_power, mut figures) = (8 * samples, 0, 0);
    for (length, route) in plan.lengths.iter().zip(&session.routes) {
        if matches!(route.fft, Fft::Halves(..)) {
            figures = figures.max(4 * length.spectra);
        }
        if let Some(cosine) = route.cosine {
            figures = figures.max(8 * length.spectra * cosine.parts());
            beside_power = if length.is_searched_over_time() { 4 * samples } else { 0 };
        }
        if route.folding.is_some() {
            let windows = length.windows.count() * length.length;
            scratch = scratch.max(2 * windows * length.windows.length + 4 * OVERRUN);
            figures = figures.max(4 * windows);
        }
    }
    [4 * samples, scratch, beside_power, figures]
}

fn fold_bytes(session: &Session) -> usize {
    let folded = session.task.plan.lengths.iter().filter(|length| length.folds.is_some());
    4 * pulse_groups(session) * folded.map(level_row).max().unwrap_or(0)
}

/// The work-groups of `pulse`, each of which has its own fold in memory.
pub(super) fn pulse_groups(session: &Session) -> usize {
    2 * session.device.info.compute_units as usize
}

/// How many lanes there is memory for, up to `wanted`, and the jobs in each one's batches.
pub(super) fn share_out(session: &Session, wanted: usize) -> Result<(usize, usize), Error> {
    let (plan, limits) = (&session.task.plan, &session.device.limits);
    let sizes = job_bytes(session);
    let (job, piece) = (sizes.iter().sum::<usize>(), sizes.into_iter().fold(1, usize::max));
    let tables = session.routes.iter().map(Route::table_bytes).sum::<usize>() + session.samples.bytes();
    let lane = MAILBOX_BYTES + fold_bytes(session) + sizes[0] - sizes[2];
    let needed = tables + lane + job;
    let usual = DEFAULT_BUDGET.min(limits.memory_bytes / 2).max(needed);
    let budget = session.device.options.max_memory_bytes.unwrap_or(usual).min(limits.memory_bytes);
    if needed > budget || piece > limits.buffer_bytes {
        let [needed, piece, budget, most] =
            [needed, piece, budget, limits.buffer_bytes].map(|bytes| bytes.div_ceil(1 << 20));
        return Err(Error::NoDevice(format!(
            "this workunit needs {needed} MiB on the device, {piece} of them in one piece, \
             but may take {budget} in pieces of up to {most}; try --backend cpu"
        )));
    }
    let lanes = wanted.min((budget - tables) / (lane + job));
    let useful =
        (MAX_BATCH_SAMPLES / plan.header.sample_count).min(MAX_BATCH_JOBS).min(plan.pairs.len().div_ceil(4));
    let jobs = (((budget - tables) / lanes - lane) / job).min(limits.buffer_bytes / piece).min(useful);
    let total = tables + lanes * (lane + jobs * job);
    log::debug!("{} MiB of device memory, in {lanes} lanes of {jobs} jobs", total.div_ceil(1 << 20));
    Ok((lanes, jobs))
}
