//! The plan of a whole search: its pairs in order, and what each of them is searched for.

use super::gaussian::GaussianPlan;
use super::length::LengthPlan;
use super::length_limits::LengthLimits;
use super::pairs::{self, Pair};
use crate::error::{Error, InputError};
use crate::formats::signal::Kind;
use crate::formats::workunit::Workunit;
use crate::formats::workunit::header::Header;

/// Everything about a search that follows from the workunit's header.
#[derive(Debug)]
pub(crate) struct Plan {
    pub header: Header,
    /// Every pair, in the order of the search. Elsewhere a pair is given by its index here.
    pub pairs: Vec<Pair>,
    /// One entry for each of the header's FFT lengths.
    pub lengths: Vec<LengthPlan>,
    /// Present if any length gets the Gaussian search.
    pub gaussian: Option<GaussianPlan>,
}

impl Plan {
    /// Plans the search of a workunit. An error names the workunit's file.
    pub fn of(workunit: &Workunit) -> Result<Self, Error> {
        Self::new(&workunit.header).map_err(|fault| fault.in_file(&workunit.path))
    }

    /// Plans the search that a header asks for. Fails, naming the field, if the header defines no usable
    /// search.
    pub fn new(header: &Header) -> Result<Self, InputError> {
        let limits = LengthLimits::new(header);
        let lengths = header.lengths.iter().map(|&length| LengthPlan::new(header, &limits, length));
        let lengths = lengths.collect::<Result<Vec<_>, _>>()?;
        let has_gaussians = lengths.iter().any(|length| length.gaussians);
        Ok(Self {
            header: header.clone(),
            gaussian: has_gaussians.then(|| GaussianPlan::new(header)).transpose()?,
            pairs: pairs::in_search_order(header, &limits)?,
            lengths,
        })
    }

    /// The longest FFT in which spikes are searched for.
    pub(crate) fn longest_spike_fft(&self) -> Option<usize> {
        self.lengths.iter().filter(|length| length.spikes).map(|length| length.length).max()
    }

    /// The plan for a pair's FFT length.
    pub fn length_of(&self, pair: usize) -> &LengthPlan {
        &self.lengths[self.pairs[pair].length_index]
    }

    /// Whether a pair is searched for this kind of signal.
    pub fn searches(&self, pair: usize, kind: Kind) -> bool {
        self.length_of(pair).searches(kind) && (kind != Kind::Pulse || self.pairs[pair].pulses)
    }

    /// A nominal count of the arithmetic operations in a pair. Each stage is weighted by the time that it
    /// takes, on a CPU or a GPU.
    pub fn operations(&self, pair: usize) -> f64 {
        let length = self.length_of(pair);
        let extra = |searched: bool, operations: f64| if searched { operations } else { 0.0 };
        let window = length.windows.length as f64;
        let folding = || 30.0 + 0.4 * window * window * length.windows.count() as f64 / length.spectra as f64;
        let per_sample = 100.0
            + extra(length.autocorr.is_some(), 50.0)
            + extra(length.gaussians, 40.0)
            + extra(length.is_searched_over_time(), 25.0)
            + if self.pairs[pair].pulses { folding() } else { 0.0 };
        per_sample * self.header.sample_count as f64
    }

    /// The coefficient of a pair's chirp: the dechirping phase at sample `n` is this times `n²`, in units of
    /// 2⁻⁶⁴ turn. The integer product wraps round just as the phase does, so it stays exact where single
    /// precision would not.
    pub fn chirp_phase(&self, pair: usize) -> u64 {
        self.phase_of(self.pairs[pair].chirp_hz_per_s)
    }

    /// Like [`Self::chirp_phase`], for any chirp rate.
    pub fn phase_of(&self, chirp_hz_per_s: f64) -> u64 {
        // Version 8 rounds the rate to single precision for dechirping, and nowhere else.
        let rate = f64::from(chirp_hz_per_s as f32);
        let sample_rate = self.header.band.sample_rate_hz;
        let turns = (0.5 * rate / (sample_rate * sample_rate)).fract();
        (turns * (1u128 << 64) as f64).round() as i128 as u64
    }
}
