//! Says what a search of a filterbank would take, and which back end is the quicker.

use std::time::Instant;

use super::probe::Probe;
use super::subband::{Context, SubbandSearch};
use super::workers::subband_count;
use crate::compute::backend::Processors;
use crate::compute::opencl::Device;
use crate::compute::threads::thread_pool;
use crate::error::Error;
use crate::formats::spectra::Reader;
use crate::tones::forecast::{Forecast, PROGRAM_BYTES};
use crate::tones::plan::Plan;
use crate::tones::watch::Watch;

/// The forecast times this many subbands.
const TIMED_SUBBANDS: usize = 8;
/// A thread holds each value as it was read, in two copies if tones are injected or taken out, and as the cells of all rungs.
const BYTES_PER_VALUE: u64 = 22;
/// A GPU takes the stacking off the threads, but has to be opened first. That takes as long as one thread needs for this many
/// values.
const VALUES_WHILE_OPENING: f64 = 1e9;
/// More threads than this would wait for a GPU longer than they take to stack by themselves.
const MOST_THREADS_FOR_GPU: usize = 2;

pub(in crate::tones) fn forecast(
    plan: &Plan,
    probe: &Probe,
    processors: &Processors,
    device: Option<&Device>,
) -> Result<Forecast, Error> {
    let subbands = subband_count(&plan.groups);
    let threads = processors.threads.min(subbands).max(1);
    let watch = &Watch::silent();
    let context = Context { plan, probe, simd: processors.features.simd, pool: &thread_pool(1)?, watch };
    let mut search = SubbandSearch::new(context, device)?;
    let mut times_s = Vec::new();
    for group in plan.groups.iter().take(1) {
        for subband in group.subbands.clone().take(TIMED_SUBBANDS) {
            let start = Instant::now();
            search.search(group, subband)?;
            times_s.push(start.elapsed().as_secs_f64());
        }
    }
    let subband_s = times_s.into_iter().reduce(f64::min).unwrap_or(0.0);
    let thread_bytes =
        BYTES_PER_VALUE * values_in_subband(plan) as u64 + Reader::kept_bytes(&probe.filterbank);
    Ok(Forecast {
        memory_bytes: PROGRAM_BYTES + threads as u64 * thread_bytes,
        temporary_file_bytes: 0,
        seconds: subband_s * subbands as f64 / threads as f64,
    })
}

pub(in crate::tones) fn is_quicker_on_cpu(plan: &Plan, threads: usize) -> bool {
    let values = subband_count(&plan.groups) as f64 * values_in_subband(plan) as f64;
    threads > MOST_THREADS_FOR_GPU || values / threads as f64 <= VALUES_WHILE_OPENING
}

fn values_in_subband(plan: &Plan) -> usize {
    let grid = plan.main_geometry().grid;
    grid.polarisations * grid.spectra * grid.length
}
