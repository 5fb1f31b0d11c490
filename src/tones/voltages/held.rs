//! A subband's samples on the host, with all that has been done to them.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::Level;
use rayon::prelude::*;

use super::gains::{Gains, TimeGain};
use super::inject;
use super::peel::{Change, peel};
use super::samples::{Sample, group_powers};
use super::spares::Spares;
use super::spectra::Spectra;
use crate::band::steadiness::{self, GROUP, Moments};
use crate::error::Error;
use crate::tones::confirm::{Axes, Notch, Reshaping};
use crate::tones::grid::Grid;
use crate::tones::injection::InjectedTone;
use crate::tones::watch::Watch;

/// Where less than this share of the noise is the recording's, the bank's filter rings after a burst. It does so out to where the
/// share is this.
const RINGING_SHARE: f32 = 0.1;
const FLAT_SHARE: f32 = 0.95;

/// Its methods work on the current pool's threads.
pub(super) struct HeldSubband<'a> {
    pub grid: Grid,
    pub samples: &'a mut Vec<Sample>,
    /// One for each polarisation.
    pub gains: Vec<Gains>,
    /// How many samples of each polarisation lie within the recording.
    pub recorded: usize,
    pub spares: &'a Spares,
    pub simd: Level,
    pub watch: &'a Watch<'a>,
}

impl HeldSubband<'_> {
    pub fn spectra(&self, shortening: usize) -> Result<Spectra, Error> {
        let grid = self.grid.shortened(shortening);
        Ok(Spectra::new(&grid, self.samples, self.spares, self.simd, self.watch)?.with_gains(&self.gains))
    }

    /// `noise` is the usual power of the noise in each polarisation.
    pub fn inject(&mut self, tones: &[InjectedTone], axes: &Axes, noise: &[f64]) {
        for ((samples, gains), &noise) in
            self.samples.chunks_mut(self.grid.samples()).zip(&self.gains).zip(noise)
        {
            self.watch.time("inject", || inject::add_all(tones, axes, gains, noise, samples));
        }
    }

    pub fn take_out(&mut self, notches: &[&Notch], seed: u64) -> Result<(), Error> {
        let change = Change::TakeOut { notches, gains: &self.gains };
        peel(&self.grid, self.samples, change, seed, self.spares, self.simd, self.watch)?;
        Ok(())
    }

    pub fn reshape(&mut self, reshaping: &Reshaping, seed: u64) -> Result<(), Error> {
        peel(&self.grid, self.samples, Change::Reshape(reshaping), seed, self.spares, self.simd, self.watch)?;
        self.gains.iter_mut().for_each(|gains| gains.add_humps(&reshaping.divisors));
        Ok(())
    }

    /// Says whether the noise is steady. If so, it has been measured.
    pub fn measure_if_steady(&mut self) -> bool {
        let Self { simd, watch, .. } = *self;
        let moments_of =
            |samples: &[Sample]| watch.time("flatten", || Moments::of(&group_powers(simd, samples)));
        let moments: Vec<Moments> = self.samples.par_chunks(self.grid.samples()).map(moments_of).collect();
        let is_steady = moments.iter().all(Moments::is_steady);
        for (gains, moments) in self.gains.iter_mut().zip(moments).filter(|_| is_steady) {
            gains.level = moments.mean();
            gains.noise = moments.mean();
        }
        is_steady
    }

    /// Measures the usual noise, and makes the noise steady.
    ///
    /// Wherever bins have been cut out, by a notch or by the bank, a burst rings on through the quiet time after it. That
    /// is a signal in those bins like any other, and is taken out. The levels are then right at the second try.
    pub fn flatten_in_time(&mut self, taken_out: &[Notch], seed: u64) -> Result<(), Error> {
        let mut levels = vec![vec![1.0; self.grid.samples() / GROUP]; self.grid.polarisations];
        self.watch.time("flatten", || self.divide_by_levels(&mut levels));
        let edges = self.give_up_ringing_bins();
        self.take_out(&Vec::from_iter(taken_out.iter().chain([&edges])), seed)?;
        self.watch.time("flatten", || self.divide_by_levels(&mut levels));
        Ok(())
    }

    /// Unless the noise is steady, it divides the samples by the root of its level, and multiplies `totals` by that level.
    fn divide_by_levels(&mut self, totals: &mut [Vec<f32>]) {
        let polarisations = self.samples.chunks_mut(self.grid.samples());
        let recorded_groups = (self.recorded / GROUP).max(1);
        for ((samples, gains), totals) in polarisations.zip(&mut self.gains).zip(totals) {
            let powers = group_powers(self.simd, samples);
            let moments = Moments::of(&powers);
            if moments.is_steady() {
                gains.level = moments.mean();
                gains.noise = moments.mean() * steadiness::usual_level(&totals[..recorded_groups]);
                continue;
            }
            let mut amplitudes = gains.over_time.amplitudes.clone();
            let groups = samples.chunks_mut(GROUP).zip(steadiness::levels(&powers));
            for (((group, level), amplitude), total) in groups.zip(&mut amplitudes).zip(&mut *totals) {
                let weight = level.sqrt().recip();
                group.iter_mut().for_each(|sample| *sample = Sample::nearest(sample.value() * weight));
                *amplitude *= weight;
                *total *= level;
            }
            gains.over_time = Arc::new(TimeGain::new(&self.grid, amplitudes, self.recorded));
            gains.noise = steadiness::usual_level(&totals[..recorded_groups]);
            gains.level = 1.0;
        }
    }

    /// The bins in which the bank's filter rings. They count as not recorded from now on.
    fn give_up_ringing_bins(&mut self) -> Notch {
        let shares = self.gains[0].band.recorded_shares.clone();
        let bin_of = |index: usize| (index * self.grid.length / shares.len()) as i64;
        let mut bins: Vec<Range<i64>> = Vec::new();
        let mut first = 0;
        for run in shares.chunk_by(|a, b| (*a < FLAT_SHARE) == (*b < FLAT_SHARE)) {
            if run.iter().any(|&share| share < RINGING_SHARE) {
                bins.push(bin_of(first)..bin_of(first + run.len()));
                self.gains
                    .iter_mut()
                    .for_each(|gains| gains.band.recorded_shares[first..][..run.len()].fill(0.0));
            }
            first += run.len();
        }
        Notch::steady(&self.grid, bins)
    }
}
