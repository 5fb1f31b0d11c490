//! What the searches of one `multibeam tones` share: the back end, the catalogue, and how they report.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::Result;

use super::arguments::Arguments;
use super::display;
use super::outline::Outline;
use crate::catalogue::Catalogue;
use crate::cli::interrupt::Interrupt;
use crate::cli::output_check::open_catalogue;
use crate::cli::progress::Bar;
use crate::cli::searchers::Searchers;
use crate::{Error, FoundTones, Options, ToneSearch, tones};

pub(super) struct Session<'a> {
    pub arguments: &'a Arguments,
    pub interrupt: Interrupt,
    searchers: Searchers,
    catalogue: Option<RefCell<Catalogue>>,
    json: bool,
}

impl<'a> Session<'a> {
    pub fn new(arguments: &'a Arguments, options: Options, json: bool) -> Result<Self> {
        let catalogue = arguments.catalogue_path().map(open_catalogue).transpose()?.map(RefCell::new);
        let interrupt = Interrupt::install()?;
        Ok(Self { arguments, interrupt, searchers: Searchers::new(options), catalogue, json })
    }

    pub fn forecast(&self, outline: &Outline, search: &ToneSearch) -> Result<()> {
        let searcher = self.searchers.for_tones(search)?;
        let forecast = tones::forecast(&searcher.processors, search)?;
        display::forecast(outline, &search.coverage(), &forecast, &searcher.description(), self.json)
    }

    /// Runs a search until it ends, or until `go_on` cancels it.
    pub fn find(
        &self,
        search: &ToneSearch,
        go_on: impl Fn() -> ControlFlow<()> + Sync,
    ) -> Result<FoundTones, Error> {
        let searcher = self.searchers.for_tones(search)?;
        let bar = Bar::new(1);
        let watch = |fraction: f64| {
            bar.show(fraction, "searching for tones");
            go_on()
        };
        match &self.catalogue {
            Some(catalogue) => catalogue.borrow_mut().find_tones(searcher, search, watch),
            None => searcher.find_tones(search, watch),
        }
    }

    /// Prints the hits, and then fails if the search was interrupted.
    pub fn report(&self, outline: &Outline, found: &FoundTones) -> Result<()> {
        let backend = &self.arguments.backend;
        display::hits(outline, found, backend.profile.is_some(), self.json)?;
        if !found.is_complete {
            return Err(Error::Interrupted.into());
        }
        Ok(backend.write_trace(&found.profile, &self.interrupt)?)
    }

    /// Has the catalogue remember why a recording was not searched.
    pub fn note_failure(&self, path: &Path, error: &anyhow::Error) -> Result<()> {
        if let Some(catalogue) = &self.catalogue
            && let Some(error) = error.downcast_ref()
        {
            catalogue.borrow_mut().note_failure(path, error)?;
        }
        Ok(())
    }
}
