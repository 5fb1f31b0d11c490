//! A subband whose noise has been made steady and white, and the powers that confirming asks of it.

use std::borrow::Cow;
use std::f32::consts::PI;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use fearless_simd::{Level, dispatch};

use super::interpolation::{bins_for, interpolate};
use crate::compute::cpu::simd::AlignedBuffer;
use crate::tones::confirm::{Cap, Powers, Strip, capped_means};
use crate::tones::grid::Grid;
use crate::tones::subband_map::{BandGains, Response};

/// The excess where there is no value. It adds nothing to a sum, and its sign tells it from a true 0.
pub(super) const BLANK: f32 = -0.0;

/// With no window, a tone leaks up to this share of its power into a bin that is so many from its own.
static LEAKAGE: LazyLock<Vec<f32>> =
    LazyLock::new(|| (0..4096).map(|bins| (PI * (bins as f32 + 1.0)).powi(-2)).collect());

#[derive(Clone)]
pub(super) struct Flat {
    /// It describes this subband's own noise.
    pub grid: Grid,
    /// `excesses[polarisation][spectrum][bin]`: how far each power is above the noise's, which is 1.
    pub excesses: AlignedBuffer<f32>,
    /// `weights[polarisation][spectrum]`: what flattening has multiplied a tone by.
    pub weights: Vec<f32>,
    /// One for each polarisation.
    pub bands: Vec<BandGains>,
    pub simd: Level,
}

impl Flat {
    pub fn row(&self, polarisation: usize, spectrum: usize) -> &[f32] {
        &self.excesses[(polarisation * self.grid.spectra + spectrum) * self.grid.length..][..self.grid.length]
    }

    /// One spectrum's excesses, with the polarisations added. If there are two, their sum is put in `room`.
    pub fn total<'a>(&'a self, spectrum: usize, room: &'a mut Vec<f32>) -> &'a [f32] {
        if self.grid.polarisations == 1 {
            return self.row(0, spectrum);
        }
        room.clear();
        room.extend(
            self.row(0, spectrum).iter().zip(self.row(1, spectrum)).map(|(first, second)| first + second),
        );
        room
    }

    pub fn responses(&self) -> Vec<Response> {
        let response = |(band, weights): (&BandGains, &[f32])| {
            // A spectrum that is left out takes its noise with it, but the threshold stays.
            let over_time = f64::from(weights.iter().sum::<f32>()) / weights.len() as f64;
            Response { band: band.clone(), over_time, noise: 1.0 }
        };
        self.bands.iter().zip(self.weights.chunks(self.grid.spectra)).map(response).collect()
    }

    /// The excesses of these bins, with these polarisations added.
    fn excesses_of(&self, bins: Range<i64>, spectrum: usize, polarisations: Range<usize>) -> Cow<'_, [f32]> {
        let first = bins.start;
        let count = (bins.end - bins.start) as usize;
        let of_first =
            self.row(polarisations.start, spectrum).get(first as usize..).and_then(|row| row.get(..count));
        if let Some(excesses) = of_first.filter(|_| polarisations.len() == 1) {
            return excesses.into();
        }
        let mut sums = vec![0.0; count];
        for row in polarisations.map(|polarisation| self.row(polarisation, spectrum)) {
            let mut bin = first as usize;
            let mut rest = &mut sums[..];
            while !rest.is_empty() {
                let excesses = &row[bin & (row.len() - 1)..];
                let (piece, later) = rest.split_at_mut(rest.len().min(excesses.len()));
                piece.iter_mut().zip(excesses).for_each(|(sum, excess)| *sum += excess);
                bin = bin.wrapping_add(piece.len());
                rest = later;
            }
        }
        sums.into()
    }
}

impl Powers for Arc<Flat> {
    fn grid(&self) -> &Grid {
        &self.grid
    }

    fn simd(&self) -> Level {
        self.simd
    }

    fn strip(&self, spectrum: usize, polarisations: Range<usize>, strip: Strip) -> Vec<f32> {
        let averaged = self.grid.averaged() as f32;
        let noise = averaged * polarisations.len() as f32;
        interpolate(
            self.simd,
            &self.excesses_of(bins_for(strip), spectrum, polarisations),
            [averaged, noise],
            strip,
        )
    }

    /// It averages the bins first, and so interpolates only once.
    fn mean_strip(&self, spectra: &[usize], strip: Strip, cap: Cap) -> Option<Vec<f32>> {
        let Grid { polarisations, .. } = self.grid;
        let row = |&spectrum: &usize| self.excesses_of(bins_for(strip), spectrum, 0..polarisations);
        let rows = Vec::from_iter(spectra.iter().map(row));
        let means = dispatch!(self.simd, simd => capped_means(simd, &rows, polarisations as f32, cap));
        Some(interpolate(self.simd, &means, [self.grid.averaged() as f32, 0.0], strip))
    }

    fn in_bin(&self, spectrum: usize, bin: i64) -> f32 {
        let bin = bin as usize & (self.grid.length - 1);
        let excess: f32 = (0..self.grid.polarisations).map(|own| self.row(own, spectrum)[bin]).sum();
        1.0 + excess / self.grid.polarisations as f32
    }

    fn exposure(&self, spectrum: usize, polarisation: usize, bin: f64) -> f64 {
        let nearest = (bin + 0.5) as usize;
        match self.row(polarisation, spectrum).get(nearest) {
            Some(excess) if bin >= 0.0 && excess.to_bits() != BLANK.to_bits() => {
                let weight = self.weights[polarisation * self.grid.spectra + spectrum];
                let humps = &self.bands[polarisation].humps;
                (weight / humps[nearest.min(humps.len() - 1)]).into()
            }
            _ => 0.0,
        }
    }

    fn response(&self, bin: f64) -> f64 {
        self.bands[0].response((bin + 0.5) / self.grid.length as f64)
    }

    fn false_sidebands(&self) -> &[f32] {
        &LEAKAGE
    }
}
