//! An open OpenCL device.

use std::sync::Arc;

use opencl3::context::Context;
use opencl3::device::SubDevice;

use super::compiler::{CompiledKernel, Compiler};
use super::discovery::{DeviceInfo, DeviceKind, opencl_devices};
use super::error::failed;
use super::limits::Limits;
use super::options::OpenClOptions;
use super::source::KernelSource;
use crate::error::Error;

/// An open device, with the kernels that have been built for it so far.
pub(crate) struct Device {
    pub info: DeviceInfo,
    pub options: OpenClOptions,
    pub limits: Limits,
    pub(super) context: Context,
    compiler: Compiler,
    /// Keeps alive the sub-device that `info` refers to, if only some cores of a CPU are used.
    _sub_device: Option<SubDevice>,
}

impl Device {
    /// Opens the devices that the options choose, of which there is at least one. A device that is a CPU
    /// uses up to `threads` cores.
    pub fn open(options: &OpenClOptions, threads: usize) -> Result<Vec<Self>, Error> {
        options
            .devices
            .among(opencl_devices()?)?
            .into_iter()
            .map(|info| Self::new(info, options, threads))
            .collect()
    }

    /// Like [`Self::open`], but returns no devices if the machine has no GPU.
    pub fn open_gpus(options: &OpenClOptions, threads: usize) -> Result<Vec<Self>, Error> {
        let devices = opencl_devices().inspect_err(|error| log::debug!("{error}")).unwrap_or_default();
        let has_gpu = devices.iter().any(|info| info.kind == DeviceKind::Gpu);
        if has_gpu { Self::open(options, threads) } else { Ok(Vec::new()) }
    }

    fn new(mut info: DeviceInfo, options: &OpenClOptions, threads: usize) -> Result<Self, Error> {
        let sub_device = info.restrict_to_cores(threads);
        log::debug!("opening {}", info.name);
        let context = Context::from_device(&info.handle).map_err(failed("opening the device"))?;
        let compiler = Compiler::new(&info, options);
        let limits = Limits::of(&info, options.portable, |source| compiler.accepts(&context, source))?;
        log::debug!("{limits:?}");
        Ok(Self { info, options: options.clone(), context, compiler, limits, _sub_device: sub_device })
    }

    /// Compiles a kernel, unless it is already in memory or in the cache on disk.
    pub fn build(&self, source: &KernelSource) -> Result<Arc<CompiledKernel>, Error> {
        self.compiler.build(&self.context, source)
    }

    /// Removes this device's kernels from the cache on disk, so that they are built and tested afresh.
    pub fn forget_kernels(&self) {
        self.compiler.forget();
    }

    pub fn name(&self) -> &str {
        &self.info.name
    }
}
