//! The plan: everything about a search that follows from the header alone, as plain data.

pub(crate) mod folds;
pub(crate) mod gamma;
pub(crate) mod gaussian;
mod pairs;
mod summary;
pub(crate) mod windows;

use crate::error::{Error, InputError};
use crate::formats::signal::Kind;
use crate::formats::workunit::Workunit;
use crate::formats::workunit::header::{Header, PeakRules};
use folds::Folds;
use gaussian::GaussianPlan;
use pairs::Reach;
pub(crate) use summary::{LengthSummary, PlanSummary};
use windows::Windows;

#[derive(Debug)]
pub(crate) struct Plan {
    pub header: Header,
    /// In the order of the search.
    pub pairs: Vec<Pair>,
    /// One for each of the header's FFT lengths.
    pub lengths: Vec<LengthPlan>,
    /// Present if any length gets the Gaussian search.
    pub gaussian: Option<GaussianPlan>,
}

/// One chirp rate with one FFT length.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair {
    pub chirp_hz_per_s: f64,
    /// An index into [`Plan::lengths`].
    pub length_index: usize,
    /// A drift scan folds only every other pair of a length.
    pub pulses: bool,
}

/// The searches that one FFT length gets.
#[derive(Debug)]
pub(crate) struct LengthPlan {
    pub length: usize,
    pub spectra: usize,
    pub spikes: bool,
    pub autocorr: Option<PeakRules>,
    pub gaussians: bool,
    pub triplets: bool,
    pub folds: Option<Folds>,
    pub windows: Windows,
}

impl Plan {
    pub fn of(workunit: &Workunit) -> Result<Self, Error> {
        Self::new(&workunit.header).map_err(|fault| fault.in_file(&workunit.path))
    }

    pub fn new(header: &Header) -> Result<Self, InputError> {
        let reach = Reach::new(header);
        let lengths = header.lengths.iter().map(|&length| LengthPlan::new(header, &reach, length));
        let lengths = lengths.collect::<Result<Vec<_>, _>>()?;
        let fits = lengths.iter().any(|length| length.gaussians);
        Ok(Self {
            header: header.clone(),
            gaussian: fits.then(|| GaussianPlan::new(header)).transpose()?,
            pairs: pairs::walk(header, &reach)?,
            lengths,
        })
    }

    pub fn length_of(&self, pair: usize) -> &LengthPlan {
        &self.lengths[self.pairs[pair].length_index]
    }

    pub fn searches(&self, pair: usize, kind: Kind) -> bool {
        self.length_of(pair).searches(kind) && (kind != Kind::Pulse || self.pairs[pair].pulses)
    }

    /// A pair's nominal arithmetic. The weights follow the time that each stage takes, on a CPU or a GPU.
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

    /// The dechirping phase at sample `n` is this times `n²`, in units of 2⁻⁶⁴ turn. The product wraps
    /// with the phase, so it stays exact where single precision would not.
    pub fn chirp_phase(&self, pair: usize) -> u64 {
        self.phase_of(self.pairs[pair].chirp_hz_per_s)
    }

    /// The same for any rate.
    pub fn phase_of(&self, chirp_hz_per_s: f64) -> u64 {
        // Version 8 rounds the rate here, and only here.
        let rate = f64::from(chirp_hz_per_s as f32);
        let sample_rate = self.header.band.sample_rate_hz;
        let turns = (0.5 * rate / (sample_rate * sample_rate)).fract();
        (turns * (1u128 << 64) as f64).round() as i128 as u64
    }
}

impl LengthPlan {
    fn new(header: &Header, reach: &Reach, length: usize) -> Result<Self, InputError> {
        let windows = Windows::new(header, length);
        let rules = &header.triplet;
        let shortest = rules.min_window.max((3.0 * rules.thresh).ceil() as usize);
        let triplets = (shortest..=rules.max_window).contains(&windows.length);
        let pulses = reach.has_pulses(length);
        if triplets || pulses {
            windows.check(length)?;
        }
        Ok(Self {
            length,
            spectra: header.sample_count / length,
            spikes: length as f64 >= header.spike.thresh.ceil(),
            autocorr: header.autocorr.filter(|(only, _)| *only == length).map(|(_, rules)| rules),
            gaussians: reach.has_gaussians(length),
            triplets,
            folds: pulses.then(|| Folds::new(windows.length, header.pulse.thresh)),
            windows,
        })
    }

    pub fn searches(&self, kind: Kind) -> bool {
        match kind {
            Kind::Spike => self.spikes,
            Kind::Autocorr => self.autocorr.is_some(),
            Kind::Gaussian => self.gaussians,
            Kind::Pulse => self.folds.is_some(),
            Kind::Triplet => self.triplets,
        }
    }

    pub fn is_searched_over_time(&self) -> bool {
        self.gaussians || self.triplets || self.folds.is_some()
    }

    /// The folds of this pair, if it is searched for pulses.
    pub fn folds_for(&self, pair: &Pair) -> Option<&Folds> {
        self.folds.as_ref().filter(|_| pair.pulses)
    }
}
