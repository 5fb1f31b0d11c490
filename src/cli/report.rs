//! `multibeam report`

use std::collections::HashMap;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use serde_json::json;

use super::antenna_args::SiteArg;
use super::filter_args::FilterArgs;
use super::inputs::{self, Input};
use super::interrupt::Interrupt;
use super::output::{self, counted};
use super::output_check::OutputCheck;
use super::progress::Bar;
use super::{Status, UsageError, paths, values};
use crate::catalogue::{Failure, Method, Search};
use crate::formats::file;
use crate::report::{
    Advice, Observations, PageOptions, Report, ReportOptions, Samples, TableFormat, Tolerances,
};

const ADVICE: Advice = Advice {
    survey: "run --survey",
    workunits: "--workunits",
    recordings: "--recordings",
    beam_width: "--beam-width",
    all_candidates: "--candidates -o FILE.csv",
};

#[derive(Args)]
pub struct Arguments {
    /// Results, catalogues, or folders of *.result, *.db and *.sqlite
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The file to write [default: report.html, or standard output for a table]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A page with pictures (html), a table (csv, json), or turboSETI's table of tones (dat) [default: by the file's ending, or else html]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// In a table, list the ranked candidates and not the hits; a page has both
    #[arg(long)]
    candidates: bool,
    /// Also list each result's best signal of each kind, even if it is under the threshold
    #[arg(long)]
    bests: bool,
    /// Draw this many hits, and one candidate for each 20
    #[arg(long, value_name = "N", default_value_t = 200)]
    pictures: usize,
    /// The workunits, or their folders, for waterfalls and time series
    #[arg(long, value_name = "WORKUNIT", num_args = 1..)]
    workunits: Vec<PathBuf>,
    /// The recordings, or their folders, if they have moved since they were searched for tones
    #[arg(long, value_name = "RECORDING", num_args = 1..)]
    recordings: Vec<PathBuf>,
    #[command(flatten)]
    site: SiteArg,
    #[command(flatten)]
    comparison: ComparisonArgs,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Comparing scans")]
struct ComparisonArgs {
    /// Results or catalogues that are off target, wherever they pointed; their own hits are not listed
    #[arg(long, value_name = "INPUT", num_args = 1..)]
    off: Vec<PathBuf>,
    /// How far a source's frequency may differ between two scans, beyond its width and its drift
    #[arg(long, value_name = "HZ", default_value_t = Tolerances::default().near_hz, value_parser = values::hertz)]
    off_tolerance: f64,
    /// How far a source's barycentric frequency may differ between scans that are over an hour apart
    #[arg(long, value_name = "HZ", default_value_t = Tolerances::default().barycentric_hz, value_parser = values::hertz)]
    barycentric_window: f64,
    /// The beam's half-power width, in the place of what the scans state
    #[arg(long, value_name = "DEGREES", value_parser = values::non_negative)]
    beam_width: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Html,
    Csv,
    Json,
    Dat,
}

