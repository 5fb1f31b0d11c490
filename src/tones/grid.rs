//! The spectra and the tracks that are searched in one subband.
//!
//! Within a subband, frequency is counted in *bins* from its base, and time in *spectra*. A padded spectrum has a
//! *cell* at every half bin. *Width* number w adds up 2ʷ neighbouring bins, and its cells are 2ʷ times as far apart.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// Chirp rate number k takes out a drift of k times this many bins in a spectrum. A tone half-way between two rates
/// loses 12% of its power.
pub(super) const RATE_STEP_BINS: i32 = 3;
/// Tracks are reported on in [blocks](TrackBlock) of this many cells.
pub(super) const BLOCK_CELLS: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Grid {
    pub spectrum_s: f64,
    /// The bins of one spectrum.
    pub length: usize,
    /// The spectra in one integration.
    pub spectra: usize,
    pub polarisations: usize,
    /// The chirp rates are numbered from minus this to this.
    pub fastest_rate: i32,
    /// How many cells a track may move from the first spectrum to the last, once its chirp rate is taken out.
    pub reach_cells: usize,
    pub widths: usize,
}

/// The tracks of one chirp rate and width that start in one run of [`BLOCK_CELLS`] cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct TrackBlock {
    pub rate: i32,
    pub width: usize,
    pub index: usize,
}

impl Grid {
    pub fn bin_hz(&self) -> f64 {
        self.spectrum_s.recip()
    }

    pub fn integration_s(&self) -> f64 {
        self.spectra as f64 * self.spectrum_s
    }

    pub fn rates(&self) -> RangeInclusive<i32> {
        -self.fastest_rate..=self.fastest_rate
    }

    /// The fastest drift that any track has.
    pub fn max_drift_hz_per_s(&self) -> f64 {
        self.max_drift_bins() * self.bin_hz().powi(2)
    }

    /// The same, as bins in one spectrum.
    pub fn max_drift_bins(&self) -> f64 {
        let dechirped = f64::from(RATE_STEP_BINS * self.fastest_rate);
        dechirped + self.reach_cells as f64 / (2 * self.spectra - 2) as f64
    }

    /// The cell at which a tone of this chirp rate starts a spectrum, if it starts the first one at cell 0.
    pub fn shear(&self, rate: i32, spectrum: usize) -> i64 {
        i64::from(2 * RATE_STEP_BINS * rate) * spectrum as i64
    }

    pub fn cells(&self, width: usize) -> usize {
        (2 * self.length) >> width
    }

    /// How many of a width's cells a track may move, either way.
    pub fn reach(&self, width: usize) -> usize {
        self.reach_cells.div_ceil(1 << width)
    }

    pub fn block_cells(&self, width: usize) -> usize {
        self.cells(width).min(BLOCK_CELLS)
    }

    pub fn block_count(&self, width: usize) -> usize {
        self.cells(width).div_ceil(BLOCK_CELLS)
    }

    /// The blocks of one chirp rate.
    pub fn blocks(&self, rate: i32) -> impl Iterator<Item = TrackBlock> {
        (0..self.widths).flat_map(move |width| {
            (0..self.block_count(width)).map(move |index| TrackBlock { rate, width, index })
        })
    }

    /// The blocks of these chirp rates, in the order in which a back end gives their scores.
    pub fn blocks_of(&self, rates: &[i32]) -> impl Iterator<Item = TrackBlock> {
        rates.iter().flat_map(|&rate| self.blocks(rate))
    }

    /// How many independent powers a track adds up.
    pub fn terms(&self, width: usize) -> f64 {
        ((self.spectra * self.polarisations) << width) as f64
    }
}
