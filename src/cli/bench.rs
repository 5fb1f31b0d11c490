//! `multibeam bench`
//!
//! multibeam and the *peer*, another application, are timed as whole processes, in turns, on the same file.
//! This process never opens OpenCL: Khronos's loader truncates `OCL_ICD_FILENAMES` in the environment, which
//! would hide GPUs from the child processes.

use std::ffi::OsString;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::interrupt::Interrupt;
use super::output::{self, table};
use super::output_check::OutputCheck;
use super::paths::workunit_files;
use super::search_args::SearchArgs;
use super::{Launcher, Status, UsageError, profile};
use crate::compute::statistics::median;
use crate::synth::Recipe;
use crate::{Comparison, SearchResult, Verdict, Workunit, compare};

const INPUT: &str = "work_unit.sah";
const OUTPUT: &str = "result.sah";
/// The chirp limits of the usual benchmark, in Hz/s.
const USUAL_CHIRP_LIMITS: [f64; 2] = [3.0, 10.0];
/// The stock application leaves its faster, table-driven code off unless it is told of enough memory.
const INIT_DATA: &str =
    "<app_init_data>\n<host_info>\n<m_nbytes>8589934592</m_nbytes>\n</host_info>\n</app_init_data>\n";

#[derive(Args)]
pub struct Arguments {
    /// Workunit files or folders [default: a synthetic drift scan and a stare, shortened]
    #[arg(value_name = "WORKUNIT")]
    workunits: Vec<PathBuf>,
    /// Also time this application, which must read work_unit.sah and write result.sah
    #[arg(long, value_name = "EXE", conflicts_with = "max_icfft")]
    peer: Option<PathBuf>,
    /// An argument for the peer; may be given many times
    #[arg(long, value_name = "ARG", requires = "peer", allow_hyphen_values = true)]
    peer_arg: Vec<OsString>,
    /// Time each workunit this many times, and take the median
    #[arg(long, value_name = "N", default_value = "1")]
    runs: NonZeroUsize,
    #[command(flatten)]
    search: SearchArgs,
}

/// One run of an application.
struct TimedRun {
    seconds: f64,
    result: SearchResult,
    stdout: Vec<u8>,
}

#[derive(Serialize)]
struct Timing {
    workunit: String,
    pairs: usize,
    seconds: f64,
    #[serde(flatten)]
    own: OwnReport,
    #[serde(flatten)]
    peer: Option<PeerTiming>,
}

/// The parts of `multibeam run --json` that are kept from the last run.
#[derive(Default, Serialize, Deserialize)]
struct OwnReport {
    backend: String,
    profile: Option<profile::Summary>,
}

#[derive(Serialize)]
struct PeerTiming {
    peer_seconds: f64,
    /// The peer's time divided by ours.
    ratio: f64,
    verdict: Verdict,
    quality_percent: Option<f64>,
}

pub fn main(arguments: &Arguments, launcher: Launcher, json: bool) -> Result<Status> {
    let find = |peer: &PathBuf| {
        peer.canonicalize().map_err(|error| UsageError(format!("--peer {}: {error}", peer.display())))
    };
    let peer = arguments.peer.as_ref().map(find).transpose()?;
    let files = workunit_files(&arguments.workunits)?;
    arguments.search.backend.check_outputs(&mut OutputCheck::with_inputs(files.iter().chain(&peer)))?;
    let workunits = workunits(&files, &arguments.search)?;
    arguments.search.apply()?;
    let interrupt = Interrupt::install()?;
    let mut timings = Vec::new();
    for (name, workunit) in workunits {
        timings.push(time_workunit(name, &workunit, arguments, launcher, peer.as_deref(), &interrupt)?);
    }
    let peers = || timings.iter().filter_map(|timing| timing.peer.as_ref());
    let mean_ratio = peer.is_some().then(|| {
        let sum_of_logs: f64 = peers().map(|peer| peer.ratio.ln()).sum();
        (sum_of_logs / timings.len() as f64).exp()
    });
    let value = || json!({ "timings": timings, "mean_ratio": mean_ratio });
    output::report(json, value, || {
        format!("{}{}\n\n{}", profiles_text(&timings), timings[0].own.backend, text(&timings, mean_ratio))
    })?;
    Ok(Status::of_agreement(peers().all(|peer| peer.verdict == Verdict::StronglySimilar)))
}

/// The workunits to time, each with its name. With no files they are synthetic.
fn workunits(files: &[PathBuf], search: &SearchArgs) -> Result<Vec<(String, Workunit)>> {
    let read = |path: &PathBuf| {
        Ok((path.file_name().unwrap_or_default().to_string_lossy().into_owned(), search.workunit(path)?))
    };
    let synthetic = |(name, beams): (&str, f64)| {
        let recipe = Recipe { name: name.to_owned(), beams, ..Recipe::default() };
        let mut workunit = recipe.workunit()?;
        let limits: &[f64] =
            if search.chirp_limits.is_empty() { &USUAL_CHIRP_LIMITS } else { &search.chirp_limits };
        workunit.set_chirp_limits(limits)?;
        Ok((recipe.name, workunit))
    };
    if files.is_empty() {
        [("synthetic-drift", 8.8), ("synthetic-stare", 0.2)].into_iter().map(synthetic).collect()
    } else {
        files.iter().map(read).collect()
    }
}

