//! `multibeam run`

use std::path::{Path, PathBuf};
use std::sync::mpsc::sync_channel;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Args;
use multibeam::{Searcher, Task};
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
    #[command(flatten)]
    search: SearchArgs,
}

pub fn main(arguments: &Arguments, json: bool) -> Result<Status> {
    let jobs = paths::with_results(&arguments.workunits, arguments.output.as_ref())?;
    ensure!(
        jobs.len() == 1 || arguments.search.trace_path().is_none(),
        Usage("--profile=FILE traces one workunit only".into())
    );
    let (search, options) = (&arguments.search, arguments.search.apply()?);
    let monitor = Monitor::install()?;
    let tasks = jobs.iter().map(|(workunit, _)| Ok(Task::new(&search.workunit(workunit)?)?));
    let run_all = |tasks: &mut dyn Iterator<Item = Result<Task>>| {
        let searcher = Searcher::new(&options)?;
        let mut status = Status::Success;
        for ((input, output), task) in jobs.iter().zip(tasks) {
            // A bad workunit does not hold up the others. Any other failure would only repeat.
            if let Err(error) =
                task.and_then(|task| run_one(&task, input, output, search, &searcher, &monitor, json))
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

fn run_one(
    task: &Task,
    input: &Path,
    output: &Path,
    search: &SearchArgs,
    searcher: &Searcher,
    monitor: &Monitor,
    json: bool,
) -> Result<()> {
    let start = Instant::now();
    let finished = monitor.search(searcher, task)?;
    finished.result.write(output)?;
    let seconds = start.elapsed().as_secs_f64();
    search.trace_path().map(|path| finished.profile.write_trace(path)).transpose()?;
    let profile = search.profile.is_some().then(|| profile::Summary::of(&finished.profile));
    let value = || {
        let mut value = signals::result_json(&finished.result);
        value["workunit"] = json!(input.to_string_lossy());
        value["result"] = json!(output.to_string_lossy());
        value["backend"] = json!(searcher.description());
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
            searcher.description(),
            output.display()
        )
    })
}
