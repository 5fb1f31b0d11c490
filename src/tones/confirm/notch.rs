//! The bins that a signal or a mask takes up in each spectrum.

use std::f64::consts::PI;
use std::ops::Range;

use super::flank::{self, Flank, HOT, LOBE_BINS};
use super::line::Fit;
use super::track::Track;
use crate::tones::grid::Grid;
use crate::tones::spectra::Spectra;

/// A notch grows while its next few bins have this many times the noise's power.
const WARM: f32 = 3.0;
const WARM_BINS: i64 = 4;

/// The spectrum is a circle, and its bins are counted on past either end.
pub(in crate::tones) struct Notch {
    /// For each spectrum, the bins about the line, and those of a signal that has wandered off it.
    pub(super) bins: Vec<Vec<Range<i64>>>,
    /// The bins that it moves in one spectrum.
    pub(super) slope: f64,
    /// For how many bins on each side its sidelobes are above the noise.
    pub(super) sidelobes: f64,
}

impl Notch {
    /// The same bins in every spectrum.
    pub fn mask(grid: &Grid, bins: Range<i64>) -> Self {
        Self { bins: vec![vec![bins]; grid.spectra], slope: 0.0, sidelobes: 0.0 }
    }

    /// Covers a line with all that is strong beside it. A strong signal is followed where it leaves the line.
    pub(super) fn around(Fit { line, power: mean, duty, .. }: Fit, spectra: &Spectra) -> Self {
        let Grid { spectra: count, length, .. } = spectra.grid;
        let power = |spectrum: usize, bin: i64| spectra.windowed_power(spectrum, bin, |own, _| own.typical);
        let grow = |spectrum: usize, bins| grown(bins, length, |bin| power(spectrum, bin));
        let peak = |spectrum: usize, bins: Range<i64>| {
            let powers = bins.map(|bin| (bin, power(spectrum, bin)));
            powers.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|&(_, power)| power > HOT).map(|(bin, _)| bin)
        };
        let core = |spectrum: usize| flank::core(line, spectrum);
        let [below, above] = Flank::both(spectra, line).map(Flank::skirt_bins);
        let whole =
            |spectrum: usize| vec![grow(spectrum, core(spectrum).start - below..core(spectrum).end + above)];
        let mut bins: Vec<_> = (0..count).map(whole).collect();
        for (is_backward, step) in [(false, line.slope as i64), (true, -line.slope as i64)] {
            let mut last: Option<Range<i64>> = None;
            for spectrum in (0..count).map(|at| if is_backward { count - 1 - at } else { at }) {
                if peak(spectrum, core(spectrum)).is_some() {
                    last = Some(bins[spectrum][0].clone());
                    continue;
                }
                let ahead = |last: Range<i64>| {
                    let more = (last.end - last.start) / 2 + 4;
                    last.start + step - more..last.end + step + more
                };
                let found = last.map(ahead).and_then(|ahead| peak(spectrum, ahead));
                last = found.map(|bin| grow(spectrum, bin - LOBE_BINS..bin + LOBE_BINS + 1));
                bins[spectrum].extend(last.clone());
            }
        }
        Self { bins, slope: line.slope, sidelobes: (mean / duty).sqrt() / PI }
    }

    /// Whether a bin is within `margin` bins of the notch.
    fn is_near(&self, spectrum: usize, bin: f64, margin: f64, length: usize) -> bool {
        self.bins[spectrum].iter().any(|bins| {
            (bin - bins.start as f64 + margin).rem_euclid(length as f64)
                < (bins.end - bins.start) as f64 + 2.0 * margin
        })
    }
}

/// The part of a track's score that comes from the spectra in which it is near none of the notches, and their number.
/// `margin` gives how near that is, in bins.
pub(super) fn score_apart(
    track: &Track,
    notches: &[Notch],
    grid: &Grid,
    margin: impl Fn(&Notch) -> f64,
) -> (f32, usize) {
    let is_apart = |&(spectrum, _): &(usize, &f32)| {
        let bin = track.line.at(spectrum as f64 + 0.5);
        !notches.iter().any(|notch| notch.is_near(spectrum, bin, margin(notch), grid.length))
    };
    track
        .gains
        .iter()
        .enumerate()
        .filter(is_apart)
        .fold((0.0, 0), |(score, count), (_, gain)| (score + gain, count + 1))
}

/// Widens a range of bins until the powers beside it are those of noise, whose mean is 1.
pub(super) fn grown(bins: Range<i64>, length: usize, power: impl Fn(i64) -> f32) -> Range<i64> {
    let room = (length as i64 - (bins.end - bins.start)).max(0) / 2;
    let growth = |edge: i64, step: i64| {
        let is_warm = |&from: &i64| {
            (from..from + WARM_BINS).map(|at| power(edge + step * at)).sum::<f32>() > WARM * WARM_BINS as f32
        };
        let warm = (0..room).take_while(is_warm).count() as i64;
        if warm > 0 { (warm + LOBE_BINS).min(room) } else { 0 }
    };
    bins.start - growth(bins.start - 1, -1)..bins.end + growth(bins.end, 1)
}
