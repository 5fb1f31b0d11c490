//! Finds the peaks of a subband's short spectra. Few are ever needed again, so they are made a piece at a time, in the cache.

use std::sync::Arc;

use fearless_simd::dispatch;
use num_complex::Complex32;
use rayon::prelude::*;
use rustfft::{Fft, FftPlanner};

use super::held::HeldSubband;
use super::samples::values_of;
use super::spares::Spares;
use super::spectra::Spectra;
use crate::error::Error;
use crate::tones::confirm::{Peak, peaks_in};
use crate::tones::grid::Grid;

/// Ridges that move fast are looked for in spectra that are this many times shorter, while they have this many bins.
const SHORTENINGS: [usize; 3] = [4, 16, 64];
const FEWEST_BINS: usize = 256;

impl HeldSubband<'_> {
    pub fn peaks_in_short_spectra(&self) -> Result<Vec<Peak>, Error> {
        let lengths = SHORTENINGS.map(|shortening| self.grid.length / shortening);
        let mut planner = FftPlanner::new();
        let ffts: Vec<Arc<dyn Fft<f32>>> = lengths
            .into_iter()
            .filter(|&length| length >= FEWEST_BINS)
            .map(|length| planner.plan_fft_forward(length))
            .collect();
        let spares = Spares::default();
        let peaks_of = |scratch: &mut Vec<Complex32>, spectrum: usize| {
            Vec::from_iter(ffts.iter().flat_map(|fft| self.peaks_within(spectrum, &**fft, &spares, scratch)))
        };
        let spectra = (0..self.grid.spectra).into_par_iter();
        let mut peaks = self.watch.map_stage("short spectra", spectra, Vec::new(), peaks_of)?.concat();
        peaks.sort_by_key(|peak| peak.shortening);
        Ok(peaks)
    }

    /// The peaks of the short spectra that one of the grid's is made of.
    fn peaks_within(
        &self,
        spectrum: usize,
        fft: &dyn Fft<f32>,
        spares: &Spares,
        scratch: &mut Vec<Complex32>,
    ) -> Vec<Peak> {
        let Grid { length, polarisations, .. } = self.grid;
        let shortening = length / fft.len();
        let mut bins = spares.borrow(polarisations * length);
        scratch.resize(fft.get_inplace_scratch_len(), Complex32::ZERO);
        for (bins, samples) in bins.chunks_mut(length).zip(self.samples.chunks(self.grid.samples())) {
            dispatch!(self.simd, simd => values_of(simd, &samples[spectrum * length..][..length], bins));
            fft.process_with_scratch(bins, scratch);
        }
        let grid = Grid { spectra: shortening, ..self.grid.shortened(shortening) };
        let short = Spectra::of_bins(&grid, bins, self.simd).with_gains(&self.gains);
        let among_all =
            |peak: Peak| Peak { spectrum: peak.spectrum.map(|own| spectrum * shortening + own), ..peak };
        peaks_in(&short, shortening).into_iter().map(among_all).collect()
    }
}
