//! Spot checks: rounds of seeded-random questions, one for each search, spread over a workunit.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

use super::question::Question;
use crate::backend::cpu::{self, Level};
use crate::backend::{Gap, Screener};
use crate::confirm::Examiner;
use crate::error::Error;
use crate::signal::Kind;
use crate::task::Task;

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
    level: Level,
    /// Made when first needed, so that the device does not wait for it.
    scout: Option<Box<dyn Screener + 'a>>,
    examiner: Examiner<'a>,
    random: ChaCha8Rng,
    /// For each search that the plan has, the pairs to choose from.
    pools: Vec<(Kind, Vec<usize>)>,
    planned_rounds: usize,
    rounds: Vec<Vec<Question>>,
    /// For each device, how many of the rounds it has passed.
    passed: Vec<usize>,
}

impl<'a> SpotChecks<'a> {
    /// For the first `pair_count` pairs. Each `attempt` at a search gets other questions.
    pub fn new(task: &'a Task, level: Level, pair_count: usize, devices: usize, attempt: u64) -> Self {
        let plan = &task.plan;
        let pool = |kind| {
            let is_cheap = |&pair: &usize| plan.length_of(pair).windows.length <= LONGEST_WINDOW;
            let (cheap, dear): (Vec<_>, Vec<_>) =
                (0..pair_count).filter(|&pair| plan.searches(pair, kind)).partition(is_cheap);
            [cheap, dear].into_iter().find(|pairs| !pairs.is_empty()).map(|pairs| (kind, pairs))
        };
        let pools: Vec<_> = Kind::ALL.into_iter().filter_map(pool).collect();
        let by_size = (pair_count * plan.header.sample_count).div_ceil(SAMPLES_PER_ROUND);
        let mut random = ChaCha8Rng::from_seed(task.fingerprint);
        random.set_stream(attempt);
        Self {
            task,
            level,
            scout: None,
            examiner: Examiner::new(task),
            random,
            planned_rounds: QUESTIONS.div_ceil(pools.len().max(1)).min(by_size).max(1),
            pools,
            rounds: Vec::new(),
            passed: vec![0; devices],
        }
    }

    /// The rounds are due at even steps of the fraction done. None falls at the end, where the device
    /// would wait for it.
    pub fn step(&self) -> f64 {
        1.0 / (self.planned_rounds + 1) as f64
    }

    /// Puts the rounds that have come due to a device, or else an earlier one again.
    pub fn check(
        &mut self,
        device: usize,
        screener: &mut dyn Screener,
        fraction_done: f64,
    ) -> Result<(), Error> {
        let due = ((fraction_done / self.step()) as usize).clamp(1, self.planned_rounds);
        while self.rounds.len() < due {
            let round = (0..self.pools.len()).filter_map(|pool| self.set_question(pool).transpose());
            let round = round.collect::<Result<_, _>>()?;
            self.rounds.push(round);
        }
        let again = self.random.next_u32() as usize % self.rounds.len();
        let rounds = match std::mem::replace(&mut self.passed[device], self.rounds.len()) {
            passed if passed < self.rounds.len() => &self.rounds[passed..],
            _ => &self.rounds[again..=again],
        };
        for question in rounds.iter().flatten() {
            let site = question.site;
            match question.put_to(screener)? {
                Some(gap) if gap.is_within_bound() => log::debug!("spot check passed: the {site}"),
                Some(Gap { error, bound }) => {
                    let cause = format!("a spot check's {site} is off by {error:.1e}, past {bound:.1e}");
                    return Err(Error::WrongAnswer(cause));
                }
                None => return Err(Error::WrongAnswer(format!("a spot check's {site} was left out"))),
            }
        }
        Ok(())
    }

    fn set_question(&mut self, pool: usize) -> Result<Option<Question>, Error> {
        let (kind, pairs) = &self.pools[pool];
        let scout = self.scout.get_or_insert_with(|| cpu::screeners(self.task, self.level, 1).remove(0));
        for _ in 0..PAIRS_TRIED.min(pairs.len()) {
            let pair = pairs[self.random.next_u32() as usize % pairs.len()];
            let question = Question::set(&self.task.plan, pair, *kind, scout.as_mut(), &mut self.examiner)?;
            if question.is_some() {
                return Ok(question);
            }
        }
        Ok(None)
    }
}
