//! Which workunits a `run` searches, and where their results go.

use std::path::{Path, PathBuf, is_separator};
use std::sync::Arc;
use std::sync::mpsc::sync_channel;

use anyhow::{Context, Result, ensure};

use super::job::{Job, Prepared};
use super::result_file::ResultFile;
use super::{Arguments, mark};
use crate::Options;
use crate::cli::output_check::{self, OutputCheck};
use crate::cli::{UsageError, paths};
use crate::formats::file::{DataKind, Destination};

/// It is called for each job in turn.
pub type Preparer = Box<dyn Fn(&Job) -> Result<Prepared> + Send>;

/// The jobs of this process's shard, with the files for their results if it writes any. Fails if an output would destroy
/// something.
pub fn jobs(mut all: Vec<Job>, arguments: &Arguments, writes_results: bool) -> Result<Vec<Job>> {
    let is_one = all.len() == 1;
    ensure!(
        is_one || arguments.search.backend.trace_path().is_none(),
        UsageError("--profile=FILE traces one workunit only".into())
    );
    ensure!(
        is_one || arguments.checkpoint.is_none(),
        UsageError("--checkpoint goes with one workunit only".into())
    );
    let mut check = OutputCheck::with_inputs(all.iter().map(|job| &job.input));
    if writes_results {
        name_results(&mut all, arguments)?;
    }
    arguments.search.backend.check_outputs(&mut check)?;
    // Names must not clash between shards either.
    for job in &all {
        let Some(output) = &job.output else { continue };
        check.reserve(&output.path, &format!("the result of {}", job.input.display()))?;
        if output.is_marked {
            check.reserve(&mark::path_for(&output.path), "a result's mark")?;
        }
    }
    if let Some(path) = &arguments.checkpoint {
        check.add_output(path, "the checkpoint", Some(DataKind::Checkpoint))?;
        ensure!(
            matches!(Destination::of(path), Ok(Destination::File(_))) || path == Path::new("/dev/null"),
            UsageError(format!("the checkpoint needs a file of its own, but {} is a stream", path.display()))
        );
    }
    let (first, step) = arguments.shard.unwrap_or((0, 1));
    let own: Vec<Job> = all.into_iter().skip(first).step_by(step).collect();
    for output in own.iter().flat_map(|job| &job.output) {
        output_check::check_replaceable(&output.path, Some(DataKind::Result))?;
    }
    Ok(own)
}

pub fn names_folder(path: &Path) -> bool {
    path.is_dir() || path.to_string_lossy().ends_with(is_separator)
}

/// Gives each job its result's file. The folder for those is made if it is missing.
fn name_results(jobs: &mut [Job], arguments: &Arguments) -> Result<()> {
    let folder = match &arguments.output {
        Some(file) if !arguments.is_batch() && !names_folder(file) => {
            jobs[0].output = Some(ResultFile { path: file.clone(), is_marked: false });
            return Ok(());
        }
        Some(folder) => {
            output_check::make_folder(folder)?;
            folder.clone()
        }
        None => PathBuf::new(),
    };
    let is_marked = arguments.is_batch() || arguments.output.is_some();
    for job in jobs {
        job.output = Some(ResultFile { path: folder.join(paths::result_name(&job.input)), is_marked });
    }
    Ok(())
}

/// Each workunit is prepared while the device opens, or while the one before it is searched.
pub fn preparer(jobs: &[Job], arguments: &Arc<Arguments>, options: &Options) -> Preparer {
    let arguments = Arc::clone(arguments);
    // Preparing in advance takes one more thread, which would exceed `--threads`.
    if options.threads.is_some() {
        return Box::new(move |job| job.prepare(&arguments));
    }
    // The thread is never joined, because it may be waiting on a pipe when the run ends.
    let (sender, receiver) = sync_channel(0);
    let jobs = jobs.to_vec();
    std::thread::spawn(move || {
        for job in &jobs {
            if sender.send(job.prepare(&arguments)).is_err() {
                break;
            }
        }
    });
    Box::new(move |_| receiver.recv().context("a workunit could not be prepared")?)
}
