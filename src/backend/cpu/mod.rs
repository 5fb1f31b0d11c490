//! The CPU back end. Each thread takes whole pairs, through buffers that it keeps.
//!
//! A pair is dechirped and transformed a block at a time, while the block is in cache. Searches over
//! time then work on *strips* of 16 neighbouring bins, one bin in each SIMD lane.

mod aligned;
mod autocorr;
mod dechirp;
mod gaussian;
mod laps;
mod pulse;
mod spectra;
mod strips;
mod triplet;

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::{Candidate, Evidence, Figure, Floors, Probe, Screened, Screener, Site};
use crate::detect::highest;
use crate::error::Error;
use crate::profile::{Profile, Profiling};
use crate::signal::Kind;
use crate::task::{BASE_SLACK, Task};
use autocorr::Autocorrelator;
use gaussian::Fitter;
use laps::{Laps, Stage};
use pulse::Folder;
use spectra::{Spectra, Transforms};
use strips::{LANES, Strip, Strips};

/// The instruction set that the back end's own routines use on this machine.
pub(crate) fn instruction_set() -> &'static str {
    match Level::new() {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Avx512(_) => "AVX-512",
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Avx2(_) => "AVX2",
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Sse4_2(_) => "SSE4.2",
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Sse2(_) => "SSE2",
        #[cfg(target_arch = "aarch64")]
        Level::Neon(_) => "NEON",
        _ => "no SIMD",
    }
}

/// What all threads share.
pub(crate) struct Cpu<'a> {
    task: &'a Task,
    transforms: Transforms,
}

impl<'a> Cpu<'a> {
    pub fn new(task: &'a Task) -> Self {
        Self { task, transforms: Transforms::new(task) }
    }

    pub fn screener(&self) -> Box<dyn Screener + '_> {
        let plan = &self.task.plan;
        Box::new(Worker {
            task: self.task,
            level: Level::new(),
            spectra: Spectra::new(&self.transforms),
            autocorrelator: plan
                .lengths
                .iter()
                .find(|length| length.autocorr.is_some())
                .map(Autocorrelator::new),
            strips: Strips::default(),
            fitter: plan.gaussian.as_ref().map(Fitter::new),
            folder: Folder::default(),
        })
    }
}

struct Worker<'a> {
    task: &'a Task,
    level: Level,
    spectra: Spectra<'a>,
    autocorrelator: Option<Autocorrelator>,
    strips: Strips,
    fitter: Option<Fitter<'a>>,
    folder: Folder,
}

/// Where the candidates of one pair go.
struct Found<'a> {
    pair: usize,
    candidates: &'a mut Vec<Candidate>,
}

impl Found<'_> {
    fn push(&mut self, kind: Kind, place: usize, window: usize, evidence: Evidence) {
        self.candidates.push(Candidate { site: Site { pair: self.pair, kind, place, window }, evidence });
    }

    fn push_peak(&mut self, kind: Kind, spectrum: usize, peak_power: f32, floor: f32) {
        let figure = Figure::with_slack(peak_power, BASE_SLACK);
        if figure.upper() > floor {
            self.push(kind, spectrum, 0, Evidence::Peak(figure));
        }
    }
}

impl Screener for Worker<'_> {
    fn screen(
        &mut self,
        pairs: Range<usize>,
        floors: &Floors,
        profile: &mut Profile,
    ) -> Result<Screened, Error> {
        let mut candidates = Vec::new();
        for pair in pairs {
            let mut laps = Laps::start(profile);
            let mut found = Found { pair, candidates: &mut candidates };
            dispatch!(self.level, simd => screen_pair(simd, self, floors, &mut found, &mut laps));
            laps.record(self.task.plan.length_of(pair).length, profile);
        }
        Ok(Screened::Candidates(candidates))
    }

    fn probe(&mut self, pair: usize) -> Result<Probe, Error> {
        let length = self.task.plan.length_of(pair);
        let mut laps = Laps::start(&Profile::new(Profiling::Off));
        let mut probe = Probe { power: Vec::new(), lags: Vec::new() };
        for block in self.spectra.start(&self.task.plan, pair) {
            let power =
                dispatch!(self.level, simd => spectra::power(simd, &mut self.spectra, block, &mut laps));
            probe.power.extend(power);
        }
        if let Some(autocorrelator) = self.autocorrelator.as_mut().filter(|_| length.autocorr.is_some()) {
            for power in probe.power.chunks(length.length) {
                dispatch!(self.level, simd => autocorr::peak_power(simd, autocorrelator, power));
                probe.lags.extend(autocorrelator.lags());
            }
        }
        Ok(probe)
    }
}

