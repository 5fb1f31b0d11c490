//! `multibeam devices`

use anyhow::Result;
use multibeam::{Backend, DeviceInfo, DeviceKind, Options, Searcher, opencl_devices};
use serde_json::json;

use super::Status;
use super::output::{self, table};

pub fn main(json: bool) -> Result<Status> {
    let mut options = Options::default();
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
