//! Finding the machine's OpenCL devices.

use std::cmp::Reverse;

use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device, SubDevice};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};
use serde::Serialize;

use super::card::Card;
use super::error::failed;
use super::{fork, limits};
use crate::error::Error;

const DRIVER_ADVICE: &str = if cfg!(target_os = "linux") {
    "the OpenCL driver for your GPU (nvidia-opencl-icd, mesa-opencl-icd or intel-opencl-icd on Debian and Ubuntu), \
     or pocl-opencl-icd to run OpenCL on the CPU"
} else {
    "the graphics driver from your GPU's maker"
};
const LOADER_ADVICE: &str = if cfg!(target_os = "linux") { "ocl-icd-libopencl1 and " } else { "" };

/// What sort of processor a device is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum DeviceKind {
    /// A graphics processor.
    Gpu,
    /// The host's own processor.
    Cpu,
    /// Any other accelerator.
    Other,
}

/// An OpenCL device.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct DeviceInfo {
    /// Its index among the devices of all platforms.
    pub index: usize,
    /// Its name.
    pub name: String,
    /// What sort of processor it is.
    pub kind: DeviceKind,
    /// Who made it.
    pub vendor: String,
    /// The name of its platform.
    pub platform: String,
    /// Its platform's index. Two platforms may share a name.
    pub platform_index: usize,
    /// The version of its driver.
    pub driver: String,
    /// Its global memory.
    pub memory_bytes: u64,
    /// How many compute units it has.
    pub compute_units: u32,
    /// Whether this device is used when the user chooses none.
    pub preferred: bool,
    /// Why it cannot be used, if so.
    pub problem: Option<String>,
    /// The device that stands for this one among all, if another platform lists the same card or processor.
    pub same_as: Option<usize>,
    #[serde(skip)]
    pub(crate) handle: Device,
}

impl DeviceInfo {
    /// Its problem, if it has one, with its number and name.
    pub fn refusal(&self) -> Option<String> {
        Some(format!("device {}, {}, {}", self.index, self.name, self.problem.as_ref()?))
    }

    /// If this is a CPU with more than `cores` compute units, makes it refer to a sub-device with that many.
    /// The caller must keep the returned sub-device for as long as the device is used.
    pub(super) fn restrict_to_cores(&mut self, cores: usize) -> Option<SubDevice> {
        const PARTITION_EQUALLY: isize = 0x1086;
        if self.kind != DeviceKind::Cpu || self.compute_units as usize <= cores {
            return None;
        }
        // Mesa crashes if it is asked for a partition that it has not offered.
        let is_offered = self.handle.partition_properties().unwrap_or_default().contains(&PARTITION_EQUALLY);
        let sub_devices = if is_offered {
            self.handle.create_sub_devices(&[PARTITION_EQUALLY, cores as isize, 0]).unwrap_or_default()
        } else {
            Vec::new()
        };
        let Some(sub_device) = sub_devices.into_iter().next() else {
            log::warn!("the driver cannot hold {} to {cores} threads", self.name);
            return None;
        };
        self.handle = Device::new(sub_device.id());
        self.compute_units = cores as u32;
        Some(sub_device)
    }
}

/// Which OpenCL devices to search on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceChoice {
    /// The GPU that is likely the fastest, or any device if none is a GPU.
    Best,
    /// Every GPU, or every device if none is a GPU. A card that two platforms list is used once.
    All,
    /// The devices with these numbers. The devices of all platforms are numbered together, from 0.
    Numbered(Vec<usize>),
}

impl DeviceChoice {
    /// The chosen ones among all of the machine's devices.
    pub(crate) fn among(&self, mut devices: Vec<DeviceInfo>) -> Result<Vec<DeviceInfo>, Error> {
        let has_gpu = devices.iter().any(|info| info.kind == DeviceKind::Gpu);
        match self {
            Self::Best => devices.retain(|info| info.preferred),
            Self::All => devices.retain(|info| {
                let is_wanted = (info.kind == DeviceKind::Gpu || !has_gpu) && info.same_as.is_none();
                // If even the best cannot be used, opening it says why.
                if is_wanted
                    && !info.preferred
                    && let Some(refusal) = info.refusal()
                {
                    log::warn!("{refusal}, so it is left out");
                    return false;
                }
                is_wanted
            }),
            Self::Numbered(numbers) => {
                if let Some(number) = numbers.iter().find(|number| **number >= devices.len()) {
                    let last = devices.len() - 1;
                    return Err(Error::NoDevice(format!(
                        "there is no OpenCL device {number}: they are numbered 0 to {last}"
                    )));
                }
                devices.retain(|info| numbers.contains(&info.index));
            }
        }
        if devices.is_empty() {
            Err(Error::NoDevice("no OpenCL device was chosen".to_owned()))
        } else {
            Ok(devices)
        }
    }
}

