//! Which workunits a `run` searches, and where their results go.

use std::path::{Path, PathBuf, is_separator};

use anyhow::{Result, ensure};

use super::job::Job;
use super::{Arguments, mark};
use crate::cli::output_check::{self, OutputCheck};
use crate::cli::{UsageError, paths};
use crate::formats::file::{DataKind, Destination};

/// The jobs of this process's shard. Fails if any output would destroy something.
pub fn jobs(arguments: &Arguments) -> Result<Vec<Job>> {
    let inputs = paths::workunit_files(&arguments.workunits)?;
    let is_one = inputs.len() == 1;
    ensure!(
        is_one || arguments.search.backend.trace_path().is_none(),
        UsageError("--profile=FILE traces one workunit only".into())
    );
    ensure!(
        is_one || arguments.checkpoint.is_none(),
        UsageError("--checkpoint goes with one workunit only".into())
    );
    let mut check = OutputCheck::with_inputs(&inputs);
    let all = with_results(inputs, arguments)?;
    arguments.search.backend.check_outputs(&mut check)?;
    // Names must not clash between shards either.
    for job in &all {
        check.reserve(&job.output, &format!("the result of {}", job.input.display()))?;
        if job.is_marked {
            check.reserve(&mark::path_for(&job.output), "a result's mark")?;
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
    for job in &own {
        output_check::check_replaceable(&job.output, Some(DataKind::Result))?;
    }
    Ok(own)
}

/// A job for each workunit. The folder for the results is made if it is missing.
fn with_results(inputs: Vec<PathBuf>, arguments: &Arguments) -> Result<Vec<Job>> {
    let is_folder = |path: &Path| path.is_dir() || path.to_string_lossy().ends_with(is_separator);
    let folder = match &arguments.output {
        Some(file) if !arguments.is_batch() && !is_folder(file) => {
            return Ok(vec![Job { input: inputs[0].clone(), output: file.clone(), is_marked: false }]);
        }
        Some(folder) => {
            output_check::make_folder(folder)?;
            folder.as_path()
        }
        None => Path::new(""),
    };
    let is_marked = arguments.is_batch() || arguments.output.is_some();
    let job = |input: PathBuf| Job { output: folder.join(paths::result_name(&input)), input, is_marked };
    Ok(inputs.into_iter().map(job).collect())
}
