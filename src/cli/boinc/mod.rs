//! `multibeam` with no subcommand: a BOINC science application.
//!
//! The worker runs in the current folder. A client gives each task its own folder, called a *slot*. With no
//! client, the worker runs standalone.

mod assignment;
mod channels;
mod client;
mod flags;
pub(crate) mod init_data;
mod os;
mod slot;
mod stock_log;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::interrupt::Interrupt;
use super::output_check::OutputCheck;
use super::{Status, UsageError, error_message, output, print_error, profile, start_logging};
use crate::formats::file::{self, DataKind};
use crate::{Checkpoints, Error, Outcome, SearchResult, Searcher, Task};
use channels::Channels;
use client::{Client, StopReason};
use flags::Flags;
use init_data::InitData;

/// How long the client is asked to wait before it restarts us, after a failure that may be temporary.
const RETRY_DELAY: Duration = Duration::from_secs(300);
/// The same delay, for when another process holds the slot.
const LOCKED_DELAY: Duration = Duration::from_secs(600);

pub(super) fn main(arguments: &[OsString]) -> u8 {
    let status = work(arguments).unwrap_or_else(|error| print_error(&error));
    os::end(status as u8)
}

fn work(arguments: &[OsString]) -> Result<Status> {
    let flags = Flags::read(arguments);
    ensure!(
        slot::is_current_folder(),
        UsageError(format!(
            "there is no {} here to work on as a BOINC application; try --help",
            slot::WORKUNIT
        ))
    );
    let init = InitData::read(Path::new(slot::INIT_DATA));
    let channels = if flags.standalone { None } else { Channels::attach(&init) };
    let under_client = channels.is_some();
    let mut terminal = slot::redirect_stderr()?;
    start_logging(flags.verbose);
    flags.mention_ignored();
    work_in_slot(&flags, &init, channels).inspect_err(|error| {
        // Someone who runs us by hand should not have to look in a file.
        if !under_client {
            writeln!(terminal, "{}", output::sanitise(&error_message(error))).ok();
        }
    })
}

fn work_in_slot(flags: &Flags, init: &InitData, channels: Option<Channels>) -> Result<Status> {
    let under_client = channels.is_some();
    let options = assignment::options(flags, init, under_client);
    let interrupt = Interrupt::install()?;
    let client = Client::connect(channels, init);
    let retry_later = |delay, error: anyhow::Error| {
        if !under_client {
            return Err(error);
        }
        print_error(&error);
        slot::request_temporary_exit(delay, &format!("{error:#}"));
        Ok(Status::Success)
    };
    let lock = match slot::Lock::take(|| client.stop_reason().is_none() && interrupt.check().is_ok()) {
        Ok(lock) => lock,
        Err(error) => return retry_later(LOCKED_DELAY, error),
    };
    // A client that has said to quit starts the task again, even if it had just finished.
    let may_be_done = under_client && lock.was_finished;
    let earlier = if may_be_done { SearchResult::read(slot::resolve(slot::RESULT)).ok() } else { None };
    let outcome = match earlier {
        Some(result) => {
            log::info!("an earlier run has finished this task");
            Ok(result.outcome())
        }
        None => options.and_then(|options| search(flags, init, options, &client, &interrupt)),
    };
    if outcome.is_ok() {
        client.report_done();
    }
    client.send_final_status();
    match outcome {
        Ok(Outcome::Partial { .. }) => Ok(Status::Success),
        Ok(_) => match slot::finish() {
            Ok(()) => Ok(Status::Success),
            Err(error) => retry_later(RETRY_DELAY, error),
        },
        Err(_) if client.stop_reason() == Some(StopReason::Abort) => Ok(Status::Aborted),
        Err(error) => match error.downcast_ref() {
            // Any other exit status would make the client fail the task permanently.
            Some(Error::Interrupted) if under_client => Ok(Status::Success),
            Some(cause) if may_be_temporary(cause) => retry_later(RETRY_DELAY, error),
            _ => Err(error),
        },
    }
}

/// Whether an error comes from the machine and not from the workunit, so that a later try may succeed.
fn may_be_temporary(error: &Error) -> bool {
    matches!(
        error,
        Error::NoDevice(_)
            | Error::Device(_)
            | Error::WrongAnswer(_)
            | Error::Threads(_)
            | Error::Write { .. }
    )
}

/// Searches the slot's workunit, and writes its result.
fn search(
    flags: &Flags,
    init: &InitData,
    mut options: crate::Options,
    client: &Client,
    interrupt: &Interrupt,
) -> Result<Outcome> {
    options.checkpoints = Some(Checkpoints { path: slot::CHECKPOINT.into(), period: init.checkpoint_period });
    let input = slot::resolve(slot::WORKUNIT);
    let result_path = slot::resolve(slot::RESULT);
    check_outputs(flags, &input, &result_path)?;
    let workunit = interrupt.wait_on(&[&input], || flags.search.workunit(&input))?;
    let plan = workunit.plan()?;
    let task = Task::new(&workunit)?;
    let searcher = Searcher::new(&options)?;
    output::note(&format!("multibeam {} on {}", env!("CARGO_PKG_VERSION"), searcher.description()));
    let first_report = std::sync::Once::new();
    let finished = searcher.search(&task, |progress| {
        first_report.call_once(|| stock_log::log_start(&plan, progress));
        client.report(progress);
        client.wait_while_suspended(|| interrupt.check().is_ok())?;
        interrupt.control_flow()
    })?;
    interrupt.wait_on(&[&result_path], || finished.result.write(&result_path))?;
    flags.search.backend.write_trace(&finished.profile, interrupt)?;
    if flags.search.backend.profile.is_some() {
        output::note(&profile::Summary::of(&finished.profile).text());
    }
    stock_log::log_end(&finished.result, client.progress());
    Ok(finished.result.outcome())
}

/// Checks the outputs before the search. A power cut can leave any bytes in the slot's own files, so those are
/// refused only if they are recognised as other data.
fn check_outputs(flags: &Flags, input: &Path, result: &Path) -> Result<()> {
    let mut check = OutputCheck::with_inputs([input, Path::new(slot::INIT_DATA)]);
    flags.search.backend.check_outputs(&mut check)?;
    for (path, kind) in [(result, DataKind::Result), (Path::new(slot::CHECKPOINT), DataKind::Checkpoint)] {
        check.reserve(path, &format!("the {kind}"))?;
        file::check_kind(path, Some(kind))?;
        file::check_writable(path)?;
    }
    Ok(())
}
