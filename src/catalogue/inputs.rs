//! Reads results, hit tables, catalogues and files of marks alike.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::database::Catalogue;
use super::mark_table;
use super::marks::{self, Mark};
use super::reading::{self, Extent};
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
    /// A search from a result's own file, or from a table of hits.
    Result(Search),
    /// A search from a catalogue.
    Stored(Search),
    /// A failure that a catalogue remembers.
    StoredFailure(Failure),
    /// The marks in a catalogue, or in a file of their own.
    Marks { marks: Vec<Mark>, file: PathBuf },
    /// The file, or the rest of it, cannot be read.
    Unusable { failure: Failure, error: Error },
}

/// Some files that are read together.
pub(crate) struct Batch<'a> {
    files: &'a [PathBuf],
    /// The share of all the files that comes before these.
    pub share_before: f64,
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
        extent: Extent,
        watch: Watch,
        mut take: impl FnMut(Input) -> Result<(), Error>,
    ) -> Result<(), Error> {
        watch(self.share_before)?;
        let results: Vec<Option<Vec<Input>>> = self.files.par_iter().map(|path| read_file(path)).collect();
        for (path, result) in self.files.iter().zip(results) {
            match result {
                Some(inputs) => inputs.into_iter().try_for_each(&mut take)?,
                None => read_catalogue(path, extent, |input| {
                    watch(self.share_before)?;
                    take(input)
                })?,
            }
        }
        Ok(())
    }
}

/// `None` if the file is a database.
fn read_file(path: &Path) -> Option<Vec<Input>> {
    if file::is_database(path) {
        return None;
    }
    let inputs = if marks::is_marks_file(path) {
        marks::read(path).map(|marks| vec![Input::Marks { marks, file: path.to_owned() }])
    } else if file::is_hit_table(path) {
        Search::of_table_file(path).map(|searches| searches.into_iter().map(Input::Result).collect())
    } else {
        let search = SearchResult::read(path).and_then(|result| Search::of_result(path, result));
        search.map(|search| vec![Input::Result(search)])
    };
    Some(inputs.unwrap_or_else(|error| vec![unusable(path, error)]))
}

fn read_catalogue(
    path: &Path,
    extent: Extent,
    mut take: impl FnMut(Input) -> Result<(), Error>,
) -> Result<(), Error> {
    let catalogue = match Catalogue::open_read_only(path) {
        Ok(catalogue) => catalogue,
        Err(error) => return take(unusable(path, error)),
    };
    let contents = match catalogue.contents(extent) {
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
    /// The searches in the order in which they were added, then the failures, and then the marks. All are as they were at one
    /// moment.
    pub(crate) fn contents(
        &self,
        extent: Extent,
    ) -> Result<impl Iterator<Item = Result<Input, Error>>, Error> {
        let failed = |error| read_error(&self.path, error);
        let snapshot = self.connection.unchecked_transaction().map_err(failed)?;
        let ids = reading::search_ids(&snapshot).map_err(failed)?;
        let failures = reading::failures(&snapshot).map_err(failed)?;
        let marks =
            Input::Marks { marks: mark_table::stored(&snapshot).map_err(failed)?, file: self.path.clone() };
        let has_file = self.path != Path::new(file::IN_MEMORY);
        // Only a catalogue that has a file can be asked for its waterfalls later.
        let extent = if has_file { extent } else { Extent::Whole };
        let has_waterfalls =
            snapshot.prepare("SELECT 1 FROM waterfalls").and_then(|mut query| query.exists([]));
        let leaves_waterfalls = has_waterfalls.map_err(failed)? && extent == Extent::Figures;
        let read = move |id| {
            let search = reading::with_hits(&snapshot, id, extent).map_err(failed)?.search;
            Ok(Input::Stored(Search {
                waterfalls_in: leaves_waterfalls.then(|| self.path.clone()),
                ..search
            }))
        };
        let others = failures.into_iter().map(Input::StoredFailure).chain([marks]);
        Ok(ids.into_iter().map(read).chain(others.map(Ok)))
    }
}
