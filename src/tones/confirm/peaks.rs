//! A first look at a subband's spectra, for what stands out with no search: peaks, steady lines and its shape.

use fearless_simd::Level;
use rayon::prelude::*;

use super::maxima::local_maxima;
use super::powers::Rows;
use super::shape::{CELL_BINS, LOG_DEVIATION, Shape};
use crate::compute::statistics::median;

/// A steady line stands out by this many standard deviations, once all spectra are averaged.
const LINE_DEVIATIONS: f32 = 8.0;

/// A place where there is surely a signal.
#[derive(Clone, Copy)]
pub(in crate::tones) struct Peak {
    /// The spectra in which it was seen are this many times shorter than the grid's.
    pub shortening: usize,
    /// Its spectrum and its bin among those. A steady line has no one spectrum.
    pub spectrum: Option<usize>,
    pub bin: usize,
    /// It stands out in the sum of this many bins about that one.
    pub bins: usize,
    /// In each of them, over that of the noise.
    pub power: f32,
}

pub(in crate::tones) struct Overview {
    /// The steady lines come first.
    peaks: Vec<Peak>,
    pub shape: Shape,
}

/// What is gathered from some neighbouring spectra. A float's bits are nearly its logarithm.
struct Batch {
    peaks: Vec<Peak>,
    /// The sum of each bin's bits.
    bit_sums: Vec<u64>,
    /// `cell_bits[spectrum][cell]`
    cell_bits: Vec<Vec<i64>>,
}

/// The peaks of spectra that are `shortening` times shorter than the grid's.
pub(in crate::tones) fn peaks_in(powers: &impl Rows, shortening: usize) -> Vec<Peak> {
    /// Below this response, much of the noise is made up, or is a filter's ringing. It then lags behind a burst, and short
    /// spectra see it stand out.
    const LEAST_RESPONSE: f64 = 0.7;
    let is_believed = |peak: &Peak| {
        let near = (-8..=8).map(|step| peak.bin as f64 + f64::from(step) / 2.0);
        near.map(|bin| powers.response(bin)).all(|response| response > LEAST_RESPONSE)
    };
    let spectra = 0..powers.grid().spectra;
    let peaks = spectra.flat_map(|spectrum| peaks_of(&powers.row(spectrum), powers, spectrum, shortening));
    peaks.filter(is_believed).collect()
}

fn peaks_of(row: &[f32], powers: &impl Rows, spectrum: usize, shortening: usize) -> Vec<Peak> {
    // Noise has such a peak once in 10¹¹ bins.
    let least = 22.0 / powers.grid().polarisations as f32 + 3.0;
    local_maxima(powers.simd(), row, least)
        .into_iter()
        .map(|bin| Peak { shortening, spectrum: Some(spectrum), bin, bins: 1, power: row[bin] })
        .collect()
}

impl Batch {
    fn of(powers: &impl Rows, spectra: &[usize]) -> Self {
        let mut batch =
            Self { peaks: Vec::new(), bit_sums: vec![0; powers.grid().length], cell_bits: Vec::new() };
        for &spectrum in spectra {
            let row = powers.row(spectrum);
            for (sum, power) in batch.bit_sums.iter_mut().zip(&row) {
                *sum += u64::from(power.to_bits());
            }
            let mean_bits = |cell: &[f32; CELL_BINS]| {
                cell.iter().map(|power| power.to_bits() / CELL_BINS as u32).sum::<u32>()
            };
            batch.cell_bits.push(row.as_chunks().0.iter().map(|cell| mean_bits(cell).into()).collect());
            batch.peaks.extend(peaks_of(&row, powers, spectrum, 1));
        }
        batch
    }
}

impl Overview {
    /// It works on the current pool's threads.
    pub fn of(powers: &impl Rows) -> Self {
        let grid = powers.grid();
        let spectra: Vec<usize> = (0..grid.spectra).collect();
        let batches: Vec<Batch> = spectra.par_chunks(16).map(|spectra| Batch::of(powers, spectra)).collect();
        let mean_bits =
            |bin: usize| batches.iter().map(|batch| batch.bit_sums[bin]).sum::<u64>() / grid.spectra as u64;
        let median_bits = |cell: usize| {
            let rows = batches.iter().flat_map(|batch| &batch.cell_bits);
            median(&mut Vec::from_iter(rows.map(|row| row[cell])))
        };
        let shape = Shape {
            mean_logs: logs_over_usual((0..grid.length).map(|bin| mean_bits(bin) as i64).collect()),
            cell_logs: logs_over_usual((0..grid.length / CELL_BINS).map(median_bits).collect()),
            terms: grid.spectra * grid.polarisations,
        };
        let peaks = steady_lines(powers.simd(), &shape)
            .chain(batches.into_iter().flat_map(|batch| batch.peaks))
            .collect();
        Self { peaks, shape }
    }
}

impl AsRef<[Peak]> for Overview {
    fn as_ref(&self) -> &[Peak] {
        &self.peaks
    }
}

/// The lines that stay in one bin, and stand out once all spectra are averaged.
fn steady_lines(simd: Level, shape: &Shape) -> impl Iterator<Item = Peak> {
    let least = (LINE_DEVIATIONS * LOG_DEVIATION / (shape.terms as f32).sqrt()).max(1.0);
    // The geometric mean of noise is this share of its mean.
    let power = |bin: usize| 0.56 * libm::expf(shape.mean_logs[bin]);
    let peak = move |bin: usize| Peak { shortening: 1, spectrum: None, bin, bins: 1, power: power(bin) };
    local_maxima(simd, &shape.mean_logs, least).into_iter().map(peak)
}

fn logs_over_usual(bits: Vec<i64>) -> Vec<f32> {
    let usual = median(&mut bits.clone());
    bits.iter().map(|bits| (bits - usual) as f32 * (std::f32::consts::LN_2 / (1 << 23) as f32)).collect()
}
