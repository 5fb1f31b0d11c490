//! Back ends against a search that screens nothing out, on headers unlike the usual ones.

use std::ops::Range;
use std::sync::Mutex;

use super::*;
use crate::compute::backend::Backend;
use crate::compute::cpu::InstructionSet;
use crate::compute::opencl::unless_skipped;
use crate::compute::profile::Profiling;
use crate::compute::threads::lock;
use crate::formats::signal::{Kind, Signal};
use crate::formats::survey::Survey;
use crate::formats::workunit::Workunit;
use crate::formats::workunit::header::Header;
use crate::v8::fixtures::noise_workunit;
use crate::v8::plan::Plan;
use crate::v8::schedule;
use crate::v8::screen::{Candidate, Estimate, Evidence, Floors, Place, Screened, Screener, StageOutputs};

/// Lists every place there is, as possibly reportable.
struct Everything<'a>(&'a Plan);

impl Screener for Everything<'_> {
    fn screen(
        &mut self,
        pairs: Range<usize>,
        _: &Floors,
        _: &CancelCheck,
        _: &mut Profile,
    ) -> Result<Screened, Error> {
        let unknown = Estimate { value: 0.0, error: f32::MAX };
        let mut candidates = Vec::new();
        for pair in pairs {
            let length = self.0.length_of(pair);
            let mut list = |kind, indices: Range<usize>, windows: usize, evidence| {
                let places = indices
                    .flat_map(|index| (0..windows).map(move |window| Place { pair, kind, index, window }));
                candidates.extend(places.map(|place| Candidate { place, evidence, peak: 0 }));
            };
            let spectra = 0..length.spectra;
            let bins = 1..length.length;
            let peak = Evidence::Peak(unknown);
            list(Kind::Spike, spectra.clone(), length.spikes.into(), peak);
            list(Kind::Autocorr, spectra, length.autocorr.is_some().into(), peak);
            let fit = Evidence::Fit { chisqr: unknown, null_chisqr: unknown, tall: true };
            list(Kind::Gaussian, bins.clone(), length.gaussians.into(), fit);
            if length.triplets {
                list(Kind::Triplet, bins.clone(), length.windows.count(), peak);
            }
            let folds = length.folds.as_ref().filter(|_| self.0.pairs[pair].pulses);
            for period in 0..folds.map_or(0, |folds| folds.period_count()) {
                let folds = Evidence::Folds { period, score: unknown, excess: unknown };
                list(Kind::Pulse, bins.clone(), length.windows.count(), folds);
            }
        }
        Ok(Screened::Candidates(candidates))
    }

    fn stage_outputs(&mut self, _: usize) -> Result<StageOutputs, Error> {
        unreachable!("nothing validates against this")
    }
}

fn exhaustive_search(workunit: &Workunit) -> (Vec<Signal>, Vec<Signal>) {
    let task = Task::new(workunit).unwrap();
    let plan = &task.plan;
    let watch = |_| ControlFlow::Continue(());
    let mut profile = Profile::new(Profiling::Off);
    let tracker = Tracker::new(plan.pairs.iter().map(|_| 1.0), SearchState::default(), None, &watch);
    let sink = Confirmer::new(&task, Entries::default(), plan.pairs.len(), &mut profile);
    schedule::run(sink, &mut [vec![Box::new(Everything(plan))]], &tracker, None, 1, &mut profile).unwrap();
    Ledger::new(plan, tracker.verified().findings.clone()).close()
}

/// Noise, under thresholds that it often passes.
fn noisy(seed: u64, beams: f64, change: impl Fn(&mut Header)) -> Workunit {
    let mut workunit = noise_workunit(seed, 1 << 14, beams);
    workunit.set_chirp_limits(&[20.0, 300.0]).unwrap();
    let header = &mut workunit.header;
    header.max_signals = 100_000;
    header.spike.thresh = 10.0;
    header.triplet.thresh = 4.6;
    header.pulse.thresh = 8.0;
    header.gaussian.null_chisqr_thresh = 1.45;
    header.gaussian.peak_thresh = 1.8;
    header.autocorr.as_mut().unwrap().1.thresh = 6.0;
    change(header);
    workunit
}

fn cases() -> Vec<Workunit> {
    vec![
        noisy(1, 8.0, |_| {}),
        noisy(2, 0.0, |header| header.triplet.thresh = 6.0),
        // Windows under 32 spectra are never halved.
        noisy(3, 40.0, |header| {
            header.window_overlap = 0.8;
            header.pulse.thresh = 5.0;
        }),
        // A length that is no power of two, curves that leave spectra over, and a short DCT.
        noisy(4, 6.0, |header| {
            header.sample_count = 7 * 2048;
            header.gaussian.points = 50;
            header.spike.per_spectrum = 3;
            header.autocorr.as_mut().unwrap().0 = 64;
        }),
        // Nothing is reported, so every best waits as a contender.
        noisy(5, 12.0, |header| {
            header.spike.thresh = 24.0;
            header.triplet.thresh = 9.0;
            header.pulse.thresh = 20.0;
            header.gaussian.null_chisqr_thresh = 2.2;
            header.gaussian.peak_thresh = 3.2;
            header.autocorr.as_mut().unwrap().1.thresh = 17.8;
        }),
    ]
}

