//! Which processor and how many threads a task has been given.

use std::num::NonZeroUsize;

use anyhow::{Result, ensure};

use super::flags::Flags;
use super::init_data::InitData;
use super::slot;
use crate::cli::UsageError;
use crate::compute::opencl::{DeviceInfo, DeviceKind, opencl_devices};
use crate::{Backend, DeviceChoice, Error, Options};

/// A GPU task needs three threads, to feed the device and check its work. They mostly sleep, so the task gets
/// them even if the client gave it only a fraction of a core.
const GPU_THREADS: usize = 3;
/// The most threads that a client can assign.
const MAX_THREADS: usize = 1024;

/// The search options from the flags, limited to what the client has assigned. Call it before any thread
/// starts.
pub fn options(flags: &Flags, init: &InitData, under_client: bool) -> Result<Options> {
    let search = &flags.search;
    ensure!(
        !under_client || (search.max_icfft.is_none() && search.chirp_limits.is_empty()),
        UsageError(
            "--max-icfft and --chirp-limits cut the search short, so they are refused under a client".into()
        )
    );
    let mut options = search.apply()?;
    let project = init.project_dir.as_deref().and_then(slot::project_folder);
    if let Some(folder) = project.filter(|_| search.backend.kernel_cache.is_none()) {
        options.opencl.cache = Some(folder.join("multibeam_kernels"));
    }
    let named = match &options.opencl.devices {
        DeviceChoice::Numbered(numbers) => numbers.first().copied(),
        _ => None,
    };
    let device = match (options.backend, &init.gpu_type, flags.gpu) {
        (Backend::Cpu, ..) => None,
        // Older clients name the GPU with `--device`.
        (_, Some(vendor), _) => Some(assigned_gpu(&opencl_devices()?, vendor, init, flags.gpu.or(named))?),
        (_, None, Some(number)) => {
            Some(nth(opencl_devices()?.iter().filter(|device| is_card(device)), number, "GPU")?)
        }
        // A CPU task keeps off the GPUs, which the client has given to others.
        (Backend::OpenCl, ..) if under_client && named.is_none() => {
            Some(nth(opencl_devices()?.iter().filter(|device| !is_card(device)), 0, "CPU OpenCL device")?)
        }
        _ => None,
    };
    if let Some(device) = device {
        options.backend = Backend::OpenCl;
        options.opencl.devices = DeviceChoice::Numbered(vec![device]);
    } else if under_client && named.is_none() {
        options.backend = Backend::Cpu;
    }
    if options.threads.is_none() {
        let fewest = if init.gpu_type.is_some() && device.is_some() { GPU_THREADS } else { 1 };
        let cores = init.cpus.or(under_client.then_some(1.0));
        let assigned = cores.map(|cores| (cores.round() as usize).clamp(fewest, MAX_THREADS));
        options.threads = flags.nthreads.or(assigned.and_then(NonZeroUsize::new));
    }
    Ok(options)
}

/// The index among all OpenCL devices of the GPU that the client means. `flagged` is any number on the command line.
fn assigned_gpu(
    devices: &[DeviceInfo],
    vendor: &str,
    init: &InitData,
    flagged: Option<usize>,
) -> Result<usize, Error> {
    let cards: Vec<&DeviceInfo> = devices.iter().filter(|device| is_card(device)).collect();
    let is_vendors = |device: &&DeviceInfo| vendor_name(&device.vendor) == vendor;
    let Some(number) = init.gpu_in_platform else {
        let number = init.gpu_of_vendor.or(flagged).unwrap_or(0);
        return nth(cards.into_iter().filter(is_vendors), number, &format!("{vendor} GPU"));
    };
    let platforms = cards.chunk_by(|a, b| a.platform_index == b.platform_index);
    // Mesa may list a card twice, and once with too old an OpenCL.
    let listed = platforms.filter_map(|cards| cards.get(number).copied()).filter(is_vendors);
    let found = listed.min_by_key(|device| device.problem.is_some());
    found.map(|device| device.index).ok_or_else(|| missing(&format!("{vendor} GPU"), number))
}

/// Whether the client counts this device as a GPU. It counts accelerators too.
fn is_card(device: &DeviceInfo) -> bool {
    device.kind != DeviceKind::Cpu
}

/// The client's name for an OpenCL vendor.
fn vendor_name(vendor: &str) -> &str {
    let known = [
        ("nvidia", "NVIDIA"),
        ("amd", "ATI"),
        ("advanced micro devices", "ATI"),
        ("intel", "intel_gpu"),
        ("apple", "apple_gpu"),
    ];
    known.into_iter().find(|(part, _)| vendor.to_lowercase().contains(part)).map_or(vendor, |(_, name)| name)
}

fn nth<'a>(
    mut devices: impl Iterator<Item = &'a DeviceInfo>,
    number: usize,
    what: &str,
) -> Result<usize, Error> {
    devices.nth(number).map(|device| device.index).ok_or_else(|| missing(what, number))
}

fn missing(what: &str, number: usize) -> Error {
    Error::NoDevice(format!("OpenCL has no {what} number {number}"))
}
