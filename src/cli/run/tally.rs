//! Prints how each job of a `run` has ended, in the order of the jobs, and sums the run up.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use anyhow::Result;

use super::Arguments;
use super::job::{Done, Job};
use super::masks::UnusedMasks;
use crate::cli::progress::Bar;
use crate::cli::{Status, output, print_error};

pub struct Tally<'a> {
    jobs: &'a [Job],
    bar: &'a Bar,
    arguments: &'a Arguments,
    json: bool,
    /// The jobs that have ended before an earlier one, by their indices.
    early: BTreeMap<usize, Result<Done>>,
    /// How many jobs have been printed.
    printed: usize,
    unused_masks: UnusedMasks,
    searched: usize,
    skipped: usize,
    bad: Vec<&'a Job>,
    status: Status,
}

impl<'a> Tally<'a> {
    pub fn new(jobs: &'a [Job], bar: &'a Bar, arguments: &'a Arguments, json: bool) -> Self {
        Self {
            jobs,
            bar,
            arguments,
            json,
            early: BTreeMap::new(),
            printed: 0,
            unused_masks: UnusedMasks::of(arguments),
            searched: 0,
            skipped: 0,
            bad: Vec::new(),
            status: Status::Success,
        }
    }

    /// Records how a job has ended. Returns `Break` if the run must stop.
    pub fn add(&mut self, index: usize, done: Result<Done>) -> ControlFlow<()> {
        self.early.insert(index, done);
        while let Some(done) = self.early.remove(&self.printed) {
            let job = &self.jobs[self.printed];
            self.printed += 1;
            let printed = done.and_then(|done| self.print(job, &done));
            if let Err(error) = printed
                && self.may_go_on()
            {
                self.status = self.bar.hide_while(|| print_error(&error));
                if self.may_go_on() {
                    self.bad.push(job);
                }
            }
        }
        if self.may_go_on() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    /// A bad workunit does not hold up the others. Any other failure would only repeat.
    fn may_go_on(&self) -> bool {
        [Status::Success, Status::BadInput].contains(&self.status)
    }

    fn print(&mut self, job: &Job, done: &Done) -> Result<()> {
        self.unused_masks.cross_off(done.result());
        self.bar.hide_while(|| job.print_summary(done, self.arguments, self.json))?;
        match done {
            Done::Searched(_) => self.searched += 1,
            Done::Skipped(_) => self.skipped += 1,
        }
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
