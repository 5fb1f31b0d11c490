//! A straight line through a subband's spectra, and the fit that refines one.

use crate::tones::grid::Grid;
use crate::tones::scores::compressed;
use crate::tones::spectra::{Spectra, Zoom};

/// The points of a profile in each bin.
const PADDING: usize = 8;
/// The widths that a line may be given, in bins.
const WIDTHS: [usize; 12] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64];
/// A wider line is chosen only if its score is this many times a narrower one's.
const WIDER: f32 = 1.03;
const FINEST_STEP_BINS: f64 = 1.0 / 128.0;

#[derive(Clone, Copy, Debug)]
pub(in crate::tones) struct Line {
    /// The bin at the integration's first sample.
    pub start: f64,
    /// The bins that it moves in one spectrum.
    pub slope: f64,
    /// In bins.
    pub width: f64,
}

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

impl Line {
    /// The bin at a time, which is counted in spectra.
    pub fn at(&self, time: f64) -> f64 {
        self.start + self.slope * time
    }

    /// Moves the line and changes its width, to make its score the highest nearby.
    pub(super) fn fit(self, spectra: &Spectra, knee: f32) -> Fit {
        let mut fit = Profiles::new(spectra, self, knee).fit();
        // A line that has moved far was dechirped at the wrong rate.
        for _ in 0..2 {
            if (fit.line.slope - self.slope).abs() > 0.1 {
                fit = Profiles::new(spectra, fit.line, knee).fit();
            }
        }
        // The spectrum is a circle, and the line must be on it while it is on.
        let length = spectra.grid.length as f64;
        fit.line.start -= fit.line.at(fit.middle).div_euclid(length) * length;
        fit
    }
}

/// The powers on both sides of a line, with its drift taken out: `[spectrum][point]`.
struct Profiles {
    grid: Grid,
    line: Line,
    powers: Vec<Vec<f32>>,
    /// The same, with any power far above the line's own turned down, so that a crossing carrier does not pull it.
    tempered: Vec<Vec<f32>>,
    /// Where the line is in each profile.
    centres: Vec<f64>,
}

/// How many bins a line is moved at its start and at its end.
type Shift = [f64; 2];

impl Profiles {
    fn new(spectra: &Spectra, line: Line, knee: f32) -> Self {
        let (grid, half) = (spectra.grid, ((1 << spectra.grid.widths) + 8).min(spectra.grid.length / 2));
        let (mut zoom, mut powers, mut centres) =
            (Zoom::new(&grid, 2 * half, line.slope, [32, PADDING]), Vec::new(), Vec::new());
        for spectrum in 0..grid.spectra {
            let centre = line.at(spectrum as f64) * PADDING as f64;
            let (first, mut profile) =
                (centre as i64 - (half * PADDING) as i64, vec![0.0; 2 * half * PADDING]);
            for own in spectra.at(spectrum) {
                profile
                    .iter_mut()
                    .zip(zoom.powers(own, first))
                    .for_each(|(sum, power)| *sum += power / own.typical);
            }
            powers.push(profile);
            centres.push(centre - first as f64);
        }
        let mut peaks: Vec<f32> =
            powers.iter().map(|profile| profile.iter().copied().fold(0.0, f32::max)).collect();
        let knee = knee + 4.0 * *peaks.select_nth_unstable_by(grid.spectra / 2, f32::total_cmp).1;
        let tempered = powers
            .iter()
            .map(|profile| profile.iter().map(|&power| compressed(power, knee)).collect())
            .collect();
        Self { grid, line, powers, tempered, centres }
    }

