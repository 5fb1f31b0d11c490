//! `multibeam devices`

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::interrupt::Interrupt;
use super::output::{self, table};
use super::output_check::OutputCheck;
use super::search_args::SearchArgs;
use super::{Status, stage_checks};
use crate::compute::opencl::{DeviceInfo, DeviceKind, opencl_devices};
use crate::synth::Recipe;
use crate::v8::audit::StageCheck;
use crate::{Backend, DeviceChoice, Options, Searcher, Task};

/// How many beam widths the test's two workunits move: a drift scan and a stare, which between them use every
/// kernel.
const TEST_BEAMS: [f64; 2] = [8.8, 0.0];

#[derive(Args)]
pub struct Arguments {
    /// Run the known-answer test of every kernel, on every device or on those named with --device
    #[arg(long)]
    test: bool,
    #[command(flatten)]
    search: SearchArgs,
}

pub fn main(arguments: &Arguments, json: bool) -> Result<Status> {
    let options = arguments.search.apply()?;
    if arguments.test {
        arguments.search.backend.check_outputs(&mut OutputCheck::default())?;
        return test(options, json);
    }
    list(options, json)
}

fn test(mut options: Options, json: bool) -> Result<Status> {
    let numbers = match &options.opencl.devices {
        DeviceChoice::Numbered(numbers) => numbers.clone(),
        _ => opencl_devices()?.iter().map(|device| device.index).collect(),
    };
    let (interrupt, mut all_passed) = (Interrupt::install()?, true);
    for number in numbers {
        (options.backend, options.opencl.devices) = (Backend::OpenCl, DeviceChoice::Numbered(vec![number]));
        let searcher = Searcher::new(&options)?;
        let checks = known_answers(&searcher, &interrupt)?;
        let (faulty, backend) = (stage_checks::first_faulty(&checks), searcher.description());
        let value = || {
            json!({
                "device": number, "backend": backend, "passed": faulty.is_none(), "faulty_stage": faulty,
                "stages": checks,
            })
        };
        output::report(json, value, || {
            let conclusion = faulty.map_or("Passed.".to_owned(), stage_checks::failure);
            format!("device {number}: {backend}\n{}{conclusion}", stage_checks::text(&checks))
        })?;
        all_passed &= faulty.is_none();
    }
    Ok(Status::of_agreement(all_passed))
}

/// The check with the worst error for each stage, over all the test's workunits.
fn known_answers(searcher: &Searcher, interrupt: &Interrupt) -> Result<Vec<StageCheck>> {
    let mut worst: Vec<StageCheck> = Vec::new();
    for beams in TEST_BEAMS {
        let recipe = Recipe { beams, ..Recipe::default() };
        for mut check in
            searcher.check_stages(&Task::new(&recipe.workunit()?)?, || interrupt.control_flow())?
        {
            let Some(kept) = worst.iter_mut().find(|kept| kept.stage == check.stage) else {
                worst.push(check);
                continue;
            };
            check.lengths = check.lengths.max(kept.lengths);
            if check.error / check.bound > kept.error / kept.bound {
                *kept = check;
            }
        }
    }
    Ok(worst)
}

fn list(mut options: Options, json: bool) -> Result<Status> {
    options.backend = Backend::Cpu;
    let cpu = Searcher::new(&options)?.description();
    let (devices, problem) = match opencl_devices() {
        Ok(devices) => (devices, None),
        Err(error) => (Vec::new(), Some(error.to_string())),
    };
    let preferred = devices.iter().find(|device| device.preferred);
    let auto = preferred.filter(|device| device.kind == DeviceKind::Gpu);
    let value = || json!({ "cpu": cpu, "devices": devices, "auto_device": auto.map(|device| device.index), "problem": problem });
    output::report(json, value, || {
        let headings = [">device", "name", "kind", "platform", "driver", ">memory MiB", ">units"];
        let listing = problem
            .as_ref()
            .map_or_else(|| table(headings, devices.iter().map(row)), |problem| format!("{problem}\n"));
        let choice = |device: Option<&DeviceInfo>, otherwise: &str| {
            device.map_or(otherwise.to_owned(), |device| format!("device {}", device.index))
        };
        format!(
            "{listing}\n--backend auto    {}\n--backend opencl  {}\n--backend cpu     {cpu}",
            choice(auto, "the CPU, as there is no GPU"),
            choice(preferred, "not available")
        )
    })?;
    Ok(Status::Success)
}

fn row(device: &DeviceInfo) -> [String; 7] {
    [
        device.index.to_string(),
        device.name.clone(),
        format!("{:?}", device.kind).to_lowercase(),
        device.platform.clone(),
        device.driver.clone(),
        (device.memory_bytes >> 20).to_string(),
        device.compute_units.to_string(),
    ]
}
