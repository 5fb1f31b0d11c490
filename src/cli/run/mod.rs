//! `multibeam run`

mod job;
mod mark;
mod masks;
mod plan;
mod runner;
mod tally;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::sync_channel;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;

use super::search_args::SearchArgs;
use super::survey_args::SurveyArgs;
use super::{Status, values};
use crate::Checkpoints;
use runner::run_all;

#[derive(Args, Default)]
pub struct Arguments {
    /// Workunit files, or folders of *.wu and *.wu.gz
    #[arg(required = true, value_name = "WORKUNIT")]
    workunits: Vec<PathBuf>,
    /// The result file, or with several workunits a folder [default: NAME.result, in the current folder]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    survey: SurveyArgs,
    /// Search every Nth workunit, starting at the Ith; I may run from 0 to N-1 or from 1 to N
    #[arg(long, value_name = "I/N", value_parser = values::shard)]
    shard: Option<(usize, usize)>,
    /// Search workunits that already have a result, and replace any result of the same name
    #[arg(long)]
    force: bool,
    /// Save the search's state in this file at intervals, and resume from the file if it exists
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// The minimum time between two checkpoints
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = values::seconds, requires = "checkpoint")]
    checkpoint_period: Duration,
    #[command(flatten)]
    search: SearchArgs,
}

impl Arguments {
    pub fn for_one(workunit: &Path, search: SearchArgs) -> Self {
        Self { workunits: vec![workunit.to_owned()], search, ..Self::default() }
    }

    fn is_batch(&self) -> bool {
        self.workunits.len() > 1 || self.workunits[0].is_dir()
    }
}

pub fn main(arguments: Arguments, json: bool) -> Result<Status> {
    let mut options = arguments.search.apply()?;
    let jobs = plan::jobs(&arguments)?;
    let period = arguments.checkpoint_period;
    options.checkpoints = arguments.checkpoint.clone().map(|path| Checkpoints { path, period });
    // Preparing the next workunit in advance takes one more thread, which would exceed `--threads`.
    if options.threads.is_some() {
        return run_all(&jobs, |job| job.prepare(&arguments), &arguments, &options, json);
    }
    // Each workunit is prepared while the device opens, or while the one before it is searched. The thread is
    // never joined, because it may be waiting on a pipe when the run ends.
    let (sender, receiver) = sync_channel(0);
    let arguments = Arc::new(arguments);
    let thread_jobs = jobs.clone();
    let thread_arguments = Arc::clone(&arguments);
    std::thread::spawn(move || {
        for job in &thread_jobs {
            if sender.send(job.prepare(&thread_arguments)).is_err() {
                break;
            }
        }
    });
    let next_prepared = move |_: &job::Job| receiver.recv().context("a workunit could not be prepared")?;
    run_all(&jobs, next_prepared, &arguments, &options, json)
}
