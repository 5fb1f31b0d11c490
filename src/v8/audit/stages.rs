//! Compares a back end with the CPU stage by stage, at every FFT length.

use std::sync::Mutex;

use rayon::prelude::*;

use super::coarse;
use super::known_answer::KnownAnswer;
use crate::compute::complex::single;
use crate::compute::cpu::CpuFeatures;
use crate::compute::noise::noise;
use crate::compute::opencl::Device;
use crate::compute::stage_check::StageCheck;
use crate::compute::threads::CancelCheck;
use crate::compute::threads::{lock, thread_pool};
use crate::error::Error;
use crate::formats::signal::Kind;
use crate::formats::workunit::header::Header;
use crate::v8::confirm::Recomputer;
use crate::v8::detect::mean;
use crate::v8::plan::Plan;
use crate::v8::screen::bounds::BASE_TOLERANCE;
use crate::v8::screen::coarse::Margins;
use crate::v8::screen::cpu;
use crate::v8::screen::opencl::Session;
use crate::v8::screen::{Deviation, Screener};
use crate::v8::task::Task;

/// Chooses the noise of the known-answer test.
const SEED: u64 = 1420;
/// Each comparing thread holds two pairs' powers and a CPU worker's buffers.
const MAX_THREADS: usize = 4;

/// Compares what a device computes with what the CPU does, on one pair of every FFT length. The checks come in
/// the order in which data flow.
pub(crate) fn check_stages(
    device: &Device,
    task: &Task,
    features: CpuFeatures,
    threads: usize,
    margins: Option<Margins>,
    check_cancel: &CancelCheck,
) -> Result<Vec<StageCheck>, Error> {
    let task = task.with(lenient(&task.plan.header), task.samples.clone())?;
    let lengths: Vec<usize> = (0..task.plan.lengths.len()).collect();
    let session = Session::new(device, &task, threads, margins, check_cancel)?;
    compare(&session, &lengths, features, threads, check_cancel)
}

/// Tests the kernels of a session that have not passed on this device and driver before. They search
/// seeded noise, under the session's own header.
pub(crate) fn known_answer_test(
    session: &Session,
    features: CpuFeatures,
    threads: usize,
    check_cancel: &CancelCheck,
) -> Result<(), Error> {
    let lengths = session.unproven_lengths();
    let header = &session.task.plan.header;
    if lengths.is_empty() {
        return Ok(());
    }
    let task = on_noise(session.task, lenient(header))?;
    let noise_session = Session::new(session.device, &task, 1, session.margins(), check_cancel)?;
    let checks = compare(&noise_session, &lengths, features, threads, check_cancel)?;
    if let Some(StageCheck { stage, fft_len, error, bound, .. }) = checks.iter().find(|check| !check.passed())
    {
        return Err(Error::WrongAnswer(format!(
            "in the known-answer test, the stage {stage} at FFT length {fft_len} is off by {error:.1e}, \
             past {bound:.1e}"
        )));
    }
    log::debug!("the known-answer test passed at {} FFT lengths", lengths.len());
    session.mark_proven();
    Ok(())
}

/// A task like this one, but of seeded noise under another header.
pub(crate) fn on_noise(task: &Task, header: Header) -> Result<Task, Error> {
    let samples = noise(SEED).take(header.sample_count).map(single).collect();
    task.with(header, samples)
}

/// The same header, but with Gaussian rules under which noise gets fits at every length.
fn lenient(header: &Header) -> Header {
    let mut header = header.clone();
    let rules = &mut header.gaussian;
    rules.power_thresh = 0.0;
    rules.peak_thresh = 0.01;
    rules.chisqr_thresh = 1e6;
    header
}

/// The worst deviation of each stage, over some of the session's lengths. The CPU's side takes the time, so up to
/// `threads` work on it.
fn compare(
    session: &Session,
    length_indices: &[usize],
    features: CpuFeatures,
    threads: usize,
    check_cancel: &CancelCheck,
) -> Result<Vec<StageCheck>, Error> {
    let task = session.task;
    let device = Mutex::new(session.screeners(1)?.remove(0));
    let check = |&length_index: &usize| match hardest_pair(&task.plan, length_index) {
        Some(pair) => compare_pair(task, pair, features, &device, check_cancel),
        None => Ok(Vec::new()),
    };
    let checks: Result<Vec<_>, _> =
        thread_pool(threads.min(MAX_THREADS))?.install(|| length_indices.par_iter().map(check).collect());
    Ok(StageCheck::worst_of_each(&checks?.concat()))
}

fn compare_pair(
    task: &Task,
    pair: usize,
    features: CpuFeatures,
    device: &Mutex<Box<dyn Screener + '_>>,
    check_cancel: &CancelCheck,
) -> Result<Vec<StageCheck>, Error> {
    let plan = &task.plan;
    let mut recomputer = Recomputer::new(task);
    let mut cpu = cpu::screeners(task, features, 1, Some(Margins::USUAL)).remove(0);
    let mut checks = Vec::new();
    let fft_len = plan.length_of(pair).length;
    let mut note =
        |stage, Deviation { error, bound }| checks.push(StageCheck::new(stage, fft_len, error, bound));
    let expected = cpu.stage_outputs(pair)?;
    let found = lock(device).stage_outputs(pair)?;
    note("power", worst_deviation(&expected.power, &found.power, fft_len));
    if !expected.lags.is_empty() {
        note("dct", worst_deviation(&expected.lags, &found.lags, fft_len / 2));
    }
    let mut on_grid = Vec::new();
    for kind in Kind::ALL.into_iter().filter(|&kind| plan.searches(pair, kind)) {
        if let Some(answer) =
            KnownAnswer::find(plan, pair, kind, cpu.as_mut(), &mut recomputer, check_cancel)?
        {
            let deviation = answer.test(lock(device).as_mut(), check_cancel)?;
            note(kind.name(), deviation.unwrap_or(Deviation { error: 1.0, bound: BASE_TOLERANCE }));
            on_grid.extend(answer.test_coarse_pass(lock(device).as_mut(), plan, check_cancel)?);
        }
    }
    if plan.searches(pair, Kind::Autocorr) {
        let lags = coarse::lag_deviation(cpu.as_mut(), lock(device).as_mut(), plan, pair, check_cancel)?;
        on_grid.extend(lags);
    }
    if let Some(worst) = Deviation::largest(on_grid.into_iter()) {
        note("coarse", worst);
    }
    Ok(checks)
}

/// The fastest chirp of a length that gets all of its searches. Errors of phase are largest there.
fn hardest_pair(plan: &Plan, length_index: usize) -> Option<usize> {
    let folded = plan.lengths[length_index].folds.is_some();
    plan.pairs.iter().rposition(|pair| pair.length_index == length_index && pair.pulses == folded)
}

/// The worst difference, as a share of the value or of its spectrum's mean, whichever is higher.
fn worst_deviation(expected: &[f32], found: &[f32], per_spectrum: usize) -> Deviation {
    let spectra = expected.chunks(per_spectrum).zip(found.chunks(per_spectrum));
    let errors = spectra.flat_map(|(expected, found)| {
        let scale = mean(expected).max(f32::MIN_POSITIVE);
        let error = move |(expected, found): (&f32, &f32)| ((expected - found) / expected.max(scale)).abs();
        expected.iter().zip(found).map(error)
    });
    Deviation { error: errors.max_by(f32::total_cmp).unwrap_or(0.0), bound: BASE_TOLERANCE }
}
