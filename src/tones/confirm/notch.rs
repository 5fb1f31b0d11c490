//! The bins that a signal or a mask takes up in each spectrum.

use std::f64::consts::PI;
use std::ops::{Range, RangeInclusive};

use super::axes::Axes;
use super::powers::{LOBE_BINS, Powers};
use crate::sky::Curve;
use crate::tones::grid::Grid;

/// A notch grows while its next few bins have this many times the noise's power, or stand out as much from averaged noise.
const WARM: f32 = 3.0;
const WARM_BINS: i64 = 4;
/// A line is measured only where another signal lends it under this share of its power.
const LENT_SHARE: f64 = 0.05;

/// What is to be taken out of a subband. The spectrum is a circle, and its bins are counted on past either end.
pub(in crate::tones) struct Notch {
    /// `bins[spectrum]`, from the lowest up.
    pub bins: Vec<Vec<Range<i64>>>,
    /// The bins that it moves in each spectrum.
    pub drifts: Vec<f64>,
    /// The power that its strongest line shows in one spectrum. A mask has none.
    pub(super) power: f64,
}

/// The other signals, by which a line is hidden at times.
pub(super) struct Obstacles<'a> {
    /// What earlier rounds have replaced by noise.
    pub taken_out: &'a [Notch],
    /// What is still there, with its sidelobes.
    pub present: Vec<Notch>,
    pub false_sidebands: &'a [f32],
    /// No line is taken to be fainter than the [deviation](Grid::deviation) of the noise.
    pub least_power: f64,
}

impl Notch {
    /// The same bins in every spectrum.
    pub fn steady(grid: &Grid, bins: Vec<Range<i64>>) -> Self {
        Self { bins: vec![bins; grid.spectra], drifts: vec![0.0; grid.spectra], power: 0.0 }
    }

    /// The bins of the masks, if any meets a subband.
    pub fn of_masks(masks_hz: &[RangeInclusive<f64>], axes: &Axes) -> Option<Self> {
        let grid = &axes.grid;
        let bin =
            |hz: f64| ((hz - axes.hz(0.0)) / grid.bin_hz()).round().clamp(-1.0, grid.length as f64) as i64;
        let bins_of = |mask: &RangeInclusive<f64>| {
            bin(*mask.start()).max(0)..(bin(*mask.end()) + 1).min(grid.length as i64)
        };
        let bins: Vec<Range<i64>> = masks_hz.iter().map(bins_of).filter(|bins| !bins.is_empty()).collect();
        (!bins.is_empty()).then(|| Self::steady(grid, bins))
    }

    /// Covers these bands about a curve, which are in bins and in order, with all that is strong beside them.
    pub(super) fn along(curve: &Curve, bands: &[Range<f64>], power: f64, powers: &impl Powers) -> Self {
        let grid = powers.grid();
        let mut notch = Self { power, ..Self::steady(grid, Vec::new()) };
        let deviation = grid.deviation() as f32;
        let span = curve.span();
        // A line may have begun before its span. A straight one that lasts is taken out from end to end.
        let more = if curve.is_straight() { (span.end - span.start).max(1.0) } else { 1.0 };
        for spectrum in (span.start - more) as usize..((span.end + more) as usize).min(grid.spectra) {
            let [low, high] = curve.swept(spectrum as f64..spectrum as f64 + 1.0);
            let own = &mut notch.bins[spectrum];
            for band in bands {
                let start = ((low + band.start - LOBE_BINS).round() as i64).max(0);
                let end = ((high + band.end + LOBE_BINS).round() as i64 + 1).min(grid.length as i64);
                if start >= end || own.last().is_some_and(|last| end <= last.end) {
                    continue;
                }
                let mut bins = grown(start..end, grid.length, |bin| {
                    1.0 + (powers.in_bin(spectrum, bin) - 1.0) / deviation
                });
                while let Some(last) = own.pop_if(|last| last.end + WARM_BINS >= bins.start) {
                    bins.start = bins.start.min(last.start);
                }
                own.push(bins);
            }
            notch.drifts[spectrum] = curve.drift_at(spectrum as f64 + 0.5);
        }
        notch
    }

    pub fn is_mask(&self) -> bool {
        self.power == 0.0
    }

    /// How many bins lie between it and this one. It is infinite in a spectrum in which it has none.
    pub(super) fn distance(&self, spectrum: usize, bin: f64) -> f64 {
        let distance =
            |bins: &Range<i64>| (bins.start as f64 - bin).max(bin - (bins.end - 1) as f64).max(0.0);
        self.bins[spectrum].iter().map(distance).fold(f64::INFINITY, f64::min)
    }
}

impl Obstacles<'_> {
    /// Whether a line of this power can be measured at this bin. Its spectra are `shortening` times shorter than the grid's,
    /// but its place is given in the grid's.
    pub fn is_clear(&self, spectrum: usize, bin: f64, power: f64, shortening: usize) -> bool {
        let scale = shortening as f64;
        let is_beyond_sidelobes = |notch: &Notch| {
            let sidelobes = (notch.power / scale / (LENT_SHARE * power.max(self.least_power))).sqrt() / PI;
            notch.distance(spectrum, bin) > scale * (sidelobes + LOBE_BINS) - LOBE_BINS
        };
        self.taken_out.iter().all(|notch| notch.distance(spectrum, bin) > 0.0)
            && self.present.iter().all(is_beyond_sidelobes)
    }

    pub fn leave_clear(&self, curve: &Curve, spectrum: usize, power: f64) -> bool {
        self.is_clear(spectrum, curve.at(spectrum as f64 + 0.5), power, 1)
    }

    /// Whether a line of this power here may be only a false sideband of a signal that is still there.
    pub fn may_be_sideband(&self, spectrum: usize, bin: f64, power: f64) -> bool {
        self.present.iter().any(|notch| {
            let share = self.false_sidebands.get(notch.distance(spectrum, bin) as usize);
            share.is_some_and(|&share| 4.0 * f64::from(share) * notch.power > power)
        })
    }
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
        if warm > 0 { (warm + LOBE_BINS as i64).min(room) } else { 0 }
    };
    bins.start - growth(bins.start - 1, -1)..bins.end + growth(bins.end, 1)
}
