//! The level of the noise along the band, where it changes too fast for [runs](super::levels): at the step between two spliced
//! nodes, on a hump of interference, and across coarse channels of few bins.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::lanes::sums;
use super::levels::RUN_BINS;
use super::scatter::cap_for;
use crate::compute::cpu::highest;
use crate::compute::cpu::simd::AlignedBuffer;
use crate::compute::statistics::median;
use crate::tones::grid::Grid;

/// The band is *rough* where the mean of a cell of this many bins is off by this many standard deviations. No bin counts for
/// more than this many, so that a line makes nothing rough. Nor does a tone that drifts through, as no single value counts
/// for more than this many.
const CELL_BINS: usize = 32;
const ROUGH_DEVIATIONS: f32 = 5.0;
const MOST_DEVIATIONS: f32 = 3.0;
const MOST_IN_SPECTRUM: f32 = 2.0;
/// There the level is a running median, of this many times the widest line's bins to each side. It follows a step exactly.
const MEDIAN_WIDTHS: usize = 4;
const FEWEST_MEDIAN_BINS: usize = 32;
/// A hump comes down again within this distance on both sides. Anything broader is the noise's own shape.
const HUMP_REACH_HZ: f64 = 2e4;
/// A level must be this many times its floor to count as a hump.
const LEAST_HUMP: f32 = 1.05;

/// The stretches of the band that are not smooth. `ratios[spectrum][bin]` have these deviations.
pub(super) fn rough_stretches(simd: Level, ratios: &[&mut [f32]], deviations: &[f32]) -> Vec<Range<usize>> {
    stretches_of(&dispatch!(simd, simd => scores_of_cells(simd, ratios, deviations)), ratios[0].len())
}

/// What each bin of such a stretch must still be divided by.
pub(super) fn fine_shape(simd: Level, grid: &Grid, ratios: &[&mut [f32]], deviations: &[f32]) -> Vec<f32> {
    let each_side = (MEDIAN_WIDTHS * grid.widest_line()).max(FEWEST_MEDIAN_BINS);
    let means = dispatch!(simd, simd => steady_means(simd, ratios, deviations));
    let known = Vec::from_iter(means.iter().copied().filter(|&mean| mean > 0.0));
    let mut medians = dispatch!(simd, simd => running_medians(simd, &known, each_side)).into_iter();
    means.iter().map(|&mean| if mean > 0.0 { medians.next() } else { None }.unwrap_or(1.0)).collect()
}

/// By how many standard deviations each cell is off, once all spectra are added.
#[simd]
fn scores_of_cells<S: Simd>(simd: S, ratios: &[&mut [f32]], deviations: &[f32]) -> Vec<f32> {
    let mut scores = AlignedBuffer::<f32>::new(ratios[0].len());
    let weight = (deviations.len() as f32).sqrt().recip();
    for (row, &deviation) in ratios.iter().zip(deviations) {
        let cap = MOST_IN_SPECTRUM * deviation;
        let scale = weight / deviation.max(f32::MIN_POSITIVE);
        for (score, ratio) in scores.iter_mut().zip(row.iter()) {
            let excess = ratio - 1.0;
            let capped = if excess > cap { cap } else { excess };
            *score += if excess.is_nan() { 0.0 } else { capped * scale };
        }
    }
    let mut of_cells = Vec::with_capacity(scores.len().div_ceil(CELL_BINS));
    for cell in scores.chunks(CELL_BINS) {
        let [sum] = sums(
            simd,
            cell,
            0.0,
            #[inline(always)]
            |scores| [scores.max(-MOST_DEVIATIONS).min(MOST_DEVIATIONS)],
        );
        of_cells.push(sum / (cell.len() as f32).sqrt());
    }
    of_cells
}

/// They reach as far as a rough cell can have upset the runs' levels.
fn stretches_of(of_cells: &[f32], bins: usize) -> Vec<Range<usize>> {
    let reach = 3 * RUN_BINS / 2;
    // The cap lowers them all a little.
    let usual = median(&mut of_cells.to_vec()).clamp(-ROUGH_DEVIATIONS, 0.0);
    let mut stretches: Vec<Range<usize>> = Vec::new();
    for (cell, score) in of_cells.iter().enumerate() {
        if (score - usual).abs() > ROUGH_DEVIATIONS {
            let start = (cell * CELL_BINS).saturating_sub(reach);
            let end = ((cell + 1) * CELL_BINS + reach).min(bins);
            match stretches.last_mut() {
                Some(last) if last.end >= start => last.end = end,
                _ => stretches.push(start..end),
            }
        }
    }
    stretches
}

/// Each bin's mean over time, without what only passes through it. The quieter spectra count for more.
#[simd]
fn steady_means<S: Simd>(_simd: S, rows: &[&mut [f32]], deviations: &[f32]) -> Vec<f32> {
    const TRIES: usize = 4;
    let mut means = vec![f32::INFINITY; rows[0].len()];
    for _ in 0..TRIES {
        let mut sums = vec![0.0; means.len()];
        let mut weights = vec![0.0; means.len()];
        for (row, &deviation) in rows.iter().zip(deviations).filter(|(_, deviation)| **deviation > 0.0) {
            let cap = 1.0 + cap_for(deviation) / 2.0;
            let own_weight = deviation.powi(-2);
            for (((sum, weight), mean), &ratio) in
                sums.iter_mut().zip(&mut weights).zip(&means).zip(row.iter())
            {
                let is_kept = ratio <= cap * mean;
                *sum += if is_kept { own_weight * ratio } else { 0.0 };
                *weight += if is_kept { own_weight } else { 0.0 };
            }
        }
        let mut has_changed = false;
        for ((mean, sum), weight) in means.iter_mut().zip(sums).zip(weights) {
            has_changed |= *mean > sum / weight;
            *mean = sum / weight;
        }
        if !has_changed {
            break;
        }
    }
    means
}

