//! A workunit made ready to search: what every back end and the confirm step read.

use num_complex::Complex32;

use crate::detect::baseline;
use crate::plan::Plan;
use crate::workunit::Workunit;

/// The relative error that a back end may make in a power of ordinary size. Single-precision
/// transforms make about a hundredth of this.
pub(crate) const BASE_SLACK: f32 = 2e-4;
/// A transform's error in amplitude, as a share of the spectrum's root mean square. It dominates in
/// bins that are far weaker than the rest.
pub(crate) const SPREAD_SLACK: f32 = 4e-6;
/// A bin's slack is the base, plus the spread times √(typical power / its mean), up to this. Past it
/// a bin holds nothing but rounding errors.
pub(crate) const MAX_SLACK: f32 = 0.05;

pub(crate) struct Task<'a> {
    pub plan: &'a Plan,
    /// After baseline smoothing.
    pub samples: Vec<Complex32>,
    /// `spectrum_means[length index][spectrum]`. By Parseval's theorem a spectrum's mean power is the
    /// energy of its samples, whatever the chirp.
    pub spectrum_means: Vec<Vec<f32>>,
    sample_power: f32,
}

impl<'a> Task<'a> {
    pub fn new(workunit: &Workunit, plan: &'a Plan) -> Self {
        let mut samples = workunit.samples();
        baseline::smooth(&mut samples, &plan.header.smoothing);
        let mut energies: Vec<f64> = samples.iter().map(|sample| sample.norm_sqr().into()).collect();
        let mut spectrum_means = Vec::new();
        for length in &plan.lengths {
            energies = energies.chunks(energies.len() / length.spectra).map(|run| run.iter().sum()).collect();
            spectrum_means.push(energies.iter().map(|&energy| energy as f32).collect());
        }
        let sample_power = (energies.iter().sum::<f64>() / samples.len() as f64) as f32;
        Self { plan, samples, spectrum_means, sample_power }
    }

    /// The mean power of all bins at this FFT length.
    pub fn typical_power(&self, length: usize) -> f32 {
        self.sample_power * length as f32
    }
}
