//! The CPU back end. Each thread screens whole pairs, using buffers that it keeps.
//!
//! 1. [`short_spectra`] or [`long_spectra`] makes the pair's spectra. While they are in the cache,
//!    [`spectrum_sink`] screens them for spikes and autocorrelations, and their powers are copied to
//!    [`strips`].
//! 2. [`gaussian`], [`triplet`] and [`pulse`] screen each bin's power over time. They work on a *strip* of 16
//!    bins at once, with one bin in each SIMD lane.
//!
//! That is the dense search. On the [coarse grid](super::coarse), [`coarse_spectra`] takes the place of step 1.

mod candidate_buffer;
mod coarse_lags;
mod coarse_spectra;
mod coarse_spikes;
mod gate;
mod gaussian;
mod long_spectra;
mod over_time;
mod pulse;
mod short_spectra;
mod sift;
mod sift_integers;
mod spectrum_sink;
mod strips;
#[cfg(test)]
mod tests;
mod triplet;
mod window;
mod worker;

pub(crate) use worker::screeners;
