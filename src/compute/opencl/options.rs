//! The options of a search on OpenCL devices.

use std::path::PathBuf;
use std::time::Duration;

use super::discovery::DeviceChoice;

/// Options that matter only on an OpenCL device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OpenClOptions {
    /// The devices that share each search.
    pub devices: DeviceChoice,
    /// The longest that one launch should take, so that a display on the same card stays responsive. By
    /// default 15 ms.
    pub(crate) max_launch_time: Duration,
    /// The most memory that the search's buffers may take on each device. By default they take up to
    /// 448 MiB, and more only if the search cannot run in less.
    pub max_memory_bytes: Option<usize>,
    /// Use no more resources than every OpenCL 1.2 GPU offers.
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
