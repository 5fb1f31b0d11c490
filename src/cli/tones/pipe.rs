//! `multibeam tones` on a pipe, which reports each integration as it ends.

use std::collections::HashSet;
use std::fs::File;
use std::path::Path;
use std::time::{Instant, SystemTime};

use anyhow::Result;

use super::Session;
use super::display::Outline;
use crate::catalogue::ToneJob;
use crate::cli::output_check::OutputCheck;
use crate::cli::progress::Bar;
use crate::cli::{Status, advice};
use crate::formats::time;
use crate::tones::Settings;
use crate::tones::{Earlier, InjectedTone, Stream};
use crate::{Hints, ToneOptions};

pub(super) fn search(session: &mut Session, path: &Path) -> Result<Status> {
    let (arguments, is_stdin) = (session.arguments, path == Path::new("-"));
    let name = if is_stdin { Path::new("standard input") } else { path };
    arguments.backend.check_outputs(&mut OutputCheck::with_inputs([if is_stdin {
        Path::new("/dev/stdin")
    } else {
        path
    }]))?;
    let now_jd = time::jd_of_unix(SystemTime::UNIX_EPOCH.elapsed()?.as_secs_f64());
    let given = arguments.hints.hints();
    let hints = Hints { start_jd: given.start_jd.or(Some(now_jd)), ..given };
    let open = |options: &ToneOptions| Stream::new(name, &hints, options).map_err(advice::error_with_flag);
    // Bad options are refused now, and not once the first integration has come.
    let mut first = open(&arguments.plain_options())?.blank_recording()?;
    let sky = arguments.sky(&mut first)?;
    let options = arguments.options(&first, &sky)?;
    let mut stream = open(&options)?;
    let (blank, options) = (
        stream.blank_recording()?,
        ToneOptions { integration_s: options.integration_s.map(|_| stream.integration_s()), ..options },
    );
    let mut planned = blank.tones(&options).map_err(advice::error_with_flag)?;
    let clock = given
        .start_jd
        .is_none()
        .then(|| "the first sample's time is taken from the clock (--start)".to_owned());
    let (notes, mut said) = (Vec::from_iter(stream.warning.clone().into_iter().chain(clock)), HashSet::new());
    // Figures in a warning change from one integration to the next, but it is the same warning.
    let mut warn = |warnings: &[String]| {
        let is_new =
            |warning: &&String| said.insert(warning.replace(|letter: char| !letter.is_alphabetic(), ""));
        warnings.iter().filter(is_new).for_each(|warning| log::warn!("{warning}"));
    };
    warn(&notes);
    if arguments.dry_run {
        planned.memory_bytes -= stream.held_bytes();
        return session.forecast(
            &Outline::new(name, &blank, &planned, &options),
            &planned,
            stream.held_bytes(),
        );
    }
    let path = path.to_owned();
    let arrivals =
        if is_stdin { stream.start(|| Ok(std::io::stdin())) } else { stream.start(|| File::open(path)) }?;
    let (mut earlier, mut start_s) = (Earlier::default(), 0.0);
    loop {
        let bar = Bar::new(1);
        let waiting = |fraction: f64| {
            bar.show(fraction, "reading");
            session.interrupt.check()
        };
        let Some(mut recording) = stream.next(&arrivals, waiting)? else { return Ok(Status::Success) };
        recording.origin = first.origin.clone();
        drop(bar);
        earlier.advance(stream.elapsed_s() - start_s);
        start_s = stream.elapsed_s();
        let moved = |tone: &InjectedTone| InjectedTone { freq_hz: tone.hz_at(start_s), ..*tone };
        let options =
            ToneOptions { injections: options.injections.iter().map(moved).collect(), ..options.clone() };
        let (started, mut search) =
            (Instant::now(), recording.tones(&options).map_err(advice::error_with_flag)?);
        search.memory_bytes -= stream.held_bytes();
        let job = || {
            Ok(ToneJob::new(
                name,
                &recording,
                &search,
                &Settings::new(&recording, &hints, &options)?,
                &sky,
                start_s,
            ))
        };
        let mut outline = Outline::new(name, &recording, &search, &options);
        let found = session.find(&search, &mut earlier, job, &mut outline)?;
        outline.warnings = [&notes[..], &outline.warnings, &found.warnings].concat();
        warn(&outline.warnings);
        let (took_s, step_s) = (started.elapsed().as_secs_f64(), stream.step_s());
        if took_s > step_s {
            let behind = format!(
                "falling behind: {step_s:.3} s of samples took {took_s:.3} s, so a live source may lose some"
            );
            log::warn!("{behind}");
            outline.warnings.push(behind);
        }
        session.report(&outline, &found)?;
    }
}
