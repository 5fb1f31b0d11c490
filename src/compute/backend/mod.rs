//! The processors that search: the CPU's threads and instruction set, and any OpenCL devices.

mod options;

use std::sync::{Arc, Mutex};

use super::cpu::{CpuFeatures, InstructionSet};
use super::opencl::{Device, DeviceChoice};
use super::threads::{lock, thread_count};
use crate::error::Error;
pub use options::{Backend, Checkpoints, Options};

/// What the options choose on this machine.
pub(crate) struct Processors {
    pub options: Options,
    pub threads: usize,
    pub features: CpuFeatures,
    instruction_set: InstructionSet,
    /// With no devices, the CPU searches. They are replaced if they have to be opened again.
    pub devices: Mutex<Arc<Vec<Device>>>,
}

impl Options {
    /// Whether the CPU may stand in for a device that is missing, faulty or slower.
    pub(crate) fn may_use_cpu(&self) -> bool {
        self.backend == Backend::Auto && !matches!(self.opencl.devices, DeviceChoice::Numbered(_))
    }
}

impl Processors {
    /// Chooses the back end, and opens its devices if it has any.
    pub fn open(options: &Options) -> Result<Self, Error> {
        let instruction_set = options.instruction_set.unwrap_or_else(InstructionSet::widest);
        let features = instruction_set
            .features()
            .ok_or_else(|| Error::NoDevice(format!("this processor has no {instruction_set}")))?;
        let processors = Self {
            options: options.clone(),
            threads: thread_count(options.threads),
            features,
            instruction_set,
            devices: Mutex::default(),
        };
        match processors.open_devices() {
            Ok(devices) => *lock(&processors.devices) = Arc::new(devices),
            Err(error) if processors.options.may_use_cpu() => log::warn!("{error}; using the CPU"),
            Err(error) => return Err(error),
        }
        Ok(processors)
    }

    /// Opens the OpenCL devices that the options choose, of which there may be none.
    pub fn open_devices(&self) -> Result<Vec<Device>, Error> {
        match self.options.backend {
            Backend::Cpu => Ok(Vec::new()),
            _ if self.options.may_use_cpu() => Device::open_gpus(&self.options.opencl, self.threads),
            _ => Device::open(&self.options.opencl, self.threads),
        }
    }

    /// Whether searches run on OpenCL devices.
    pub fn has_devices(&self) -> bool {
        !lock(&self.devices).is_empty()
    }

    /// Does some work on the open devices, and again with smaller work-groups for as long as a driver refuses them.
    pub fn on_devices<T>(&self, mut work: impl FnMut(&[Device]) -> Result<T, Error>) -> Result<T, Error> {
        loop {
            let devices = Arc::clone(&lock(&self.devices));
            let outcome = work(&devices);
            if !matches!(outcome, Err(Error::Device(_))) {
                return outcome;
            }
            match Device::with_smaller_groups(&devices) {
                Some(smaller) => *lock(&self.devices) = Arc::new(smaller),
                None => return outcome,
            }
        }
    }

    /// Does some work on the first device, as [`Self::on_devices`] does.
    pub fn on_first_device<T>(&self, work: impl Fn(&Device) -> Result<T, Error>) -> Result<T, Error> {
        let missing = || Error::NoDevice("there is no device to check".into());
        self.on_devices(|devices| work(devices.first().ok_or_else(missing)?))
    }

    /// The open devices, or the CPU's instruction set and threads, in words.
    pub fn description(&self) -> String {
        self.describe(&lock(&self.devices))
    }

    /// The back end that searches on these devices, in words.
    pub fn describe(&self, devices: &[Device]) -> String {
        let names: Vec<&str> = devices.iter().map(Device::name).collect();
        match (names.is_empty(), self.threads) {
            (false, _) => format!("OpenCL, {}", names.join(" and ")),
            (true, 1) => format!("CPU, {}, 1 thread", self.instruction_set),
            (true, threads) => format!("CPU, {}, {threads} threads", self.instruction_set),
        }
    }
}
