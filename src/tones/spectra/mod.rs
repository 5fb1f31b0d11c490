//! Makes maps of cells from a filterbank's spectra, and takes signals out of them.
//!
//! A [`probe`] of the file tells what its header does not, and the [`plan`] divides its band into subbands that overlap. Each
//! of the [`workers`] slides a [`window`] along some of those. A [`glance`] is enough for most: their noise is what the probe
//! has seen, and the [`screen`] finds no high track.
//!
//! Any other [`subband`] is [flattened](flatten) with care. That measures the [`levels`] of its noise, the [`profile`] of that
//! along the band, and its [`scatter`]. The rounds then search the [`flat`] spectra from their [`peaks`] on, and each signal is
//! taken out with its [`leakage`].

mod flat;
mod flatten;
mod forecast;
mod glance;
mod inject;
mod interpolation;
mod lanes;
mod leakage;
mod levels;
mod originals;
mod peaks;
mod plan;
mod probe;
mod profile;
mod scatter;
mod screen;
mod strips;
mod subband;
#[cfg(test)]
mod tests;
mod window;
mod workers;

pub(super) use forecast::{forecast, is_quicker_on_cpu};
pub(crate) use inject::SmearedTone;
pub(super) use plan::plan;
pub(super) use probe::Probe;
pub(super) use screen::check_device;
pub(super) use strips::strips;
pub(super) use workers::run_workers;
