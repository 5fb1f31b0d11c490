//! `multibeam tones`

mod arguments;
mod display;
mod injections;
mod journal;
mod pipe;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::interrupt::Interrupt;
use super::output_check::{OutputCheck, open_catalogue};
use super::progress::Bar;
use super::{Status, UsageError, advice, print_error};
use crate::catalogue::{Catalogue, Ending, ToneJob, absolute};
use crate::formats::file;
use crate::tones::Settings;
use crate::tones::{Earlier, Journal};
use crate::{Error, FoundTones, Options, Recording, Searcher, ToneSearch};
pub use arguments::Arguments;
use display::Outline;
use journal::CatalogueJournal;

/// What the searches of all recordings share.
struct Session<'a> {
    arguments: &'a Arguments,
    options: Options,
    /// It is opened for the first recording that is fit to search.
    searcher: Option<Searcher>,
    catalogue: Option<Catalogue>,
    interrupt: Interrupt,
    json: bool,
}

pub fn main(arguments: &Arguments, json: bool) -> Result<Status> {
    let (options, paths) = (arguments.backend.apply()?, &arguments.recordings);
    if paths.len() > 1 {
        ensure!(
            !paths.iter().any(|path| is_pipe(path)),
            UsageError("a pipe must be the only recording".into())
        );
        ensure!(arguments.backend.trace_path().is_none(), UsageError("a trace is of one recording".into()));
    }
    let catalogue =
        arguments.output.as_deref().filter(|_| !arguments.dry_run).map(open_catalogue).transpose()?;
    let mut session =
        Session { arguments, options, searcher: None, catalogue, interrupt: Interrupt::install()?, json };
    if is_pipe(&paths[0]) {
        return pipe::search(&mut session, &paths[0]);
    }
    let (mut worst, mut covered) = (Status::Success, Vec::new());
    for path in paths {
        // A GUPPI scan's first file brings its later ones with it.
        if !covered.contains(path) && worst < Status::Failure {
            let searched = session.search_file(path, &mut covered);
            worst = worst.max(searched.or_else(|error| session.give_up(path, &error))?);
        }
    }
    Ok(worst)
}

fn is_pipe(path: &Path) -> bool {
    path == Path::new("-") || file::is_stream(path)
}

impl Session<'_> {
    /// Adds the recording's files to `covered`.
    fn search_file(&mut self, path: &Path, covered: &mut Vec<PathBuf>) -> Result<Status> {
        let hints = self.arguments.hints.hints();
        let mut recording = Recording::open(path, &hints).map_err(advice::error_with_flag)?;
        covered.extend_from_slice(&recording.files);
        self.arguments.backend.check_outputs(&mut OutputCheck::with_inputs(
            recording.files.iter().map(PathBuf::as_path).chain([path]),
        ))?;
        let sky = self.arguments.sky(&mut recording)?;
        let options = self.arguments.options(&recording, &sky)?;
        let search = recording.tones(&options).map_err(advice::error_with_flag)?;
        let mut outline = Outline::new(path, &recording, &search, &options);
        outline.warnings.iter().for_each(|warning| log::warn!("{warning}"));
        if self.arguments.dry_run {
            return self.forecast(&outline, &search, 0);
        }
        let job = || {
            let (settings, path) = (Settings::new(&recording, &hints, &options)?, absolute(path));
            Ok(ToneJob::new(Path::new(&path), &recording, &search, &settings, &sky, 0.0))
        };
        let found = self.find(&search, &mut Earlier::default(), job, &mut outline)?;
        found.warnings.iter().for_each(|warning| log::warn!("{warning}"));
        outline.warnings.extend_from_slice(&found.warnings);
        self.report(&outline, &found)
    }

    /// Reports why a recording was not searched, and has the catalogue remember a fault of the recording's own.
    fn give_up(&mut self, path: &Path, error: &anyhow::Error) -> Result<Status> {
        let status = print_error(error);
        if let (Some(error), Some(catalogue)) = (error.downcast_ref(), &mut self.catalogue) {
            catalogue.note_failure(path, error)?;
        }
        Ok(status)
    }

    fn searcher(&mut self) -> Result<&Searcher, Error> {
        let searcher = self.searcher.take().map_or_else(|| Searcher::new(&self.options), Ok)?;
        Ok(self.searcher.insert(searcher))
    }

    /// `held_bytes` is the memory that the samples themselves take.
    fn forecast(&mut self, outline: &Outline, search: &ToneSearch, held_bytes: u64) -> Result<Status> {
        let searcher = self.searcher()?;
        let (mut forecast, backend) = (searcher.processors.forecast(search)?, searcher.description());
        forecast.memory_bytes += held_bytes;
        display::forecast(outline, &search.coverage(), &forecast, &backend, self.json)
            .map(|()| Status::Success)
    }

    /// `job` describes the search for the catalogue, if there is one.
    fn find(
        &mut self,
        search: &ToneSearch,
        earlier: &mut Earlier,
        job: impl FnOnce() -> Result<ToneJob, Error>,
        outline: &mut Outline,
    ) -> Result<FoundTones> {
        self.searcher()?;
        let (Self { searcher, catalogue, interrupt, arguments, .. }, bar) = (self, Bar::new(1));
        let can_resume = !is_pipe(&arguments.recordings[0]);
        let journal = catalogue
            .as_mut()
            .map(|catalogue| CatalogueJournal::new(catalogue, job()?, can_resume))
            .transpose()?;
        match journal.as_ref().and_then(CatalogueJournal::earlier_ending) {
            Some(Ending::Partial) => {
                log::info!("{}: going on from what the catalogue has", outline.recording)
            }
            Some(_) => {
                log::info!("{}: skipped, as the catalogue has it already", outline.recording);
                outline.skipped = true;
            }
            None => {}
        }
        let watch = |fraction: f64| {
            bar.show(fraction, "searching for tones");
            interrupt.control_flow()
        };
        let searcher = searcher.as_ref().expect("it has just been opened");
        let journal = journal.as_ref().map(|journal| journal as &dyn Journal);
        Ok(searcher
            .processors
            .find_new_tones(search, earlier, journal, &watch)
            .map_err(advice::error_with_flag)?)
    }

    fn report(&self, outline: &Outline, found: &FoundTones) -> Result<Status> {
        display::hits(outline, found, self.arguments.backend.profile.is_some(), self.json)?;
        if !found.is_complete {
            return Err(Error::Interrupted.into());
        }
        self.arguments.backend.write_trace(&found.profile, &self.interrupt)?;
        Ok(Status::Success)
    }
}