pub fn main(arguments: &Arguments, json: bool) -> Result<Status> {
    let by_ending =
        arguments.output.as_ref().and_then(|path| Format::from_str(path.extension()?.to_str()?, true).ok());
    let usual = if json && arguments.output.is_none() { Format::Json } else { Format::Html };
    let format = arguments.format.or(by_ending).unwrap_or(usual);
    let path = arguments.output.clone().or_else(|| (format == Format::Html).then(|| "report.html".into()));
    ensure!(
        !json || path.is_some() || format == Format::Json,
        UsageError("--json and another kind of table cannot both go to standard output: give -o".into())
    );
    let on = paths::result_and_catalogue_files(&arguments.inputs)?;
    let off = paths::result_and_catalogue_files(&arguments.comparison.off)?;
    let workunits = paths::workunit_files(&arguments.workunits)?;
    if let Some(path) = &path {
        let inputs = on.iter().chain(&off).chain(&workunits).chain(&arguments.recordings);
        OutputCheck::with_inputs(inputs).add_output(path, "the report", None)?;
    }

    let (interrupt, mut status, mut failures) = (Interrupt::install()?, Status::Success, Vec::new());
    let [on, off] = [on, off].map(|files| read(arguments, &files, &interrupt, &mut failures, &mut status));
    let observations = Observations::new(on?, off?, failures);
    if observations.listed().next().is_none() && status != Status::Success {
        return Ok(status);
    }
    let ComparisonArgs { off_tolerance: near_hz, barycentric_window: barycentric_hz, .. } =
        arguments.comparison;
    let filter = arguments.filter.filter(&observations)?;
    let options = ReportOptions {
        with_bests: arguments.bests,
        tolerances: Tolerances { near_hz, barycentric_hz },
        filter,
        advice: ADVICE,
    };
    let bar = Bar::new(1);
    let watch = |what: &'static str| {
        let (bar, interrupt) = (&bar, &interrupt);
        move |share: f64| {
            bar.show(share, what);
            interrupt.check()
        }
    };
    let report = Report::new(&observations, &options, &watch("comparing"))?;
    let draw = || {
        let named = &Vec::from_iter(
            workunits.iter().map(|workunit| (paths::result_name(workunit), workunit.clone())),
        );
        let samples = Samples { workunits: named, recordings: &arguments.recordings };
        report.page(&PageOptions { samples, pictures: arguments.pictures }, &watch("drawing"))
    };
    let page = if format == Format::Html { interrupt.wait_on(&workunits, draw)? } else { String::new() };
    bar.clear();
    let write = |out: &mut dyn Write| {
        let (table, watch) =
            (if format == Format::Csv { TableFormat::Csv } else { TableFormat::Json }, &|_| {
                interrupt.check()
            });
        match format {
            Format::Html => out.write_all(page.as_bytes()),
            Format::Dat => report.write_turboseti(arguments.candidates, out),
            _ if arguments.candidates => report.write_candidates(table, out, watch),
            _ => report.write_hits(table, out, watch),
        }
    };
    let written = match &path {
        Some(path) => {
            interrupt.wait_on(&[path], || file::replace_with(path, None, write)).map_err(Into::into)
        }
        None => print(write),
    };
    // Ctrl-C shows as a failure to write.
    written.map_err(|error| interrupt.check().err().map_or(error, Into::into))?;
    warn_of_gaps(&observations, &report);
    path.map_or(Ok(()), |path| sum_up(&path, &observations, &report, json)).map(|()| status)
}

/// Reads the searches. One that is both in a catalogue and elsewhere, or is named twice, counts once.
fn read(
    arguments: &Arguments,
    files: &[PathBuf],
    interrupt: &Interrupt,
    failures: &mut Vec<Failure>,
    status: &mut Status,
) -> Result<Vec<Search>> {
    let (mut searches, mut known) = (Vec::<Search>::new(), HashMap::<String, (usize, bool)>::new());
    let own_status = inputs::read_all(files, false, interrupt, |input| {
        let (mut search, is_stored) = match input {
            Input::Result(search) => (search, false),
            Input::Stored(search) => (search, true),
            Input::Damaged(failure) | Input::Unread(failure) => {
                failures.push(failure);
                return Ok(());
            }
        };
        search.scan.site = arguments.site.site.or(search.scan.site);
        search.beam_width_degrees = arguments.comparison.beam_width.or(search.beam_width_degrees);
        match known.get(&search.key) {
            Some(&(index, was_stored)) if is_stored || was_stored || searches[index].file == search.file => {
                if search.improves_on(&searches[index]) {
                    searches[index] = search;
                }
            }
            _ => {
                known.insert(search.key.clone(), (searches.len(), is_stored));
                searches.push(search);
            }
        }
        Ok(())
    })?;
    *status = own_status.max(*status);
    Ok(searches)
}

fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// A table has no place for what its hits may lack.
fn warn_of_gaps(observations: &Observations, report: &Report) {
    let counts = [
        ("searches that overflowed or are partial", observations.cut_short()),
        ("files that could not be used", observations.failures.len()),
    ];
    for (what, count) in counts.into_iter().filter(|(_, count)| *count > 0) {
        log::warn!("{what}: {count}; a report's page names them");
    }
    if report.lacked_beam_width() {
        log::warn!(
            "some scans point too near each other to be compared without the beam's width: give --beam-width"
        );
    }
}

fn sum_up(path: &Path, observations: &Observations, report: &Report, json: bool) -> Result<()> {
    let (hits, candidates, results) =
        (report.chosen_hits().count(), report.chosen_candidates().count(), observations.listed().count());
    let has_tones = observations.listed().any(|search| search.method == Method::Tones);
    let inputs = counted(results, if has_tones { "search" } else { "result" });
    output::report(
        json,
        || json!({ "report": path.to_string_lossy(), "hits": hits, "results": results, "candidates": candidates }),
        || {
            format!(
                "Wrote {}: {} from {inputs}, and {}",
                path.display(),
                counted(hits, "hit"),
                counted(candidates, "candidate")
            )
        },
    )
}
