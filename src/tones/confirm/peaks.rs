//! A first look at a subband's spectra, for what stands out with no search: peaks, steady lines and humps.

use rayon::prelude::*;

use super::powers::Powers;
use crate::compute::statistics::median;

/// A hump is measured in *cells* of this many bins, and as the median of those up to this many away.
const CELL_BINS: usize = 8;
const MEDIAN_CELLS: usize = 4;
/// The standard deviation of the logarithm of that median, if there were one spectrum in one polarisation.
const HUMP_DEVIATION: f32 = 0.34;
/// A hump rises by this many standard deviations, and by at least this share. It ends at a third of that.
const HUMP_DEVIATIONS: f32 = 5.5;
const LEAST_HUMP: f32 = 0.08;
/// The standard deviation of the logarithm of one power of noise.
const LOG_DEVIATION: f32 = 1.28;
/// A steady line stands out by this many, once all spectra are averaged.
const LINE_DEVIATIONS: f32 = 8.0;

/// A place where there is surely a signal.
#[derive(Clone, Copy)]
pub(in crate::tones) struct Peak {
    /// The spectra in which it was seen are this many times shorter than the grid's.
    pub shortening: usize,
    /// Its spectrum and its bin among those. A steady line has no one spectrum.
    pub spectrum: Option<usize>,
    pub bin: usize,
    /// Over that of the noise.
    pub power: f32,
}

pub(in crate::tones) struct Overview {
    pub peaks: Vec<Peak>,
    /// For each bin, the mean of its power's logarithm, less that of the usual bin.
    mean_logs: Vec<f32>,
    /// The same for each cell, but as the median over time, which a carrier that wanders through does not move.
    cell_logs: Vec<f32>,
    /// How many independent powers a bin has.
    terms: usize,
}

/// What is gathered from some neighbouring spectra. A float's bits are nearly its logarithm.
struct Batch {
    peaks: Vec<Peak>,
    /// The sum of each bin's bits.
    bit_sums: Vec<u64>,
    /// `cell_bits[spectrum][cell]`
    cell_bits: Vec<Vec<i64>>,
}

/// The peaks of spectra that are `shortening` times shorter than the grid's. It works on the current pool's threads.
pub(in crate::tones) fn peaks_in(powers: &impl Powers, shortening: usize) -> Vec<Peak> {
    let spectra = (0..powers.grid().spectra).into_par_iter();
    spectra.flat_map_iter(|spectrum| peaks_of(&powers.row(spectrum), powers, spectrum, shortening)).collect()
}

fn peaks_of(row: &[f32], powers: &impl Powers, spectrum: usize, shortening: usize) -> Vec<Peak> {
    // Noise has such a peak once in 10¹¹ bins.
    let least = 22.0 / powers.grid().polarisations as f32 + 3.0;
    local_maxima(row, least)
        .map(|bin| Peak { shortening, spectrum: Some(spectrum), bin, power: row[bin] })
        .collect()
}

impl Batch {
    fn of(powers: &impl Powers, spectra: &[usize]) -> Self {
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
    pub fn of(powers: &impl Powers) -> Self {
        let grid = powers.grid();
        let spectra: Vec<usize> = (0..grid.spectra).collect();
        let batches: Vec<Batch> = spectra.par_chunks(16).map(|spectra| Batch::of(powers, spectra)).collect();
        let mean_bits =
            |bin: usize| batches.iter().map(|batch| batch.bit_sums[bin]).sum::<u64>() / grid.spectra as u64;
        let median_bits = |cell: usize| {
            let rows = batches.iter().flat_map(|batch| &batch.cell_bits);
            median(&mut Vec::from_iter(rows.map(|row| row[cell])))
        };
        Self {
            mean_logs: logs_over_usual((0..grid.length).map(|bin| mean_bits(bin) as i64).collect()),
            cell_logs: logs_over_usual((0..grid.length / CELL_BINS).map(median_bits).collect()),
            peaks: batches.into_iter().flat_map(|batch| batch.peaks).collect(),
            terms: grid.spectra * grid.polarisations,
        }
    }

    /// The lines that stay in one bin, and stand out once all spectra are averaged.
    pub fn steady_lines(&self) -> impl Iterator<Item = Peak> {
        let least = (LINE_DEVIATIONS * LOG_DEVIATION / (self.terms as f32).sqrt()).max(1.0);
        // The geometric mean of noise is this share of its mean.
        let power = |bin: usize| 0.56 * libm::expf(self.mean_logs[bin]);
        let peak = move |bin: usize| Peak { shortening: 1, spectrum: None, bin, power: power(bin) };
        local_maxima(&self.mean_logs, least).map(peak)
    }

    /// For each bin, how many times the usual noise a hump raises it to. It is `None` if there is no hump.
    pub fn humps(&self) -> Option<Vec<f32>> {
        let cells = &self.cell_logs;
        let smooth_at = |cell: usize| {
            let mut near: [f32; 2 * MEDIAN_CELLS + 1] =
                std::array::from_fn(|at| cells[(cell + cells.len() + at - MEDIAN_CELLS) % cells.len()]);
            median(&mut near)
        };
        let smooth: Vec<f32> = (0..cells.len()).map(smooth_at).collect();
        let least = (HUMP_DEVIATIONS * HUMP_DEVIATION / (self.terms as f32).sqrt()).max(LEAST_HUMP);

        let mut logs = Vec::with_capacity(cells.len());
        for run in smooth.chunk_by(|a, b| (*a > least / 3.0) == (*b > least / 3.0)) {
            let is_hump = run.iter().any(|&log| log > least);
            logs.extend(run.iter().map(|&log| if is_hump { log } else { 0.0 }));
        }
        let between_cells = |bin: usize| {
            let position = (bin as f32 + 0.5) / CELL_BINS as f32 - 0.5;
            let below = (position as usize).min(logs.len() - 2);
            let share = (position - below as f32).clamp(0.0, 1.0);
            libm::expf(logs[below] + share * (logs[below + 1] - logs[below]))
        };
        logs.iter().any(|&log| log > 0.0).then(|| (0..self.mean_logs.len()).map(between_cells).collect())
    }
}

fn logs_over_usual(bits: Vec<i64>) -> Vec<f32> {
    let usual = median(&mut bits.clone());
    bits.iter().map(|bits| (bits - usual) as f32 * (std::f32::consts::LN_2 / (1 << 23) as f32)).collect()
}

/// The bins that reach `least`, and are no lower than either neighbour.
fn local_maxima(values: &[f32], least: f32) -> impl Iterator<Item = usize> {
    const RUN: usize = 64;
    let is_maximum = move |&bin: &usize| {
        let near = &values[bin.saturating_sub(1)..(bin + 2).min(values.len())];
        values[bin] >= least && near.iter().all(|&other| other <= values[bin])
    };
    // Unlike `any`, this fold is done in vectors.
    let has_some = move |run: &[f32]| run.iter().fold(false, |found, &value| found | (value >= least));
    let runs = values.chunks(RUN).enumerate().filter(move |(_, run)| has_some(run));
    runs.flat_map(|(index, run)| index * RUN..index * RUN + run.len()).filter(is_maximum)
}
