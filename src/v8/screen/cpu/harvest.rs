//! What is taken from a pair's spectra as they are made, whichever transforms make them.

use super::Found;
use super::strips::Strips;
use crate::formats::signal::Kind;
use crate::v8::screen::bounds::BASE_TOLERANCE;
use crate::v8::screen::{Estimate, Evidence};

pub(super) struct Harvest<'a, 'b> {
    /// These two are as in [`crate::v8::screen::Floors`], and infinite for a search that is left out.
    pub spike_floor: f32,
    pub autocorr_floor: f32,
    pub found: &'a mut Found<'b>,
    /// The mean power of each spectrum.
    pub means: &'a [f32],
    /// Takes the powers, if they are wanted.
    pub strips: Option<&'a mut Strips>,
    /// Takes the squared DCTs as `[spectrum][lag]`, unless it is empty.
    pub lags: &'a mut [f32],
}

impl Harvest<'_, '_> {
    #[inline(always)]
    pub fn is_spike(&self, spectrum: usize, power: f32) -> bool {
        self.spike_figure(spectrum, power).upper() > self.spike_floor
    }

    /// For a spectrum's highest power, which has passed [`Self::is_spike`].
    pub fn push_spike(&mut self, spectrum: usize, power: f32, bin: usize) {
        let evidence = Evidence::Peak(self.spike_figure(spectrum, power));
        self.found.push(Kind::Spike, spectrum, 0, evidence).peak = bin;
    }

    #[inline(always)]
    fn spike_figure(&self, spectrum: usize, power: f32) -> Estimate {
        Estimate::with_tolerance(power / self.means[spectrum], BASE_TOLERANCE)
    }

    pub fn autocorrelates(&self) -> bool {
        self.autocorr_floor.is_finite() || !self.lags.is_empty()
    }

    /// `peak_power` is given the place for the spectrum's lags, which may be empty.
    #[inline(always)]
    pub fn autocorrelate(&mut self, spectrum: usize, peak_power: impl FnOnce(&mut [f32]) -> f32) {
        let count = self.lags.len() / self.means.len();
        let figure =
            Estimate::with_tolerance(peak_power(&mut self.lags[spectrum * count..][..count]), BASE_TOLERANCE);
        if figure.upper() > self.autocorr_floor {
            self.found.push(Kind::Autocorr, spectrum, 0, Evidence::Peak(figure));
        }
    }
}
