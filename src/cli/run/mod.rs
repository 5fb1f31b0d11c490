//! `multibeam run`

mod job;
mod mark;
mod masks;
mod plan;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::sync_channel;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::Args;

use super::interrupt::Interrupt;
use super::progress::Bar;
use super::search_args::SearchArgs;
use super::{Status, output, print_error, values};
use crate::{Checkpoints, Options, Searcher, Survey, Task};
use job::{Job, Prepared};
use mark::Samples;
use masks::UnusedMasks;

#[derive(Args, Default)]
pub struct Arguments {
    /// Workunit files, or folders of *.wu and *.wu.gz
    #[arg(required = true, value_name = "WORKUNIT")]
    workunits: Vec<PathBuf>,
    /// The result file, or with several workunits a folder [default: NAME.result, in the current folder]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Search to the end without overflowing, and merge the detections of each source into one hit
    #[arg(long)]
    survey: bool,
    /// Replace these frequencies by noise, such as 1420.001M-1420.002M; may be given many times
    #[arg(long, value_name = "LOW-HIGH", value_parser = values::hertz_range, requires = "survey")]
    mask: Vec<RangeInclusive<f64>>,
    /// Drop hits that surely drift more slowly than this, up or down, in Hz/s
    #[arg(long, value_name = "RATE", value_parser = values::non_negative, requires = "survey")]
    min_drift: Option<f64>,
    /// Search every Nth workunit, starting at the Ith; I may run from 0 to N-1 or from 1 to N
    #[arg(long, value_name = "I/N", value_parser = shard)]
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

    fn survey(&self) -> Option<Survey> {
        self.survey.then(|| Survey {
            masks_hz: self.mask.clone(),
            min_drift_hz_per_s: self.min_drift.unwrap_or(0.0),
        })
    }

    fn is_batch(&self) -> bool {
        self.workunits.len() > 1 || self.workunits[0].is_dir()
    }
}

/// Parses `I/N`. Shard N is the same as shard 0, so that job arrays numbered from 0 and from 1 both cover
/// everything.
fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    let numbers = numbers.filter(|&(index, count): &(usize, usize)| count > 0 && index <= count);
    numbers.map(|(index, count)| (index % count, count)).ok_or("give I/N, such as 3/8, with I at most N")
}

pub fn main(arguments: Arguments, json: bool) -> Result<Status> {
    let mut options = arguments.search.apply()?;
    let (jobs, period) = (plan::jobs(&arguments)?, arguments.checkpoint_period);
    options.checkpoints = arguments.checkpoint.clone().map(|path| Checkpoints { path, period });
    // Preparing the next workunit in advance takes one more thread, which would exceed `--threads`.
    if options.threads.is_some() {
        return run_all(&jobs, |job| job.prepare(&arguments), &arguments, &options, json);
    }
    // Each workunit is prepared while the device opens, or while the one before it is searched. The thread is
    // never joined, because it may be waiting on a pipe when the run ends.
    let ((sender, receiver), arguments) = (sync_channel(0), Arc::new(arguments));
    let (its_jobs, its_arguments) = (jobs.clone(), Arc::clone(&arguments));
    std::thread::spawn(move || its_jobs.iter().all(|job| sender.send(job.prepare(&its_arguments)).is_ok()));
    run_all(
        &jobs,
        |_| receiver.recv().context("a workunit could not be prepared")?,
        &arguments,
        &options,
        json,
    )
}

/// `prepare` is called for each job in turn.
fn run_all(
    jobs: &[Job],
    prepare: impl Fn(&Job) -> Result<Prepared>,
    arguments: &Arguments,
    options: &Options,
    json: bool,
) -> Result<Status> {
    let interrupt = Interrupt::install()?;
    let mut runner = Runner {
        searcher: Searcher::new(options)?,
        interrupt,
        bar: Bar::new(jobs.len()),
        unused_masks: UnusedMasks(arguments.mask.clone()),
        arguments,
        json,
    };
    let (mut searched, mut skipped, mut bad, mut status) = (0, 0, Vec::new(), Status::Success);
    for job in jobs {
        let prepared = runner.interrupt.wait_on(&[&job.input], || prepare(job));
        let step = prepared.and_then(|prepared| match prepared {
            Prepared::ToSearch(task, samples) => runner.search(job, &task, &samples).map(|()| searched += 1),
            Prepared::Done(result) => {
                runner.unused_masks.cross_off(&result);
                runner.skip(|| job.print_summary(&result, None, arguments, json)).map(|()| skipped += 1)
            }
        });
        if let Err(error) = step {
            status = runner.bar.hide_while(|| print_error(&error));
            // A bad workunit does not hold up the others. Any other failure would only repeat.
            if status != Status::BadInput {
                break;
            }
            runner.bar.drop_job();
            bad.push(job.input.display());
        }
    }
    if searched + skipped == jobs.len() {
        runner.bar.hide_while(|| runner.unused_masks.warn());
    }
    drop(runner);
    if arguments.is_batch() {
        let list: String = bad.iter().map(|path| format!("\n  {path}")).collect();
        let failures = if bad.is_empty() {
            ".".to_owned()
        } else {
            format!(", and could not search {}:{list}", bad.len())
        };
        let all = output::counted(jobs.len(), "workunit");
        output::note(&format!(
            "Of {all}: searched {searched}, skipped {skipped} with a result already{failures}"
        ));
    }
    Ok(status)
}

struct Runner<'a> {
    searcher: Searcher,
    interrupt: Interrupt,
    bar: Bar,
    unused_masks: UnusedMasks,
    arguments: &'a Arguments,
    json: bool,
}

impl Runner<'_> {
    fn search(&mut self, job: &Job, task: &Task, samples: &Samples) -> Result<()> {
        let (start, arguments) = (Instant::now(), self.arguments);
        let finished = self.bar.search(&self.searcher, task, &self.interrupt)?;
        self.unused_masks.cross_off(&finished.result);
        let store = || job.store(&finished.result, samples, arguments.force);
        if let Some(warning) = self.interrupt.wait_on(&[&job.output], store)? {
            self.bar.hide_while(|| log::warn!("{warning}"));
        }
        if let Some(path) = arguments.checkpoint.as_ref().filter(|path| path.is_file()) {
            std::fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
        let search = Some((&finished, start.elapsed().as_secs_f64()));
        arguments.search.write_trace(&finished.profile, &self.interrupt)?;
        self.bar.end_job();
        self.bar.hide_while(|| job.print_summary(&finished.result, search, arguments, self.json))
    }

    fn skip(&mut self, print_summary: impl FnOnce() -> Result<()>) -> Result<()> {
        self.interrupt.check()?;
        self.bar.drop_job();
        self.bar.hide_while(print_summary)
    }
}
