//! A subband's samples along one track.

use fearless_simd::Level;
use num_complex::{Complex32, Complex64};

use super::shift::Shift;
use crate::compute::complex::{double, single, turned};
use crate::sky::Curve;

/// A series holds what lies within half this many bins of its track.
pub(in crate::tones) const SAMPLES_IN_SPECTRUM: usize = 4;

/// A tone that is exactly on the curve is a constant in it. Its noise is white, and has a power of 1.
#[derive(Clone)]
pub(in crate::tones) struct Series {
    /// Its span is whole spectra.
    pub curve: Curve,
    /// `values[polarisation][sample]`. They are 0 where another signal hides the track.
    pub values: Vec<Complex32>,
    pub simd: Level,
}

impl Series {
    pub fn spectra(&self) -> usize {
        self.curve.duration().round() as usize
    }

    /// Its samples in one polarisation.
    pub fn length(&self) -> usize {
        SAMPLES_IN_SPECTRUM * self.spectra()
    }

    /// Leaves out one of its spectra, which are counted from its start.
    pub fn hide(&mut self, spectrum: usize) {
        let length = self.length();
        for values in self.values.chunks_mut(length) {
            values[SAMPLES_IN_SPECTRUM * spectrum..][..SAMPLES_IN_SPECTRUM].fill(Complex32::ZERO);
        }
    }

    /// For each run of `joined` spectra, the share of them that is not hidden.
    pub fn shares_seen(&self, joined: usize) -> impl Iterator<Item = f64> {
        self.values[..self.length()].chunks(joined * SAMPLES_IN_SPECTRUM).map(|run| {
            run.iter().filter(|&&value| value != Complex32::ZERO).count() as f64 / run.len() as f64
        })
    }

    /// How many of its values are not hidden.
    pub fn terms(&self) -> f64 {
        self.values.iter().filter(|&&value| value != Complex32::ZERO).count() as f64
    }

    pub fn total_power(&self) -> f64 {
        self.values.iter().map(|value| f64::from(value.norm_sqr())).sum()
    }

    /// The mean power of all of it but the bin along a shifted track.
    pub fn noise_beside(&self, shift: Shift) -> f64 {
        let terms = self.terms() * (1.0 - (SAMPLES_IN_SPECTRUM as f64).recip());
        ((self.total_power() - self.power(shift, 1)) / terms.max(1.0)).max(f64::MIN_POSITIVE)
    }

    /// By how many standard deviations the power along its track stands out from the rest of it.
    pub fn score(&self) -> f64 {
        let terms = (self.values.len() / SAMPLES_IN_SPECTRUM) as f64;
        let none = Shift::default();
        (self.power(none, 1) / self.noise_beside(none) - terms) / terms.sqrt()
    }

    /// The magnitude of its correlation with another along the same track.
    pub fn likeness(&self, other: &Self) -> f64 {
        let products =
            self.values.iter().zip(&other.values).map(|(&own, &other)| double(own) * double(other).conj());
        products.sum::<Complex64>().norm() / (self.total_power() * other.total_power()).sqrt()
    }

    /// The sums of each `run` of its samples along a shifted track, as `[polarisation][sum]`. Noise keeps its power in them.
    pub fn sums(&self, shift: Shift, run: usize) -> Vec<Complex32> {
        let phasors = self.phasors(shift);
        let sum = |(values, phasors): (&[Complex32], &[Complex32])| {
            let products = values.iter().zip(phasors).map(|(value, phasor)| value * phasor);
            products.sum::<Complex32>() / (values.len() as f32).sqrt()
        };
        let polarisations = self.values.chunks(self.length());
        polarisations.flat_map(|values| values.chunks(run).zip(phasors.chunks(run)).map(sum)).collect()
    }

    /// The power along a shifted track, in spectra that are `joined` times as long.
    pub fn power(&self, shift: Shift, joined: usize) -> f64 {
        self.sums(shift, joined * SAMPLES_IN_SPECTRUM).iter().map(|sum| f64::from(sum.norm_sqr())).sum()
    }

    /// What takes a shift's phase out of each sample. That phase is a cubic, so its third differences are all the same.
    fn phasors(&self, shift: Shift) -> Vec<Complex32> {
        let length = self.length();
        let position = |sample: usize| (2 * sample + 1) as f64 / length as f64 - 1.0;
        let half_span = self.spectra() as f64 / 2.0;
        let [a, b, c, d] = [0, 1, 2, 3].map(|sample| -half_span * shift.integral(position(sample)));
        let mut differences: [Complex64; 4] =
            [a, b - a, c - 2.0 * b + a, d - 3.0 * c + 3.0 * b - a].map(turned);
        let next = |_| {
            let own = single(differences[0]);
            for order in 0..3 {
                differences[order] *= differences[order + 1];
            }
            own
        };
        (0..length).map(next).collect()
    }
}
