//! Finds what stands out of flat spectra with no search: steady lines, and peaks of any width in single spectra.

use super::flat::Flat;
use super::lanes::add_pairs;
use crate::tones::confirm::{Peak, local_maxima};
use crate::tones::grid::Grid;

/// A ridge that is far faster than the search is still seen in sums of up to this many bins.
const WIDEST_PEAK: usize = 256;
/// A wider sum has a peak of its own if it stands out this many times as far as any narrower one in it.
const WIDER: f32 = 1.1;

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

/// The steady lines come first.
pub(super) fn peaks(flat: &Flat) -> Vec<Peak> {
    let grid = &flat.grid;
    let polarisations = grid.polarisations as f32;
    let mut totals = vec![0.0; grid.length];
    let mut in_spectra = Vec::new();
    let mut narrow = Vec::new();
    let mut wide = Vec::new();
    for spectrum in 0..grid.spectra {
        flat.add_polarisations(spectrum, &mut narrow);
        // What only passes through a bin must not make it a steady line.
        let most = least_peak(grid, 1) * polarisations;
        totals
            .iter_mut()
            .zip(&narrow)
            .for_each(|(total, &excess)| *total += if excess < most { excess } else { most });

        let mut own: Vec<(Peak, f32)> = Vec::new();
        for bins in (0..=WIDEST_PEAK.min(grid.length / 8).ilog2()).map(|bits| 1 << bits) {
            let least = least_peak(grid, bins) * bins as f32 * polarisations;
            for index in local_maxima(&narrow, least) {
                let height = narrow[index] / least;
                let near = (index * bins).saturating_sub(bins)..(index + 2) * bins;
                if bins == 1
                    || own.iter().all(|(peak, other)| !near.contains(&peak.bin) || height > WIDER * other)
                {
                    own.retain(|(peak, _)| peak.bins == bins || !near.contains(&peak.bin));
                    let power = narrow[index] / bins as f32 / polarisations;
                    own.push((
                        Peak {
                            shortening: 1,
                            spectrum: Some(spectrum),
                            bin: index * bins + bins / 2,
                            bins,
                            power,
                        },
                        height,
                    ));
                }
            }
            add_pairs(&narrow, &mut wide);
            std::mem::swap(&mut narrow, &mut wide);
        }
        in_spectra.extend(own.into_iter().map(|(peak, _)| peak));
    }

    let count = grid.spectra as f32 * polarisations;
    let steady =
        |bin: usize| Peak { shortening: 1, spectrum: None, bin, bins: 1, power: totals[bin] / count };
    local_maxima(&totals, least_steady_line(grid) * count).map(steady).chain(in_spectra).collect()
}
