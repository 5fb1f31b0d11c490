//! The spectra and the tracks that are searched in one subband.
//!
//! Within a subband, frequency is counted in *bins* from its base, and time in *spectra*. A padded spectrum has a
//! *cell* at every half bin. *Width* number w adds up 2ʷ neighbouring bins, and its cells are 2ʷ times as far apart.
//!
//! A filterbank's spectra can be neither dechirped nor padded. They have one chirp rate, and their widths are the
//! *rungs* of a [`Ladder`]. Rungs 0 and 1 have a cell at every bin, and the later ones at every 2ʷ⁻¹ bins.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::sky::{Bins, Track};

/// Chirp rate number k takes out a drift of k times this many bins in a spectrum. A tone half-way between two rates
/// loses 12% of its power.
pub(super) const RATE_STEP_BINS: i32 = 3;
/// Tracks are reported on in [blocks](TrackBlock) of this many cells.
pub(super) const BLOCK_CELLS: usize = 512;
/// A rung's tracks move by up to this many of its widths in a spectrum. The next rung serves faster ones better.
pub(super) const RUNG_SLOPE: f64 = 1.5;
pub(super) const MAX_RUNGS: usize = 14;
/// The fast back ends make a lead's series from *short spectra*, which are not dechirped. A device's have this many bins, and a
/// track may move by this many of them in one.
pub(super) const SHORT_LENGTH: usize = 1024;
pub(super) const SHORT_DRIFT_BINS: f64 = 1.5;
/// With fewer spectra, a track's ends weigh so much that every drift is needed.
const FEWEST_FOR_EVEN_DRIFTS: usize = 8;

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
    /// How many cells of width 0 a track may move from the first spectrum to the last, once its chirp rate is taken out.
    pub reach_cells: usize,
    pub widths: usize,
    /// How many bins the Earth's turning can take a track's middle from the line between its ends. It moves no subband, and so
    /// is not stored.
    #[serde(skip)]
    pub bulge_bins: f64,
    /// It is present if the spectra are a filterbank's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ladder: Option<Ladder>,
}

