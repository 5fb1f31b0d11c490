//! An open OpenCL device.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use opencl3::context::Context;
use opencl3::device::SubDevice;

use super::compiler::{CompiledKernel, Compiler};
use super::discovery::{DeviceInfo, DeviceKind, opencl_devices};
use super::error::failed;
use super::fork;
use super::limits::{FEWEST_GROUP_THREADS, Limits};
use super::options::OpenClOptions;
use super::source::KernelSource;
use crate::error::Error;

/// An open device, with the kernels that have been built for it so far.
#[derive(Clone)]
pub(crate) struct Device {
    pub info: DeviceInfo,
    pub options: OpenClOptions,
    pub limits: Limits,
    pub(super) context: Arc<Context>,
    compiler: Arc<Compiler>,
    /// The fewest work-items in a work-group that the driver has refused to launch.
    pub(super) refused_threads: Arc<AtomicUsize>,
    /// Keeps alive the sub-device that `info` refers to, if only some cores of a CPU are used.
    _sub_device: Arc<Option<SubDevice>>,
}

impl Device {
    /// Opens the devices that the options choose, of which there is at least one. A device that is a CPU
    /// uses up to `threads` cores.
    pub fn open(options: &OpenClOptions, threads: usize) -> Result<Vec<Self>, Error> {
        let chosen = options.devices.among(opencl_devices()?)?;
        chosen.into_iter().map(|info| Self::new(info, options, threads)).collect()
    }

    /// Like [`Self::open`], but returns no devices if the machine has no GPU.
    pub fn open_gpus(options: &OpenClOptions, threads: usize) -> Result<Vec<Self>, Error> {
        let devices = opencl_devices().inspect_err(|error| log::debug!("{error}")).unwrap_or_default();
        let has_gpu = devices.iter().any(|info| info.kind == DeviceKind::Gpu);
        if has_gpu || fork::has_lost_gpu() { Self::open(options, threads) } else { Ok(Vec::new()) }
    }

    fn new(mut info: DeviceInfo, options: &OpenClOptions, threads: usize) -> Result<Self, Error> {
        if let Some(refusal) = info.refusal() {
            return Err(Error::NoDevice(refusal));
        }
        let sub_device = info.restrict_to_cores(threads);
        log::debug!("opening {}", info.name);
        let context = Context::from_device(&info.handle).map_err(failed("opening the device"))?;
        let compiler = Compiler::new(&info, options);
        let limits = Limits::of(&info, options.portable, |source| compiler.accepts(&context, source))?;
        log::debug!("{limits:?}");
        Ok(Self {
            info,
            options: options.clone(),
            limits,
            context: context.into(),
            compiler: compiler.into(),
            refused_threads: Arc::new(usize::MAX.into()),
            _sub_device: sub_device.into(),
        })
    }

    /// The same devices, but with work-groups half as large as any that a driver has refused. `None` if none has been
    /// refused, or if no smaller one would do.
    ///
    /// A driver may allow a kernel fewer work-items than its device has. Asking it first is no use, because NVIDIA's
    /// states far fewer than it allows.
    pub fn with_smaller_groups(devices: &[Self]) -> Option<Vec<Self>> {
        let mut smaller = None;
        for (index, device) in devices.iter().enumerate() {
            let threads = device.refused_threads.load(Ordering::Relaxed) / 2;
            if (FEWEST_GROUP_THREADS..device.limits.group_threads).contains(&threads) {
                log::info!("{} refuses work-groups of {}; trying {threads}", device.name(), 2 * threads);
                let copies = smaller.get_or_insert_with(|| devices.to_vec());
                copies[index].limits.group_threads = threads;
            }
        }
        smaller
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
