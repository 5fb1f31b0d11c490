//! `multibeam validate`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use super::backend_args::BackendName;
use super::interrupt::Interrupt;
use super::output_check::OutputCheck;
use super::progress::Bar;
use super::search_args::SearchArgs;
use super::{Status, UsageError, compare, output, profile, stage_checks};
use crate::v8::search::check_device;
use crate::{Backend, DeviceChoice, Searcher, Task, Verdict};

#[derive(Args)]
pub struct Arguments {
    /// The workunit to search on both back ends
    workunit: PathBuf,
    #[command(flatten)]
    search: SearchArgs,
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
    let timed = |searcher| {
        let start = std::time::Instant::now();
        anyhow::Ok((Bar::new(1).search(searcher, &task, &interrupt)?, start.elapsed().as_secs_f64()))
    };
    let (on_cpu, cpu_s) = timed(&cpu)?;
    let (on_device, device_s) = timed(&device)?;
    search.backend.write_trace(&on_device.profile, &interrupt)?;
    let profile = search.backend.profile.is_some().then(|| profile::Summary::of(&on_device.profile));

    let mut comparison = crate::compare(&on_cpu.result, &on_device.result);
    if comparison.verdict == Verdict::Partial {
        // Both stopped at the same pair, so here they can be compared.
        let all_match = comparison.unmatched.iter().all(Vec::is_empty);
        comparison.verdict = if all_match { Verdict::StronglySimilar } else { Verdict::Different };
    }
    let passed = on_device.faults == 0 && comparison.verdict == Verdict::StronglySimilar;
    let cpu = cpu.description();
    let device = device.description();
    let value = || {
        json!({
            "passed": passed, "faulty_stage": null, "faults": on_device.faults, "stages": checks, "comparison": comparison,
            "cpu": { "backend": cpu, "seconds": cpu_s }, "opencl": { "backend": device, "seconds": device_s },
            "profile": profile,
        })
    };
    output::report(json, value, || {
        let conclusion = match (passed, on_device.faults) {
            (true, _) => "Passed: the device agrees with the CPU.",
            (false, 0) => "FAILED: the results differ.",
            (false, _) => "FAILED: the device's search had to be tried again.",
        };
        format!(
            "{}{cpu}: {cpu_s:.2} s\n{device}: {device_s:.2} s\n\n{}\n{}\n{conclusion}",
            profile.as_ref().map_or(String::new(), profile::Summary::text),
            stage_checks::text(&checks),
            compare::text(
                &comparison,
                &format!("The results are {}", comparison.verdict),
                ["the CPU's result", "the device's result"]
            ),
        )
    })?;
    Ok(Status::of_agreement(passed))
}
