//! The processors that the options choose on this machine.

use super::options::{Backend, Options};
use crate::compute::cpu::{CpuFeatures, InstructionSet};
use crate::compute::opencl::{Device, DeviceChoice};
use crate::compute::threads::thread_count;
use crate::error::Error;
use crate::v8::screen::coarse::Margins;

/// The options, with their defaults filled in for this machine.
pub(crate) struct Setup {
    pub options: Options,
    pub threads: usize,
    pub features: CpuFeatures,
    instruction_set: InstructionSet,
}

impl Setup {
    pub fn new(options: &Options) -> Result<Self, Error> {
        let instruction_set = options.instruction_set.unwrap_or_else(InstructionSet::widest);
        let features = instruction_set
            .features()
            .ok_or_else(|| Error::NoDevice(format!("this processor has no {instruction_set}")))?;
        Ok(Self {
            options: options.clone(),
            threads: thread_count(options.threads),
            features,
            instruction_set,
        })
    }

    /// The OpenCL devices to search on. With none, the CPU searches.
    pub fn open_devices(&self) -> Result<Vec<Device>, Error> {
        match self.options.backend {
            Backend::Cpu => Ok(Vec::new()),
            _ if self.may_use_cpu() => Device::open_gpus(&self.options.opencl, self.threads),
            _ => Device::open(&self.options.opencl, self.threads),
        }
    }

    /// The coarse grid's margins, or `None` if it is not to be used.
    pub fn margins(&self) -> Option<Margins> {
        (!self.options.dense).then_some(Margins::USUAL)
    }

    /// Whether the CPU may stand in for a device that is missing or faulty.
    pub fn may_use_cpu(&self) -> bool {
        self.options.backend == Backend::Auto
            && !matches!(self.options.opencl.devices, DeviceChoice::Numbered(_))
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