    fn fit(&self) -> Fit {
        let (mut shift, mut fits) = ([0.0; 2], Vec::new());
        // A wide line finds the way for the narrower ones.
        for &width in WIDTHS.iter().rev().filter(|&&width| width <= 1 << self.grid.widths) {
            let [one, other] = [[0.0; 2], shift].map(|from| self.climb(from, width));
            shift = if other.1 > one.1 { other.0 } else { one.0 };
            let excess: f32 = self.excesses(&self.powers, shift, width).sum();
            fits.push((excess / (width as f32).sqrt(), shift, width));
        }
        let best = fits
            .into_iter()
            .rev()
            .reduce(|narrow, wide| if wide.0 > WIDER * narrow.0 { wide } else { narrow });
        let (_, [first, last], width) = best.expect("a width of one bin is always tried");
        let (count, terms) = (self.grid.spectra as f64, (width * self.grid.polarisations) as f64);
        let excesses: Vec<f64> = self.excesses(&self.powers, [first, last], width).map(f64::from).collect();
        let mean = (excesses.iter().sum::<f64>() / count).max(1e-3);
        let variance = excesses.iter().map(|excess| (excess - mean).powi(2)).sum::<f64>() / count;
        // Noise gives a steady tone this variance, give or take three standard deviations.
        let expected = (terms + 2.0 * mean) * (1.0 + 3.0 * (5.0 / count).sqrt());
        let duty = mean * mean / (mean * mean + (variance - expected).max(0.0));
        let weights = || excesses.iter().map(|excess| excess.max(1e-3).powi(2));
        let middle = weights().enumerate().map(|(at, weight)| weight * (at as f64 + 0.5)).sum::<f64>()
            / weights().sum::<f64>();
        let change = (last - first) / count;
        let line =
            Line { start: self.line.start + first, slope: self.line.slope + change, width: width as f64 };
        Fit { line, power: mean / self.grid.polarisations as f64, duty, middle }
    }

    /// Takes ever smaller steps uphill. Gives the shift at the top, and its sum.
    fn climb(&self, mut shift: Shift, width: usize) -> (Shift, f32) {
        const DIRECTIONS: [Shift; 8] = [
            [1.0, 1.0],
            [-1.0, -1.0],
            [1.0, -1.0],
            [-1.0, 1.0],
            [1.0, 0.0],
            [-1.0, 0.0],
            [0.0, 1.0],
            [0.0, -1.0],
        ];
        let sum = |shift: Shift| self.excesses(&self.tempered, shift, width).sum::<f32>();
        let (mut highest, mut step) = (sum(shift), width as f64 / 2.0);
        let (furthest, count) = ((self.powers[0].len() / PADDING / 2) as f64, self.grid.spectra as f64);
        // The drift of a wide line is so ill defined that it could stray far beyond what was searched.
        let steepest = self.line.slope.abs().max(1.5 * self.grid.max_slope() + count.recip());
        let is_allowed = |&[first, last]: &Shift| {
            first.abs().max(last.abs()) <= furthest
                && (self.line.slope + (last - first) / count).abs() <= steepest
        };
        while step >= FINEST_STEP_BINS * width as f64 {
            let from = shift;
            let tries = DIRECTIONS.map(|[first, last]| [from[0] + first * step, from[1] + last * step]);
            for next in tries.into_iter().filter(is_allowed) {
                let sum = sum(next);
                if sum > highest {
                    (shift, highest) = (next, sum);
                }
            }
            if shift == from {
                step /= 2.0;
            }
        }
        (shift, highest)
    }

    /// How far each spectrum's power is above the noise's, in `width` bins about the shifted line.
    fn excesses(
        &self,
        profiles: &[Vec<f32>],
        [first, last]: Shift,
        width: usize,
    ) -> impl Iterator<Item = f32> {
        let (change, noise) = ((last - first) / self.grid.spectra as f64, self.grid.polarisations as f32);
        profiles.iter().zip(&self.centres).enumerate().map(move |(spectrum, (profile, centre))| {
            let bins = first + change * (spectrum as f64 + 0.5) - (width - 1) as f64 / 2.0;
            let lowest = (centre + bins * PADDING as f64).max(0.0);
            let fraction = (lowest - lowest as usize as f64) as f32;
            let pairs = profile.windows(2).skip(lowest as usize).step_by(PADDING).take(width);
            pairs.map(|pair| pair[0] + (pair[1] - pair[0]) * fraction - noise).sum()
        })
    }
}
