//! The *plain detectors*: the search in straightforward code. Every number in a result comes from here.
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

pub(crate) use crate::compute::cpu::highest;
use crate::formats::signal::Detail;

/// A signal as a detector finds it, in bins and seconds. [`locate::locate`] adds its frequency, date and
/// direction.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RawSignal {
    /// The value by which the signal competes to be the best of its kind.
    pub score: f32,
    /// Whether the signal passes the thresholds for being reported.
    pub reported: bool,
    pub peak_power: f32,
    pub mean_power: f32,
    /// The signal's time, counted from the first sample.
    pub time_s: f64,
    /// The signal's frequency bin, or `None` for an autocorrelation, which has none.
    pub bin: Option<usize>,
    pub detail: Detail,
}

/// Where a window of powers over time comes from: its bin, and the spectrum at which it starts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    pub bin: usize,
    pub first_spectrum: usize,
    /// The duration of one spectrum.
    pub spectrum_s: f64,
}

impl Origin {
    /// The time of the middle of the spectrum at this index in the window.
    fn time_s(&self, index: f64) -> f64 {
        (self.first_spectrum as f64 + index + 0.5) * self.spectrum_s
    }
}

/// Adds the values in order, in double precision.
fn sum<'a>(values: impl IntoIterator<Item = &'a f32>) -> f64 {
    values.into_iter().map(|&value| f64::from(value)).sum()
}

pub(crate) fn mean(values: &[f32]) -> f32 {
    (sum(values) / values.len() as f64) as f32
}
