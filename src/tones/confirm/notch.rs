//! The bins that a signal or a mask takes up in each spectrum.

use std::f64::consts::PI;
use std::ops::Range;

use super::fit::Fit;
use super::flank::{Flank, HOT};
use super::line::{LOBE_BINS, Line};
use super::powers::{Noise, Powers};
use crate::tones::grid::Grid;

/// A notch grows while its next few bins have this many times the noise's power.
const WARM: f32 = 3.0;
const WARM_BINS: i64 = 4;

/// What is to be taken out of a subband. The spectrum is a circle, and its bins are counted on past either end.
pub(in crate::tones) struct Notch {
    /// For each spectrum, the bins about the line, and then those of a signal that has wandered off it.
    pub bins: Vec<Vec<Range<i64>>>,
    /// The bins that it moves in one spectrum.
    pub drift: f64,
    /// For how many bins on each side its sidelobes are above the noise.
    pub(super) sidelobes: f64,
}

impl Notch {
    /// The same bins in every spectrum.
    pub fn mask(grid: &Grid, bins: Range<i64>) -> Self {
        Self { bins: vec![vec![bins]; grid.spectra], drift: 0.0, sidelobes: 0.0 }
    }

    /// Covers a line with all that is strong beside it. A strong signal is followed where it leaves the line.
    pub(super) fn around(fit: Fit, powers: &impl Powers) -> Self {
        let line = fit.line;
        let spectra = 0..powers.grid().spectra;
        let [below, above] = Flank::both(powers, line).map(Flank::skirt_bins);
        let with_skirts = |spectrum: usize| {
            let core = line.core(spectrum);
            vec![grown_in(powers, spectrum, core.start - below..core.end + above)]
        };
        let mut notch = Self {
            bins: spectra.clone().map(with_skirts).collect(),
            drift: line.track.drift,
            sidelobes: (fit.power / fit.duty).sqrt() / PI,
        };
        let step = line.track.drift as i64;
        notch.follow(powers, line, spectra.clone(), step);
        notch.follow(powers, line, spectra.rev(), -step);
        notch
    }

    /// Adds the bins of a strong signal that has left the line. The line moves by `step` from each spectrum to the next.
    fn follow(&mut self, powers: &impl Powers, line: Line, spectra: impl Iterator<Item = usize>, step: i64) {
        let mut last_seen: Option<Range<i64>> = None;
        for spectrum in spectra {
            if hot_peak(powers, spectrum, line.core(spectrum)).is_some() {
                last_seen = Some(self.bins[spectrum][0].clone());
                continue;
            }
            let Some(last) = last_seen.take() else { continue };
            let slack = (last.end - last.start) / 2 + 4;
            let ahead = last.start + step - slack..last.end + step + slack;
            if let Some(peak) = hot_peak(powers, spectrum, ahead) {
                let bins = grown_in(powers, spectrum, peak - LOBE_BINS..peak + LOBE_BINS + 1);
                self.bins[spectrum].push(bins.clone());
                last_seen = Some(bins);
            }
        }
    }

    /// Whether a bin is within `margin` bins of the notch, in a spectrum of `length` bins.
    pub(super) fn is_near(&self, spectrum: usize, bin: f64, margin: f64, length: usize) -> bool {
        self.bins[spectrum].iter().any(|bins| {
            let above_lowest = (bin - bins.start as f64 + margin).rem_euclid(length as f64);
            above_lowest < (bins.end - bins.start) as f64 + 2.0 * margin
        })
    }
}

/// The strongest of these bins, if it surely holds a signal.
fn hot_peak(powers: &impl Powers, spectrum: usize, bins: Range<i64>) -> Option<i64> {
    let measured = bins.map(|bin| (bin, powers.in_bin(spectrum, bin, Noise::Typical)));
    let (peak, power) = measured.max_by(|a, b| a.1.total_cmp(&b.1))?;
    (power > HOT).then_some(peak)
}

fn grown_in(powers: &impl Powers, spectrum: usize, bins: Range<i64>) -> Range<i64> {
    grown(bins, powers.grid().length, |bin| powers.in_bin(spectrum, bin, Noise::Typical))
}

/// Widens a range of bins until the powers beside it are those of noise, whose mean is 1.
pub(in crate::tones) fn grown(bins: Range<i64>, length: usize, power: impl Fn(i64) -> f32) -> Range<i64> {
    let room = (length as i64 - (bins.end - bins.start)).max(0) / 2;
    let growth = |edge: i64, step: i64| {
        let is_warm = |&from: &i64| {
            let sum: f32 = (from..from + WARM_BINS).map(|at| power(edge + step * at)).sum();
            sum > WARM * WARM_BINS as f32
        };
        let warm = (0..room).take_while(is_warm).count() as i64;
        if warm > 0 { (warm + LOBE_BINS).min(room) } else { 0 }
    };
    bins.start - growth(bins.start - 1, -1)..bins.end + growth(bins.end, 1)
}
