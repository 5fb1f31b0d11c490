//! Spot checks: rounds of seeded-random questions, one for each search, spread over a workunit.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

use super::question::Question;
use crate::compute::cpu::CpuFeatures;
use crate::compute::threads::lock;
use crate::error::Error;
use crate::formats::signal::Kind;
use crate::v8::confirm::Examiner;
use crate::v8::screen::cpu;
use crate::v8::screen::{Deviation, Screener};
use crate::v8::task::Task;

/// The fewest distinct questions in a full workunit.
const QUESTIONS: usize = 32;
/// A shorter search gets one round for each this many samples that it transforms.
const SAMPLES_PER_ROUND: usize = 4096 << 20;
/// Scouting a longer window for pulses would take a tenth of a second.
const LONGEST_WINDOW: usize = 4096;
/// A pair may hold nothing to ask about. This many are tried.
const PAIRS_TRIED: usize = 8;

pub(crate) struct SpotChecks<'a> {
    task: &'a Task,
    features: CpuFeatures,
    attempt: u64,
    /// Made when first needed, so that the device does not wait for it.
    scout: Mutex<Option<(Box<dyn Screener + 'a>, Examiner<'a>)>>,
    /// For each search that the plan has, the pairs to choose from.
    pools: Vec<(Kind, Vec<usize>)>,
    rounds: usize,
    /// `questions[round][pool]`, each set by the first thread that wants it.
    questions: Vec<OnceLock<Option<Question>>>,
    /// For each device, how many of the rounds it has been given.
    given: Vec<AtomicUsize>,
    /// How often a round has been given again.
    repeats: AtomicUsize,
}

impl<'a> SpotChecks<'a> {
    /// For the first `pair_count` pairs. Each `attempt` at a search gets other questions.
    pub fn new(
        task: &'a Task,
        features: CpuFeatures,
        pair_count: usize,
        devices: usize,
        attempt: u64,
    ) -> Self {
        let plan = &task.plan;
        let pool = |kind| {
            let is_cheap = |&pair: &usize| plan.length_of(pair).windows.length <= LONGEST_WINDOW;
            let (cheap, dear): (Vec<_>, Vec<_>) =
                (0..pair_count).filter(|&pair| plan.searches(pair, kind)).partition(is_cheap);
            [cheap, dear].into_iter().find(|pairs| !pairs.is_empty()).map(|pairs| (kind, pairs))
        };
        let pools: Vec<_> = Kind::ALL.into_iter().filter_map(pool).collect();
        let by_size = (pair_count * plan.header.sample_count).div_ceil(SAMPLES_PER_ROUND);
        let rounds = QUESTIONS.div_ceil(pools.len().max(1)).min(by_size).max(1);
        Self {
            task,
            features,
            attempt,
            scout: Mutex::default(),
            questions: (0..rounds * pools.len()).map(|_| OnceLock::new()).collect(),
            pools,
            rounds,
            given: (0..devices).map(|_| AtomicUsize::new(0)).collect(),
            repeats: AtomicUsize::new(0),
        }
    }

    /// The rounds are due at even steps of the fraction done. None falls at the end, where the device
    /// would wait for it.
    pub fn step(&self) -> f64 {
        1.0 / (self.rounds + 1) as f64
    }

    /// Sets the questions before they come due.
    pub fn set_questions_while(&self, are_wanted: impl Fn() -> bool) {
        for index in (0..self.questions.len()).take_while(|_| are_wanted()) {
            self.question(index);
        }
    }

    /// Puts the rounds that have come due to a device, or else an earlier one again.
    pub fn check(&self, device: usize, screener: &mut dyn Screener, fraction_done: f64) -> Result<(), Error> {
        let Range { start, end } = self.rounds_for(device, fraction_done);
        let indices = start * self.pools.len()..end * self.pools.len();
        for question in indices.filter_map(|index| self.question(index)) {
            let place = question.place;
            match question.put_to(screener)? {
                Some(gap) if gap.is_within_bound() => log::debug!("spot check passed: the {place}"),
                Some(Deviation { error, bound }) => {
                    let cause = format!("a spot check's {place} is off by {error:.1e}, past {bound:.1e}");
                    return Err(Error::WrongAnswer(cause));
                }
                None => return Err(Error::WrongAnswer(format!("a spot check's {place} was left out"))),
            }
        }
        Ok(())
    }

    fn rounds_for(&self, device: usize, fraction_done: f64) -> Range<usize> {
        let due = ((fraction_done / self.step()) as usize).clamp(1, self.rounds);
        let given = self.given[device].fetch_max(due, Ordering::Relaxed);
        if given < due {
            return given..due;
        }
        let again = self.repeats.fetch_add(1, Ordering::Relaxed) % given;
        again..again + 1
    }

    fn question(&self, index: usize) -> Option<&Question> {
        let set = || {
            let (kind, pairs) = &self.pools[index % self.pools.len()];
            let mut random = ChaCha8Rng::from_seed(self.task.fingerprint);
            random.set_stream(self.attempt << 32 | index as u64);
            let mut scout = lock(&self.scout);
            let (scout, examiner) = scout.get_or_insert_with(|| {
                (cpu::screeners(self.task, self.features, 1).remove(0), Examiner::new(self.task))
            });
            (0..PAIRS_TRIED.min(pairs.len())).find_map(|_| {
                let pair = pairs[random.next_u32() as usize % pairs.len()];
                Question::set(&self.task.plan, pair, *kind, scout.as_mut(), examiner)
            })
        };
        self.questions[index].get_or_init(set).as_ref()
    }
}
