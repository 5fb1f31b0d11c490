//! Which workunits a command is to read, and where their results go.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::UsageError;
use crate::Error;

/// Each workunit's path, with the path for its result. A bad output path fails here, and not after a long
/// search.
pub fn with_results(named: &[PathBuf], output: Option<&PathBuf>) -> Result<Vec<(PathBuf, PathBuf)>> {
    let inputs = workunit_files(named)?;
    let is_folder =
        |path: &Path| path.is_dir() || path.as_os_str().to_string_lossy().ends_with(std::path::is_separator);
    let outputs: Vec<PathBuf> = match output {
        Some(file) if named == inputs && inputs.len() == 1 && !is_folder(file) => {
            check_folder_of(file)?;
            vec![file.clone()]
        }
        Some(folder) => {
            fs::create_dir_all(folder)
                .with_context(|| format!("cannot make the folder {}", folder.display()))?;
            inputs.iter().map(|input| folder.join(result_name(input))).collect()
        }
        None => inputs.iter().map(|input| result_name(input)).collect(),
    };
    let mut taken: HashMap<PathBuf, &PathBuf> = inputs.iter().map(|input| (resolved(input), input)).collect();
    for (input, output) in inputs.iter().zip(&outputs) {
        if let Some(other) = taken.insert(resolved(output), input) {
            let (input, output, other) = (input.display(), output.display(), other.display());
            bail!(UsageError(format!(
                "the result of {input} cannot go to {output}: that is taken by {other}"
            )));
        }
    }
    Ok(inputs.into_iter().zip(outputs).collect())
}

/// Checks that the checkpoint is neither the workunit nor the result, because it is overwritten and then
/// removed.
pub fn check_checkpoint(checkpoint: &Path, jobs: &[(PathBuf, PathBuf)]) -> Result<()> {
    let [(input, output)] = jobs else {
        bail!(UsageError("--checkpoint goes with one workunit only".into()))
    };
    ensure!(
        !checkpoint.is_dir() && [input, output].iter().all(|other| resolved(other) != resolved(checkpoint)),
        UsageError(format!("--checkpoint needs a file of its own, not {}", checkpoint.display()))
    );
    check_folder_of(checkpoint)
}

/// Checks that an output can be written, and would not replace one of the inputs.
pub fn check_output<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let target = resolved(output);
    let is_free =
        !output.is_dir() && (!output.exists() || inputs.into_iter().all(|input| resolved(input) != target));
    ensure!(
        is_free,
        UsageError(format!("cannot write {}: it is a folder, or one of the inputs", output.display()))
    );
    check_folder_of(output)
}

pub fn check_folder_of(file: &Path) -> Result<()> {
    let folder = std::path::absolute(file)?.with_file_name("");
    ensure!(
        folder.is_dir(),
        UsageError(format!("cannot write {}: its folder does not exist", file.display()))
    );
    Ok(())
}

/// An absolute path by which to compare files, whether or not they exist yet.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

pub fn workunit_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    files(paths, ".wu")
}

pub fn result_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    files(paths, ".result")
}

/// The named files. A folder stands for its files that have this ending, in order of name.
fn files(paths: &[PathBuf], ending: &str) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut found: Vec<PathBuf> = entries.map_err(|source| Error::Read { path: path.clone(), source })?;
        found.retain(|file| {
            // On disks that are not its own, macOS leaves a `._NAME` file of attributes beside each file.
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            name.trim_end_matches(".gz").ends_with(ending) && !name.starts_with("._")
        });
        ensure!(
            !found.is_empty(),
            UsageError(format!("{} holds no *{ending} or *{ending}.gz file", path.display()))
        );
        found.sort();
        files.extend(found);
    }
    Ok(files)
}

/// The default name of a workunit's result. Real workunits' names are full of dots, so only the endings that
/// we know are dropped.
pub fn result_name(workunit: &Path) -> PathBuf {
    let mut name = PathBuf::from(workunit.file_name().unwrap_or_default());
    for endings in [&["gz"][..], &["wu", "sah"]] {
        if name.extension().is_some_and(|ending| endings.iter().any(|known| ending == *known)) {
            name.set_extension("");
        }
    }
    name.as_mut_os_string().push(".result");
    name
}
