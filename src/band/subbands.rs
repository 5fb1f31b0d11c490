//! How a channel is divided into subbands, and the sizes of the blocks in which it is filtered.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The samples of one subband in a block, which is also its number of bins.
pub(crate) const BLOCK: usize = 2048;
/// The bins of a subband's own range, and of the margin on each side of it.
const OWN_BINS: usize = 1920;
const MARGIN_BINS: usize = (BLOCK - OWN_BINS) / 2;
/// The part of a margin that is flat, as a share of the own range's width.
pub(crate) const FLAT_MARGIN: f64 = 44.0 / OWN_BINS as f64;
/// How many of a subband's samples the filter reaches to each side. That many are dropped at each end of a block.
pub(crate) const REACH: usize = 256;
/// The samples that each block adds to a subband.
pub(crate) const HOP: usize = BLOCK - 2 * REACH;
/// The noise is measured in *cells* of this many bins.
pub(super) const CELL_BINS: usize = 4;

/// A subband's sample falls on one of the channel's once in this many, and a span must start at such a sample.
pub(crate) const ALIGNMENT: u64 = 16;

/// How a channel is divided. Subbands are numbered from the lowest up, and frequencies are counted from the
/// channel's centre.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Subbands {
    pub count: usize,
    pub channel_rate_hz: f64,
    /// Real samples hold nothing below the centre but a mirror image.
    pub is_complex: bool,
}

impl Subbands {
    /// The sample rate of each subband.
    pub fn rate_hz(&self) -> f64 {
        self.width_hz() * BLOCK as f64 / OWN_BINS as f64
    }

    /// The width of each subband's own range.
    pub fn width_hz(&self) -> f64 {
        self.channel_rate_hz / self.count as f64
    }

    /// The lowest frequency of a subband, margin included. In its samples this is 0 Hz.
    pub fn base_hz(&self, subband: usize) -> f64 {
        self.first_bin(subband) as f64 * self.bin_hz()
    }

    /// The part of the channel that a subband answers for. It is empty in the mirror image of real samples.
    pub fn own_hz(&self, subband: usize) -> Range<f64> {
        let [low, high] = [subband, subband + 1].map(|edge| self.first_bin(edge) + MARGIN_BINS as i64);
        low.max(self.recorded_bins().start) as f64 * self.bin_hz()..high as f64 * self.bin_hz()
    }

    /// How many samples a subband has, in the time of this many of the channel's.
    pub fn samples_in(&self, channel_samples: u64) -> u64 {
        (u128::from(channel_samples) * BLOCK as u128 / self.block_length() as u128) as u64
    }

    /// How many of the channel's samples there are to each of a subband's.
    pub fn decimation(&self) -> f64 {
        self.block_length() as f64 / BLOCK as f64
    }

    /// The channel's sample on which one of a subband's falls. That must be a multiple of [`ALIGNMENT`].
    pub fn channel_sample(&self, subband_sample: i64) -> i64 {
        (subband_sample as f64 * self.decimation()) as i64
    }

    /// The channel's samples in a block.
    pub fn block_length(&self) -> usize {
        self.count * OWN_BINS
    }

    pub(super) fn bin_hz(&self) -> f64 {
        self.width_hz() / OWN_BINS as f64
    }

    /// A subband's lowest bin in the block's spectrum. It is a multiple of 4, so that this frequency makes whole
    /// turns from one block to the next, and the blocks join with no change of phase.
    pub fn first_bin(&self, subband: usize) -> i64 {
        (subband * OWN_BINS) as i64 - (self.block_length() / 2 + MARGIN_BINS) as i64
    }

    /// The bins that hold the recording's band.
    pub(super) fn recorded_bins(&self) -> Range<i64> {
        let half = self.block_length() as i64 / 2;
        if self.is_complex { -half..half } else { 0..half }
    }
}