fn assert_nothing_is_missed(back_ends: &[Processors]) {
    assert!(!back_ends.is_empty());
    let mut kinds = std::collections::BTreeSet::new();
    for (case, workunit) in cases().iter().enumerate() {
        let task = Task::new(workunit).unwrap();
        let (signals, bests) = exhaustive_search(workunit);
        for processors in back_ends {
            let Finished { result, faults, .. } =
                run(processors, &task, 1, &|_| ControlFlow::Continue(())).unwrap();
            let what = format!("case {case} on {}", processors.description());
            assert_eq!((faults, result.signals.len()), (0, signals.len()), "{what}");
            assert_eq!((&result.signals, &result.bests), (&signals, &bests), "{what}");
        }
        kinds.extend(signals.iter().map(Signal::kind));
    }
    assert_eq!(kinds.len(), 5, "the cases must report every kind");
}

#[test]
fn every_instruction_set_finds_all_that_an_exhaustive_search_does() {
    let options = Options { backend: Backend::Cpu, threads: 3.try_into().ok(), ..Options::default() };
    let processors =
        |set| Processors::open(&Options { instruction_set: Some(set), ..options.clone() }).unwrap();
    assert_nothing_is_missed(&InstructionSet::available().into_iter().map(processors).collect::<Vec<_>>());
}

#[test]
fn opencl_finds_all_that_an_exhaustive_search_does() {
    let options = Options { backend: Backend::OpenCl, ..Options::default() };
    if let Some(processors) = unless_skipped(Processors::open(&options)) {
        assert_nothing_is_missed(&[processors]);
    }
}

/// Cancels at the watcher's first call, then at its second, and so on in growing steps. Each time the search
/// must stop there, and its checkpoint must lead on to the undisturbed result.
fn assert_every_cancel_is_heard(task: &Task, backend: Backend) {
    let folder = tempfile::tempdir().unwrap();
    let checkpoints = Checkpoints { path: folder.path().join("saved"), period: std::time::Duration::MAX };
    let options = Options { backend, threads: 1.try_into().ok(), ..Options::default() };
    let options = Options { checkpoints: Some(checkpoints.clone()), ..options };
    let Some(processors) = unless_skipped(Processors::open(&options)) else { return };
    let search = |calls_allowed: usize| {
        let calls = Mutex::new(Vec::new());
        let ending = run(&processors, task, 1, &|progress| {
            let mut calls = lock(&calls);
            calls.push(progress);
            if calls.len() > calls_allowed { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        (ending.map(|finished| finished.result), calls.into_inner().unwrap())
    };
    let (undisturbed, calls) = search(usize::MAX);
    let undisturbed = undisturbed.unwrap();
    assert!(
        undisturbed.signals.len() >= 5 && calls.len() > undisturbed.signals.len(),
        "each confirmation asks"
    );
    // The number of calls varies a little with the sizes of the ranges, so the last few are not tried.
    let late = calls.len() - calls.iter().filter(|progress| progress.fraction_done == 1.0).count() / 2;
    for calls_allowed in (0..12).map(|step| step * late / 12).chain([1, 2, late]) {
        std::fs::remove_file(&checkpoints.path).ok();
        let (ending, calls) = search(calls_allowed);
        if calls.len() > calls_allowed {
            assert!(matches!(ending, Err(Error::Interrupted)) && calls.len() <= calls_allowed + 2);
            assert_eq!(search(usize::MAX).0.unwrap(), undisturbed, "cancelled at call {calls_allowed}");
        } else {
            assert!(calls_allowed > late / 2 && ending.unwrap() == undisturbed);
        }
    }
}

#[test]
#[ignore = "slow"]
fn a_search_can_be_cancelled_between_any_two_confirmations() {
    let task = Task::new(&noisy(1, 8.0, |_| {})).unwrap();
    assert_every_cancel_is_heard(&task, Backend::Cpu);
    assert_every_cancel_is_heard(&task, Backend::OpenCl);
}

#[test]
fn a_survey_can_be_cancelled_while_it_concludes() {
    let task = Task::survey(&noisy(1, 8.0, |_| {}), &Survey::default()).unwrap();
    assert_every_cancel_is_heard(&task, Backend::Cpu);
}
