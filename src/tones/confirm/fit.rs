//! Moves a line and changes its width, to make its score the highest nearby.

use super::line::Line;
use super::powers::{Corridor, Noise, Powers};
use crate::compute::statistics::median;
use crate::sky::{Bins, Track};
use crate::tones::grid::Grid;
use crate::tones::scores::compressed;

const POINTS_PER_BIN: usize = 8;
/// The widths that a line may be given, in bins.
const WIDTHS: [usize; 12] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64];
/// A wider line is chosen only if its score is this many times a narrower one's.
const WIDER: f32 = 1.03;
const FINEST_STEP_BINS: f64 = 1.0 / 128.0;
/// A line whose drift has changed by more than this many bins in a spectrum was dechirped at the wrong rate.
const DRIFT_CHANGE_BINS: f64 = 0.1;
const MAX_REFITS: usize = 2;
/// No power above the noise's is taken to be less than this.
const LEAST_EXCESS: f64 = 1e-3;

/// A line that has been fitted.
#[derive(Clone, Copy, Debug)]
pub(in crate::tones) struct Fit {
    pub line: Line,
    /// Its mean power, over that of the noise in a bin.
    pub power: f64,
    /// The share of the time for which it is on, as far as the noise lets one tell.
    pub duty: f64,
    /// The middle of that time, in spectra.
    pub middle: f64,
}

impl Fit {
    /// The best line near this one.
    pub(super) fn near(line: Line, powers: &impl Powers, knee: f32) -> Self {
        let mut fit = Profiles::new(powers, line.track, knee).fit();
        for _ in 0..MAX_REFITS {
            if (fit.line.track.drift - line.track.drift).abs() > DRIFT_CHANGE_BINS {
                fit = Profiles::new(powers, fit.line.track, knee).fit();
            }
        }
        // The spectrum is a circle, and the line must be on it while it is on.
        let length = powers.grid().length as f64;
        let turns = fit.line.track.at(fit.middle).div_euclid(length);
        fit.line.track.frequency -= turns * length;
        fit
    }
}

/// The powers on both sides of a track, with its drift taken out.
struct Profiles {
    grid: Grid,
    track: Track<Bins>,
    /// `powers[spectrum][point]`
    powers: Vec<Vec<f32>>,
    /// The same, with any power far above the line's own turned down, so that a crossing carrier does not pull it.
    tempered: Vec<Vec<f32>>,
    /// Where the track is in each profile.
    centres: Vec<f64>,
}

/// How many bins a track is moved at its start and at its end.
#[derive(Clone, Copy, Default, PartialEq)]
struct Shift {
    first: f64,
    last: f64,
}

/// The best shift at one width, and how good it is.
#[derive(Clone, Copy)]
struct Peak {
    shift: Shift,
    width: usize,
    height: f32,
}

impl Profiles {
    fn new(powers: &impl Powers, track: Track<Bins>, knee: f32) -> Self {
        let grid = *powers.grid();
        let bins_each_side = ((1 << grid.widths) + 8).min(grid.length / 2);
        let mut first_points = Vec::new();
        let mut centres = Vec::new();
        for spectrum in 0..grid.spectra {
            let centre = track.at(spectrum as f64) * POINTS_PER_BIN as f64;
            let first = centre as i64 - (bins_each_side * POINTS_PER_BIN) as i64;
            first_points.push(first);
            centres.push(centre - first as f64);
        }
        let corridor = Corridor {
            drift: track.drift,
            bins: 2 * bins_each_side,
            points_per_bin: POINTS_PER_BIN,
            first_points,
            noise: Noise::Typical,
        };
        let powers: Vec<Vec<f32>> = powers.along(corridor).collect();

        let mut peaks: Vec<f32> =
            powers.iter().map(|profile| profile.iter().copied().fold(0.0, f32::max)).collect();
        let knee = knee + 4.0 * median(&mut peaks);
        let temper = |profile: &Vec<f32>| profile.iter().map(|&power| compressed(power, knee)).collect();
        let tempered = powers.iter().map(temper).collect();
        Self { grid, track, powers, tempered, centres }
    }

    fn fit(&self) -> Fit {
        let Peak { shift, width, .. } = self.best_peak();
        let spectra = self.grid.spectra as f64;
        let excesses: Vec<f64> = self.excesses(&self.powers, shift, width).map(f64::from).collect();
        let mean = (excesses.iter().sum::<f64>() / spectra).max(LEAST_EXCESS);
        let track = Track::starting_at(self.track.at(0.0) + shift.first, self.drift_after(shift));
        Fit {
            line: Line { track, width: width as f64 },
            power: mean / self.grid.polarisations as f64,
            duty: duty(&excesses, mean, width * self.grid.polarisations),
            middle: middle(&excesses),
        }
    }

