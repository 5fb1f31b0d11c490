//! The bins that a signal or a mask takes up in each spectrum.

use std::f64::consts::PI;
use std::ops::Range;

use super::line::Fit;
use super::track::Track;
use crate::tones::grid::Grid;
use crate::tones::spectra::{Spectra, Spectrum};

/// A notch grows while its next few bins have this many times the noise's power.
const WARM: f32 = 3.0;
const WARM_BINS: i64 = 4;
/// A bin with this many times the noise's power surely holds a signal.
const HOT: f32 = 15.0;
/// The bins that a tone takes up on each side, under a Hann window.
const LOBE_BINS: i64 = 2;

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
        let (Grid { spectra: count, length, .. }, half) =
            (spectra.grid, (line.slope.abs() + line.width) / 2.0);
        let power = |spectrum: usize, bin: i64| spectra.windowed_power(spectrum, bin, |own, _| own.typical);
        let grow = |spectrum: usize, bins| grown(bins, length, |bin| power(spectrum, bin));
        let peak = |spectrum: usize, bins: Range<i64>| {
            let powers = bins.map(|bin| (bin, power(spectrum, bin)));
            powers.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|&(_, power)| power > HOT).map(|(bin, _)| bin)
        };
        let core = |spectrum: usize| {
            let middle = line.at(spectrum as f64 + 0.5);
            (middle - half).round() as i64 - LOBE_BINS..(middle + half).round() as i64 + LOBE_BINS + 1
        };
        let below = skirt(spectra, line.slope, |spectrum, away| core(spectrum).start - 1 - away);
        let above = skirt(spectra, line.slope, |spectrum, away| core(spectrum).end + away);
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

/// For how many bins on one side of a line the power stays raised, on average over the spectra. That is the *skirt* of a
/// carrier that is modulated or unsteady. `bin` gives a spectrum's bin at each distance.
fn skirt(spectra: &Spectra, slope: f64, bin: impl Fn(usize, i64) -> i64) -> i64 {
    const STEP_BINS: usize = 4;
    let (Grid { spectra: count, polarisations, length, .. }, mut means) = (spectra.grid, Vec::new());
    // A median of this many bins ignores a tone that runs alongside. In noise it seldom reaches this level.
    let (run, raised) =
        (16 + 2 * slope.abs() as usize, 1.0 + (1.3 / ((count * polarisations) as f32).sqrt()).max(0.08));
    let mean = |away: usize| {
        (0..count)
            .map(|at| spectra.windowed_power(at, bin(at, away as i64), Spectrum::level).min(HOT))
            .sum::<f32>()
            / count as f32
    };
    let is_raised = |&from: &usize| {
        means.extend((means.len()..from + run).map(&mean));
        2 * means[from..].iter().filter(|&&mean| mean > raised).count() > run
    };
    (0..length / 4).step_by(STEP_BINS).take_while(is_raised).last().map_or(0, |from| (from + run) as i64)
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
