//! Finds what stands out of flat spectra with no search: steady lines, and peaks of any width in single spectra.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::flat::Flat;
use super::lanes::Sums;
use crate::compute::cpu::simd::AlignedBuffer;
use crate::compute::statistics::median;
use crate::tones::confirm::{Peak, local_maxima};
use crate::tones::grid::Grid;

/// A ridge that is far faster than the search is still seen in sums of up to this many bins.
const WIDEST_PEAK: usize = 256;
/// A wider sum has a peak of its own if it stands out this many times as far as any narrower one in it.
const WIDER: f32 = 1.1;
/// Half of its bins must also have this share of their mean excess.
const FILLED: f32 = 0.6;

/// The mean excess that noise has once in 10¹¹ sums of this many independent powers.
fn rare_excess(terms: f64) -> f32 {
    (6.7 / terms.sqrt() + 17.0 / terms) as f32
}

/// The mean excess of this many bins of one spectrum that makes a peak.
pub(super) fn least_peak(grid: &Grid, bins: usize) -> f32 {
    rare_excess(grid.powers_in_bin() * bins as f64 / grid.spread(bins))
}

/// The mean excess of one bin over all spectra that makes a steady line. A fainter one is left to the stack.
pub(super) fn least_steady_line(grid: &Grid) -> f32 {
    1.3 * rare_excess(grid.terms(0) / grid.spread(1))
}

/// A peak of one spectrum, and how many times the least one it is.
struct Candidate {
    peak: Peak,
    height: f32,
}

/// The steady lines come first.
pub(super) fn peaks(flat: &Flat) -> Vec<Peak> {
    let grid = &flat.grid;
    let polarisations = grid.polarisations as f32;
    // What only passes through a bin must not make it a steady line.
    let most = least_peak(grid, 1) * polarisations;
    let mut totals = AlignedBuffer::new(grid.length);
    let mut in_spectra = Vec::new();
    let mut room = Vec::new();
    let mut sums = Sums::default();
    for spectrum in 0..grid.spectra {
        let excesses = flat.total(spectrum, &mut room);
        dispatch!(flat.simd, simd => add_capped(simd, excesses, most, &mut totals));
        in_spectra.extend(peaks_of(flat, spectrum, excesses, &mut sums));
    }
    let count = grid.spectra as f32 * polarisations;
    let steady =
        |bin: usize| Peak { shortening: 1, spectrum: None, bin, bins: 1, power: totals[bin] / count };
    let lines = local_maxima(flat.simd, &totals, least_steady_line(grid) * count);
    lines.into_iter().map(steady).chain(in_spectra).collect()
}

#[simd]
fn add_capped<S: Simd>(_simd: S, excesses: &[f32], most: f32, totals: &mut [f32]) {
    for (total, &excess) in totals.iter_mut().zip(excesses) {
        *total += if excess < most { excess } else { most };
    }
}

/// Each has the width at which it stands out most. The excesses have their polarisations added.
fn peaks_of(
    flat: &Flat,
    spectrum: usize,
    excesses: &[f32],
    room: &mut Sums,
) -> impl Iterator<Item = Peak> + use<> {
    let grid = &flat.grid;
    let polarisations = grid.polarisations as f32;
    let mut found: Vec<Candidate> = Vec::new();
    for bins in (0..=WIDEST_PEAK.min(grid.length / 8).ilog2()).map(|bits| 1 << bits) {
        let sums = dispatch!(flat.simd, simd => room.of(simd, excesses, bins));
        let least = least_peak(grid, bins) * bins as f32 * polarisations;
        for index in local_maxima(flat.simd, sums, least) {
            let height = sums[index] / least;
            let mean = sums[index] / bins as f32;
            if bins > 1 {
                let near = (index * bins).saturating_sub(bins)..(index + 2) * bins;
                let is_rival = |other: &Candidate| near.contains(&other.peak.bin) && other.peak.bins < bins;
                // A few narrow lines also raise a wide sum, but not most of its bins.
                let is_filled = || median(&mut excesses[index * bins..][..bins].to_vec()) > FILLED * mean;
                if found.iter().any(|other| is_rival(other) && height <= WIDER * other.height) || !is_filled()
                {
                    continue;
                }
                found.retain(|other| !is_rival(other));
            }
            let bin = index * bins + bins / 2;
            let peak =
                Peak { shortening: 1, spectrum: Some(spectrum), bin, bins, power: mean / polarisations };
            found.push(Candidate { peak, height });
        }
    }
    found.into_iter().map(|candidate| candidate.peak)
}