/// What sets a filterbank's spectra apart. A tone that drifts is *smeared* over all the bins that it crosses in one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Ladder {
    pub bin_hz: f64,
    /// How many of the file's rows are added to make one spectrum.
    pub rows_in_spectrum: usize,
    /// The widest line that is searched for, in bins. Any wider rungs are for smeared tones.
    pub widest_line: usize,
    /// The noise in a bin is like the mean of this many independent powers, in each polarisation.
    pub averaged: f64,
    /// For each rung, the variance of its sums over what that would be if neighbouring bins were independent.
    pub spreads: [f32; MAX_RUNGS],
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
        self.ladder.map_or(self.spectrum_s.recip(), |ladder| ladder.bin_hz)
    }

    pub fn integration_s(&self) -> f64 {
        self.spectra as f64 * self.spectrum_s
    }

    pub fn rates(&self) -> RangeInclusive<i32> {
        -self.fastest_rate..=self.fastest_rate
    }

    /// The fastest drift that any track has.
    pub fn max_drift_hz_per_s(&self) -> f64 {
        self.max_drift_bins() * self.unit_drift_hz_per_s()
    }

    /// The drift that moves a tone by one bin in one spectrum.
    pub fn unit_drift_hz_per_s(&self) -> f64 {
        self.bin_hz() / self.spectrum_s
    }

    /// The fastest drift, as bins in one spectrum.
    pub fn max_drift_bins(&self) -> f64 {
        let dechirped = f64::from(RATE_STEP_BINS * self.fastest_rate);
        dechirped + self.reach_cells as f64 / (self.cells_per_bin() * (self.spectra - 1)) as f64
    }

    /// The cell at which a tone of this chirp rate starts a spectrum, if it starts the first one at cell 0.
    pub fn shear(&self, rate: i32, spectrum: usize) -> i64 {
        i64::from(2 * RATE_STEP_BINS * rate) * spectrum as i64
    }

    /// At width 0.
    pub fn cells_per_bin(&self) -> usize {
        if self.ladder.is_some() { 1 } else { 2 }
    }

    /// How many cells of width 0 lie between two of a width's own.
    pub fn cell_step(&self, width: usize) -> usize {
        if self.ladder.is_some() { 1 << width.saturating_sub(1) } else { 1 << width }
    }

    pub fn cells(&self, width: usize) -> usize {
        self.cells_per_bin() * self.length / self.cell_step(width)
    }

    /// How many of a width's cells a track may move, either way.
    pub fn reach(&self, width: usize) -> usize {
        let of_rung = (RUNG_SLOPE * ((self.spectra - 1) << width) as f64).ceil() as usize;
        let reach = if self.ladder.is_some() { self.reach_cells.min(of_rung) } else { self.reach_cells };
        reach.div_ceil(self.cell_step(width)).next_multiple_of(self.drift_step(width))
    }

    /// How many cells apart a width's neighbouring tracks end. Leaving out every other one costs a narrow tone under 2% of its
    /// power, which following up gives back.
    pub fn drift_step(&self, width: usize) -> usize {
        if width == 0 && self.ladder.is_none() && self.spectra >= FEWEST_FOR_EVEN_DRIFTS { 2 } else { 1 }
    }

    /// The cells that each of a width's tracks moves from the first spectrum to the last.
    pub fn drifts(&self, width: usize) -> impl Iterator<Item = i32> + use<> {
        let reach = self.reach(width) as i32;
        (-reach..=reach).step_by(self.drift_step(width))
    }

    /// The line of the track that starts at this cell of a block, and moves by `drift` cells.
    pub fn line_of(&self, block: TrackBlock, cell: usize, drift: i32) -> Track<Bins> {
        let cell_bins = self.cell_step(block.width) as f64 / self.cells_per_bin() as f64;
        let drift_left = f64::from(drift) * cell_bins / (self.spectra - 1) as f64;
        let first_bin = (block.index * BLOCK_CELLS + cell) as f64 * cell_bins;
        // The drift that is left moves a tone's peak to where it is half-way through the spectrum.
        let start = first_bin + (f64::from(1 << block.width) - 1.0 - drift_left) / 2.0;
        Track::starting_at(start, f64::from(RATE_STEP_BINS * block.rate) + drift_left)
    }

    /// Whether it has phases, and none of its tracks is too fast for short spectra. Only the plain back end searches spectra
    /// that are under four times as long as those, and it needs none.
    pub fn can_follow_up(&self) -> bool {
        let shortening = self.length / SHORT_LENGTH;
        self.ladder.is_none()
            && (shortening < 4 || self.max_drift_bins() <= SHORT_DRIFT_BINS * shortening.pow(2) as f64)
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

    /// How many powers a bin holds in each polarisation.
    pub fn averaged(&self) -> f64 {
        self.ladder.map_or(1.0, |ladder| ladder.averaged)
    }

    /// The same in all polarisations together. It is also the mean of their sum, since each has a mean of 1.
    pub fn powers_in_bin(&self) -> f64 {
        self.polarisations as f64 * self.averaged()
    }

    /// The standard deviation of the noise in a bin and a polarisation, over its mean.
    pub fn deviation(&self) -> f64 {
        self.averaged().sqrt().recip()
    }

    /// The variance of a sum of this many neighbouring bins, over that of as many independent ones.
    pub fn spread(&self, bins: usize) -> f64 {
        let rung = (bins.next_power_of_two().ilog2() as usize).min(self.widths - 1);
        self.ladder.map_or(1.0, |ladder| ladder.spreads[rung].into())
    }

    /// How many powers a track adds up.
    pub fn terms(&self, width: usize) -> f64 {
        (self.spectra << width) as f64 * self.powers_in_bin()
    }

    /// The widest line that is searched for, in bins.
    pub fn widest_line(&self) -> usize {
        self.ladder.map_or(1 << (self.widths - 1), |ladder| ladder.widest_line)
    }

    /// The bins over which a tone of this drift is smeared, however well its drift is known.
    pub fn smear(&self, drift: f64) -> f64 {
        if self.ladder.is_some() { drift.abs().min(self.length as f64 / 4.0) } else { 0.0 }
    }

    /// The bins that hold a line of this width and drift. With no padding, even a pure tone may lie between two.
    pub fn line_bins(&self, width: usize, drift: f64) -> usize {
        match self.ladder {
            Some(_) => (width as f64).hypot(self.smear(drift)).round() as usize + 1,
            None => width,
        }
    }

    /// How finely a tone of this drift is resolved, in bins. Its limit is worse by the root of that.
    pub fn resolution(&self, drift: f64) -> f64 {
        (self.smear(drift) / 2.0).max(1.0)
    }
}
