//! A subband whose noise has been made steady and white, and the powers that confirming asks of it.

use std::f32::consts::PI;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use crate::tones::confirm::{Noise, Powers, Strip};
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
    pub excesses: Vec<f32>,
    /// `weights[polarisation][spectrum]`: what flattening has multiplied a tone by.
    pub weights: Vec<f32>,
    /// One for each polarisation.
    pub bands: Vec<BandGains>,
}

impl Flat {
    pub fn row(&self, polarisation: usize, spectrum: usize) -> &[f32] {
        &self.excesses[(polarisation * self.grid.spectra + spectrum) * self.grid.length..][..self.grid.length]
    }

    /// Makes `sums` one spectrum's excesses, with the polarisations added.
    pub fn add_polarisations(&self, spectrum: usize, sums: &mut Vec<f32>) {
        sums.clear();
        sums.extend_from_slice(self.row(0, spectrum));
        for polarisation in 1..self.grid.polarisations {
            sums.iter_mut().zip(self.row(polarisation, spectrum)).for_each(|(sum, excess)| *sum += excess);
        }
    }

    pub fn responses(&self) -> Vec<Response> {
        let response = |(band, weights): (&BandGains, &[f32])| {
            // A spectrum that is left out takes its noise with it, but the threshold stays.
            let over_time = f64::from(weights.iter().sum::<f32>()) / weights.len() as f64;
            Response { band: band.clone(), over_time, noise: 1.0 }
        };
        self.bands.iter().zip(self.weights.chunks(self.grid.spectra)).map(response).collect()
    }

    /// The powers of these bins, with the polarisations and all that were averaged added.
    fn powers(&self, spectrum: usize, polarisations: Range<usize>, first: i64, count: usize) -> Vec<f32> {
        let averaged = self.grid.averaged() as f32;
        let mut powers = vec![averaged * polarisations.len() as f32; count];
        for row in polarisations.map(|polarisation| self.row(polarisation, spectrum)) {
            let mut bin = first as usize;
            let mut rest = &mut powers[..];
            while !rest.is_empty() {
                let excesses = &row[bin & (row.len() - 1)..];
                let (piece, later) = rest.split_at_mut(rest.len().min(excesses.len()));
                piece.iter_mut().zip(excesses).for_each(|(power, excess)| *power += averaged * excess);
                bin = bin.wrapping_add(piece.len());
                rest = later;
            }
        }
        powers
    }
}

impl Powers for Arc<Flat> {
    fn grid(&self) -> &Grid {
        &self.grid
    }

    /// Nothing can be dechirped, so a point is where such a tone is half-way through the spectrum. Between the bins, the points
    /// lie on straight lines if they stand for a map's cells. Otherwise they lie on a smooth curve, which has no kink for a fit
    /// to stick at. Both keep the sum of a run of bins.
    fn strip(&self, spectrum: usize, polarisations: Range<usize>, strip: Strip) -> Vec<f32> {
        let Strip { drift, lowest_bin, points, points_per_bin, noise, .. } = strip;
        let lowest = lowest_bin + drift / 2.0;
        let first = lowest.floor() as i64 - 1;
        let bins = points.div_ceil(points_per_bin);
        let powers = self.powers(spectrum, polarisations, first, bins + 4);
        let mut strip = vec![0.0; bins * points_per_bin];
        for phase in 0..points_per_bin {
            let position = lowest - first as f64 + phase as f64 / points_per_bin as f64;
            let nearest = (position + 0.5) as usize;
            let beyond = (position - nearest as f64) as f32;
            let weights = match noise {
                Noise::Local => [(-beyond).max(0.0), 1.0 - beyond.abs(), beyond.max(0.0)],
                Noise::Typical => {
                    [0.5 * (0.5 - beyond).powi(2), 0.75 - beyond * beyond, 0.5 * (0.5 + beyond).powi(2)]
                }
            };
            for (points, near) in strip.chunks_exact_mut(points_per_bin).zip(powers[nearest - 1..].windows(3))
            {
                points[phase] = weights[0] * near[0] + weights[1] * near[1] + weights[2] * near[2];
            }
        }
        strip.truncate(points);
        strip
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
