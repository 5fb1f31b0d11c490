//! Makes maps of cells from a recording of voltages, and takes signals out of its samples.
//!
//! The [`plan`] is plain data: a [`geometry`] for each stretch of the recording, and the integrations that cover it. The
//! [`schedule`] divides it into *groups* of subbands that fit in [`memory`]. Each of the [`workers`] takes a group,
//! [cuts](cut) it into a [`store`], and [searches](subband) its subbands one by one. A back end [screens](screen) a
//! subband. For confirming, the host makes its [`spectra`], and [peels](peel) signals off its [`samples`]. The [`tally`]
//! gathers what is found.

mod cut;
mod forecast;
mod geometry;
mod levels;
mod memory;
mod ownership;
mod peel;
mod plan;
mod samples;
mod schedule;
mod screen;
mod spectra;
mod store;
mod strips;
mod subband;
mod tally;
mod workers;

pub(crate) use forecast::Forecast;
pub(super) use memory::USUAL_BYTES;
pub(super) use plan::{OVERLAP, Plan};
pub(super) use schedule::Schedule;
pub(crate) use screen::known_answer::KernelShape;
pub(super) use strips::strips;
pub(crate) use strips::{Strip, StripRequest};
pub(crate) use tally::Tally;
pub(super) use workers::run_workers;
