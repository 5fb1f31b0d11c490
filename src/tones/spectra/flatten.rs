//! Makes a subband's noise steady and white, whatever else is in it.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::flat::{BLANK, Flat};
use super::lanes::{counted, kept, sums};
use super::levels::{Levels, RUN_BINS, gain_reach, runs};
use super::profile;
use super::scatter::{self, Scatter, cap_for};
use super::window::{Raw, is_flagged};
use crate::compute::cpu::highest;
use crate::compute::cpu::simd::AlignedBuffer;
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

/// Some bins of one polarisation, while their mean is being made 1 everywhere.
struct Plane<'a> {
    /// `ratios[spectrum][bin]`, which are NaN where there is no value.
    ratios: Vec<&'a mut [f32]>,
    /// Roughly, each spectrum's standard deviation.
    deviations: &'a [f32],
    /// The usual level of each bin, which it has been divided by.
    shape: &'a mut [f32],
}

/// What has been measured of one polarisation.
struct Measured {
    scatter: Scatter,
    /// How many times the usual noise each spectrum had.
    gains: Vec<f32>,
    floor: Vec<f32>,
    band: BandGains,
    flagged: usize,
}

pub(super) fn flatten(simd: Level, raw: &Raw) -> Flattened {
    flatten_in_place(simd, raw, raw.values.clone())
}

/// The same for the `values` that have been taken from `raw`.
pub(super) fn flatten_in_place(simd: Level, raw: &Raw, values: AlignedBuffer<f32>) -> Flattened {
    let mut grid = raw.grid;
    let mut excesses = values;
    let planes = excesses.chunks_mut(grid.spectra * grid.length);
    let measured: Vec<Measured> = planes.map(|values| make_ratios(simd, raw, values)).collect();
    let ladder = grid.ladder.as_mut().expect("a filterbank's grid has a ladder");
    ladder.averaged = measured.iter().map(|own| own.scatter.averaged).fold(f64::MAX, f64::min);

    let mut weights = Vec::new();
    for (index, row) in excesses.chunks_mut(grid.length).enumerate() {
        let Measured { scatter, gains, .. } = &measured[index / grid.spectra];
        let spectrum = index % grid.spectra;
        let scale = grid.deviation() as f32 / scatter.deviations[spectrum];
        // A spectrum with no noise in it, such as one that was filled with a constant, tells nothing.
        let tells = scale.is_normal() && scale > 0.0 && scale < 1e3;
        let known = if tells { raw.recorded.clone() } else { 0..0 };
        row[..known.start].fill(BLANK);
        row[known.end..].fill(BLANK);
        dispatch!(simd, simd => make_excesses(simd, &mut row[known], scatter.means[spectrum], scale));
        weights.push(if tells { scale / gains[spectrum] } else { 0.0 });
    }
    let flagged = measured.iter().map(|own| own.flagged).sum();
    let (bands, floors) = measured.into_iter().map(|own| (own.band, own.floor)).unzip();
    let mut flat = Flat { grid, excesses, weights, bands, simd };
    flat.grid.ladder.as_mut().expect("it has just been used").spreads =
        scatter::spreads(simd, &flat, &raw.recorded);
    Flattened { flat, floors, flagged }
}

/// Divides one polarisation's `values[spectrum][bin]` by the level of their noise.
fn make_ratios(simd: Level, raw: &Raw, values: &mut [f32]) -> Measured {
    let grid = &raw.grid;
    let mut ratios = Vec::from_iter(values.chunks_mut(grid.length).map(|row| &mut row[raw.recorded.clone()]));
    let mut flagged = 0;
    for row in &mut ratios {
        flagged += dispatch!(simd, simd => mark_flagged(simd, row, raw.has_true_zeros));
        for &spike in &raw.spikes {
            row[spike - raw.recorded.start] = f32::NAN;
        }
    }
    let deviations = Vec::from_iter(ratios.iter().map(|row| scatter::rough_deviation(row)));
    let mut shape = vec![1.0; raw.recorded.len()];
    let mut plane = Plane { ratios, deviations: &deviations, shape: &mut shape };
    let levels = plane.divide_by_levels(simd, grid);
    plane.smooth(simd, grid);

    let scatter = Scatter::of(simd, grid, &plane.ratios, &deviations);
    let recorded_shares = if flagged == 0 && raw.recorded.len() == grid.length {
        vec![1.0]
    } else {
        of_all_bins(plane.shares_with_values(simd, raw), raw, 0.0)
    };
    let floor = dispatch!(simd, simd => profile::floor(simd, &shape, grid.bin_hz()));
    dispatch!(simd, simd => divide(simd, &mut shape, &floor));
    let band = BandGains { recorded_shares, humps: of_all_bins(shape, raw, 1.0) };
    let gains = (0..grid.spectra).map(|spectrum| levels.gain(spectrum)).collect();
    Measured { scatter, gains, floor, band, flagged }
}

/// Adds a value for each bin that is not recorded. Most subbands have 1 throughout, and then one value serves.
fn of_all_bins(of_recorded: Vec<f32>, raw: &Raw, of_others: f32) -> Vec<f32> {
    let mut values = of_recorded;
    values.splice(..0, std::iter::repeat_n(of_others, raw.recorded.start));
    values.resize(raw.grid.length, of_others);
    // Unlike `all`, this fold is done in vectors.
    let is_even = values.iter().fold(true, |is_even, &value| is_even & (value == 1.0));
    if is_even { vec![1.0] } else { values }
}

