//! `multibeam report`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use serde_json::json;

use super::interrupt::Interrupt;
use super::output_check::OutputCheck;
use super::progress::Bar;
use super::{Status, UsageError, output, paths, print_error, values};
use crate::SearchResult;
use crate::formats::file;
use crate::formats::origin::Site;
use crate::report::{PageOptions, Report, ResultFile};

#[derive(Args)]
pub struct Arguments {
    /// Result files, or folders of *.result
    #[arg(required = true, value_name = "RESULT")]
    results: Vec<PathBuf>,
    /// The file to write [default: report.html, or standard output for a table]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A page with pictures (html) or a table (csv, json) [default: by the file's ending, or else html]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// The workunits, or their folders, for waterfalls and time series
    #[arg(long, value_name = "WORKUNIT", num_args = 1..)]
    workunits: Vec<PathBuf>,
    /// Results recorded with the antenna off target; hits that are also in these are marked
    #[arg(long, value_name = "RESULT", num_args = 1..)]
    off: Vec<PathBuf>,
    /// How far a source's frequency may differ on and off target, beyond its bin width and its drift
    #[arg(long, value_name = "HZ", default_value = "2", value_parser = values::hertz, requires = "off")]
    off_tolerance: f64,
    /// Where the telescope stands, for barycentric frequencies: a name such as GBT, or degrees north, degrees east and metres
    #[arg(long, value_name = "NAME|LAT,LON[,HEIGHT]", value_parser = values::site, allow_hyphen_values = true)]
    site: Option<Site>,
    /// Also list each result's best signal of each kind, even if it is under the threshold
    #[arg(long)]
    bests: bool,
    /// Draw this many of the strongest hits
    #[arg(long, value_name = "N", default_value_t = 200)]
    pictures: usize,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Html,
    Csv,
    Json,
}

pub fn main(arguments: &Arguments, json: bool) -> Result<Status> {
    let by_ending =
        arguments.output.as_ref().and_then(|path| Format::from_str(path.extension()?.to_str()?, true).ok());
    let usual = if json && arguments.output.is_none() { Format::Json } else { Format::Html };
    let format = arguments.format.or(by_ending).unwrap_or(usual);
    let path = arguments.output.clone().or_else(|| (format == Format::Html).then(|| "report.html".into()));
    ensure!(
        !json || path.is_some() || format == Format::Json,
        UsageError("--json and a CSV table cannot both go to standard output: give -o".into())
    );
    let (on, off) = (paths::result_files(&arguments.results)?, paths::result_files(&arguments.off)?);
    let workunits = paths::workunit_files(&arguments.workunits)?;
    if let Some(path) = &path {
        OutputCheck::with_inputs(on.iter().chain(&off).chain(&workunits)).add_output(
            path,
            "the report",
            None,
        )?;
    }

    let (interrupt, mut status) = (Interrupt::install()?, Status::Success);
    let results = read_all(&on, arguments.site, &interrupt, &mut status)?;
    if results.is_empty() {
        return Ok(status);
    }
    let mut report = Report::new(&results, arguments.bests);
    if !off.is_empty() {
        report.mark_off_target(
            &read_all(&off, arguments.site, &interrupt, &mut status)?,
            arguments.off_tolerance,
        );
    }
    let text = match format {
        Format::Csv => report.csv(),
        Format::Json => report.json(),
        Format::Html => {
            interrupt.wait_on(&workunits, || page(&report, &workunits, arguments.pictures, &interrupt))?
        }
    };
    let Some(path) = path else { return output::print(&text).map(|()| status) };
    interrupt.wait_on(&[&path], || file::replace(&path, text.as_bytes()))?;
    let (hits, results) = (report.len(), results.len());
    output::report(
        json,
        || json!({ "report": path.to_string_lossy(), "hits": hits, "results": results }),
        || {
            format!(
                "Wrote {}: {} from {}",
                path.display(),
                output::counted(hits, "hit"),
                output::counted(results, "result")
            )
        },
    )?;
    Ok(status)
}

/// Draws the page, with a progress bar.
fn page(report: &Report, workunits: &[PathBuf], pictures: usize, interrupt: &Interrupt) -> Result<String> {
    let with_result_name = |workunit: &PathBuf| (paths::result_name(workunit), workunit.clone());
    let workunits = &workunits.iter().map(with_result_name).collect::<Vec<_>>();
    let options =
        PageOptions { workunits, pictures, survey_command: "run --survey", workunits_flag: "--workunits" };
    let bar = Bar::new(1);
    Ok(report.page(&options, &|fraction| {
        bar.show(fraction, "drawing");
        interrupt.check()
    })?)
}

/// Reads the results. A damaged one is reported and left out, and sets `status`.
fn read_all(
    paths: &[PathBuf],
    site: Option<Site>,
    interrupt: &Interrupt,
    status: &mut Status,
) -> Result<Vec<ResultFile>> {
    let mut results = Vec::new();
    for path in paths {
        interrupt.check()?;
        match interrupt
            .wait_on(&[path], || SearchResult::read(path))
            .and_then(|result| ResultFile::new(path, result, site))
        {
            Ok(result) => results.push(result),
            Err(error) => *status = print_error(&error.into()),
        }
    }
    Ok(results)
}
