//! The plan: everything about a search that follows from the header alone, as plain data.
//!
//! A search visits *pairs*, each of one chirp rate and one FFT length. Spikes and autocorrelations are sought
//! in each spectrum of a pair. Gaussians, triplets and pulses are the *searches over time*: they follow one
//! bin through the spectra.

pub(crate) mod folds;
pub(crate) mod gaussian;
mod length;
mod length_limits;
mod pairs;
mod search_plan;
mod summary;
pub(crate) mod windows;

pub(crate) use length::LengthPlan;
pub(crate) use search_plan::Plan;
pub(crate) use summary::{LengthSummary, PlanSummary};
