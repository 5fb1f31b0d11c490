//! What the searches of one `multibeam tones` share: the back end, the catalogue, and how they report.

use std::cell::{OnceCell, RefCell};
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::Result;

use super::arguments::Arguments;
use super::display::{self, Outline};
use crate::catalogue::Catalogue;
use crate::cli::interrupt::Interrupt;
use crate::cli::output_check::open_catalogue;
use crate::cli::progress::Bar;
use crate::compute::threads::thread_count;
use crate::{Backend, Error, FoundTones, Options, Searcher, ToneSearch, tones};

pub(super) struct Session<'a> {
    pub arguments: &'a Arguments,
    pub interrupt: Interrupt,
    options: Options,
    /// It is opened for the first recording that is fit to search.
    searcher: OnceCell<Searcher>,
    /// This one serves the searches that would be over before a GPU could help.
    cpu_searcher: OnceCell<Searcher>,
    catalogue: Option<RefCell<Catalogue>>,
    json: bool,
}

impl<'a> Session<'a> {
    pub fn new(arguments: &'a Arguments, options: Options, json: bool) -> Result<Self> {
        let catalogue = match &arguments.output {
            Some(path) if !arguments.dry_run => Some(RefCell::new(open_catalogue(path)?)),
            _ => None,
        };
        Ok(Self {
            arguments,
            interrupt: Interrupt::install()?,
            options,
            searcher: OnceCell::new(),
            cpu_searcher: OnceCell::new(),
            catalogue,
            json,
        })
    }

    fn searcher(&self, search: &ToneSearch) -> Result<&Searcher, Error> {
        let mut options = self.options.clone();
        let mut own = &self.searcher;
        if options.may_use_cpu() && search.is_quicker_on_cpu(thread_count(options.threads)) {
            options.backend = Backend::Cpu;
            own = &self.cpu_searcher;
        }
        if let Some(searcher) = own.get() {
            return Ok(searcher);
        }
        let searcher = Searcher::new(&options)?;
        Ok(own.get_or_init(|| searcher))
    }

    pub fn forecast(&self, outline: &Outline, search: &ToneSearch) -> Result<()> {
        let searcher = self.searcher(search)?;
        let forecast = tones::forecast(&searcher.processors, search)?;
        display::forecast(outline, &search.coverage(), &forecast, &searcher.description(), self.json)
    }

    /// Runs a search until it ends, or until `go_on` cancels it.
    pub fn find(
        &self,
        search: &ToneSearch,
        go_on: impl Fn() -> ControlFlow<()> + Sync,
    ) -> Result<FoundTones, Error> {
        let searcher = self.searcher(search)?;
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
