//! Turns one subband's bins and spectra into hertz and seconds.

use std::ops::Range;

use crate::tones::grid::Grid;

/// Where a subband's bins and spectra lie in a recording.
pub(in crate::tones) struct Axes {
    pub grid: Grid,
    /// The centre of its channel.
    pub center_hz: f64,
    /// Its bin 0, counted from that centre.
    pub base_hz: f64,
    /// Its integration, counted from the recording's start.
    pub times_s: Range<f64>,
    /// The recording's start.
    pub start_jd: Option<f64>,
}

impl Axes {
    pub fn hz(&self, bin: f64) -> f64 {
        self.center_hz + (self.base_hz + bin * self.grid.bin_hz())
    }

    pub fn seconds(&self, time: f64) -> f64 {
        self.times_s.start + time * self.grid.spectrum_s
    }

    /// It chooses the noise that is made up for a subband.
    pub fn seed(&self) -> u64 {
        self.hz(0.0).to_bits() ^ self.times_s.end.to_bits().rotate_left(32)
    }
}
