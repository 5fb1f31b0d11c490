//! A whole search, from a task to a result.

mod attempt;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;

use super::audit::check_stages;
use super::checkpoint::{self, Identity, Stored};
use super::confirm::Confirmer;
use super::ledger::{Entries, Ledger};
use super::schedule::retry::search_with_retries;
use super::schedule::{Progress, Saving, SearchState, Tracker};
use super::screen::coarse::Margins;
use super::sink::CandidateSink;
use super::survey::{self, HitList, Hits};
use super::task::Task;
use crate::compute::backend::{Checkpoints, Options, Processors};
use crate::compute::profile::Profile;
use crate::compute::stage_check::StageCheck;
use crate::compute::threads::CancelCheck;
use crate::error::Error;
use crate::formats::result::{Outcome, SearchResult};
use attempt::{Resume, Search};

/// What a search hands back.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finished {
    /// What it found.
    pub result: SearchResult,
    /// The back end that finished it, in words.
    pub backend: String,
    /// How often a device failed or gave a wrong answer, so that some work had to be done again.
    pub faults: usize,
    /// Where its time went.
    pub(crate) profile: Profile,
}

type Watch<'a> = dyn Fn(Progress) -> ControlFlow<()> + Sync + 'a;

/// Makes a sink's final findings into a result.
type Conclude<'a, Findings> =
    dyn Fn(&Findings, &CancelCheck, &mut Profile) -> Result<SearchResult, Error> + 'a;

/// Searches one workunit, as one of this many searches that run at once.
pub(crate) fn run(
    processors: &Processors,
    task: &Task,
    searches: usize,
    watch: &Watch,
) -> Result<Finished, Error> {
    let options = &processors.options;
    let result = |signals, bests, has_overflowed| {
        let outcome = match options.max_pairs {
            Some(pairs) => Outcome::Partial { pairs },
            None if has_overflowed => Outcome::Overflow,
            None => Outcome::Complete,
        };
        SearchResult { header: task.element.clone(), signals, bests, outcome, survey: task.survey.clone() }
    };
    let Some(survey) = &task.survey else {
        let resume = |entries: &Entries, profile: &mut _| {
            Confirmer::new(task, entries.clone(), pair_count(task, options), profile)
        };
        return search_into(processors, task, searches, watch, &resume, &|entries, _, _| {
            let ledger = Ledger::new(&task.plan, entries.clone());
            let has_overflowed = ledger.has_overflowed();
            let (signals, bests) = ledger.close();
            Ok(result(signals, bests, has_overflowed))
        });
    };
    let resume = |hits: &Hits, _: &mut _| HitList::new(task, hits.clone());
    search_into(processors, task, searches, watch, &resume, &|hits, check_cancel, profile| {
        let hits =
            profile.time("confirm", 0, || survey::conclude(survey, task, hits.clone(), check_cancel))?;
        Ok(result(hits, Vec::new(), false))
    })
}

/// Runs the search whose candidates go to this kind of sink.
fn search_into<Sink: CandidateSink<Findings: Stored>>(
    processors: &Processors,
    task: &Task,
    searches: usize,
    watch: &Watch,
    resume: &Resume<Sink>,
    conclude: &Conclude<Sink::Findings>,
) -> Result<Finished, Error> {
    let options = &processors.options;
    let mut profile = Profile::since(task.started_at, options.profiling);
    profile.record("prepare", 0, task.started_at, task.preparation_time);
    let (start, saving) = checkpointing(task, options);
    let operations = (0..pair_count(task, options)).map(|pair| task.plan.operations(pair));
    let tracker = &Tracker::new(operations, start, saving, watch);
    let mut search = Search { processors, task, searches, tracker, resume, profile: &mut profile };
    let success = search_with_retries(&mut search, &processors.devices, processors.options.may_use_cpu())?;
    let result = conclude(&tracker.verified().findings, &|| tracker.report_progress(), &mut profile);
    if matches!(result, Err(Error::Interrupted)) {
        tracker.save_on_cancel()?;
    }
    Ok(Finished {
        result: result?,
        backend: processors.describe(&success.devices),
        faults: success.faults,
        profile,
    })
}

/// The state to start from, which is the checkpoint's if there is one for this search, and how to save.
fn checkpointing<'a, Findings: Stored>(
    task: &Task,
    options: &'a Options,
) -> (SearchState<Findings>, Option<Saving<'a, Findings>>) {
    let Some(Checkpoints { path, period }) = &options.checkpoints else {
        return (SearchState::default(), None);
    };
    let identity = Identity::new(&task.fingerprint, pair_count(task, options));
    let start = checkpoint::resume(path, &identity);
    let write = Box::new(move |state: &_| checkpoint::write(path, &identity, state));
    (start, Some(Saving { period: *period, write }))
}

fn pair_count(task: &Task, options: &Options) -> usize {
    task.plan.pairs.len().min(options.max_pairs.unwrap_or(usize::MAX))
}

/// The coarse grid's margins, or `None` if it is not to be used.
fn margins(options: &Options) -> Option<Margins> {
    (!options.dense).then_some(Margins::USUAL)
}

/// Compares each stage of the first device with the CPU's. `watch` cancels by breaking.
pub(crate) fn check_device(
    processors: &Processors,
    task: &Task,
    watch: impl Fn() -> ControlFlow<()> + Sync,
) -> Result<Vec<StageCheck>, Error> {
    let check_cancel = || watch().continue_value().ok_or(Error::Interrupted);
    let margins = margins(&processors.options);
    processors.on_first_device(|device| {
        check_stages(device, task, processors.features, processors.threads, margins, &check_cancel)
    })
}
