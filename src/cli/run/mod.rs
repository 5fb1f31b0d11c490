//! `multibeam run`

mod job;
mod mark;
mod masks;
pub mod plan;
mod result_file;
mod runner;
mod tally;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::interrupt::Interrupt;
use super::progress::Bar;
use super::search_args::SearchArgs;
use super::survey_args::SurveyArgs;
use super::{Status, paths, values};
use crate::{Checkpoints, Options, Searcher};
pub use job::{Done, Job};
pub use masks::UnusedMasks;
pub use runner::Batch;
use tally::Tally;

#[derive(Args, Default)]
pub struct Arguments {
    /// Workunit files, or folders of *.wu and *.wu.gz
    #[arg(required = true, value_name = "WORKUNIT")]
    pub workunits: Vec<PathBuf>,
    /// The result file, or with several workunits a folder [default: NAME.result, in the current folder]
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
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

    /// As [`SearchArgs::apply`].
    pub fn options(&self) -> Result<Options> {
        let period = self.checkpoint_period;
        let checkpoints = self.checkpoint.clone().map(|path| Checkpoints { path, period });
        Ok(Options { checkpoints, ..self.search.apply()? })
    }

    fn is_batch(&self) -> bool {
        self.workunits.len() > 1 || self.workunits[0].is_dir()
    }
}

pub fn main(arguments: Arguments, json: bool) -> Result<Status> {
    let options = arguments.options()?;
    let inputs = paths::workunit_files(&arguments.workunits)?.into_iter().map(Job::of_file).collect();
    let jobs = plan::jobs(inputs, &arguments, true)?;
    let arguments = Arc::new(arguments);
    let prepare = plan::preparer(&jobs, &arguments, &options);
    let interrupt = Interrupt::install()?;
    let searcher = Searcher::new(&options)?;
    let bar = Bar::new(jobs.len());
    let mut tally = Tally::new(&jobs, &bar, &arguments, json);
    let batch =
        Batch { jobs: &jobs, arguments: &arguments, searcher: &searcher, interrupt: &interrupt, bar: &bar };
    batch.run(prepare, |index, done| tally.add(index, done));
    Ok(tally.close())
}
