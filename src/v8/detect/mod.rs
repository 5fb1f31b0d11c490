//! The search in plain code. Every number in a result comes from here.
//!
//! These functions use scalar transforms, the `libm` crate and a fixed order of summation, so they
//! give the same bits on every machine. Back ends only tell them where to look.

pub(crate) mod baseline;
pub(crate) mod gaussian;
pub(crate) mod locate;
pub(crate) mod mask;
pub(crate) mod peaks;
pub(crate) mod power;
pub(crate) mod pulse;
pub(crate) mod triplet;

use crate::formats::signal::Detail;

/// A signal as a detector sees it: in bins and spectra, not yet in the sky.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RawSignal {
    /// What it competes for best with.
    pub score: f32,
    pub reported: bool,
    pub peak_power: f32,
    pub mean_power: f32,
    /// Counted from the first sample.
    pub time_s: f64,
    /// An autocorrelation has none.
    pub bin: Option<usize>,
    pub detail: Detail,
}

/// Where a series of powers over time was taken.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    pub bin: usize,
    pub first_spectrum: usize,
    /// The duration of one spectrum.
    pub spectrum_s: f64,
}

impl Origin {
    /// The middle of the spectrum at this place in the series.
    fn time_s(&self, place: f64) -> f64 {
        (self.first_spectrum as f64 + place + 0.5) * self.spectrum_s
    }
}

fn sum<'a>(values: impl IntoIterator<Item = &'a f32>) -> f64 {
    values.into_iter().map(|&value| f64::from(value)).sum()
}

pub(crate) fn mean(values: &[f32]) -> f32 {
    (sum(values) / values.len() as f64) as f32
}

/// The highest of some powers.
#[inline(always)]
pub(crate) fn highest(values: &[f32]) -> f32 {
    // Powers are not negative, so their bits sort as they do, and integer maxima vectorise.
    f32::from_bits(values.iter().map(|value| value.to_bits()).max().unwrap_or(0))
}
