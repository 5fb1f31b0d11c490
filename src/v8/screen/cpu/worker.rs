//! One thread of the CPU back end, and the order in which it runs the stages of a pair.

use std::ops::Range;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::candidate_buffer::CandidateBuffer;
use super::gaussian::{self, GaussianFitter};
use super::long_spectra::{self, LongSpectra};
use super::pulse::{self, FoldBuffers, PulseFloor};
use super::short_spectra::{self, ShortSpectra};
use super::spectrum_sink::SpectrumSink;
use super::strips::{Strip, Strips};
use super::{triplet, window};
use crate::compute::cpu::dechirp::ChirpTables;
use crate::compute::cpu::simd::{LANES, PortableOps};
use crate::compute::cpu::{CpuFeatures, StageTimer};
use crate::compute::profile::{Profile, Profiling};
use crate::compute::threads::CancelCheck;
use crate::error::Error;
use crate::formats::signal::Kind;
use crate::v8::screen::{Floors, Screened, Screener, StageOutputs};
use crate::v8::task::Task;

/// Folding a window of this many samples takes milliseconds, so `check_cancel` is called before each one.
const LONG_WINDOW: usize = 2048;

/// Makes one screener for each thread. They share their tables, and each has its own buffers.
pub(crate) fn screeners(task: &Task, features: CpuFeatures, threads: usize) -> Vec<Box<dyn Screener + '_>> {
    dispatch!(features.simd, simd => workers(simd, features, task, threads))
}

fn workers<S: Simd>(
    simd: S,
    features: CpuFeatures,
    task: &Task,
    threads: usize,
) -> Vec<Box<dyn Screener + '_>> {
    let long = match features {
        #[cfg(target_arch = "x86_64")]
        CpuFeatures { avx512: Some(ops), .. } => long_spectra::for_threads(ops, task, threads),
        _ => long_spectra::for_threads(PortableOps(simd), task, threads),
    };
    let worker = |(long, short)| -> Box<dyn Screener> {
        Box::new(Worker {
            task,
            simd,
            chirp: ChirpTables::default(),
            long,
            short,
            strips: Strips::default(),
            fitter: task.plan.gaussian.as_ref().map(GaussianFitter::new),
            fold_buffers: FoldBuffers::default(),
            bin_powers: Vec::new(),
        })
    };
    long.into_iter().zip(short_spectra::for_threads(task, threads)).map(worker).collect()
}

/// The buffers that one thread keeps from pair to pair.
struct Worker<'a, S: Simd> {
    task: &'a Task,
    simd: S,
    chirp: ChirpTables,
    long: Box<dyn LongSpectra>,
    short: ShortSpectra,
    strips: Strips,
    /// Present if the plan has a Gaussian search.
    fitter: Option<GaussianFitter<'a>>,
    fold_buffers: FoldBuffers,
    /// Scratch space for the powers of one bin over one window.
    bin_powers: Vec<f32>,
}

impl<S: Simd> Screener for Worker<'_, S> {
    fn screen(
        &mut self,
        pairs: Range<usize>,
        floors: &Floors,
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<Screened, Error> {
        let mut listed = Vec::new();
        for pair in pairs {
            let mut timer = StageTimer::start(profile);
            let mut candidates = CandidateBuffer { pair, list: &mut listed };
            let wanted = |kind| floors.wants(kind) && self.task.plan.searches(pair, kind);
            let over_time = [Kind::Gaussian, Kind::Triplet, Kind::Pulse].into_iter().any(wanted);
            self.make_spectra(floors, over_time, &mut [], &mut candidates, &mut timer);
            if over_time {
                screen_over_time(self.simd, self, floors, check_cancel, &mut candidates, &mut timer)?;
            }
            timer.record(self.task.plan.length_of(pair).length, profile);
        }
        Ok(Screened::Candidates(listed))
    }

    fn stage_outputs(&mut self, pair: usize) -> Result<StageOutputs, Error> {
        let length = self.task.plan.length_of(pair);
        let mut timer = StageTimer::start(&Profile::new(Profiling::Off));
        let mut candidates = CandidateBuffer { pair, list: &mut Vec::new() };
        let mut lags = vec![0.0; length.autocorr.as_ref().map_or(0, |_| length.spectra * length.length / 2)];
        self.make_spectra(&Floors::UNREACHABLE, true, &mut lags, &mut candidates, &mut timer);
        Ok(StageOutputs { power: self.strips.unpack(), lags })
    }
}