/// Near an end the median is of fewer values, so that it stays centred and can follow a slope.
#[simd]
fn running_medians<S: Simd>(simd: S, values: &[f32], each_side: usize) -> Vec<f32> {
    const FEWEST_EACH_SIDE: usize = 3;
    let mut medians = Vec::with_capacity(values.len());
    let mut window = SortedWindow::new(2 * each_side + 1);
    let mut held = 0..0;
    for index in 0..values.len() {
        let reach = each_side.min(index.min(values.len() - 1 - index).max(FEWEST_EACH_SIDE));
        let wanted = index.saturating_sub(reach)..(index + reach + 1).min(values.len());
        while held != wanted {
            // An infinity stands for no value.
            let old = (held.start..wanted.start).next().map_or(f32::INFINITY, |place| values[place]);
            let new = (held.end..wanted.end).next().map_or(f32::INFINITY, |place| values[place]);
            window.replace(simd, old, new);
            held = wanted.start.min(held.start + 1)..wanted.end.min(held.end + 1);
        }
        medians.push(window.sorted[1 + held.len() / 2]);
    }
    medians
}

/// Values that are kept in order with no search, by making every place anew from its neighbours.
struct SortedWindow {
    /// The values follow a 0, and infinities fill the rest.
    sorted: Vec<f32>,
    spare: Vec<f32>,
}

impl SortedWindow {
    fn new(room: usize) -> Self {
        let mut sorted = vec![f32::INFINITY; room.next_multiple_of(16) + 2];
        sorted[0] = 0.0;
        Self { spare: sorted.clone(), sorted }
    }

    #[inline(always)]
    fn replace<S: Simd>(&mut self, simd: S, old: f32, new: f32) {
        let [belows, owns, aboves] = [0, 1, 2].map(|first| self.sorted[first..].as_chunks().0);
        let neighbours = belows.iter().zip(aboves);
        for ((out, own), (below, above)) in
            self.spare[1..].as_chunks_mut().0.iter_mut().zip(owns).zip(neighbours)
        {
            let below = f32x16::load_array_ref(simd, below);
            let own = f32x16::load_array_ref(simd, own);
            let above = f32x16::load_array_ref(simd, above);
            // These two are what is below and here once the old value has gone.
            let lower = below.simd_lt(old).select(below, own);
            let upper = own.simd_lt(old).select(own, above);
            lower.max(new).min(upper).store_array(out);
        }
        std::mem::swap(&mut self.sorted, &mut self.spare);
    }
}

/// What each bin's level would be without the hump that it is on. A slope or a step is no hump.
#[simd]
pub(super) fn floor<S: Simd>(_simd: S, shape: &[f32], bin_hz: f64) -> Vec<f32> {
    let reach = (HUMP_REACH_HZ / bin_hz) as usize / CELL_BINS;
    let tops: Vec<f32> = shape.chunks(CELL_BINS).map(highest).collect();
    let lowest_of =
        |tops: &[f32]| f32::from_bits(tops.iter().map(|top| top.to_bits()).fold(u32::MAX, u32::min));
    let lowest = lowest_of(&tops);
    let mut floor = shape.to_vec();
    for (cell, own) in
        floor.chunks_mut(CELL_BINS).enumerate().filter(|&(cell, _)| tops[cell] > LEAST_HUMP * lowest)
    {
        let below = lowest_of(&tops[cell.saturating_sub(reach)..=cell]);
        let above = lowest_of(&tops[cell..(cell + reach + 1).min(tops.len())]);
        let valley = below.max(above);
        for level in own.iter_mut().filter(|level| **level > LEAST_HUMP * valley) {
            *level = valley;
        }
    }
    floor
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_running_median_keeps_a_step_and_a_slope_and_passes_over_a_line() {
        let level = |bin: usize| if bin < 70 { 1.0 } else { 2.0 + bin as f32 / 64.0 };
        let mut values: Vec<f32> = (0..200).map(level).collect();
        values[30] = 50.0;
        let medians = dispatch!(Level::new(), simd => running_medians(simd, &values, 16));
        assert!((0..197).all(|bin| medians[bin] == level(bin)), "{medians:?}");
    }

    #[test]
    fn a_hump_has_a_floor_but_a_step_has_none() {
        let shape = |level: fn(usize) -> f32| Vec::from_iter((0..4000).map(level));
        let hump = shape(|bin| if (1000..1200).contains(&bin) { 3.0 } else { 1.0 });
        let floor = |shape: &[f32]| dispatch!(Level::new(), simd => floor(simd, shape, 3.0));
        assert_eq!(floor(&hump), vec![1.0; 4000]);
        let step = shape(|bin| if bin < 1010 { 3.0 } else { 1.0 });
        assert_eq!(floor(&step), step);
    }
}
