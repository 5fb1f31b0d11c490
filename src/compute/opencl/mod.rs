//! OpenCL for any search: finding and opening devices, building kernels, and launching them.

mod cache;
pub(crate) mod codelet;
pub(crate) mod compiler;
mod discovery;
pub(crate) mod limits;
pub(crate) mod pace;
pub(crate) mod queue;

use std::path::PathBuf;
use std::time::Duration;

use opencl3::context::Context;
use opencl3::device::SubDevice;
use opencl3::error_codes::ClError;

use crate::error::Error;
use compiler::Compiler;
pub use discovery::DeviceChoice;
pub(crate) use discovery::{DeviceInfo, DeviceKind, opencl_devices};
use limits::Limits;

/// Options that matter only on an OpenCL device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OpenClOptions {
    /// The devices that share each search.
    pub devices: DeviceChoice,
    /// No launch is to take longer, so that a screen on the same card stays alive. By default 15 ms.
    pub(crate) max_launch_time: Duration,
    /// The most that our buffers may take on each device. By default they take up to 448 MiB, and more
    /// only if a single pair needs it.
    pub max_memory_bytes: Option<usize>,
    /// Use no more than every OpenCL 1.2 GPU offers.
    pub(crate) portable: bool,
    /// Keep compiled kernels in this folder, with a note of which have passed the known-answer test.
    pub cache: Option<PathBuf>,
    /// Write the source of each kernel that is used to this folder.
    pub(crate) dump_kernels: Option<PathBuf>,
    /// Take a kernel's source from this folder, if it is there under the name that it is dumped with.
    pub(crate) load_kernels: Option<PathBuf>,
}

impl Default for OpenClOptions {
    fn default() -> Self {
        Self {
            devices: DeviceChoice::Best,
            max_launch_time: Duration::from_millis(15),
            max_memory_bytes: None,
            portable: false,
            cache: None,
            dump_kernels: None,
            load_kernels: None,
        }
    }
}

/// An open device, with the kernels that have been built for it so far.
pub(crate) struct Device {
    pub info: DeviceInfo,
    pub options: OpenClOptions,
    pub context: Context,
    pub compiler: Compiler,
    pub limits: Limits,
    /// What `info` stands for, if that is only some cores of a CPU.
    _part: Option<SubDevice>,
}

impl Device {
    /// The devices that the options choose. There is at least one. A CPU uses up to `threads` cores.
    pub fn open(options: &OpenClOptions, threads: usize) -> Result<Vec<Self>, Error> {
        options
            .devices
            .among(opencl_devices()?)?
            .into_iter()
            .map(|info| Self::new(info, options, threads))
            .collect()
    }

    /// The same, but with no GPU there are none.
    pub fn open_gpus(options: &OpenClOptions, threads: usize) -> Result<Vec<Self>, Error> {
        let devices = opencl_devices().inspect_err(|error| log::debug!("{error}")).unwrap_or_default();
        let has_gpu = devices.iter().any(|info| info.kind == DeviceKind::Gpu);
        if has_gpu { Self::open(options, threads) } else { Ok(Vec::new()) }
    }

    fn new(mut info: DeviceInfo, options: &OpenClOptions, threads: usize) -> Result<Self, Error> {
        let part = info.hold_to(threads);
        log::debug!("opening {}", info.name);
        let context = Context::from_device(&info.handle).map_err(failed("opening the device"))?;
        let compiler = Compiler::new(&info, options);
        let limits = Limits::of(&info, options.portable, |source| compiler.builds(&context, source))?;
        log::debug!("{limits:?}");
        Ok(Self { info, options: options.clone(), context, compiler, limits, _part: part })
    }

    /// Removes this device's kernels from the cache on disk, so that they are built and tested afresh.
    pub fn forget_kernels(&self) {
        self.compiler.forget();
    }

    pub fn name(&self) -> &str {
        &self.info.name
    }
}

/// Makes an OpenCL error code into an [`Error`] that says what was being done.
fn failed(action: &str) -> impl Fn(ClError) -> Error {
    move |code| Error::Device(format!("{action} failed with {code}"))
}

/// `None` if there is no device, which is said past the test harness. With the corpus, no test is skipped.
#[cfg(test)]
pub(crate) fn unless_skipped<T>(opened: Result<T, Error>) -> Option<T> {
    use std::io::Write;

    match opened {
        Err(Error::NoDevice(cause)) if std::env::var_os("MULTIBEAM_CORPUS").is_none() => {
            std::io::stderr().write_all(format!("SKIPPED: {cause}\n").as_bytes()).unwrap();
            None
        }
        opened => Some(opened.unwrap()),
    }
}