impl Plane<'_> {
    fn part(&mut self, bins: Range<usize>) -> Plane<'_> {
        let ratios = self.ratios.iter_mut().map(|row| &mut row[bins.clone()]).collect();
        Plane { ratios, deviations: self.deviations, shape: &mut self.shape[bins] }
    }

    fn divide_by_levels(&mut self, simd: Level, grid: &Grid) -> Levels {
        let means_of = |(row, &deviation): (&&mut [f32], &f32)| dispatch!(simd, simd => means_of_noise(simd, row, 1.0 + cap_for(deviation)));
        let means: Vec<Vec<f32>> = self.ratios.iter().zip(self.deviations).map(means_of).collect();
        let levels = Levels::new(grid, &means);
        for (spectrum, row) in self.ratios.iter_mut().enumerate() {
            levels.divide(simd, spectrum, row);
        }
        levels.multiply_by_shape(simd, self.shape);
        levels
    }

    /// Divides the stretches that are still rough by their fine shape.
    fn smooth(&mut self, simd: Level, grid: &Grid) {
        let mut upset: Vec<Range<usize>> = Vec::new();
        for stretch in profile::rough_stretches(simd, &self.ratios, self.deviations) {
            let Plane { ratios, deviations, shape } = self.part(stretch.clone());
            let fine = profile::fine_shape(simd, grid, &ratios, deviations);
            for row in ratios {
                dispatch!(simd, simd => divide(simd, row, &fine));
            }
            shape.iter_mut().zip(fine).for_each(|(shape, fine)| *shape *= fine);

            let start = stretch.start.saturating_sub(gain_reach(grid));
            let end = (stretch.end + gain_reach(grid)).min(self.shape.len());
            match upset.last_mut() {
                Some(last) if last.end >= start => last.end = end,
                _ => upset.push(start..end),
            }
        }
        // The roughness had upset the levels of its runs, and the gains beside those.
        for bins in upset {
            self.part(bins).divide_by_levels(simd, grid);
        }
    }

    /// For each bin, the share of the spectra in which it has a value. Spectra that have none at all do not count.
    fn shares_with_values(&self, simd: Level, raw: &Raw) -> Vec<f32> {
        let mut counts = vec![0.0; self.shape.len()];
        let mut spectra_with_values = 0;
        for row in &self.ratios {
            spectra_with_values += usize::from(dispatch!(simd, simd => count_values(simd, row, &mut counts)));
        }
        // A tone that drifts hardly notices the loss of one bin.
        for &spike in &raw.spikes {
            counts[spike - raw.recorded.start] = raw.grid.spectra as f32;
        }
        counts.iter().map(|count| (count / spectra_with_values.max(1) as f32).min(1.0)).collect()
    }
}

/// Puts NaN in the place of each value that has been flagged, and counts those.
#[simd]
fn mark_flagged<S: Simd>(_simd: S, row: &mut [f32], has_true_zeros: bool) -> usize {
    // Less 1, the bits of every finite float above 0 are under those of the largest, and no others are.
    let highest_bits = row.iter().map(|value| value.to_bits().wrapping_sub(1)).fold(0, u32::max);
    if highest_bits < f32::MAX.to_bits() {
        return 0;
    }
    let mut count = 0u32;
    for value in row {
        let is_flagged = is_flagged(*value, has_true_zeros);
        *value = if is_flagged { f32::NAN } else { *value };
        count += u32::from(is_flagged);
    }
    count as usize
}

/// The mean of each run, without the values that are over `cap` times that.
#[simd]
fn means_of_noise<S: Simd>(simd: S, row: &[f32], cap: f32) -> Vec<f32> {
    let mut means = Vec::with_capacity(row.len() / RUN_BINS + 1);
    for run in runs(row.len()) {
        let values = &row[run];
        let mut mean = f32::INFINITY;
        for _ in 0..MOST_TRIES {
            let [sum, count, top] = sum_count_and_top(simd, values, cap * mean);
            mean = if count >= FEWEST_BINS { sum / count } else { f32::NAN };
            if top <= cap * mean || mean.is_nan() {
                break;
            }
        }
        means.push(mean);
    }
    means
}

/// The sum, the number and the highest of the values that are up to `most`.
#[inline(always)]
fn sum_count_and_top<S: Simd>(simd: S, values: &[f32], most: f32) -> [f32; 3] {
    let top = Cell::new(f32x16::splat(simd, 0.0));
    let [sum, count] = sums(
        simd,
        values,
        f32::NAN,
        #[inline(always)]
        |values| {
            let is_noise = values.simd_le(most);
            top.set(top.get().max(kept(values, is_noise)));
            [kept(values, is_noise), counted(simd, is_noise)]
        },
    );
    [sum, count, highest(top.get().as_slice())]
}

#[simd]
fn divide<S: Simd>(_simd: S, row: &mut [f32], levels: &[f32]) {
    row.iter_mut().zip(levels).for_each(|(value, level)| *value /= level);
}

#[simd]
fn make_excesses<S: Simd>(_simd: S, ratios: &mut [f32], mean: f32, scale: f32) {
    /// No sum of such excesses overflows.
    const LARGEST: f32 = 1e15;
    for ratio in ratios {
        *ratio = if ratio.is_nan() { BLANK } else { ((*ratio - mean) * scale).clamp(-LARGEST, LARGEST) };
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
