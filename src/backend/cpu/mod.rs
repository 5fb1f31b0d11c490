//! The CPU back end. Each thread takes whole pairs, through buffers that it keeps.
//!
//! A pair is dechirped and transformed a block at a time, while the block is in cache. Searches over
//! time then work on *strips* of 16 neighbouring bins, one bin in each SIMD lane.

mod aligned;
mod autocorr;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod cosine;
mod dechirp;
mod fused;
mod gaussian;
mod lanewise;
mod laps;
mod level;
mod long;
mod pulse;
mod spectra;
mod strips;
#[cfg(test)]
mod tests;
mod triplet;
mod width;

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::{Candidate, Evidence, Figure, Floors, Heed, Probe, Screened, Screener, Site};
use crate::detect::highest;
use crate::error::Error;
use crate::profile::{Profile, Profiling};
use crate::signal::Kind;
use crate::task::{BASE_SLACK, Task};
use gaussian::Fitter;
use laps::{Laps, Stage};
pub(crate) use level::{InstructionSet, Level};
use pulse::{Bar, Folder};
use spectra::{ShortTransforms, Spectra};
use strips::{LANES, Strip, Strips};

/// Folding a window this long takes milliseconds, so a pause is heeded before each.
const LONG_WINDOW: usize = 2048;

/// One screener for each thread.
pub(crate) fn screeners(task: &Task, level: Level, threads: usize) -> Vec<Box<dyn Screener + '_>> {
    dispatch!(level.simd, simd => workers(simd, level, task, threads))
}

fn workers<S: Simd>(simd: S, level: Level, task: &Task, threads: usize) -> Vec<Box<dyn Screener + '_>> {
    let long = match level {
        #[cfg(target_arch = "x86_64")]
        Level { avx512: Some(width), .. } => long::transforms(width, task, threads),
        _ => long::transforms(width::Native(simd), task, threads),
    };
    let short = Arc::new(ShortTransforms::new(task));
    let worker = |long| -> Box<dyn Screener> {
        Box::new(Worker {
            task,
            simd,
            spectra: Spectra::new(&task.plan, Arc::clone(&short), long),
            strips: Strips::default(),
            fitter: task.plan.gaussian.as_ref().map(Fitter::new),
            folder: Folder::default(),
            column: Vec::new(),
        })
    };
    long.into_iter().map(worker).collect()
}

struct Worker<'a, S: Simd> {
    task: &'a Task,
    simd: S,
    spectra: Spectra,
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
    fn push(&mut self, kind: Kind, place: usize, window: usize, evidence: Evidence) -> &mut Candidate {
        let (site, at) = (Site { pair: self.pair, kind, place, window }, self.candidates.len());
        self.candidates.push(Candidate { site, evidence, peak: 0 });
        &mut self.candidates[at]
    }

    fn push_peak(&mut self, kind: Kind, spectrum: usize, power: f32, floor: f32) -> Option<&mut Candidate> {
        let figure = Figure::with_slack(power, BASE_SLACK);
        (figure.upper() > floor).then(|| self.push(kind, spectrum, 0, Evidence::Peak(figure)))
    }
}

impl<S: Simd> Screener for Worker<'_, S> {
    fn screen(
        &mut self,
        pairs: Range<usize>,
        floors: &Floors,
        heed: &Heed,
        profile: &mut Profile,
    ) -> Result<Screened, Error> {
        let mut candidates = Vec::new();
        for pair in pairs {
            let mut laps = Laps::start(profile);
            let mut found = Found { pair, candidates: &mut candidates };
            if screen_spectra(self.simd, self, floors, &mut found, &mut laps) {
                screen_over_time(self.simd, self, floors, heed, &mut found, &mut laps)?;
            }
            laps.record(self.task.plan.length_of(pair).length, profile);
        }
        Ok(Screened::Candidates(candidates))
    }

    fn probe(&mut self, pair: usize) -> Result<Probe, Error> {
        let length = self.task.plan.length_of(pair);
        let mut laps = Laps::start(&Profile::new(Profiling::Off));
        let mut probe = Probe { power: Vec::new(), lags: Vec::new() };
        for block in self.spectra.start(&self.task.plan, pair) {
            spectra::transform(self.simd, &mut self.spectra, block.clone(), &mut laps);
            probe.power.extend(self.spectra.power.first(block.len()).iter());
            for first in (0..block.len()).step_by(length.length).filter(|_| length.autocorr.is_some()) {
                let mut lags = vec![0.0; length.length / 2];
                spectra::autocorrelate(self.simd, &mut self.spectra, first..first + length.length, &mut lags);
                probe.lags.extend(lags);
            }
        }
        Ok(probe)
    }
}

/// Also fills the strips, and says so, if a search over time is wanted.
#[simd]
fn screen_spectra<S: Simd>(
    simd: S,
    worker: &mut Worker<S>,
    floors: &Floors,
    found: &mut Found,
    laps: &mut Laps,
) -> bool {
    let plan = &worker.task.plan;
    let (pair, length) = (&plan.pairs[found.pair], plan.length_of(found.pair));
    let is_wanted = |kind| floors.wants(kind) && plan.searches(found.pair, kind);
    let over_time = [Kind::Gaussian, Kind::Triplet, Kind::Pulse].into_iter().any(is_wanted);
    let (spikes, autocorrs) = (is_wanted(Kind::Spike), is_wanted(Kind::Autocorr));
    let means = &worker.task.spectrum_means[pair.length_index];
    if over_time {
        worker.strips.reshape(length);
    }
    for block in worker.spectra.start(plan, found.pair) {
        let first_spectrum = block.start / length.length;
        spectra::transform(simd, &mut worker.spectra, block.clone(), laps);
        let power = worker.spectra.power.first(block.len());
        if spikes {
            for (spectrum, power) in (first_spectrum..).zip(power.chunks(length.length)) {
                let top = highest(&power[1..]);
                if let Some(spike) =
                    found.push_peak(Kind::Spike, spectrum, top / means[spectrum], floors.spike_power)
                {
                    spike.peak = 1 + place_of(top, &power[1..]);
                }
            }
        }
        laps.end(Stage::Spike);
        if over_time {
            worker.strips.store(first_spectrum, power);
            laps.end(Stage::Strips);
        }
        if autocorrs {
            for (spectrum, first) in (first_spectrum..).zip((0..block.len()).step_by(length.length)) {
                let peak_power =
                    spectra::autocorrelate(simd, &mut worker.spectra, first..first + length.length, &mut []);
                found.push_peak(Kind::Autocorr, spectrum, peak_power, floors.autocorr_power);
            }
            laps.end(Stage::Autocorr);
        }
    }
    over_time
}

/// The first place of a value that is there. Whole runs are passed over by their maxima, which vectorise.
#[inline(always)]
fn place_of(top: f32, power: &[f32]) -> usize {
    const RUN: usize = 256;
    let mut start = 0;
    while start + RUN < power.len() && highest(&power[start..start + RUN]) < top {
        start += RUN;
    }
    start + power[start..].iter().position(|&value| value == top).unwrap_or(0)
}

#[simd]
fn screen_over_time<S: Simd>(
    simd: S,
    worker: &mut Worker<S>,
    floors: &Floors,
    heed: &Heed,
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
                    heed()?;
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
