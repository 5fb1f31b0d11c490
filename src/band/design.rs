//! What the bank learns from a span of a channel before it cuts any of it.

use super::filter::Filter;
use super::input::Cleaning;
use super::subbands::Subbands;

/// What a search needs of its subbands.
#[derive(Clone, Copy)]
pub(crate) struct Purpose {
    /// A carrier is turned down to this many times the noise of a whole subband.
    pub loudest_carrier: f32,
    /// The most blocks from which the noise's shape is measured.
    pub most_probes: u64,
    /// Whether a steady mean is taken out of the samples. Otherwise it is a carrier like any other.
    pub removes_offset: bool,
    /// Whether each frequency's loudest probe is left out of the noise. Among few probes, a sweep would leave a hump at each.
    pub ignores_sweeps: bool,
}

impl Purpose {
    /// Eight bits can hold no louder carrier, and the autocorrelation search would see the errors of fewer probes.
    pub const WORKUNITS: Self =
        Self { loudest_carrier: 4.0, most_probes: u64::MAX, removes_offset: true, ignores_sweeps: false };
}

/// How one span of one channel and polarisation is cleaned and filtered.
pub(crate) struct Design {
    pub(super) subbands: Subbands,
    pub cleaning: Cleaning,
    /// What the samples are multiplied by, to give them a power of about 1.
    pub scale: f32,
    pub(super) first_subband: usize,
    pub(super) filters: Vec<Filter>,
    /// Whether the samples have a steady mean.
    pub has_offset: bool,
}

impl Design {
    pub fn filter(&self, subband: usize) -> &Filter {
        &self.filters[subband - self.first_subband]
    }

    /// The highest contrast of any of its filters.
    pub fn contrast(&self) -> f32 {
        self.filters.iter().map(|filter| filter.contrast).fold(1.0, f32::max)
    }

    /// The power of the mean that is taken out of the samples, over that of the rest of one subband.
    pub(super) fn offset_power(&self) -> f32 {
        (self.cleaning.offset * self.scale).norm_sqr() * self.subbands.count as f32
    }
}
