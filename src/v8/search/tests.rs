//! Back ends against a search that screens nothing out, on headers unlike the usual ones.

use std::ops::Range;

use super::*;
use crate::compute::opencl::unless_skipped;
use crate::compute::profile::Profiling;
use crate::compute::threads::CancelCheck;
use crate::formats::signal::{Kind, Signal};
use crate::formats::workunit::Workunit;
use crate::formats::workunit::header::Header;
use crate::synth::Recipe;
use crate::v8::plan::Plan;
use crate::v8::screen::{Candidate, Estimate, Evidence, Floors, Place, Screened, Screener, StageOutputs};

/// Names every place there is, as possibly reportable.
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
            let mut name = |kind, indices: Range<usize>, windows: usize, evidence| {
                let places = indices
                    .flat_map(|index| (0..windows).map(move |window| Place { pair, kind, index, window }));
                candidates.extend(places.map(|place| Candidate { place, evidence, peak: 0 }));
            };
            let (spectra, bins, peak) = (0..length.spectra, 1..length.length, Evidence::Peak(unknown));
            name(Kind::Spike, spectra.clone(), length.spikes.into(), peak);
            name(Kind::Autocorr, spectra, length.autocorr.is_some().into(), peak);
            let fit = Evidence::Fit { chisqr: unknown, null_chisqr: unknown, tall: true };
            name(Kind::Gaussian, bins.clone(), length.gaussians.into(), fit);
            if length.triplets {
                name(Kind::Triplet, bins.clone(), length.windows.count(), peak);
            }
            for period in 0..length.folds_for(&self.0.pairs[pair]).map_or(0, |folds| folds.period_count()) {
                let folds = Evidence::Folds { period, score: unknown, excess: unknown };
                name(Kind::Pulse, bins.clone(), length.windows.count(), folds);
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
    let (watch, mut profile) = (|_| ControlFlow::Continue(()), Profile::new(Profiling::Off));
    let journal = Journal::open(&task, plan.pairs.len(), None, &watch);
    schedule::run(&task, &mut [vec![Box::new(Everything(plan))]], &journal, None, 1, &mut profile).unwrap();
    Ledger::new(plan, journal.rewind().entries).close()
}

/// Noise, under thresholds that it often passes.
fn noisy(seed: u64, beams: f64, change: impl Fn(&mut Header)) -> Workunit {
    let recipe = Recipe { seed, beams, samples: 1 << 14, max_signals: 100_000, ..Recipe::default() };
    let mut workunit = Recipe { chirp_limits_hz_per_s: [20.0, 300.0], ..recipe }.workunit().unwrap();
    let header = &mut workunit.header;
    (header.spike.thresh, header.triplet.thresh, header.pulse.thresh) = (10.0, 4.6, 8.0);
    (header.gaussian.null_chisqr_thresh, header.gaussian.peak_thresh) = (1.45, 1.8);
    header.autocorr.as_mut().unwrap().1.thresh = 6.0;
    change(header);
    workunit
}

fn cases() -> Vec<Workunit> {
    vec![
        noisy(1, 8.0, |_| {}),
        noisy(2, 0.0, |header| header.triplet.thresh = 6.0),
        // Windows under 32 spectra are never halved.
        noisy(3, 40.0, |header| (header.window_overlap, header.pulse.thresh) = (0.8, 5.0)),
        // A length that is no power of two, curves that leave spectra over, and a short DCT.
        noisy(4, 6.0, |header| {
            header.sample_count = 7 * 2048;
            (header.gaussian.points, header.spike.per_spectrum) = (50, 3);
            header.autocorr.as_mut().unwrap().0 = 64;
        }),
        // Nothing is reported, so every best is settled lazily.
        noisy(5, 12.0, |header| {
            (header.spike.thresh, header.triplet.thresh, header.pulse.thresh) = (24.0, 9.0, 20.0);
            (header.gaussian.null_chisqr_thresh, header.gaussian.peak_thresh) = (2.2, 3.2);
            header.autocorr.as_mut().unwrap().1.thresh = 17.8;
        }),
    ]
}

fn assert_nothing_is_missed(searchers: &[Searcher]) {
    let mut kinds = std::collections::BTreeSet::new();
    for (case, workunit) in cases().iter().enumerate() {
        let (task, (signals, bests)) = (Task::new(workunit).unwrap(), exhaustive_search(workunit));
        for searcher in searchers {
            let Finished { result, faults, .. } =
                searcher.search(&task, |_| ControlFlow::Continue(())).unwrap();
            let what = format!("case {case} on {}", searcher.description());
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
    let searcher = |set| Searcher::new(&Options { instruction_set: Some(set), ..options.clone() }).unwrap();
    assert_nothing_is_missed(&InstructionSet::available().into_iter().map(searcher).collect::<Vec<_>>());
}

#[test]
fn opencl_finds_all_that_an_exhaustive_search_does() {
    let options = Options { backend: Backend::OpenCl, ..Options::default() };
    if let Some(searcher) = unless_skipped(Searcher::new(&options)) {
        assert_nothing_is_missed(&[searcher]);
    }
}
