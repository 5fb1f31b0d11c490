//! OpenCL for any search: finding and opening devices, building kernels, and launching them.
//!
//! A search opens a [`Device`], and then for each of its kernels:
//!
//! 1. assembles the source with a [`source::SourceBuilder`], which can add an FFT of an [`fft::FftShape`];
//! 2. compiles it with [`Device::build`];
//! 3. declares its arguments with [`arguments::kernels`], and launches it on a [`queue::Queue`].

pub(crate) mod arguments;
pub(crate) mod buffer;
mod cache;
mod card;
mod codelet;
pub(crate) mod compiler;
#[cfg(test)]
pub(crate) mod declarations;
mod device;
mod discovery;
mod error;
pub(crate) mod fft;
mod fork;
pub(crate) mod limits;
mod options;
mod pacing;
pub(crate) mod queue;
pub(crate) mod source;
pub(crate) mod staging;

pub(crate) use device::Device;
pub use discovery::DeviceChoice;
pub(crate) use discovery::{DeviceInfo, DeviceKind, mesa_advice, opencl_devices};
#[cfg(test)]
pub(crate) use error::unless_skipped;
pub use options::OpenClOptions;