impl<S: Simd> Worker<'_, S> {
    /// Makes the spectra of a pair, and screens them for spikes and autocorrelations. If `fill_strips` is
    /// set, their powers are kept in `self.strips`. `lags` is as in [`SpectrumSink`].
    fn make_spectra(
        &mut self,
        floors: &Floors,
        fill_strips: bool,
        lags: &mut [f32],
        candidates: &mut CandidateBuffer,
        timer: &mut StageTimer,
    ) {
        let (plan, pair) = (&self.task.plan, candidates.pair);
        let (index, length) = (plan.pairs[pair].length_index, plan.length_of(pair));
        self.chirp.set(plan.chirp_phase(pair), plan.header.sample_count);
        if fill_strips {
            self.strips.reshape(length);
        }
        let floor = |kind, floor| if length.searches(kind) { floor } else { f32::INFINITY };
        let mut sink = SpectrumSink {
            spike_floor: floor(Kind::Spike, floors.spike_power),
            autocorr_floor: floor(Kind::Autocorr, floors.autocorr_power),
            wants_every_spike: floors.wants_every_spike,
            candidates,
            fft_length: length.length,
            means: &self.task.spectrum_means[index],
            strips: fill_strips.then_some(&mut self.strips),
            lags,
        };
        if long_spectra::is_long(length) {
            self.long.make(index, &self.chirp, &mut sink, timer);
        } else {
            short_spectra::make(self.simd, &mut self.short, index, &self.chirp, &mut sink, timer);
        }
    }
}

/// Screens the worker's strips for Gaussians, triplets and pulses.
#[simd]
fn screen_over_time<S: Simd>(
    simd: S,
    worker: &mut Worker<S>,
    floors: &Floors,
    check_cancel: &CancelCheck,
    candidates: &mut CandidateBuffer,
    timer: &mut StageTimer,
) -> Result<(), Error> {
    let plan = &worker.task.plan;
    let length = plan.length_of(candidates.pair);
    let folds = length.folds_for(&plan.pairs[candidates.pair]).filter(|_| floors.wants(Kind::Pulse));
    let mut pulse_floor = folds.map(|folds| PulseFloor::new(folds, floors.pulse_score, floors.pulse_ceiling));
    let typical_power = worker.task.typical_power(length.length);
    let strips = || {
        let strip = |(index, rows)| Strip { rows, first_bin: index * LANES, typical_power };
        worker.strips.iter().enumerate().map(strip)
    };
    if let Some(fitter) = worker.fitter.as_mut().filter(|_| length.gaussians && floors.wants(Kind::Gaussian))
    {
        let gate = fitter.plan.gate_for(floors.gaussian_contrast, length.spectra / fitter.plan.points);
        for strip in strips() {
            gaussian::screen(simd, fitter, &strip, floors, gate, candidates);
        }
        timer.end("gaussian");
    }
    if !length.triplets && pulse_floor.is_none() {
        return Ok(());
    }
    for strip in strips() {
        for index in 0..length.windows.count() {
            let window = window::measure(simd, &strip, index, length.windows.span(index));
            if length.triplets {
                triplet::screen(simd, &window, floors.triplet_power, &mut worker.bin_powers, candidates);
            }
            if let Some(pulse_floor) = &mut pulse_floor {
                if length.windows.length >= LONG_WINDOW {
                    check_cancel()?;
                }
                timer.end("triplet");
                pulse::screen(simd, &mut worker.fold_buffers, &window, pulse_floor, candidates);
                timer.end("pulse");
            }
        }
    }
    timer.end("triplet");
    Ok(())
}
