//! Version 8's OpenCL back end.
//!
//! A [`Session`] puts one workunit on one device, and makes the workers that screen it. A worker sends a
//! range of pairs to the device as *jobs*, one for each pair. It launches the kernels of `kernels/v8/` on
//! batches of jobs that share an FFT length, and reads back only the *records* of their candidates. On the
//! [coarse grid](super::coarse) a job is one coarse rate, and its records are suspects.
//!
//! Powers are stored as `power[job][spectrum][column]`. A *column* is one bin's powers through time, but
//! columns need not be in the order of their bins.

mod coarse_launches;
mod kernels;
mod launches;
mod layout;
mod memory;
mod over_time_launches;
mod parameters;
mod records;
mod session;
mod setup;
mod source;
mod worker;

pub(crate) use session::{MAX_WORKERS, Session};
