//! The OpenCL back end.
//!
//! Three steps lead to a kernel, each in its own module: [`layout`] decides how the work is cut up,
//! [`source`] and [`codelet`] write the code, and [`compiler`] builds it. A [`Session`] then holds what
//! one workunit needs on the device, and each [`lane`] feeds one queue.

mod codelet;
mod compiler;
mod discovery;
mod lane;
mod launches;
mod layout;
mod limits;
mod queue;
mod records;
mod session;
mod source;

use std::path::PathBuf;

use opencl3::context::Context;
use opencl3::error_codes::ClError;

use crate::error::Error;
use compiler::Compiler;
pub use discovery::{DeviceInfo, DeviceKind, opencl_devices};
use limits::Limits;
pub(crate) use session::Session;

/// Options that matter only on an OpenCL device.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct OpenClOptions {
    /// An index into [`opencl_devices`]. By default, the best.
    pub device: Option<usize>,
    /// Use no more than every OpenCL 1.2 GPU offers.
    pub portable: bool,
    /// Keep compiled kernels in this folder.
    pub cache: Option<PathBuf>,
    /// Write the source of each kernel that is used to this folder.
    pub dump_kernels: Option<PathBuf>,
    /// Take a kernel's source from this folder, if it is there under the name that it is dumped with.
    pub load_kernels: Option<PathBuf>,
}

/// An open device, with the kernels that have been built for it so far.
pub(crate) struct Device {
    info: DeviceInfo,
    context: Context,
    compiler: Compiler,
    limits: Limits,
}

impl Device {
    /// The device that the options name, or else the best of any kind.
    pub fn open(options: &OpenClOptions) -> Result<Self, Error> {
        let devices = opencl_devices()?;
        let chosen =
            devices.iter().find(|info| options.device.map_or(info.preferred, |index| index == info.index));
        let missing = || {
            let (index, last) = (options.device.unwrap_or(0), devices.len() - 1);
            Error::NoDevice(format!("there is no OpenCL device {index}: they are numbered 0 to {last}"))
        };
        Self::new(chosen.ok_or_else(missing)?.clone(), options)
    }

    /// The best GPU, if there is one.
    pub fn open_best_gpu(options: &OpenClOptions) -> Result<Option<Self>, Error> {
        let devices = opencl_devices().inspect_err(|error| log::debug!("{error}")).unwrap_or_default();
        let best = devices.into_iter().find(|info| info.preferred && info.kind == DeviceKind::Gpu);
        best.map(|info| Self::new(info, options)).transpose()
    }

    fn new(info: DeviceInfo, options: &OpenClOptions) -> Result<Self, Error> {
        let context = Context::from_device(&info.handle).map_err(failed("opening the device"))?;
        let compiler = Compiler::new(&info, options);
        let limits = Limits::of(&info, options.portable, |source| compiler.builds(&context, source))?;
        log::debug!("{limits:?}");
        Ok(Self { info, context, compiler, limits })
    }

    pub fn name(&self) -> &str {
        &self.info.name
    }
}

/// Makes an OpenCL error code into an [`Error`] that says what was being done.
fn failed(action: &str) -> impl Fn(ClError) -> Error {
    move |code| Error::Device(format!("{action} failed with {code}"))
}