#[simd]
fn screen_pair<S: Simd>(simd: S, worker: &mut Worker, floors: &Floors, found: &mut Found, laps: &mut Laps) {
    let plan = &worker.task.plan;
    let (pair, length) = (&plan.pairs[found.pair], plan.length_of(found.pair));
    let over_time = length.gaussians || length.triplets || pair.pulses;
    let means = &worker.task.spectrum_means[pair.length_index];
    if over_time {
        worker.strips.reshape(length);
    }
    for block in worker.spectra.start(plan, found.pair) {
        let first_spectrum = block.start / length.length;
        let power = spectra::power(simd, &mut worker.spectra, block, laps);
        for (spectrum, power) in (first_spectrum..).zip(power.chunks(length.length)) {
            if length.spikes {
                found.push_peak(
                    Kind::Spike,
                    spectrum,
                    highest(&power[1..]) / means[spectrum],
                    floors.spike_power,
                );
            }
            if let Some(autocorrelator) = worker.autocorrelator.as_mut().filter(|_| length.autocorr.is_some())
            {
                laps.end(Stage::Power);
                let peak_power = autocorr::peak_power(simd, autocorrelator, power);
                found.push_peak(Kind::Autocorr, spectrum, peak_power, floors.autocorr_power);
                laps.end(Stage::Autocorr);
            }
        }
        if over_time {
            worker.strips.store(first_spectrum, power);
        }
        laps.end(Stage::Power);
    }
    if over_time {
        screen_over_time(simd, worker, floors, found, laps);
    }
}

#[simd]
fn screen_over_time<S: Simd>(
    simd: S,
    worker: &mut Worker,
    floors: &Floors,
    found: &mut Found,
    laps: &mut Laps,
) {
    let plan = &worker.task.plan;
    let length = plan.length_of(found.pair);
    let folds = length.folds_for(&plan.pairs[found.pair]);
    let sieve = folds.map(|folds| (folds, super::sieve::Sieve::new(folds, floors.pulse_score)));
    let typical_power = worker.task.typical_power(length.length);
    let strips = || {
        let strip = |(index, rows)| Strip { rows, first_bin: index * LANES, typical_power };
        worker.strips.iter().enumerate().map(strip)
    };
    if let Some(fitter) = worker.fitter.as_mut().filter(|_| length.gaussians) {
        let gate = fitter.plan.gate_for(floors.gaussian_contrast, length.spectra / fitter.plan.points);
        for strip in strips() {
            gaussian::screen(simd, fitter, &strip, floors, gate, found);
        }
        laps.end(Stage::Gaussian);
    }
    if !length.triplets && sieve.is_none() {
        return;
    }
    for strip in strips() {
        for index in 0..length.windows.count() {
            let window = strips::window(simd, &strip, index, length.windows.span(index));
            if length.triplets {
                triplet::screen(simd, &window, floors.triplet_power, found);
            }
            if let Some((folds, sieve)) = &sieve {
                laps.end(Stage::Triplet);
                pulse::screen(simd, &mut worker.folder, &window, folds, sieve, floors.pulse_score, found);
                laps.end(Stage::Pulse);
            }
        }
    }
    laps.end(Stage::Triplet);
}
