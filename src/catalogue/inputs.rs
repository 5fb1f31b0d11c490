//! Reads results and catalogues alike.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::database::Catalogue;
use super::reading;
use super::search::{Failure, Search};
use super::sql::read_error;
use super::watch::Watch;
use crate::error::Error;
use crate::formats::file;
use crate::formats::result::SearchResult;

/// This many results are parsed at once.
const BATCH: usize = 64;

/// One thing that a file holds.
pub(crate) enum Input {
    /// A search from a result's own file.
    Result(Search),
    /// A search from a catalogue.
    Stored(Search),
    /// A failure that a catalogue remembers.
    StoredFailure(Failure),
    /// The file, or the rest of it, cannot be read.
    Unusable { failure: Failure, error: Error },
}

/// Some files that are read together.
pub(crate) struct Batch<'a> {
    files: &'a [PathBuf],
    /// The share of all the files that comes before these.
    share_before: f64,
}

pub(crate) fn batches(files: &[PathBuf]) -> impl Iterator<Item = Batch<'_>> {
    let count = files.len() as f64;
    let batch = move |(index, files)| Batch { files, share_before: (index * BATCH) as f64 / count };
    files.chunks(BATCH).enumerate().map(batch)
}

impl Batch<'_> {
    pub fn has_pipe(&self) -> bool {
        self.files.iter().any(|path| file::is_stream(path))
    }

    /// Gives all that the files hold to `take`, in order. It fails only if `watch` or `take` does.
    pub fn read(
        &self,
        with_progress: bool,
        watch: Watch,
        mut take: impl FnMut(Input) -> Result<(), Error>,
    ) -> Result<(), Error> {
        watch(self.share_before)?;
        let results: Vec<Option<Input>> = self.files.par_iter().map(|path| read_result(path)).collect();
        for (path, result) in self.files.iter().zip(results) {
            match result {
                Some(input) => take(input)?,
                None => read_catalogue(path, with_progress, |input| {
                    watch(self.share_before)?;
                    take(input)
                })?,
            }
        }
        Ok(())
    }
}

/// `None` if the file is a database.
fn read_result(path: &Path) -> Option<Input> {
    if file::is_database(path) {
        return None;
    }
    let search = SearchResult::read(path).and_then(|result| Search::of_result(path, result));
    Some(search.map_or_else(|error| unusable(path, error), Input::Result))
}

fn read_catalogue(
    path: &Path,
    with_progress: bool,
    mut take: impl FnMut(Input) -> Result<(), Error>,
) -> Result<(), Error> {
    let catalogue = match Catalogue::open_read_only(path) {
        Ok(catalogue) => catalogue,
        Err(error) => return take(unusable(path, error)),
    };
    let contents = match catalogue.contents(with_progress) {
        Ok(contents) => contents,
        Err(error) => return take(unusable(path, error)),
    };
    for input in contents {
        match input {
            Ok(input) => take(input)?,
            Err(error) => return take(unusable(path, error)),
        }
    }
    Ok(())
}

fn unusable(path: &Path, error: Error) -> Input {
    Input::Unusable { failure: Failure::of(path, &error), error }
}

impl Catalogue {
    /// The searches in the order in which they were added, and then the failures. No other process can commit until
    /// the iterator is dropped.
    pub(crate) fn contents(
        &self,
        with_progress: bool,
    ) -> Result<impl Iterator<Item = Result<Input, Error>>, Error> {
        let failed = |error| read_error(&self.path, error);
        let snapshot = self.connection.unchecked_transaction().map_err(failed)?;
        let ids = reading::search_ids(&snapshot).map_err(failed)?;
        let failures = reading::failures(&snapshot).map_err(failed)?;
        let read = move |id| reading::with_hits(&snapshot, id, with_progress).map_err(failed);
        let searches = ids.into_iter().map(read).map(|stored| Ok(Input::Stored(stored?.search)));
        Ok(searches.chain(failures.into_iter().map(|failure| Ok(Input::StoredFailure(failure)))))
    }
}
