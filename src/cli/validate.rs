//! `multibeam validate`

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use super::backend_args::BackendName;
use super::interrupt::Interrupt;
use super::output_check::OutputCheck;
use super::progress::Bar;
use super::search_args::SearchArgs;
use super::{Status, UsageError, compare, output, profile, stage_checks};
use crate::compute::stage_check::StageCheck;
use crate::v8::search::check_device;
use crate::{Backend, Comparison, DeviceChoice, Finished, Searcher, Task, Verdict};

#[derive(Args)]
pub struct Arguments {
    /// The workunit to search on both back ends
    workunit: PathBuf,
    #[command(flatten)]
    search: SearchArgs,
}

/// The search on one back end.
struct TimedRun {
    backend: String,
    finished: Finished,
    seconds: f64,
}

impl TimedRun {
    fn new(searcher: &Searcher, task: &Task, interrupt: &Interrupt) -> Result<Self> {
        let start = Instant::now();
        let finished = Bar::new(1).search(searcher, task, interrupt)?;
        let seconds = start.elapsed().as_secs_f64();
        Ok(Self { backend: searcher.description(), finished, seconds })
    }
}

pub fn main(Arguments { workunit, search }: &Arguments, json: bool) -> Result<Status> {
    ensure!(
        search.backend.backend != BackendName::Cpu,
        UsageError("validate needs an OpenCL device: leave out --backend cpu".into())
    );
    search.backend.check_outputs(&mut OutputCheck::with_inputs([workunit]))?;
    let workunit = search.workunit(workunit)?;
    let mut options = search.apply()?;
    let task = Task::new(&workunit)?;
    let is_one = options.opencl.devices == DeviceChoice::Best
        || matches!(&options.opencl.devices, DeviceChoice::Numbered(numbers) if numbers.len() == 1);
    ensure!(is_one, UsageError("validate checks one device at a time".into()));
    let interrupt = Interrupt::install()?;
    options.backend = Backend::OpenCl;
    let device = Searcher::new(&options)?;
    options.backend = Backend::Cpu;
    let cpu = Searcher::new(&options)?;

    let checks = check_device(&device.processors, &task, || interrupt.control_flow())?;
    if let Some(stage) = stage_checks::first_faulty(&checks) {
        let value = || json!({ "passed": false, "faulty_stage": stage, "stages": checks });
        output::report(json, value, || {
            format!("{}\n{}", stage_checks::text(&checks), stage_checks::failure(stage))
        })?;
        return Ok(Status::Disagreement);
    }
    let on_cpu = TimedRun::new(&cpu, &task, &interrupt)?;
    let on_device = TimedRun::new(&device, &task, &interrupt)?;
    search.backend.write_trace(&on_device.finished.profile, &interrupt)?;
    let profile = search.backend.profile.is_some().then(|| profile::Summary::of(&on_device.finished.profile));
    print_verdict(&on_cpu, &on_device, &checks, profile, json)
}

fn compare_results(on_cpu: &Finished, on_device: &Finished) -> Comparison {
    let mut comparison = crate::compare(&on_cpu.result, &on_device.result);
    if comparison.verdict == Verdict::Partial {
        // Both stopped at the same pair, so here they can be compared.
        let all_match = comparison.unmatched.iter().all(Vec::is_empty);
        comparison.verdict = if all_match { Verdict::StronglySimilar } else { Verdict::Different };
    }
    comparison
}

/// Says whether the two searches agree, once every stage has passed its check.
fn print_verdict(
    cpu: &TimedRun,
    device: &TimedRun,
    checks: &[StageCheck],
    profile: Option<profile::Summary>,
    json: bool,
) -> Result<Status> {
    let comparison = compare_results(&cpu.finished, &device.finished);
    let faults = device.finished.faults;
    let passed = faults == 0 && comparison.verdict == Verdict::StronglySimilar;
    let value = || {
        let timing = |run: &TimedRun| json!({ "backend": run.backend, "seconds": run.seconds });
        json!({
            "passed": passed, "faulty_stage": null, "faults": faults, "stages": checks, "comparison": comparison,
            "cpu": timing(cpu), "opencl": timing(device), "profile": profile,
        })
    };
    output::report(json, value, || {
        let profile = profile.as_ref().map_or(String::new(), profile::Summary::text);
        let timing = |run: &TimedRun| format!("{}: {:.2} s", run.backend, run.seconds);
        let stages = stage_checks::text(checks);
        let verdict = format!("The results are {}", comparison.verdict);
        let differences = compare::text(&comparison, &verdict, ["the CPU's result", "the device's result"]);
        let conclusion = match (passed, faults) {
            (true, _) => "Passed: the device agrees with the CPU.",
            (false, 0) => "FAILED: the results differ.",
            (false, _) => "FAILED: the device's search had to be tried again.",
        };
        format!("{profile}{}\n{}\n\n{stages}\n{differences}\n{conclusion}", timing(cpu), timing(device))
    })?;
    Ok(Status::of_agreement(passed))
}
