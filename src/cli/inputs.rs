//! Reads results and catalogues alike, for `collect` and `report`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;

use super::interrupt::Interrupt;
use super::progress::Bar;
use super::{Status, print_error};
use crate::catalogue::{Catalogue, Failure, Search, absolute};
use crate::formats::file;
use crate::{Error, SearchResult};

/// This many results are parsed at once.
const BATCH: usize = 64;

pub enum Input {
    /// A search from a result's own file.
    Result(Search),
    /// A search from a catalogue.
    Stored(Search),
    Damaged(Failure),
    /// A file that could not be opened. That may be no fault of the file's.
    Unread(Failure),
}

/// Gives all that the files hold to `take`, in order. A bad file is reported and left out, and sets the status.
pub fn read_all(
    paths: &[PathBuf],
    with_progress: bool,
    interrupt: &Interrupt,
    mut take: impl FnMut(Input) -> Result<(), Error>,
) -> Result<Status> {
    let (bar, mut status) = (Bar::new(1), Status::Success);
    for (index, batch) in paths.chunks(BATCH).enumerate() {
        interrupt.check()?;
        bar.show((index * BATCH) as f64 / paths.len() as f64, "reading");
        let read = |path: &PathBuf| {
            (!file::is_database(path)).then(|| Search::of_result(path, SearchResult::read(path)?))
        };
        let results: Vec<_> =
            interrupt.wait_on(batch, || Ok::<_, Error>(batch.par_iter().map(read).collect()))?;
        for (path, result) in batch.iter().zip(results) {
            let outcome = match result {
                Some(result) => result.map(|search| take(Input::Result(search))),
                None => {
                    read_catalogue(path, with_progress, |input| interrupt.check().and_then(|()| take(input)))
                }
            };
            match outcome {
                Ok(taken) => taken?,
                Err(error) => {
                    let input = failure(path, &error);
                    status = status.max(bar.hide_while(|| print_error(&error.into())));
                    take(input)?;
                }
            }
        }
    }
    Ok(status)
}

/// The outer error is the file's, and the inner one is from `take`.
fn read_catalogue(
    path: &Path,
    with_progress: bool,
    mut take: impl FnMut(Input) -> Result<(), Error>,
) -> Result<Result<(), Error>, Error> {
    let mut is_refused = false;
    let read = Catalogue::open(path)?
        .read(with_progress, |search| take(Input::Stored(search)).inspect_err(|_| is_refused = true));
    match read {
        Err(error) if is_refused => Ok(Err(error)),
        read => Ok(read?.into_iter().map(Input::Damaged).try_for_each(take)),
    }
}

pub fn failure(path: &Path, error: &Error) -> Input {
    let name = absolute(path);
    match error {
        Error::Invalid { field, cause, .. } => {
            Input::Damaged(Failure { name, cause: format!("{field}: {cause}") })
        }
        Error::Read { source, .. } => Input::Unread(Failure { name, cause: source.to_string() }),
        other => Input::Unread(Failure { name, cause: other.to_string() }),
    }
}
