//! How a channel is divided into subbands, and each of those into bins and spectra.

use serde::{Deserialize, Serialize};

use super::grid::Grid;
use crate::band::Subbands;

/// A channel's subbands, and the grid on which each is searched. A filterbank counts as one channel.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Geometry {
    pub subbands: Subbands,
    pub grid: Grid,
}

impl Geometry {
    /// How many samples a subband has in a second. For a filterbank, its rows count as samples.
    pub fn rate_hz(&self) -> f64 {
        match self.grid.ladder {
            Some(ladder) => ladder.rows_in_spectrum as f64 / self.grid.spectrum_s,
            None => self.subbands.rate_hz(),
        }
    }

    /// A subband's bin 0, counted from the channel's centre.
    pub fn base_hz(&self, subband: usize) -> f64 {
        let Some(ladder) = self.grid.ladder else { return self.subbands.base_hz(subband) };
        let own_hz = self.subbands.own_hz(subband);
        own_hz.start.midpoint(own_hz.end) - (self.grid.length - 1) as f64 / 2.0 * ladder.bin_hz
    }
}
