//! Screening for spikes and autocorrelations, which is the same for short and for long spectra.

use std::ops::Range;

use super::candidate_buffer::CandidateBuffer;
use super::strips::Strips;
use crate::compute::cpu::fft::DctSummary;
use crate::formats::signal::Kind;
use crate::v8::screen::bounds::BASE_TOLERANCE;
use crate::v8::screen::{Estimate, Evidence};

/// Receives what the transforms find in each spectrum of a pair, and lists the candidates among it.
pub(super) struct SpectrumSink<'a, 'b> {
    /// The floors of [`crate::v8::screen::Floors`]. Each is infinite if this pair does not get that search.
    pub spike_floor: f32,
    pub autocorr_floor: f32,
    pub wants_every_spike: bool,
    pub candidates: &'a mut CandidateBuffer<'b>,
    pub fft_length: usize,
    /// The spectra that are wanted.
    pub spectra: Range<usize>,
    /// The mean power of each spectrum.
    pub means: &'a [f32],
    /// Receives the powers, if a search over time needs them.
    pub strips: Option<&'a mut Strips>,
    /// Receives the squared DCTs as `lags[spectrum][lag]`, unless it is empty.
    pub lags: &'a mut [f32],
}

impl SpectrumSink<'_, '_> {
    /// Whether a bin with this power could be above the spike floor.
    #[inline(always)]
    pub fn may_be_spike(&self, spectrum: usize, power: f32) -> bool {
        self.spike_estimate(spectrum, power).upper() > self.spike_floor
    }

    /// Lists a bin whose power has passed [`Self::may_be_spike`].
    pub fn push_spike(&mut self, spectrum: usize, power: f32, bin: usize) {
        let evidence = Evidence::Peak(self.spike_estimate(spectrum, power));
        self.candidates.push(Kind::Spike, spectrum, 0, evidence).peak = bin;
    }

    /// Lists each of these bins, other than bin 0, that could be above the spike floor.
    #[inline(always)]
    pub fn push_spikes(&mut self, spectrum: usize, bins: impl Iterator<Item = (usize, f32)>) {
        let least = self.spike_floor * self.means[spectrum] / (1.0 + BASE_TOLERANCE);
        bins.filter(|&(bin, power)| power >= least && bin > 0)
            .for_each(|(bin, power)| self.push_spike(spectrum, power, bin));
    }

    #[inline(always)]
    fn spike_estimate(&self, spectrum: usize, power: f32) -> Estimate {
        Estimate::with_tolerance(power / self.means[spectrum], BASE_TOLERANCE)
    }

    /// Whether the DCT of each spectrum is needed.
    pub fn wants_autocorr(&self) -> bool {
        self.autocorr_floor.is_finite() || !self.lags.is_empty()
    }

    /// Lists a spectrum if its highest lag could be above the autocorrelation floor. `dct` transforms the
    /// spectrum, and is given the slice that receives its lags, which may be empty.
    #[inline(always)]
    pub fn screen_autocorr(&mut self, spectrum: usize, dct: impl FnOnce(&mut [f32]) -> DctSummary) {
        let count = self.lags.len() / self.means.len();
        let DctSummary { highest, sum } = dct(&mut self.lags[spectrum * count..][..count]);
        // Version 8's mean divides the sum by the whole length, though it holds only half as many lags.
        let estimate = Estimate::with_tolerance(highest * self.fft_length as f32 / sum, BASE_TOLERANCE);
        if estimate.upper() > self.autocorr_floor {
            self.candidates.push(Kind::Autocorr, spectrum, 0, Evidence::Peak(estimate));
        }
    }
}
