//! A subband whose noise has been made steady and white, and the powers that confirming asks of it.

use std::borrow::Cow;
use std::f32::consts::PI;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use fearless_simd::{Level, Simd, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::compute::cpu::simd::AlignedBuffer;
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

    /// The excesses of this many bins, with these polarisations added.
    fn excesses_from(
        &self,
        first: i64,
        count: usize,
        spectrum: usize,
        polarisations: Range<usize>,
    ) -> Cow<'_, [f32]> {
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

/// A strip with `POINTS` in each bin. Each point is a weighted sum of three neighbouring bins.
#[simd]
fn interpolated<S: Simd, const POINTS: usize>(
    simd: S,
    flat: &Flat,
    spectrum: usize,
    polarisations: Range<usize>,
    strip: Strip,
) -> Vec<f32> {
    let lowest = strip.lowest_bin + strip.drift / 2.0;
    let first = lowest.floor() as i64 - 1;
    let bins = strip.points.div_ceil(POINTS).next_multiple_of(16);
    let averaged = flat.grid.averaged() as f32;
    let noise = averaged * polarisations.len() as f32;
    let excesses = &*flat.excesses_from(first, bins + 4, spectrum, polarisations);
    // Each point of a bin has the first of its three neighbours, and the weight of each.
    let taps: [(usize, [f32; 3]); POINTS] = std::array::from_fn(|point| {
        let position = lowest - first as f64 + point as f64 / POINTS as f64;
        let nearest = (position + 0.5) as usize;
        let beyond = (position - nearest as f64) as f32;
        let weights = match strip.noise {
            Noise::Local => [(-beyond).max(0.0), 1.0 - beyond.abs(), beyond.max(0.0)],
            Noise::Typical => {
                [0.5 * (0.5 - beyond).powi(2), 0.75 - beyond * beyond, 0.5 * (0.5 + beyond).powi(2)]
            }
        };
        (nearest - 1, weights.map(|weight| weight * averaged))
    });
    let mut points = vec![[0.0; 16]; bins / 16 * POINTS];
    for (bin, out) in (0..).step_by(16).zip(points.as_chunks_mut::<POINTS>().0) {
        let mut vectors = [f32x16::splat(simd, noise); POINTS];
        for (vector, &(lowest_tap, weights)) in vectors.iter_mut().zip(&taps) {
            let near = &excesses[bin + lowest_tap..][..18];
            for (tap, weight) in weights.into_iter().enumerate() {
                *vector += f32x16::from_slice(simd, &near[tap..][..16]) * weight;
            }
        }
        for (vector, out) in interleaved(vectors).into_iter().zip(out) {
            vector.store_array(out);
        }
    }
    let mut points = points.into_flattened();
    points.truncate(strip.points);
    points
}

/// The first lanes of all the vectors, then their second lanes, and so on. Their number is a power of two.
#[inline(always)]
fn interleaved<S: Simd, const COUNT: usize>(mut vectors: [f32x16<S>; COUNT]) -> [f32x16<S>; COUNT] {
    for _ in 0..COUNT.ilog2() {
        let apart = vectors;
        for pair in 0..COUNT / 2 {
            vectors[2 * pair] = apart[pair].zip_low(apart[pair + COUNT / 2]);
            vectors[2 * pair + 1] = apart[pair].zip_high(apart[pair + COUNT / 2]);
        }
    }
    vectors
}

impl Powers for Arc<Flat> {
    fn grid(&self) -> &Grid {
        &self.grid
    }

    fn simd(&self) -> Level {
        self.simd
    }

    /// Nothing can be dechirped, so a point is where such a tone is half-way through the spectrum. Between the bins, the points
    /// lie on straight lines if they stand for a map's cells. Otherwise they lie on a smooth curve, which has no kink for a fit
    /// to stick at. Both keep the sum of a run of bins.
    fn strip(&self, spectrum: usize, polarisations: Range<usize>, strip: Strip) -> Vec<f32> {
        dispatch!(self.simd, simd => match strip.points_per_bin {
            1 => interpolated::<_, 1>(simd, self, spectrum, polarisations, strip),
            2 => interpolated::<_, 2>(simd, self, spectrum, polarisations, strip),
            4 => interpolated::<_, 4>(simd, self, spectrum, polarisations, strip),
            _ => interpolated::<_, 8>(simd, self, spectrum, polarisations, strip),
        })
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
