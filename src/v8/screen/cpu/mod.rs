//! The CPU back end. Each thread takes whole pairs, through buffers that it keeps.
//!
//! A pair's spectra are made by [`short`] or [`long`], and searched for spikes and autocorrelations while
//! they are in cache. Searches over time then work on *strips* of 16 neighbouring bins, one in each lane.

mod autocorr;
mod bins;
mod cosine;
mod gaussian;
mod harvest;
mod laps;
mod long;
mod pulse;
mod short;
mod strips;
#[cfg(test)]
mod tests;
mod triplet;

use std::ops::Range;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::{Candidate, Evidence, Floors, Place, Screened, Screener, StageOutputs};
use crate::compute::cpu::dechirp::Chirp;
use crate::compute::cpu::{CpuFeatures, width};
use crate::compute::profile::{Profile, Profiling};
use crate::compute::threads::CancelCheck;
use crate::error::Error;
use crate::formats::signal::Kind;
use crate::v8::task::Task;
use gaussian::Fitter;
use harvest::Harvest;
use laps::{Laps, Stage};
use long::LongTransforms;
use pulse::{Bar, Folder};
use short::ShortTransforms;
use strips::{LANES, Strip, Strips};

/// Folding a window this long takes milliseconds, so a pause is heeded before each.
const LONG_WINDOW: usize = 2048;

/// One screener for each thread.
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
        CpuFeatures { avx512: Some(width), .. } => long::transforms(width, task, threads),
        _ => long::transforms(width::Native(simd), task, threads),
    };
    let worker = |(long, short)| -> Box<dyn Screener> {
        Box::new(Worker {
            task,
            simd,
            chirp: Chirp::default(),
            long,
            short,
            strips: Strips::default(),
            fitter: task.plan.gaussian.as_ref().map(Fitter::new),
            folder: Folder::default(),
            column: Vec::new(),
        })
    };
    long.into_iter().zip(short::transforms(task, threads)).map(worker).collect()
}

struct Worker<'a, S: Simd> {
    task: &'a Task,
    simd: S,
    chirp: Chirp,
    long: Box<dyn LongTransforms>,
    short: ShortTransforms,
    strips: Strips,
    fitter: Option<Fitter<'a>>,
    folder: Folder,
    /// Scratch space for one bin of a window.
    column: Vec<f32>,
}

/// Where the candidates of one pair go.
struct Found<'a> {
    pair: usize,
    candidates: &'a mut Vec<Candidate>,
}

impl Found<'_> {
    fn push(&mut self, kind: Kind, index: usize, window: usize, evidence: Evidence) -> &mut Candidate {
        let (place, at) = (Place { pair: self.pair, kind, index, window }, self.candidates.len());
        self.candidates.push(Candidate { place, evidence, peak: 0 });
        &mut self.candidates[at]
    }
}

impl<S: Simd> Screener for Worker<'_, S> {
    fn screen(
        &mut self,
        pairs: Range<usize>,
        floors: &Floors,
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<Screened, Error> {
        let mut candidates = Vec::new();
        for pair in pairs {
            let mut laps = Laps::start(profile);
            let mut found = Found { pair, candidates: &mut candidates };
            let wanted = |kind| floors.wants(kind) && self.task.plan.searches(pair, kind);
            let over_time = [Kind::Gaussian, Kind::Triplet, Kind::Pulse].into_iter().any(wanted);
            self.make_spectra(floors, over_time, &mut [], &mut found, &mut laps);
            if over_time {
                screen_over_time(self.simd, self, floors, check_cancel, &mut found, &mut laps)?;
            }
            laps.record(self.task.plan.length_of(pair).length, profile);
        }
        Ok(Screened::Candidates(candidates))
    }

    fn stage_outputs(&mut self, pair: usize) -> Result<StageOutputs, Error> {
        let length = self.task.plan.length_of(pair);
        let mut laps = Laps::start(&Profile::new(Profiling::Off));
        let mut found = Found { pair, candidates: &mut Vec::new() };
        let mut lags = vec![0.0; length.autocorr.as_ref().map_or(0, |_| length.spectra * length.length / 2)];
        self.make_spectra(&Floors::UNREACHABLE, true, &mut lags, &mut found, &mut laps);
        Ok(StageOutputs { power: self.strips.unpack(), lags })
    }
}

impl<S: Simd> Worker<'_, S> {
    /// Screens a pair for spikes and autocorrelations. `lags` is as in [`Harvest`].
    fn make_spectra(
        &mut self,
        floors: &Floors,
        fill_strips: bool,
        lags: &mut [f32],
        found: &mut Found,
        laps: &mut Laps,
    ) {
        let (plan, pair) = (&self.task.plan, found.pair);
        let (index, length) = (plan.pairs[pair].length_index, plan.length_of(pair));
        self.chirp.set(plan.chirp_phase(pair), plan.header.sample_count);
        if fill_strips {
            self.strips.reshape(length);
        }
        let floor = |kind, floor| if length.searches(kind) { floor } else { f32::INFINITY };
        let mut harvest = Harvest {
            spike_floor: floor(Kind::Spike, floors.spike_power),
            autocorr_floor: floor(Kind::Autocorr, floors.autocorr_power),
            found,
            means: &self.task.spectrum_means[index],
            strips: fill_strips.then_some(&mut self.strips),
            lags,
        };
        if long::is_long(length) {
            self.long.make(index, &self.chirp, &mut harvest, laps);
        } else {
            short::make(self.simd, &mut self.short, index, &self.chirp, &mut harvest, laps);
        }
    }
}

#[simd]
fn screen_over_time<S: Simd>(
    simd: S,
    worker: &mut Worker<S>,
    floors: &Floors,
    check_cancel: &CancelCheck,
    found: &mut Found,
    laps: &mut Laps,
) -> Result<(), Error> {
    let plan = &worker.task.plan;
    let length = plan.length_of(found.pair);
    let folds = length.folds_for(&plan.pairs[found.pair]).filter(|_| floors.wants(Kind::Pulse));
    let mut bar = folds.map(|folds| Bar::new(folds, floors.pulse_score, floors.pulse_ceiling));
    let typical_power = worker.task.typical_power(length.length);
    let strips = || {
        let strip = |(index, rows)| Strip { rows, first_bin: index * LANES, typical_power };
        worker.strips.iter().enumerate().map(strip)
    };
    if let Some(fitter) = worker.fitter.as_mut().filter(|_| length.gaussians && floors.wants(Kind::Gaussian))
    {
        let gate = fitter.plan.gate_for(floors.gaussian_contrast, length.spectra / fitter.plan.points);
        for strip in strips() {
            gaussian::screen(simd, fitter, &strip, floors, gate, found);
        }
        laps.end(Stage::Gaussian);
    }
    if !length.triplets && bar.is_none() {
        return Ok(());
    }
    for strip in strips() {
        for index in 0..length.windows.count() {
            let window = strips::window(simd, &strip, index, length.windows.span(index));
            if length.triplets {
                triplet::screen(simd, &window, floors.triplet_power, &mut worker.column, found);
            }
            if let Some(bar) = &mut bar {
                if length.windows.length >= LONG_WINDOW {
                    check_cancel()?;
                }
                laps.end(Stage::Triplet);
                pulse::screen(simd, &mut worker.folder, &window, bar, found);
                laps.end(Stage::Pulse);
            }
        }
    }
    laps.end(Stage::Triplet);
    Ok(())
}
