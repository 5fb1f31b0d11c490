//! `multibeam report`

use std::io::{self, BufWriter};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;

use super::antenna_args::SiteArg;
use super::filter_args::{FilterArgs, one_of};
use super::interrupt::Interrupt;
use super::output::{self, counted};
use super::output_check::OutputCheck;
use super::progress::Bar;
use super::{Status, UsageError, paths, print_errors, values};
use crate::catalogue::Method;
use crate::report::Advice;
use crate::{
    Error, Observations, RankOptions, Ranking, ReadOptions, Report, ReportFormat, ReportOptions, Tolerances,
};

const ADVICE: Advice = Advice {
    survey: "run --survey",
    workunits: "--workunits",
    recordings: "--recordings",
    beam_width: "--beam-width",
};

#[derive(Args)]
pub struct Arguments {
    /// Results, turboSETI's hit tables (*.dat), catalogues, marks that a page has saved (*.json), or folders of *.result, *.dat, *.db and *.sqlite
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The file to write [default: report.html, or standard output for a table]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// A page with pictures (html), a table (csv, json), or turboSETI's table of tones (dat) [default: by the file's ending, or else html]
    #[arg(long, value_parser = one_of(ReportFormat::ALL, ReportFormat::name))]
    format: Option<ReportFormat>,
    /// In a table, list the ranked candidates and not the hits; a page has both
    #[arg(long)]
    candidates: bool,
    /// Also list each result's best signal of each kind, even if it is under the threshold
    #[arg(long)]
    bests: bool,
    /// Also give each candidate's frequency and drift at this time, such as 2024-06-01T20:00:00Z or an MJD; implies --candidates
    #[arg(long, value_name = "TIME", value_parser = values::time_jd)]
    predict: Option<f64>,
    /// Draw this many hits, and one candidate for each 20
    #[arg(long, value_name = "N", default_value_t = ReportOptions::default().pictures)]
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
    /// Results, hit tables or catalogues that are off target, wherever they pointed; their own hits are not listed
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

pub fn main(arguments: &Arguments, json: bool) -> Result<Status> {
    let format = arguments.format(json);
    let path =
        arguments.output.clone().or_else(|| (format == ReportFormat::Html).then(|| "report.html".into()));
    ensure!(
        !json || path.is_some() || format == ReportFormat::Json,
        UsageError("--json and another kind of table cannot both go to standard output: give -o".into())
    );
    let on = paths::result_and_catalogue_files(&arguments.inputs)?;
    let read_options = arguments.read_options()?;
    let options = arguments.report_options()?;
    if let Some(path) = &path {
        arguments.check_output(path, &on)?;
    }

    let interrupt = Interrupt::install()?;
    let inputs = Vec::from_iter(on.iter().chain(&read_options.off));
    let read = || Observations::read(&on, &read_options, watch("reading", &interrupt));
    let mut observations = interrupt.wait_on(&inputs, read)?;
    let status = print_errors(std::mem::take(&mut observations.errors));
    if observations.listed().next().is_none() && status != Status::Success {
        return Ok(status);
    }
    let report = arguments.compare(observations, watch("comparing", &interrupt))?;

    if let Some(path) = &path {
        let files = Vec::from_iter(options.workunits.iter().chain([path]));
        let step = if format == ReportFormat::Html { "drawing" } else { "writing" };
        interrupt.wait_on(&files, || report.save(path, format, &options, watch(step, &interrupt)))?;
    } else {
        print(&report, format, &options, &interrupt)?;
    }
    warn_of_gaps(report.ranking());
    if let Some(path) = &path {
        sum_up(path, &report, json)?;
    }
    Ok(status)
}

impl Arguments {
    pub fn format(&self, json: bool) -> ReportFormat {
        let by_ending = self.output.as_ref().and_then(ReportFormat::of_path);
        let usual = if json && self.output.is_none() { ReportFormat::Json } else { ReportFormat::Html };
        self.format.or(by_ending).unwrap_or(usual)
    }

    /// Checks that the report would replace none of the inputs, of which `on` are those on target.
    pub fn check_output(&self, path: &Path, on: &[PathBuf]) -> Result<()> {
        let off = self.read_options()?.off;
        let workunits = self.report_options()?.workunits;
        let inputs = on.iter().chain(&off).chain(&workunits).chain(&self.recordings);
        OutputCheck::with_inputs(inputs).add_output(path, "the report", None)
    }

    pub fn compare(
        &self,
        observations: Observations,
        watch: impl Fn(f64) -> ControlFlow<()> + Sync,
    ) -> Result<Report, Error> {
        // A slip in a name is told before the long part.
        let filter = self.filter.filter();
        filter.check_names(&observations)?;
        Report::new(Ranking::new(observations, &self.rank_options(), watch)?, &filter)
    }

    pub fn read_options(&self) -> Result<ReadOptions, Error> {
        Ok(ReadOptions {
            off: paths::result_and_catalogue_files(&self.comparison.off)?,
            site: self.site.site,
            beam_width_degrees: self.comparison.beam_width,
        })
    }

    fn rank_options(&self) -> RankOptions {
        let tolerances = Tolerances {
            near_hz: self.comparison.off_tolerance,
            barycentric_hz: self.comparison.barycentric_window,
        };
        RankOptions { with_bests: self.bests, tolerances, predict_jd: self.predict }
    }

    pub fn report_options(&self) -> Result<ReportOptions, Error> {
        Ok(ReportOptions {
            candidates: self.candidates || self.predict.is_some(),
            pictures: self.pictures,
            workunits: paths::workunit_files(&self.workunits)?,
            recordings: self.recordings.clone(),
            advice: ADVICE,
        })
    }
}

/// Shows the progress of one step, in a bar that goes when the step ends.
fn watch(step: &str, interrupt: &Interrupt) -> impl Fn(f64) -> ControlFlow<()> + Sync {
    let bar = Bar::new(1);
    move |fraction| {
        bar.show(fraction, step);
        interrupt.control_flow()
    }
}

fn print(
    report: &Report,
    format: ReportFormat,
    options: &ReportOptions,
    interrupt: &Interrupt,
) -> Result<()> {
    let out = BufWriter::new(io::stdout().lock());
    match report.write(out, format, options, |_| interrupt.control_flow()) {
        Err(Error::Write { source, .. }) if source.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        Err(Error::Write { source, .. }) => Err(source).context("cannot write to standard output"),
        written => Ok(written?),
    }
}

/// A table has no place for what its hits may lack.
pub fn warn_of_gaps(ranking: &Ranking) {
    let observations = ranking.observations();
    let counts = [
        ("searches that overflowed or are partial", observations.cut_short()),
        ("files that could not be used", observations.failures.len()),
    ];
    for (what, count) in counts.into_iter().filter(|(_, count)| *count > 0) {
        log::warn!("{what}: {count}; a report's page names them");
    }
    if ranking.lacks_facts_to_predict() {
        log::warn!(
            "a prediction for another night needs a scan's start, pointing and site (--site), and some scans lack one"
        );
    }
    if ranking.lacked_beam_width() {
        log::warn!(
            "some scans point too near each other to be compared without the beam's width: give --beam-width"
        );
    }
}

fn sum_up(path: &Path, report: &Report, json: bool) -> Result<()> {
    let observations = report.ranking().observations();
    let hits = report.hit_count();
    let candidates = report.candidate_count();
    let results = observations.listed().count();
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
