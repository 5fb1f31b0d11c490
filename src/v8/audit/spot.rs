//! Spot checks: known answers in seeded-random pairs, spread over a search. They come in *rounds*, with one
//! for each kind of signal that the plan searches for.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

use super::known_answer::KnownAnswer;
use crate::compute::cpu::CpuFeatures;
use crate::compute::threads::{CancelCheck, lock};
use crate::error::Error;
use crate::formats::signal::Kind;
use crate::v8::confirm::Recomputer;
use crate::v8::schedule::SpotCheck;
use crate::v8::screen::{Deviation, Screener, cpu};
use crate::v8::task::Task;

/// The fewest distinct checks in a full workunit.
const CHECKS: usize = 32;
/// A shorter search gets one round for each this many samples that it transforms.
const SAMPLES_PER_ROUND: usize = 4096 << 20;
/// The CPU would take a tenth of a second to search a longer window for pulses.
const LONGEST_WINDOW: usize = 4096;
/// A pair may hold nothing of the kind that is wanted. This many are tried.
const PAIRS_TRIED: usize = 8;

/// The host's means of finding an answer: a CPU worker to choose the place, and the plain detectors to recompute it.
struct AnswerFinder<'a> {
    cpu: Box<dyn Screener + 'a>,
    recomputer: Recomputer<'a>,
}

pub(crate) struct SpotChecks<'a> {
    task: &'a Task,
    features: CpuFeatures,
    attempt: u64,
    /// The finders that no thread is using. Each is made when first needed.
    idle_finders: Mutex<Vec<AnswerFinder<'a>>>,
    /// For each kind that the plan searches for, the pairs to choose from.
    choices: Vec<(Kind, Vec<usize>)>,
    rounds: usize,
    /// `answers[round][kind]`. Each is found by the first thread that wants it.
    answers: Vec<OnceLock<Option<KnownAnswer>>>,
    /// For each answer, the lock that is held while it is being found.
    finding: Vec<Mutex<()>>,
    /// The first answer that no preparing thread has taken on.
    next_to_prepare: AtomicUsize,
    /// For each device, how many rounds it has passed.
    passed: Vec<AtomicUsize>,
    /// How often an earlier round has been used again, because no new one was due.
    repeats: AtomicUsize,
}

impl SpotCheck for SpotChecks<'_> {
    /// No round falls at the end of the search, where the device would have to wait for it.
    fn interval(&self) -> f64 {
        1.0 / (self.rounds + 1) as f64
    }

    fn prepare(&self, check_cancel: &CancelCheck) {
        loop {
            let index = self.next_to_prepare.fetch_add(1, Ordering::Relaxed);
            if index >= self.answers.len() || self.answer(index, check_cancel).is_err() {
                return;
            }
        }
    }

    fn check(
        &self,
        device: usize,
        screener: &mut dyn Screener,
        fraction_done: f64,
        check_cancel: &CancelCheck,
    ) -> Result<(), Error> {
        let Range { start, end } = self.rounds_due(device, fraction_done);
        for index in start * self.choices.len()..end * self.choices.len() {
            let Some(answer) = self.answer(index, check_cancel)? else { continue };
            let place = answer.place;
            match answer.test(screener, check_cancel)? {
                Some(deviation) if deviation.is_within_bound() => {
                    log::debug!("spot check passed: the {place}")
                }
                Some(Deviation { error, bound }) => {
                    let cause = format!("a spot check's {place} is off by {error:.1e}, past {bound:.1e}");
                    return Err(Error::WrongAnswer(cause));
                }
                None => return Err(Error::WrongAnswer(format!("a spot check's {place} was left out"))),
            }
            let on_grid = answer.test_coarse_pass(screener, &self.task.plan, check_cancel)?;
            if on_grid.is_some_and(|deviation| !deviation.is_within_bound()) {
                return Err(Error::WrongAnswer(format!("the coarse grid misjudges a spot check's {place}")));
            }
        }
        self.passed[device].fetch_max(end, Ordering::Relaxed);
        Ok(())
    }
}

impl<'a> SpotChecks<'a> {
    /// The checks for a search of the first `pair_count` pairs. Each `attempt` at it gets other pairs.
    pub fn new(
        task: &'a Task,
        features: CpuFeatures,
        pair_count: usize,
        devices: usize,
        attempt: u64,
    ) -> Self {
        let plan = &task.plan;
        let choice = |kind| {
            let is_quick = |&pair: &usize| plan.length_of(pair).windows.length <= LONGEST_WINDOW;
            let (quick, slow): (Vec<_>, Vec<_>) =
                (0..pair_count).filter(|&pair| plan.searches(pair, kind)).partition(is_quick);
            let pairs = if quick.is_empty() { slow } else { quick };
            (!pairs.is_empty()).then_some((kind, pairs))
        };
        let choices: Vec<_> = Kind::ALL.into_iter().filter_map(choice).collect();
        let by_size = (pair_count * plan.header.sample_count).div_ceil(SAMPLES_PER_ROUND);
        let rounds = CHECKS.div_ceil(choices.len().max(1)).min(by_size).max(1);
        Self {
            task,
            features,
            attempt,
            idle_finders: Mutex::default(),
            finding: (0..rounds * choices.len()).map(|_| Mutex::default()).collect(),
            next_to_prepare: AtomicUsize::new(0),
            answers: (0..rounds * choices.len()).map(|_| OnceLock::new()).collect(),
            choices,
            rounds,
            passed: (0..devices).map(|_| AtomicUsize::new(0)).collect(),
            repeats: AtomicUsize::new(0),
        }
    }

    /// The rounds that have come due for a device, or else an earlier one again.
    fn rounds_due(&self, device: usize, fraction_done: f64) -> Range<usize> {
        let due = ((fraction_done / self.interval()) as usize).clamp(1, self.rounds);
        let passed = self.passed[device].load(Ordering::Relaxed);
        if passed < due {
            return passed..due;
        }
        let again = self.repeats.fetch_add(1, Ordering::Relaxed) % passed;
        again..again + 1
    }

    fn answer(&self, index: usize, check_cancel: &CancelCheck) -> Result<Option<&KnownAnswer>, Error> {
        let slot = &self.answers[index];
        let _finding = lock(&self.finding[index]);
        if slot.get().is_none() {
            let idle = lock(&self.idle_finders).pop();
            let mut finder = idle.unwrap_or_else(|| AnswerFinder {
                cpu: cpu::screeners(self.task, self.features, 1, None).remove(0),
                recomputer: Recomputer::new(self.task),
            });
            let answer =
                self.find_answer(index, finder.cpu.as_mut(), &mut finder.recomputer, check_cancel)?;
            slot.get_or_init(|| answer);
            lock(&self.idle_finders).push(finder);
        }
        Ok(slot.get().and_then(Option::as_ref))
    }

    fn find_answer(
        &self,
        index: usize,
        cpu: &mut dyn Screener,
        recomputer: &mut Recomputer,
        check_cancel: &CancelCheck,
    ) -> Result<Option<KnownAnswer>, Error> {
        let (kind, pairs) = &self.choices[index % self.choices.len()];
        let mut random = ChaCha8Rng::from_seed(self.task.fingerprint);
        random.set_stream(self.attempt << 32 | index as u64);
        for _ in 0..PAIRS_TRIED.min(pairs.len()) {
            let pair = pairs[random.next_u32() as usize % pairs.len()];
            let answer = KnownAnswer::find(&self.task.plan, pair, *kind, cpu, recomputer, check_cancel)?;
            if answer.is_some() {
                return Ok(answer);
            }
        }
        Ok(None)
    }
}
