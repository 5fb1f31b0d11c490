//! `multibeam tones`

mod arguments;
mod display;
mod inject_flag;
mod injected;
mod json;
mod outline;
mod pipe;
mod session;

use std::path::Path;

use anyhow::{Result, ensure};

use super::output_check::OutputCheck;
use super::recording_args::Opened;
use super::{Status, UsageError, advice, print_error};
use crate::formats::file;
use crate::{Error, Recording, ToneSearch};
pub use arguments::Arguments;
pub use outline::Outline;
use session::Session;

pub fn main(arguments: &Arguments, json: bool) -> Result<Status> {
    let options = arguments.backend.apply()?;
    let paths = &arguments.recordings;
    if paths.iter().any(|path| is_pipe(path)) {
        ensure!(paths.len() == 1, UsageError("a pipe must be the only recording".into()));
        return pipe::search(&Session::new(arguments, options, json)?, &paths[0]);
    }
    let recordings = arguments.hints.open_each(paths)?;
    ensure!(
        recordings.len() == 1 || arguments.backend.trace_path().is_none(),
        UsageError("a trace is of one recording".into())
    );
    let session = Session::new(arguments, options, json)?;
    let mut worst = Status::Success;
    for Opened { path, recording } in recordings {
        if let Err(error) = search_file(&session, recording) {
            worst = worst.max(print_error(&error));
            session.note_failure(&path, &error)?;
        }
        if worst >= Status::Failure {
            break;
        }
    }
    Ok(worst)
}

fn is_pipe(path: &Path) -> bool {
    path == Path::new("-") || file::is_stream(path)
}

fn search_file(session: &Session, recording: Result<Recording, Error>) -> Result<()> {
    let (search, mut outline) = prepare(session.arguments, recording?)?;
    if session.arguments.dry_run {
        return session.forecast(&outline, &search);
    }
    let interrupt = &session.interrupt;
    let found = session.find(&search, || interrupt.control_flow()).map_err(advice::error_with_flag)?;
    outline.add_warnings(&found);
    session.report(&outline, &found)
}

/// Plans the search of a recording, and logs what is amiss with it.
pub fn prepare(arguments: &Arguments, recording: Recording) -> Result<(ToneSearch, Outline)> {
    let inputs = recording.files.iter().chain([&recording.path]).chain(&recording.later_paths);
    arguments.backend.check_outputs(&mut OutputCheck::with_inputs(inputs))?;
    let search = plan(arguments, recording).map_err(advice::error_with_flag)?;
    let outline = Outline::new(&search);
    for warning in &outline.warnings {
        log::warn!("{warning}");
    }
    Ok((search, outline))
}

fn plan(arguments: &Arguments, mut recording: Recording) -> Result<ToneSearch, Error> {
    recording.set_antenna(&arguments.antenna.antenna())?;
    let mut search = recording.tones(&arguments.options())?;
    search.inject(&arguments.injections(&recording.files[0])?)?;
    Ok(search)
}
