//! `multibeam run`

use std::path::{Path, PathBuf};
use std::sync::mpsc::sync_channel;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Args;
use multibeam::{Checkpoints, Searcher, Task};
use serde_json::json;

use super::monitor::Monitor;
use super::search_args::SearchArgs;
use super::{Status, Usage, complain, output, paths, profile, signals};

#[derive(Args)]
pub struct Arguments {
    /// Workunit files, or folders of *.wu and *.wu.gz
    #[arg(required = true, value_name = "WORKUNIT")]
    workunits: Vec<PathBuf>,
    /// The result file, or with several workunits a folder [default: NAME.result, in the current folder]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Save the search's state in this file as it goes, and go on from it if it is there
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// The least time between two checkpoints
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds, requires = "checkpoint")]
    checkpoint_period: Duration,
    #[command(flatten)]
    search: SearchArgs,
}

pub fn main(arguments: &Arguments, json: bool) -> Result<Status> {
    let jobs = paths::with_results(&arguments.workunits, arguments.output.as_ref())?;
    ensure!(
        jobs.len() == 1 || arguments.search.trace_path().is_none(),
        Usage("--profile=FILE traces one workunit only".into())
    );
    let (search, mut options) = (&arguments.search, arguments.search.apply()?);
    if let Some(path) = &arguments.checkpoint {
        paths::check_checkpoint(path, &jobs)?;
        options.checkpoints = Some(Checkpoints { path: path.clone(), period: arguments.checkpoint_period });
    }
    let monitor = Monitor::install()?;
    let tasks = jobs.iter().map(|(workunit, _)| Ok(Task::new(&search.workunit(workunit)?)?));
    let run_all = |tasks: &mut dyn Iterator<Item = Result<Task>>| {
        let searcher = Searcher::new(&options)?;
        let mut status = Status::Success;
        for ((input, output), task) in jobs.iter().zip(tasks) {
            // A bad workunit does not hold up the others. Any other failure would only repeat.
            if let Err(error) =
                task.and_then(|task| run_one(&task, input, output, arguments, &searcher, &monitor, json))
            {
                status = complain(&error);
                if status != Status::BadInput {
                    break;
                }
            }
        }
        Ok(status)
    };
    // Preparing ahead takes one more thread, which a cap has no room for.
    if options.threads.is_some() {
        return run_all(&mut { tasks });
    }
    // Each workunit is prepared while the device opens, or while the one before it is searched.
    std::thread::scope(|scope| {
        let (sender, receiver) = sync_channel(0);
        scope.spawn(move || tasks.into_iter().all(|task| sender.send(task).is_ok()));
        run_all(&mut receiver.into_iter())
    })
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("give a number from 0 up")
}

fn run_one(
    task: &Task,
    input: &Path,
    output: &Path,
    Arguments { search, checkpoint, .. }: &Arguments,
    searcher: &Searcher,
    monitor: &Monitor,
    json: bool,
) -> Result<()> {
    let start = Instant::now();
    let finished = monitor.search(searcher, task)?;
    finished.result.write(output)?;
    if let Some(path) = checkpoint.as_ref().filter(|path| path.is_file()) {
        std::fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
    }
    let seconds = start.elapsed().as_secs_f64();
    search.trace_path().map(|path| finished.profile.write_trace(path)).transpose()?;
    let profile = search.profile.is_some().then(|| profile::Summary::of(&finished.profile));
    let value = || {
        let mut value = signals::result_json(&finished.result);
        value["workunit"] = json!(input.to_string_lossy());
        value["result"] = json!(output.to_string_lossy());
        value["backend"] = json!(finished.backend);
        value["seconds"] = json!(seconds);
        value["profile"] = json!(profile);
        value
    };
    output::report(json, value, || {
        format!(
            "{}{}\n{}: {}, in {seconds:.2} s on {}. Wrote {}",
            profile.as_ref().map_or(String::new(), profile::Summary::text),
            signals::result_table(&finished.result),
            input.display(),
            signals::outcome_text(&finished.result),
            finished.backend,
            output.display()
        )
    })
}