fn time_workunit(
    name: String,
    workunit: &Workunit,
    arguments: &Arguments,
    launcher: Launcher,
    peer: Option<&Path>,
    interrupt: &Interrupt,
) -> Result<Timing> {
    let pairs = workunit.plan()?.pairs.min(arguments.search.max_icfft.unwrap_or(usize::MAX));
    let mut own_times = Vec::new();
    let mut peer_times = Vec::new();
    let mut comparison: Option<Comparison> = None;
    let mut own = OwnReport::default();
    for run in 1..=arguments.runs.get() {
        output::note(&format!("{name}: run {run} of {}", arguments.runs));
        let own_run = time_process(workunit, interrupt, |slot| {
            let mut command = launcher()?;
            command.args(["run", "--json"]).arg(slot.join(INPUT)).arg("-o").arg(slot.join(OUTPUT));
            command.args(arguments.search.to_arguments());
            Ok(command)
        })?;
        own = serde_json::from_slice(&own_run.stdout)?;
        own_times.push(own_run.seconds);
        let Some(peer) = peer else { continue };
        let peer_run = time_process(workunit, interrupt, |slot| {
            let mut command = Command::new(peer);
            command.args(&arguments.peer_arg).current_dir(slot).stdout(Stdio::null());
            Ok(command)
        })?;
        peer_times.push(peer_run.seconds);
        // If one run disagrees, that verdict stands even if a later run agrees.
        if comparison.as_ref().is_none_or(|earlier| earlier.verdict == Verdict::StronglySimilar) {
            comparison = Some(compare(&own_run.result, &peer_run.result));
        }
    }
    let seconds = median(&mut own_times);
    let peer = comparison.map(|comparison| {
        let peer_seconds = median(&mut peer_times);
        PeerTiming {
            peer_seconds,
            ratio: peer_seconds / seconds,
            verdict: comparison.verdict,
            quality_percent: comparison.quality_percent,
        }
    });
    Ok(Timing { workunit: name, pairs, seconds, own, peer })
}

/// Runs a command on a fresh folder that holds the workunit, as a BOINC slot would.
fn time_process(
    workunit: &Workunit,
    interrupt: &Interrupt,
    command: impl FnOnce(&Path) -> Result<Command>,
) -> Result<TimedRun> {
    let slot = tempfile::tempdir().context("cannot make a temporary folder")?;
    workunit.write(slot.path().join(INPUT))?;
    fs::write(slot.path().join("init_data.xml"), INIT_DATA)?;
    let mut command = command(slot.path())?;
    let program = command.get_program().display().to_string();
    let start = Instant::now();
    let finished = command.output().with_context(|| format!("cannot run {program}"))?;
    let seconds = start.elapsed().as_secs_f64();
    interrupt.check()?;
    let stderr = String::from_utf8_lossy(&finished.stderr);
    ensure!(finished.status.success(), "{program} failed with {}: {}", finished.status, stderr.trim());
    let result = SearchResult::read(slot.path().join(OUTPUT))
        .map_err(|error| anyhow::anyhow!("{program} left no usable {OUTPUT}: {error}"))?;
    Ok(TimedRun { seconds, result, stdout: finished.stdout })
}

fn profiles_text(timings: &[Timing]) -> String {
    let mut text = String::new();
    for timing in timings {
        if let Some(profile) = &timing.own.profile {
            text += &format!("{}\n{}", timing.workunit, profile.text());
        }
    }
    text
}

fn text(timings: &[Timing], mean_ratio: Option<f64>) -> String {
    let own = |timing: &Timing| {
        [timing.workunit.clone(), timing.pairs.to_string(), format!("{:.2}", timing.seconds)]
    };
    let Some(mean_ratio) = mean_ratio else {
        return table(["workunit", ">pairs", ">seconds"], timings.iter().map(own));
    };
    let row = |timing: &Timing| {
        let [workunit, pairs, seconds] = own(timing);
        let peer = timing.peer.as_ref()?;
        let quality = peer.quality_percent.map_or(String::new(), |percent| format!(", Q = {percent:.2}%"));
        Some([
            workunit,
            pairs,
            seconds,
            format!("{:.2}", peer.peer_seconds),
            format!("{:.2}", peer.ratio),
            format!("{}{quality}", peer.verdict),
        ])
    };
    let rows = table(
        ["workunit", ">pairs", ">seconds", ">peer", ">ratio", "results"],
        timings.iter().filter_map(row),
    );
    format!("{rows}\nThe geometric mean of the peer's time over ours is {mean_ratio:.2}.")
}
