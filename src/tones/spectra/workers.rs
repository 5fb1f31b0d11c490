//! Runs a search of a filterbank. Each thread takes a *stretch* of neighbouring subbands, and reads and searches it alone.

use std::sync::Mutex;

use super::probe::Probe;
use super::subband::{Context, Searched, SubbandSearch};
use crate::compute::backend::Processors;
use crate::compute::opencl::Device;
use crate::compute::threads::{lock, thread_pool};
use crate::error::Error;
use crate::formats::spectra::Reader;
use crate::tones::plan::{Group, Plan};
use crate::tones::tally::Tally;
use crate::tones::watch::{Watch, worst_of};

/// A thread gives its outcomes to the tally this many at a time.
const BATCH_SUBBANDS: usize = 16;
/// Starting in a new place may mean decoding chunks that another thread has too. Then no stretch is split below this many subbands.
const FEWEST_SPLIT_IN_CHUNKS: usize = 6;

type AfterBatch<'a> = dyn Fn() -> Result<(), Error> + Sync + 'a;

/// What is left of each thread's stretch, and the stretches that no thread has begun.
struct Stretches {
    begun: Vec<Option<Group>>,
    waiting: Vec<Group>,
    /// No stretch of fewer subbands is split.
    fewest_split: usize,
}

/// What the threads share.
struct Shared<'a> {
    context: Context<'a>,
    stretches: Mutex<Stretches>,
    tally: &'a Mutex<Tally>,
    after_batch: &'a AfterBatch<'a>,
    /// The share of the progress that one subband stands for.
    progress: f64,
}

/// A subband that is not yet in the tally.
struct Finished {
    group: Group,
    subband: usize,
    searched: Searched,
}

/// Searches the subbands that `tally` lacks. Fails with [`Error::Interrupted`] only if no thread has a worse error.
pub(in crate::tones) fn run_workers(
    plan: &Plan,
    probe: &Probe,
    processors: &Processors,
    devices: &[Device],
    tally: &Mutex<Tally>,
    watch: &Watch,
    after_batch: &AfterBatch,
) -> Result<(), Error> {
    let total = subband_count(&plan.groups);
    let stretches = Stretches::new(plan, probe, &lock(tally), processors.threads);
    let left = subband_count(&stretches.waiting);
    let progress = (total.max(1) as f64).recip();
    watch.advance((total - left) as f64 * progress)?;
    if left == 0 {
        return Ok(());
    }
    let pool = &thread_pool(processors.threads.min(left))?;
    let context = Context { plan, probe, simd: processors.features.simd, pool, watch };
    let shared = Shared { context, stretches: Mutex::new(stretches), tally, after_batch, progress };
    worst_of(pool.broadcast(|thread| {
        let mut batch = Vec::new();
        let outcome = shared.work(thread.index(), devices.iter().cycle().nth(thread.index()), &mut batch);
        shared.hand_over(&mut batch);
        outcome.inspect_err(|_| watch.stop())
    }))
}

pub(super) fn subband_count(groups: &[Group]) -> usize {
    groups.iter().map(|group| group.subbands.len()).sum()
}

impl Shared<'_> {
    fn work(&self, thread: usize, device: Option<&Device>, batch: &mut Vec<Finished>) -> Result<(), Error> {
        let watch = self.context.watch;
        let mut search = watch.time("set up", || SubbandSearch::new(self.context, device))?;
        let next = || lock(&self.stretches).next(thread);
        while let Some((group, subband)) = next() {
            batch.push(Finished { searched: search.search(&group, subband)?, group, subband });
            if batch.len() == BATCH_SUBBANDS {
                self.hand_over(batch);
                (self.after_batch)()?;
            }
            watch.advance(self.progress)?;
        }
        Ok(())
    }

    fn hand_over(&self, batch: &mut Vec<Finished>) {
        let mut tally = lock(self.tally);
        for Finished { group, subband, searched } in batch.drain(..) {
            tally.add_values(searched.flagged, searched.values);
            tally.add_subband(self.context.plan, &group, subband, searched.outcome);
        }
    }
}

impl Stretches {
    /// Each thread starts with an equal share.
    fn new(plan: &Plan, probe: &Probe, tally: &Tally, threads: usize) -> Self {
        let longest = subband_count(&plan.groups).div_ceil(threads);
        let mut waiting: Vec<Group> = Vec::new();
        for group in &plan.groups {
            for subband in group.subbands.clone().filter(|&subband| !tally.is_done(group, subband)) {
                match waiting.last_mut() {
                    Some(last)
                        if last.integration == group.integration
                            && last.subbands.end == subband
                            && last.subbands.len() < longest =>
                    {
                        last.subbands.end += 1;
                    }
                    _ => waiting.push(group.only(subband)),
                }
            }
        }
        waiting.reverse();
        let has_chunks = Reader::kept_bytes(&probe.filterbank) > 0;
        Self {
            begun: vec![None; threads],
            waiting,
            fewest_split: if has_chunks { FEWEST_SPLIT_IN_CHUNKS } else { 1 },
        }
    }

    /// A thread's next subband. When no stretch is waiting, it takes the upper half of the longest one that is under way.
    fn next(&mut self, thread: usize) -> Option<(Group, usize)> {
        if self.begun[thread].as_ref().is_none_or(|own| own.subbands.is_empty()) {
            self.begun[thread] = Some(self.waiting.pop().or_else(|| self.split_longest())?);
        }
        let own = self.begun[thread].as_mut()?;
        let subband = own.subbands.next()?;
        Some((own.clone(), subband))
    }

    fn split_longest(&mut self) -> Option<Group> {
        let longest = self.begun.iter_mut().flatten().max_by_key(|stretch| stretch.subbands.len())?;
        let middle = longest.subbands.start.midpoint(longest.subbands.end);
        (longest.subbands.len() >= self.fewest_split).then(|| {
            let end = std::mem::replace(&mut longest.subbands.end, middle);
            longest.with(middle..end)
        })
    }
}
