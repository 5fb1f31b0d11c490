//! Adds results, hit tables, marks, and what other catalogues hold, to a catalogue.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::database::Catalogue;
use super::inputs::{self, Input};
use super::mark_table;
use super::marks::Mark;
use super::reading::Extent;
use super::search::{Ending, Method, Search, absolute};
use super::watch::{Watch, failing_on_break};
use super::writing;
use crate::error::Error;
use crate::formats::file::{self, paths};
use crate::formats::origin::Site;
use crate::formats::result::SearchResult;

/// A kill loses at most about this much work.
const COMMIT_PERIOD: Duration = Duration::from_millis(500);

/// What [`Catalogue::collect`] is told about its inputs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CollectOptions {
    /// Where the telescope stands, in the place of what the inputs say.
    pub site: Option<Site>,
}

/// What [`Catalogue::collect`] has done.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Collected {
    /// How many searches it added.
    pub added: usize,
    /// How many hits those have, without their bests.
    pub hits: usize,
    /// How many searches were there already.
    pub skipped: usize,
    /// How many marks it added or changed.
    pub marks: usize,
    /// How many files could not be used, with those that other catalogues remember.
    pub failed: usize,
    /// Why each input that could not be used was left out.
    pub errors: Vec<Error>,
}

impl Catalogue {
    /// Adds the result of a search or a survey. Returns `false` if the catalogue has it already.
    pub fn add_result(&mut self, result: &SearchResult) -> Result<bool, Error> {
        let search = Search::of_result_in_memory(result)?;
        let is_added = self.add(&search)?;
        self.link_parts(|| Ok(()))?;
        Ok(is_added)
    }

    /// Adds searches that are in memory. One for tones must be whole, and takes the place of any earlier run of it.
    pub(crate) fn add_all(
        &mut self,
        searches: Vec<Search>,
        options: &CollectOptions,
        check_cancel: impl Fn() -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.begin(&check_cancel)?;
        for mut search in searches {
            search.scan.site = options.site.or(search.scan.site);
            if search.method != Method::Tones {
                self.add(&search)?;
                continue;
            }
            if let Some(earlier) = self.find(&search.key)? {
                search.keep_facts_of(&earlier);
                // With that progress, a rerun is still skipped.
                search.progress = earlier.progress.filter(|_| earlier.ending == Ending::Complete);
            }
            self.replace(&search)?;
        }
        self.link_parts(check_cancel)
    }

    /// Adds results, turboSETI's tables of hits, other catalogues, files of marks that a report's page has saved, and folders of
    /// `*.result`, `*.dat`, `*.db` and `*.sqlite`.
    ///
    /// A file that cannot be used is left out, and its error is in [`Collected::errors`]. The catalogue remembers it if
    /// it is damaged.
    ///
    /// `watch` is called with the fraction done. If it breaks, what has been read is kept, and the call ends with
    /// [`Error::Interrupted`].
    pub fn collect(
        &mut self,
        inputs: &[impl AsRef<Path>],
        options: &CollectOptions,
        watch: impl Fn(f64) -> ControlFlow<()> + Sync,
    ) -> Result<Collected, Error> {
        let watch = failing_on_break(watch);
        let mut files = paths::result_and_catalogue_files(inputs)?;
        files.retain(|input| !file::is_same_file(input, &self.path));
        let collected = self.add_files(&files, options, &watch);
        self.commit()?;
        let collected = collected?;
        self.link_parts(|| watch(1.0))?;
        Ok(collected)
    }

    fn add_files(
        &mut self,
        files: &[PathBuf],
        options: &CollectOptions,
        watch: Watch,
    ) -> Result<Collected, Error> {
        let mut collected = Collected::default();
        let mut last_commit = Instant::now();
        for batch in inputs::batches(files) {
            // A pipe may keep us waiting for ever, and other writers must not wait with us.
            if batch.has_pipe() {
                self.commit()?;
            }
            batch.read(Extent::Whole, watch, |input| {
                self.begin(|| watch(batch.share_before))?;
                self.add_input(input, options, &mut collected)?;
                if last_commit.elapsed() >= COMMIT_PERIOD {
                    self.commit()?;
                    last_commit = Instant::now();
                }
                Ok(())
            })?;
        }
        Ok(collected)
    }

    fn add_input(
        &mut self,
        input: Input,
        options: &CollectOptions,
        collected: &mut Collected,
    ) -> Result<(), Error> {
        let mut search = match input {
            Input::Result(search) => Search { file: absolute(&search.file), ..search },
            Input::Stored(search) => search,
            Input::Marks { marks, file } => {
                collected.marks += self.add_marks(&marks, &file)?;
                return Ok(());
            }
            Input::StoredFailure(failure) => {
                collected.failed += 1;
                return self.add_failure(&failure);
            }
            Input::Unusable { failure, error } => {
                // If a file could not be opened, that may be no fault of the file's.
                if matches!(error, Error::Invalid { .. }) {
                    self.add_failure(&failure)?;
                }
                collected.failed += 1;
                collected.errors.push(error);
                return Ok(());
            }
        };
        search.scan.site = options.site.or(search.scan.site);
        let is_added = self.add(&search)?;
        collected.count(&search, is_added);
        Ok(())
    }

    /// Counts those that were new.
    fn add_marks(&mut self, marks: &[Mark], file: &Path) -> Result<usize, Error> {
        self.change(|connection, _| {
            writing::forget_failure(connection, &absolute(file))?;
            marks.iter().map(|mark| mark_table::store(connection, mark).map(usize::from)).sum()
        })
    }
}

impl Collected {
    pub(super) fn count(&mut self, search: &Search, is_added: bool) {
        if is_added {
            self.added += 1;
            self.hits += search.hits.iter().filter(|hit| !hit.is_best).count();
        } else {
            self.skipped += 1;
        }
    }
}
