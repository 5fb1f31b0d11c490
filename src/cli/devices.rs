//! `multibeam devices`

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use super::interrupt::Interrupt;
use super::output::{self, table};
use super::output_check::OutputCheck;
use super::progress::Bar;
use super::search_args::SearchArgs;
use super::{Status, stage_checks};
use crate::compute::opencl::{DeviceInfo, DeviceKind, mesa_advice, opencl_devices};
use crate::compute::stage_check::StageCheck;
use crate::synth::Recipe;
use crate::tones::{self, KernelShape};
use crate::v8::audit::{on_noise, rare_shapes};
use crate::v8::search::check_device;
use crate::{Backend, DeviceChoice, Error, Options, Searcher, Task};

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
        _ => usable_devices()?,
    };
    let interrupt = Interrupt::install()?;
    let mut all_passed = true;
    for number in numbers {
        options.backend = Backend::OpenCl;
        options.opencl.devices = DeviceChoice::Numbered(vec![number]);
        let searcher = Searcher::new(&options)?;
        let checks = known_answers(&searcher, &interrupt)?;
        let faulty = stage_checks::first_faulty(&checks);
        let backend = searcher.description();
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

/// The numbers of the devices that can be used. Each of the others gets a warning.
fn usable_devices() -> Result<Vec<usize>> {
    let mut numbers = Vec::new();
    for device in opencl_devices()? {
        match device.refusal() {
            Some(refusal) => log::warn!("{refusal}"),
            None => numbers.push(device.index),
        }
    }
    ensure!(!numbers.is_empty(), Error::NoDevice("no OpenCL device can be used".into()));
    Ok(numbers)
}

/// The check with the worst error for each stage, over every shape of kernel that either search can build.
fn known_answers(searcher: &Searcher, interrupt: &Interrupt) -> Result<Vec<StageCheck>> {
    let full = |beams| Task::new(&Recipe { beams, ..Recipe::default() }.workunit()?);
    let drift_scan = full(Recipe::default().beams)?;
    let stare = full(0.0)?;
    let bar = Bar::new(1);
    let rare = rare_shapes(&stare);
    let tone_shapes = Vec::from_iter(KernelShape::all());
    let count = 2 + rare.len() + tone_shapes.len();
    let mut done = 0;
    let mut checks = Vec::new();
    let mut add = |more: Vec<StageCheck>| {
        checks.extend(more);
        done += 1;
        bar.show(f64::from(done) / count as f64, "testing");
        interrupt.check()
    };
    let check = |task: &Task| check_device(&searcher.processors, task, || interrupt.control_flow());
    bar.show(0.0, "testing");
    add(check(&drift_scan)?)?;
    add(check(&stare)?)?;
    for header in rare {
        add(check(&on_noise(&stare, header)?)?)?;
    }
    for shape in tone_shapes {
        add(vec![tones::check_device(&searcher.processors, shape)?])?;
    }
    Ok(StageCheck::worst_of_each(&checks))
}

fn list(mut options: Options, json: bool) -> Result<Status> {
    options.backend = Backend::Cpu;
    let cpu = Searcher::new(&options)?.description();
    let listed = opencl_devices();
    let problem = listed.as_ref().err().map(Error::to_string);
    let devices = listed.unwrap_or_default();
    let preferred = devices.iter().find(|device| device.preferred && device.problem.is_none());
    let auto = preferred.filter(|device| device.kind == DeviceKind::Gpu);
    let advice = mesa_advice().filter(|_| problem.is_none()).map(str::to_owned);
    let notes: Vec<String> = devices.iter().filter_map(note).chain(advice).collect();
    let value = || {
        json!({
            "cpu": cpu, "devices": devices, "auto_device": auto.map(|device| device.index), "problem": problem,
            "notes": notes,
        })
    };
    output::report(json, value, || {
        let headings = [">device", "name", "kind", "platform", "driver", ">memory MiB", ">units"];
        let listing = match &problem {
            Some(problem) => format!("{problem}\n"),
            None => table(headings, devices.iter().map(row)),
        };
        let choice = |device: Option<&DeviceInfo>, otherwise: &str| {
            device.map_or(otherwise.to_owned(), |device| format!("device {}", device.index))
        };
        let notes: String = notes.iter().map(|note| format!("{note}\n")).collect();
        format!(
            "{listing}{notes}\n--backend auto    {}\n--backend opencl  {}\n--backend cpu     {cpu}",
            choice(auto, "the CPU, as there is no GPU to use"),
            choice(preferred, "not available")
        )
    })?;
    Ok(Status::Success)
}

fn note(device: &DeviceInfo) -> Option<String> {
    let double = device.same_as.map(|other| format!("is the same hardware as device {other}"));
    Some(format!("Device {} {}.", device.index, device.problem.clone().or(double)?))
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