    fn best_peak(&self) -> Peak {
        // A wide line finds the way for the narrower ones.
        let mut shift = Shift::default();
        let mut peaks = Vec::new();
        for &width in WIDTHS.iter().rev().filter(|&&width| width <= 1 << self.grid.widths) {
            let afresh = self.climb(Shift::default(), width);
            let led = self.climb(shift, width);
            shift = if led.height > afresh.height { led.shift } else { afresh.shift };
            let excess: f32 = self.excesses(&self.powers, shift, width).sum();
            peaks.push(Peak { shift, width, height: excess / (width as f32).sqrt() });
        }
        let better =
            |narrow: Peak, wide: Peak| if wide.height > WIDER * narrow.height { wide } else { narrow };
        peaks.into_iter().rev().reduce(better).expect("a width of one bin is always tried")
    }

    /// Takes ever smaller steps uphill, in the tempered powers.
    fn climb(&self, start: Shift, width: usize) -> Peak {
        const DIRECTIONS: [[f64; 2]; 8] = [
            [1.0, 1.0],
            [-1.0, -1.0],
            [1.0, -1.0],
            [-1.0, 1.0],
            [1.0, 0.0],
            [-1.0, 0.0],
            [0.0, 1.0],
            [0.0, -1.0],
        ];
        let at =
            |shift: Shift| Peak { shift, width, height: self.excesses(&self.tempered, shift, width).sum() };
        let mut top = at(start);
        let mut step = width as f64 / 2.0;
        while step >= FINEST_STEP_BINS * width as f64 {
            let from = top.shift;
            for [first, last] in DIRECTIONS {
                let shift = Shift { first: from.first + first * step, last: from.last + last * step };
                if !self.allows(shift) {
                    continue;
                }
                let next = at(shift);
                if next.height > top.height {
                    top = next;
                }
            }
            if top.shift == from {
                step /= 2.0;
            }
        }
        top
    }

    fn allows(&self, shift: Shift) -> bool {
        let furthest = (self.powers[0].len() / POINTS_PER_BIN / 2) as f64;
        // The drift of a wide line is so ill defined that it could stray far beyond what was searched.
        let searched = 1.5 * self.grid.max_drift_bins() + (self.grid.spectra as f64).recip();
        let steepest = self.track.drift.abs().max(searched);
        shift.first.abs().max(shift.last.abs()) <= furthest && self.drift_after(shift).abs() <= steepest
    }

    fn drift_after(&self, shift: Shift) -> f64 {
        self.track.drift + (shift.last - shift.first) / self.grid.spectra as f64
    }

    /// How far each spectrum's power is above the noise's, in `width` bins about the shifted track.
    fn excesses(&self, profiles: &[Vec<f32>], shift: Shift, width: usize) -> impl Iterator<Item = f32> {
        let change = (shift.last - shift.first) / self.grid.spectra as f64;
        let noise = self.grid.polarisations as f32;
        profiles.iter().zip(&self.centres).enumerate().map(move |(spectrum, (profile, centre))| {
            let bins = shift.first + change * (spectrum as f64 + 0.5) - (width - 1) as f64 / 2.0;
            let lowest = (centre + bins * POINTS_PER_BIN as f64).max(0.0);
            let fraction = (lowest - lowest as usize as f64) as f32;
            let pairs = profile.windows(2).skip(lowest as usize).step_by(POINTS_PER_BIN).take(width);
            pairs.map(|pair| pair[0] + (pair[1] - pair[0]) * fraction - noise).sum()
        })
    }
}

/// The share of the spectra in which a tone is on, from how much its excesses vary. Each adds up `terms` powers.
fn duty(excesses: &[f64], mean: f64, terms: usize) -> f64 {
    let count = excesses.len() as f64;
    let variance = excesses.iter().map(|excess| (excess - mean).powi(2)).sum::<f64>() / count;
    // Noise gives a steady tone this variance, give or take three standard deviations.
    let steady_variance = (terms as f64 + 2.0 * mean) * (1.0 + 3.0 * (5.0 / count).sqrt());
    mean * mean / (mean * mean + (variance - steady_variance).max(0.0))
}

/// The middle of the time for which a tone is on, in spectra.
fn middle(excesses: &[f64]) -> f64 {
    let weights: Vec<f64> = excesses.iter().map(|excess| excess.max(LEAST_EXCESS).powi(2)).collect();
    let moment: f64 = weights.iter().enumerate().map(|(at, weight)| weight * (at as f64 + 0.5)).sum();
    moment / weights.iter().sum::<f64>()
}
