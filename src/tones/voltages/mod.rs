//! Makes maps of cells from a recording of voltages, and takes signals out of its samples.
//!
//! The [`plan`] has a [`geometry`] for each stretch of the recording, and the integrations that cover it. The
//! [`schedule`] divides it into *groups* of subbands that fit in [`memory`]. The [`workers`] share two kinds of [`jobs`]:
//! to [cut] a group into a [`store`], and to [search](subband) one of its subbands. A back end [screens](screen) a
//! subband. The host fetches only one that is not quiet. It makes the [`spectra`] of that [`held`] subband,
//! [peels](peel) signals off its [`samples`] and flattens its noise in time, as a whole or in [`slices`], and notes the [`gains`] that this leaves a
//! tone with.

mod cut;
mod forecast;
mod gains;
mod geometry;
mod held;
mod inject;
mod jobs;
mod levels;
mod memory;
mod peel;
mod plan;
mod project;
mod samples;
mod schedule;
mod screen;
mod short_peaks;
mod slices;
mod spares;
mod spectra;
mod store;
mod strips;
mod subband;
mod workers;

pub(super) use memory::USUAL_BYTES;
pub(super) use schedule::Schedule;
pub(crate) use screen::known_answer::KernelShape;
pub(super) use strips::strips;
pub(super) use workers::run_workers;
