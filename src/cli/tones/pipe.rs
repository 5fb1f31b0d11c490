//! `multibeam tones` on a pipe, which reports each integration as it ends.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::outline::Outline;
use super::session::Session;
use crate::ToneSearch;
use crate::cli::output_check::OutputCheck;
use crate::cli::progress::Bar;
use crate::cli::{Status, advice, print_error};
use crate::formats::time;
use crate::tones::{StreamedTones, ToneStream};

/// Logs each warning once. Its figures may change from one integration to the next, but it is the same warning.
#[derive(Default)]
struct Warner {
    said: HashSet<String>,
}

impl Warner {
    fn warn(&mut self, warnings: &[String]) {
        for warning in warnings {
            if self.said.insert(warning.replace(|letter: char| !letter.is_alphabetic(), "")) {
                log::warn!("{warning}");
            }
        }
    }
}

pub(super) fn search(session: &Session, path: &Path) -> Result<Status> {
    let arguments = session.arguments;
    let name = if is_stdin(path) { Path::new("standard input") } else { path };
    let input = if is_stdin(path) { Path::new("/dev/stdin") } else { path };
    arguments.backend.check_outputs(&mut OutputCheck::with_inputs([input]))?;

    let mut hints = arguments.hints.hints();
    let uses_clock = hints.start_jd.is_none();
    if uses_clock {
        hints.start_jd = Some(time::jd_of_unix(SystemTime::UNIX_EPOCH.elapsed()?.as_secs_f64()));
    }
    let injections = arguments.injections(name).map_err(advice::error_with_flag)?;
    let stream =
        ToneStream::new(name, &hints, &arguments.antenna.antenna(), &arguments.options(), &injections)
            .map_err(advice::error_with_flag)?;

    let mut notes: Vec<String> = stream.warning().map(str::to_owned).into_iter().collect();
    if uses_clock {
        notes.push("the first sample's time is taken from the clock (--start)".to_owned());
    }
    let mut warner = Warner::default();
    warner.warn(&notes);
    if arguments.dry_run {
        let search = stream.blank_search()?;
        session.forecast(&Outline::new(&search), &search)?;
        return Ok(Status::Success);
    }

    let interrupt = &session.interrupt;
    interrupt.end_at_second_signal("searching what has been read; a second Ctrl-C stops at once")?;
    let outcome = report_each_integration(session, stream, path, &notes, warner);
    // An interrupted stream may well be too short to search, and that is no fault of the input.
    if let Err(error) = &outcome
        && interrupt.check().is_err()
    {
        return Ok(print_error(error).max(Status::Interrupted));
    }
    outcome?;
    interrupt.check()?;
    Ok(Status::Success)
}

/// `notes` are the warnings that hold for every integration.
fn report_each_integration(
    session: &Session,
    stream: ToneStream,
    path: &Path,
    notes: &[String],
    mut warner: Warner,
) -> Result<()> {
    let reading_bar = RefCell::new(None);
    let waiting = |fraction: f64| {
        reading_bar.borrow_mut().get_or_insert_with(|| Bar::new(1)).show(fraction, "reading");
        session.interrupt.control_flow()
    };
    let find = |search: &ToneSearch| {
        reading_bar.take();
        // A pipe's samples never come again, so Ctrl-C does not cancel their search.
        session.find(search, || ControlFlow::Continue(()))
    };
    let path = path.to_owned();
    for integration in stream.search(|| open(path), waiting, find)? {
        let StreamedTones { search, found, lag } = integration.map_err(advice::error_with_flag)?;
        let mut outline = Outline::new(&search);
        outline.warnings = [notes, &outline.warnings, &found.warnings].concat();
        warner.warn(&outline.warnings);
        if let Some(lag) = lag {
            log::warn!("{lag}");
            outline.warnings.push(lag);
        }
        session.report(&outline, &found)?;
    }
    Ok(())
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn open(path: PathBuf) -> io::Result<Box<dyn Read>> {
    Ok(if is_stdin(&path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}
