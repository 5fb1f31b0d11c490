//! How the fast back ends make a lead's series from short spectra.
//!
//! A lead hardly moves in a short spectrum. So its value there is interpolated from the nearest [`TAPS`] bins, and then the
//! phase that the lead has in the spectrum's middle is taken out. A sample of the series is the sum of a few such values.

use crate::compute::opencl::arguments::shared_structs;
use crate::tones::follow_up::SAMPLES_IN_SPECTRUM;
use crate::tones::grid::Grid;
use crate::tones::stack::map::Lead;
use crate::tones::voltages::samples::NOISE_AMPLITUDE;

pub(super) const TAPS: usize = 8;
/// The share of the power that they hold, on average. It is never under 95%.
const TAPS_SHARE: f64 = 0.975;

/// What makes the noise of a series 1, if that of the subband has this level.
pub(super) fn series_scale(grid: &Grid, level: f64) -> f32 {
    let samples = (grid.length / SAMPLES_IN_SPECTRUM) as f64;
    (TAPS_SHARE * samples * level).sqrt().recip() as f32 / NOISE_AMPLITUDE
}

shared_structs! {
    /// A lead's phase at a subband's sample n is (`frequency` + `chirp` n) n, in units of 2⁻⁶⁴ turn.
    pub(super) struct ShortTrack {
        pub frequency: u64,
        pub chirp: u64,
    }
}

impl ShortTrack {
    pub fn of(lead: &Lead, grid: &Grid) -> Self {
        let curve = lead.curve(grid);
        let length = grid.length as f64;
        let in_units = |turns: f64| (turns * (1u128 << 64) as f64).round() as i128 as u64;
        Self {
            frequency: in_units(curve.at(0.0) / length),
            chirp: in_units(curve.drift_at(0.0) / (2.0 * length * length)),
        }
    }

    #[inline(always)]
    pub fn phase_at(self, sample: u64) -> u64 {
        self.chirp.wrapping_mul(sample).wrapping_add(self.frequency).wrapping_mul(sample)
    }

    /// In 2⁻⁶⁴ of the sample rate.
    #[inline(always)]
    pub fn frequency_at(self, sample: u64) -> u64 {
        self.chirp.wrapping_mul(2 * sample).wrapping_add(self.frequency)
    }
}
