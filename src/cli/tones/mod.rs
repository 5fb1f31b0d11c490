//! `multibeam tones`

mod arguments;
mod display;
mod injections;
mod pipe;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::interrupt::Interrupt;
use super::output_check::OutputCheck;
use super::progress::Bar;
use super::{Status, UsageError, advice, print_error};
use crate::formats::file;
use crate::tones::Earlier;
use crate::{Error, FoundTones, Options, Recording, Searcher, ToneSearch};
pub use arguments::Arguments;
use display::Outline;

/// What the searches of all recordings share.
struct Session<'a> {
    arguments: &'a Arguments,
    options: Options,
    /// It is opened for the first recording that is fit to search.
    searcher: Option<Searcher>,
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
    let mut session = Session { arguments, options, searcher: None, interrupt: Interrupt::install()?, json };
    if is_pipe(&paths[0]) {
        return pipe::search(&mut session, &paths[0]);
    }
    let (mut worst, mut covered) = (Status::Success, Vec::new());
    for path in paths {
        // A GUPPI scan's first file brings its later ones with it.
        if !covered.contains(path) && worst < Status::Failure {
            worst = worst
                .max(session.search_file(path, &mut covered).unwrap_or_else(|error| print_error(&error)));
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
        let recording =
            Recording::open(path, &self.arguments.hints.hints()).map_err(advice::error_with_flag)?;
        covered.extend_from_slice(&recording.files);
        self.arguments.backend.check_outputs(&mut OutputCheck::with_inputs(
            recording.files.iter().map(PathBuf::as_path).chain([path]),
        ))?;
        let options = self.arguments.options(&recording)?;
        let search = recording.tones(&options).map_err(advice::error_with_flag)?;
        let mut outline = Outline::new(path, &recording, &search, &options);
        outline.warnings.iter().for_each(|warning| log::warn!("{warning}"));
        if self.arguments.dry_run {
            return self.forecast(&outline, &search, 0);
        }
        let found = self.find(&search, &mut Earlier::default())?;
        found.warnings.iter().for_each(|warning| log::warn!("{warning}"));
        outline.warnings.extend_from_slice(&found.warnings);
        self.report(&outline, &found)
    }

    fn searcher(&mut self) -> Result<&Searcher, Error> {
        let searcher = self.searcher.take().map_or_else(|| Searcher::new(&self.options), Ok)?;
        Ok(self.searcher.insert(searcher))
    }

    /// `held_bytes` is the memory that the samples themselves take.
    fn forecast(&mut self, outline: &Outline, search: &ToneSearch, held_bytes: u64) -> Result<Status> {
        let searcher = self.searcher()?;
        let (mut forecast, backend) = (searcher.forecast(search)?, searcher.description());
        forecast.memory_bytes += held_bytes;
        display::forecast(outline, &search.coverage(), &forecast, &backend, self.json)
            .map(|()| Status::Success)
    }

    fn find(&mut self, search: &ToneSearch, earlier: &mut Earlier) -> Result<FoundTones> {
        self.searcher()?;
        let (Self { searcher, interrupt, .. }, bar) = (&*self, Bar::new(1));
        let watch = |fraction: f64| {
            bar.show(fraction, "searching for tones");
            interrupt.control_flow()
        };
        let searcher = searcher.as_ref().expect("it has just been opened");
        Ok(searcher.find_new_tones(search, earlier, &watch).map_err(advice::error_with_flag)?)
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
