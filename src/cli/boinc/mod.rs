//! `multibeam` with no subcommand: a BOINC science application.
//!
//! It works in the current folder, which under a client is a *slot*. With no client it runs standalone.

mod assignment;
mod client;
mod flags;
pub(crate) mod init_data;
mod os;
mod slot;
mod stock_lines;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::monitor::Monitor;
use super::{Status, Usage, complain, output, profile, start_logging};
use crate::{Checkpoints, Error, Outcome, Searcher, Task};
use client::{Client, Dismissal};
use flags::Flags;
use init_data::InitData;

/// How long the client is asked to wait, after a failure that may pass.
const RETRY_DELAY: Duration = Duration::from_secs(300);
const LOCKED_DELAY: Duration = Duration::from_secs(600);

pub(super) fn main(arguments: &[OsString]) -> Result<Status> {
    let flags = Flags::read(arguments);
    ensure!(
        slot::is_here(),
        Usage(format!("there is no {} here to work on as a BOINC application; try --help", slot::WORKUNIT))
    );
    let init = InitData::read(Path::new(slot::INIT_DATA));
    let channels = init.shm_key.filter(|_| !flags.standalone).and_then(os::Channels::attach);
    let (under_client, mut terminal) = (channels.is_some(), slot::redirect_stderr()?);
    start_logging(flags.verbose);
    flags.mention_ignored();
    work_in_slot(&flags, &init, channels).inspect_err(|error| {
        // Someone who runs us by hand should not have to look in a file.
        if !under_client {
            writeln!(terminal, "{}", output::harmless(&format!("multibeam: {error:#}"))).ok();
        }
    })
}

fn work_in_slot(flags: &Flags, init: &InitData, channels: Option<os::Channels>) -> Result<Status> {
    let under_client = channels.is_some();
    let options = assignment::options(flags, init, under_client);
    let (monitor, client) = (Monitor::install()?, Client::connect(channels, init));
    let put_off = |delay, error: anyhow::Error| {
        if !under_client {
            return Err(error);
        }
        complain(&error);
        slot::exit_for_now(delay, &format!("{error:#}"));
        Ok(Status::Success)
    };
    let _lock = match slot::Lock::take(|| client.dismissal().is_none() && monitor.check().is_ok()) {
        Ok(lock) => lock,
        Err(error) => return put_off(LOCKED_DELAY, error),
    };
    let ending = options.and_then(|options| search(flags, init, options, &client, &monitor));
    client.say_farewell();
    let error = match ending {
        Ok(Outcome::Partial { .. }) => return Ok(Status::Success),
        Ok(_) => {
            return slot::finish().map(|()| Status::Success).or_else(|error| put_off(RETRY_DELAY, error));
        }
        Err(error) => error,
    };
    match (error.downcast_ref(), client.dismissal()) {
        (_, Some(Dismissal::Abort)) => Ok(Status::Aborted),
        // Any other status would fail the task for good.
        (Some(Error::Interrupted), _) if under_client => Ok(Status::Success),
        (Some(Error::NoDevice(_) | Error::Device(_) | Error::WrongAnswer(_) | Error::Write { .. }), _) => {
            put_off(RETRY_DELAY, error)
        }
        _ => Err(error),
    }
}

/// Searches the slot's workunit, and writes its result.
fn search(
    flags: &Flags,
    init: &InitData,
    mut options: crate::Options,
    client: &Client,
    monitor: &Monitor,
) -> Result<Outcome> {
    options.checkpoints = Some(Checkpoints { path: slot::CHECKPOINT.into(), period: init.checkpoint_period });
    let workunit = flags.search.workunit(&slot::resolve(slot::WORKUNIT))?;
    let (plan, task) = (workunit.plan()?, Task::new(&workunit)?);
    let searcher = Searcher::new(&options)?;
    output::note(&format!("multibeam {} on {}", env!("CARGO_PKG_VERSION"), searcher.description()));
    let greeting = std::sync::Once::new();
    let finished = searcher.search(&task, |progress| {
        greeting.call_once(|| stock_lines::greet(&plan, progress));
        client.report(progress);
        client.obey(|| monitor.check().is_ok())?;
        monitor.flow()
    })?;
    finished.result.write(slot::resolve(slot::RESULT))?;
    flags.search.trace_path().map(|path| finished.profile.write_trace(path)).transpose()?;
    if flags.search.profile.is_some() {
        output::note(&profile::Summary::of(&finished.profile).text());
    }
    stock_lines::sum_up(&finished.result, client.progress());
    client.report_done();
    Ok(finished.result.outcome())
}
