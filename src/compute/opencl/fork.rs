//! Keeps a forked process away from the drivers that its parent has loaded. Their threads are gone, so a call would hang.

use std::process;
use std::sync::OnceLock;

use crate::error::Error;

struct Drivers {
    /// The process that has loaded them.
    owner: u32,
    have_gpu: bool,
}

static DRIVERS: OnceLock<Drivers> = OnceLock::new();

/// Notes that this process has loaded drivers.
pub(super) fn note_drivers(have_gpu: bool) {
    DRIVERS.get_or_init(|| Drivers { owner: process::id(), have_gpu });
}

pub(super) fn refuse_if_inherited() -> Result<(), Error> {
    const CAUSE: &str = "OpenCL was used before this process was forked, and its drivers do not survive that: \
                         spawn the process instead";
    match inherited() {
        Some(_) => Err(Error::NoDevice(CAUSE.to_owned())),
        None => Ok(()),
    }
}

/// Whether the parent had a GPU, which this process cannot use.
pub(super) fn has_lost_gpu() -> bool {
    inherited().is_some_and(|drivers| drivers.have_gpu)
}

fn inherited() -> Option<&'static Drivers> {
    DRIVERS.get().filter(|drivers| drivers.owner != process::id())
}
