//! Which searches one FFT length gets, and with which windows and periods.

use super::folds::Folds;
use super::length_limits::LengthLimits;
use super::windows::Windows;
use crate::error::InputError;
use crate::formats::signal::Kind;
use crate::formats::workunit::header::{Header, PeakRules};

/// The searches that one FFT length gets.
#[derive(Debug)]
pub(crate) struct LengthPlan {
    /// The FFT length, which is the number of bins in a spectrum.
    pub length: usize,
    /// How many spectra the samples make.
    pub spectra: usize,
    pub spikes: bool,
    /// The rules of the autocorrelation search, if it is made at this length.
    pub autocorr: Option<PeakRules>,
    pub gaussians: bool,
    pub triplets: bool,
    /// The periods of the pulse search, if it is made at this length.
    pub folds: Option<Folds>,
    /// The windows in which triplets and pulses are sought.
    pub windows: Windows,
}

impl LengthPlan {
    pub(super) fn new(header: &Header, limits: &LengthLimits, length: usize) -> Result<Self, InputError> {
        let windows = Windows::new(header, length);
        let rules = &header.triplet;
        let shortest = rules.min_window.max((3.0 * rules.thresh).ceil() as usize);
        let triplets = (shortest..=rules.max_window).contains(&windows.length);
        let pulses = limits.has_pulses(length);
        if triplets || pulses {
            windows.check(length)?;
        }
        Ok(Self {
            length,
            spectra: header.sample_count / length,
            spikes: length as f64 >= header.spike.thresh.ceil(),
            autocorr: header.autocorr.filter(|(only, _)| *only == length).map(|(_, rules)| rules),
            gaussians: limits.has_gaussians(length),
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

    /// Whether this length is searched for Gaussians, triplets or pulses.
    pub fn is_searched_over_time(&self) -> bool {
        self.gaussians || self.triplets || self.folds.is_some()
    }
}