/// Every OpenCL device. If there is none, the error says what to install.
pub(crate) fn opencl_devices() -> Result<Vec<DeviceInfo>, Error> {
    fork::refuse_if_inherited()?;
    let platforms = match get_platforms() {
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => {
            let advice = format!("no OpenCL library was found: install {LOADER_ADVICE}{DRIVER_ADVICE}");
            return Err(Error::NoDevice(advice));
        }
        Err(ClError(CL_PLATFORM_NOT_FOUND_KHR)) => Vec::new(),
        found => found.map_err(failed("listing the platforms"))?,
    };
    let mut devices = Vec::new();
    for (platform_index, platform) in platforms.iter().enumerate() {
        // A driver whose card has been removed answers with an error, and must not hide the others.
        for id in platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default() {
            let described = describe(platform, platform_index, Device::new(id), devices.len());
            devices.push(described.map_err(failed("describing a device"))?);
        }
    }
    if devices.is_empty() {
        return Err(Error::NoDevice(match mesa_advice() {
            Some(advice) => format!("no OpenCL device was found. {advice}"),
            None => format!("no OpenCL driver was found: install {DRIVER_ADVICE}"),
        }));
    }
    fork::note_drivers(devices.iter().any(|info| info.kind == DeviceKind::Gpu));
    mark_best_and_duplicates(&mut devices);
    Ok(devices)
}

/// What to do if Mesa's driver is installed but lists nothing. For most cards it has to be switched on.
pub(crate) fn mesa_advice() -> Option<&'static str> {
    let is_empty =
        |platform: &Platform| platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default().is_empty();
    let is_rusticl = |platform: &Platform| platform.name().is_ok_and(|name| name == "rusticl");
    get_platforms().ok()?.iter().any(|platform| is_rusticl(platform) && is_empty(platform)).then_some(
        "Mesa's rusticl lists no device. To use it, set RUSTICL_ENABLE to your card's driver: radeonsi for AMD, \
         iris for Intel, or llvmpipe for the CPU.",
    )
}

fn mark_best_and_duplicates(devices: &mut [DeviceInfo]) {
    let cards: Vec<Card> = devices.iter().map(|info| Card::of(&info.handle)).collect();
    let mut ranked: Vec<usize> = (0..devices.len()).collect();
    ranked.sort_by_cached_key(|&index| Reverse(rank(&devices[index])));
    devices[ranked[0]].preferred = true;
    for (place, &index) in ranked.iter().enumerate() {
        let is_same = |&better: &usize| {
            let own = &devices[index];
            let other = &devices[better];
            let are_cpus = own.kind == DeviceKind::Cpu && other.kind == DeviceKind::Cpu;
            // Within one platform, devices at one address are separate parts of a card.
            own.platform_index != other.platform_index && (are_cpus || cards[index].is_same(&cards[better]))
        };
        devices[index].same_as = ranked[..place].iter().copied().find(is_same);
    }
}

fn describe(
    platform: &Platform,
    platform_index: usize,
    handle: Device,
    index: usize,
) -> Result<DeviceInfo, ClError> {
    let kind = match handle.dev_type()? {
        bits if bits & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
        bits if bits & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
        _ => DeviceKind::Other,
    };
    Ok(DeviceInfo {
        index,
        name: handle.name()?.trim().to_owned(),
        kind,
        vendor: handle.vendor()?.trim().to_owned(),
        platform: platform.name()?,
        platform_index,
        driver: handle.driver_version()?,
        memory_bytes: handle.global_mem_size()?,
        compute_units: handle.max_compute_units()?,
        preferred: false,
        problem: limits::shortfall(&handle)?,
        same_as: None,
        handle,
    })
}

/// A key that is highest for the device that is likely the fastest. GPUs rank first. Compute units differ
/// in size between vendors, so a card with memory of its own ranks above an integrated one whatever their
/// counts.
fn rank(info: &DeviceInfo) -> impl Ord + use<> {
    let discrete = !info.handle.host_unified_memory().unwrap_or(true);
    let clock_mhz = info.handle.max_clock_frequency().unwrap_or(1);
    let speed = u64::from(info.compute_units) * u64::from(clock_mhz);
    (info.kind == DeviceKind::Gpu, info.problem.is_none(), discrete, speed)
}
