//! Which files some paths stand for, and what their results are called.

use std::fs;
use std::path::{Path, PathBuf};

use super::data_kind::{is_database, is_hit_table};
use crate::error::Error;

pub fn workunit_files(paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>, Error> {
    files(paths, "*.wu or *.wu.gz file", |path| has_ending(path, ".wu"))
}

pub fn result_and_catalogue_files(paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>, Error> {
    let is_named = |path: &Path| path.extension().is_some_and(|ending| ending == "db" || ending == "sqlite");
    let is_table = |path: &Path| has_ending(path, ".dat") && is_hit_table(path);
    let is_wanted =
        |path: &Path| has_ending(path, ".result") || (is_named(path) && is_database(path)) || is_table(path);
    files(paths, "*.result or *.result.gz file, and no catalogue or *.dat table", is_wanted)
}

/// Whether a file's name has this ending, perhaps with `.gz` after it.
pub(super) fn has_ending(path: &Path, ending: &str) -> bool {
    path.file_name().unwrap_or_default().to_string_lossy().trim_end_matches(".gz").ends_with(ending)
}

/// The named files. A folder stands for its files that pass the test, in order of name. `wanted` describes one.
pub fn files(
    paths: &[impl AsRef<Path>],
    wanted: &str,
    is_wanted: impl Fn(&Path) -> bool,
) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        if !path.is_dir() {
            files.push(path.to_owned());
            continue;
        }
        let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut found: Vec<PathBuf> =
            entries.map_err(|source| Error::Read { path: path.to_owned(), source })?;
        found.retain(|file| {
            // On disks that are not its own, macOS leaves a `._NAME` file of attributes beside each file.
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            !name.starts_with("._") && is_wanted(file)
        });
        if found.is_empty() {
            return Err(Error::Argument(format!("{} holds no {wanted}", path.display())));
        }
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
