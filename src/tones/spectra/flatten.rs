//! Makes a subband's noise steady and white, whatever else is in it.

use fearless_simd::{Level, Simd, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::flat::{BLANK, Flat};
use super::lanes::{counted, kept, sums};
use super::levels::{Levels, runs};
use super::profile;
use super::scatter::{self, Scatter, cap_for};
use super::window::{Raw, is_flagged};
use crate::tones::grid::Grid;
use crate::tones::subband_map::BandGains;

/// A run has a level only if this many of its bins have values.
const FEWEST_BINS: f32 = 8.0;
/// Each try leaves out more of a carrier's skirt.
const MOST_TRIES: usize = 6;

/// A subband that has been flattened, with what was learnt on the way.
pub(super) struct Flattened {
    pub flat: Flat,
    /// `floors[polarisation][recorded bin]`: the usual level of the noise, without any hump.
    pub floors: Vec<Vec<f32>>,
    /// How many of its values had been flagged.
    pub flagged: usize,
}

/// One polarisation's recorded bins, once their mean is 1 everywhere.
struct Plane {
    /// `ratios[spectrum][bin]`, which are NaN where there is no value.
    ratios: Vec<f32>,
    /// Roughly, each spectrum's standard deviation.
    deviations: Vec<f32>,
    /// How many times the usual noise each spectrum had.
    gains: Vec<f32>,
    /// The usual level of each bin.
    shape: Vec<f32>,
}

pub(super) fn flatten(simd: Level, raw: &Raw) -> Flattened {
    let bins = raw.recorded.len();
    let mut flagged = 0;
    let planes: Vec<Plane> = (0..raw.grid.polarisations)
        .map(|polarisation| Plane::of(simd, raw, polarisation, &mut flagged))
        .collect();
    let scatters: Vec<Scatter> =
        planes.iter().map(|plane| Scatter::of(simd, &raw.grid, &plane.ratios, &plane.deviations)).collect();
    let mut grid = raw.grid;
    let ladder = grid.ladder.as_mut().expect("a filterbank's grid has a ladder");
    ladder.averaged = scatters.iter().map(|scatter| scatter.averaged).fold(f64::MAX, f64::min);

    let mut flat =
        Flat { grid, excesses: vec![BLANK; raw.values.len()], weights: Vec::new(), bands: Vec::new() };
    let mut floors = Vec::new();
    let mut rows = flat.excesses.chunks_mut(grid.length);
    for (plane, scatter) in planes.iter().zip(&scatters) {
        for (spectrum, (ratios, row)) in plane.ratios.chunks(bins).zip(rows.by_ref()).enumerate() {
            let scale = grid.deviation() as f32 / scatter.deviations[spectrum];
            // A spectrum with no noise in it, such as one that was filled with a constant, tells nothing.
            let scale = if scale.is_normal() && scale < 1e3 { scale } else { 0.0 };
            if scale > 0.0 {
                let mean = scatter.means[spectrum];
                dispatch!(simd, simd => fill_excesses(simd, ratios, mean, scale, &mut row[raw.recorded.clone()]));
            }
            flat.weights.push(scale / plane.gains[spectrum]);
        }
        let floor = profile::floor(&plane.shape, grid.bin_hz());
        flat.bands.push(plane.band_gains(simd, raw, &floor));
        floors.push(floor);
    }
    flat.grid.ladder.as_mut().expect("it has just been used").spreads =
        scatter::spreads(simd, &flat, &raw.recorded);
    Flattened { flat, floors, flagged }
}

impl Plane {
    fn of(simd: Level, raw: &Raw, polarisation: usize, flagged: &mut usize) -> Self {
        let grid = &raw.grid;
        let bins = raw.recorded.len();
        let mut ratios = vec![0.0; grid.spectra * bins];
        for (row, out) in raw.rows(polarisation).zip(ratios.chunks_mut(bins)) {
            *flagged += dispatch!(simd, simd => copy_unflagged(simd, row, raw.has_true_zeros, out));
            for &spike in &raw.spikes {
                out[spike - raw.recorded.start] = f32::NAN;
            }
        }
        let deviations = ratios.chunks(bins).map(scatter::rough_deviation).collect();
        let mut plane = Self { ratios, deviations, gains: vec![1.0; grid.spectra], shape: vec![1.0; bins] };
        plane.divide_by_levels(simd, grid);
        if let Some(fine) = profile::fine_shape(simd, grid, &plane.ratios, &plane.deviations) {
            for row in plane.ratios.chunks_mut(bins) {
                dispatch!(simd, simd => divide(simd, row, &fine));
            }
            plane.shape.iter_mut().zip(fine).for_each(|(shape, fine)| *shape *= fine);
            // The fine shape has upset the runs that it is in.
            plane.divide_by_levels(simd, grid);
        }
        plane
    }

    fn divide_by_levels(&mut self, simd: Level, grid: &Grid) {
        let bins = self.shape.len();
        let means_of = |(row, &deviation): (&[f32], &f32)| dispatch!(simd, simd => means_of_noise(simd, row, 1.0 + cap_for(deviation)));
        let means: Vec<Vec<f32>> = self.ratios.chunks(bins).zip(&self.deviations).map(means_of).collect();
        let levels = Levels::new(grid, bins, &means);
        let mut of_bins = vec![0.0; bins];
        for (spectrum, row) in self.ratios.chunks_mut(bins).enumerate() {
            levels.fill(simd, spectrum, &mut of_bins);
            dispatch!(simd, simd => divide(simd, row, &of_bins));
            self.gains[spectrum] *= levels.gain(spectrum);
        }
        self.shape.iter_mut().zip(levels.shape(simd)).for_each(|(shape, level)| *shape *= level);
    }

    fn band_gains(&self, simd: Level, raw: &Raw, floor: &[f32]) -> BandGains {
        let Grid { length, spectra, .. } = raw.grid;
        let mut counts = vec![0.0; self.shape.len()];
        let mut spectra_with_values = 0;
        for row in self.ratios.chunks(self.shape.len()) {
            spectra_with_values += usize::from(dispatch!(simd, simd => count_values(simd, row, &mut counts)));
        }
        // A tone that drifts hardly notices the loss of one bin.
        for &spike in &raw.spikes {
            counts[spike - raw.recorded.start] = spectra as f32;
        }
        let mut band = BandGains { recorded_shares: vec![0.0; length], humps: vec![1.0; length] };
        for (share, count) in band.recorded_shares[raw.recorded.clone()].iter_mut().zip(counts) {
            *share = (count / spectra_with_values.max(1) as f32).min(1.0);
        }
        for ((hump, shape), floor) in band.humps[raw.recorded.clone()].iter_mut().zip(&self.shape).zip(floor)
        {
            *hump = shape / floor;
        }
        // Most subbands are the same throughout, and then one value serves.
        if band.humps.iter().all(|&hump| hump == 1.0) {
            band.humps.truncate(1);
        }
        if band.recorded_shares.iter().all(|&share| share == 1.0) {
            band.recorded_shares.truncate(1);
        }
        band
    }
}

/// Puts NaN in the place of each value that has been flagged, and counts those.
#[simd]
fn copy_unflagged<S: Simd>(_simd: S, row: &[f32], has_true_zeros: bool, out: &mut [f32]) -> usize {
    let mut count = 0u32;
    for (out, &value) in out.iter_mut().zip(row) {
        let is_flagged = is_flagged(value, has_true_zeros);
        *out = if is_flagged { f32::NAN } else { value };
        count += u32::from(is_flagged);
    }
    count as usize
}

/// The mean of each run, without the values that are over `cap` times that.
#[simd]
fn means_of_noise<S: Simd>(simd: S, row: &[f32], cap: f32) -> Vec<f32> {
    let mut means = Vec::new();
    for run in runs(row.len()) {
        let mut mean = f32::INFINITY;
        let mut last_count = 0.0;
        for _ in 0..MOST_TRIES {
            let most = cap * mean;
            let [sum, count] = sums(
                simd,
                &row[run.clone()],
                f32::NAN,
                #[inline(always)]
                |values| {
                    let is_noise = values.simd_le(most);
                    [kept(values, is_noise), counted(simd, is_noise)]
                },
            );
            mean = if count >= FEWEST_BINS { sum / count } else { f32::NAN };
            if std::mem::replace(&mut last_count, count) == count {
                break;
            }
        }
        means.push(mean);
    }
    means
}

#[simd]
fn divide<S: Simd>(_simd: S, row: &mut [f32], levels: &[f32]) {
    row.iter_mut().zip(levels).for_each(|(value, level)| *value /= level);
}

#[simd]
fn fill_excesses<S: Simd>(_simd: S, ratios: &[f32], mean: f32, scale: f32, excesses: &mut [f32]) {
    /// No sum of such excesses overflows.
    const LARGEST: f32 = 1e15;
    for (excess, ratio) in excesses.iter_mut().zip(ratios) {
        *excess = if ratio.is_nan() { BLANK } else { ((ratio - mean) * scale).clamp(-LARGEST, LARGEST) };
    }
}

/// Counts each bin that has a value, and says whether any has.
#[simd]
fn count_values<S: Simd>(_simd: S, row: &[f32], counts: &mut [f32]) -> bool {
    for (count, value) in counts.iter_mut().zip(row) {
        *count += if value.is_nan() { 0.0 } else { 1.0 };
    }
    row.iter().any(|value| !value.is_nan())
}
