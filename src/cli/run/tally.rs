//! Prints how each job of a `run` has ended, in the order of the jobs, and sums the run up.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use anyhow::Result;

use super::Arguments;
use super::job::Job;
use super::masks::UnusedMasks;
use crate::cli::progress::Bar;
use crate::cli::{Status, output, print_error};
use crate::{Finished, SearchResult};

pub enum Done {
    /// The result has been stored, after this many seconds.
    Searched(Box<Finished>, f64),
    Skipped(SearchResult),
}

pub struct Tally<'a> {
    jobs: &'a [Job],
    bar: &'a Bar,
    arguments: &'a Arguments,
    json: bool,
    /// The jobs that have ended before an earlier one, and how many have been printed.
    early: BTreeMap<usize, Result<Done>>,
    printed: usize,
    unused_masks: UnusedMasks,
    searched: usize,
    skipped: usize,
    bad: Vec<&'a Job>,
    status: Status,
}

impl<'a> Tally<'a> {
    pub fn new(jobs: &'a [Job], bar: &'a Bar, arguments: &'a Arguments, json: bool) -> Self {
        let (early, printed, searched, skipped, bad) = Default::default();
        let unused_masks = UnusedMasks(arguments.survey.mask.clone());
        let status = Status::Success;
        Self { jobs, bar, arguments, json, early, printed, unused_masks, searched, skipped, bad, status }
    }

    /// Takes in the end of a job. It breaks if the run must stop.
    pub fn add(&mut self, index: usize, done: Result<Done>) -> ControlFlow<()> {
        self.bar.end_job(index, matches!(done, Ok(Done::Searched(..))));
        self.early.insert(index, done);
        while let Some(done) = self.early.remove(&self.printed) {
            let job = &self.jobs[self.printed];
            self.printed += 1;
            let printed = done.and_then(|done| self.print(job, &done));
            if let Some(error) = printed.err().filter(|_| self.may_go_on()) {
                self.status = self.bar.hide_while(|| print_error(&error));
                self.bad.extend(self.may_go_on().then_some(job));
            }
        }
        if self.may_go_on() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    /// A bad workunit does not hold up the others. Any other failure would only repeat.
    fn may_go_on(&self) -> bool {
        [Status::Success, Status::BadInput].contains(&self.status)
    }

    fn print(&mut self, job: &Job, done: &Done) -> Result<()> {
        let (result, search, count) = match done {
            Done::Searched(finished, seconds) => {
                (&finished.result, Some((&**finished, *seconds)), &mut self.searched)
            }
            Done::Skipped(result) => (result, None, &mut self.skipped),
        };
        self.unused_masks.cross_off(result);
        self.bar.hide_while(|| job.print_summary(result, search, self.arguments, self.json))?;
        *count += 1;
        Ok(())
    }

    /// Prints the summary, and gives the run's exit status.
    pub fn close(&self) -> Status {
        let Self { searched, skipped, bad, .. } = self;
        self.bar.clear();
        if searched + skipped == self.jobs.len() {
            self.unused_masks.warn();
        }
        if self.arguments.is_batch() {
            let list: String = bad.iter().map(|job| format!("\n  {}", job.input.display())).collect();
            let failures = if bad.is_empty() {
                ".".to_owned()
            } else {
                format!(", and could not search {}:{list}", bad.len())
            };
            let all = output::counted(self.jobs.len(), "workunit");
            output::note(&format!(
                "Of {all}: searched {searched}, skipped {skipped} with a result already{failures}"
            ));
        }
        self.status
    }
}
