//! Reads observations from results and catalogues. A search that is both in a catalogue and elsewhere, or is named twice,
//! counts once.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::observations::Observations;
use crate::catalogue::inputs::{self, Input};
use crate::catalogue::marks::Mark;
use crate::catalogue::watch::{Watch, failing_on_break};
use crate::catalogue::{Catalogue, Extent, Failure, Search};
use crate::error::Error;
use crate::formats::file::paths;
use crate::formats::origin::Site;

/// What [`Observations`] are told beside their inputs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// More inputs, which are off target wherever they pointed. Their hits are compared with, but not listed.
    pub off: Vec<PathBuf>,
    /// Where the telescope stands, in the place of what the inputs say.
    pub site: Option<Site>,
    /// The beam's half-power width, in the place of what the inputs say.
    pub beam_width_degrees: Option<f64>,
}

/// What some inputs hold.
#[derive(Default)]
struct Contents {
    searches: Vec<Search>,
    /// The latest search that has each key.
    known: HashMap<String, KnownSearch>,
    marks: Vec<Mark>,
    failures: Vec<Failure>,
    errors: Vec<Error>,
}

struct KnownSearch {
    index: usize,
    /// It came from a catalogue.
    is_stored: bool,
}

impl Observations {
    /// Reads results, turboSETI's tables of hits, catalogues, files of marks, and folders of `*.result`, `*.dat`, `*.db` and `*.sqlite`.
    ///
    /// A file that cannot be used is left out, and its error is in [`Self::errors`]. `watch` is called with the fraction
    /// done. If it breaks, the call ends with [`Error::Interrupted`].
    pub fn read(
        inputs: &[impl AsRef<Path>],
        options: &ReadOptions,
        watch: impl Fn(f64) -> ControlFlow<()> + Sync,
    ) -> Result<Self, Error> {
        let watch = failing_on_break(watch);
        Contents::of_files(inputs, options, &watch)?.with_off_target(options, &watch)
    }

    /// Like [`Self::read`], for a catalogue that is open. What is added to that later is not among them.
    pub fn of_catalogue(
        catalogue: &Catalogue,
        options: &ReadOptions,
        watch: impl Fn(f64) -> ControlFlow<()> + Sync,
    ) -> Result<Self, Error> {
        let watch = failing_on_break(watch);
        let mut contents = Contents::default();
        for input in catalogue.contents(Extent::Figures)? {
            watch(0.0)?;
            contents.add(input?, options);
        }
        contents.with_off_target(options, &watch)
    }
}

impl Contents {
    fn of_files(inputs: &[impl AsRef<Path>], options: &ReadOptions, watch: Watch) -> Result<Self, Error> {
        let mut contents = Self::default();
        for batch in inputs::batches(&paths::result_and_catalogue_files(inputs)?) {
            batch.read(Extent::Figures, watch, |input| {
                contents.add(input, options);
                Ok(())
            })?;
        }
        Ok(contents)
    }

    /// These contents, with those of the inputs that are given as off target.
    fn with_off_target(mut self, options: &ReadOptions, watch: Watch) -> Result<Observations, Error> {
        let off = Self::of_files(&options.off, options, watch)?;
        self.failures.extend(off.failures);
        self.errors.extend(off.errors);
        let mut observations = Observations::new(self.searches, off.searches);
        observations.marks = self.marks;
        observations.failures = self.failures;
        observations.errors = self.errors;
        Ok(observations)
    }

    fn add(&mut self, input: Input, options: &ReadOptions) {
        match input {
            Input::Result(search) => self.add_search(search, false, options),
            Input::Stored(search) => self.add_search(search, true, options),
            Input::Marks { marks, .. } => self.marks.extend(marks),
            Input::StoredFailure(failure) => self.failures.push(failure),
            Input::Unusable { failure, error } => {
                self.failures.push(failure);
                self.errors.push(error);
            }
        }
    }

    fn add_search(&mut self, mut search: Search, is_stored: bool, options: &ReadOptions) {
        search.scan.site = options.site.or(search.scan.site);
        search.beam_width_degrees = options.beam_width_degrees.or(search.beam_width_degrees);
        if let Some(known) = self.known.get(&search.key) {
            let earlier = &mut self.searches[known.index];
            // Two result files are both listed, even if they are alike.
            if is_stored || known.is_stored || earlier.file == search.file || search.is_table() {
                if search.improves_on(earlier) {
                    search.keep_facts_of(earlier);
                    *earlier = search;
                }
                return;
            }
        }
        self.known.insert(search.key.clone(), KnownSearch { index: self.searches.len(), is_stored });
        self.searches.push(search);
    }
}
