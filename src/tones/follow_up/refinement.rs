//! Takes a series through the steps, for as long as its tone gains.

use std::ops::Range;

use super::join::best_shift;
use super::series::{SAMPLES_IN_SPECTRUM, Series};
use super::shift::Shift;
use super::steps::{JOINED, Step};
use crate::compute::statistics::{evidence, ln_chance_of_excess, ln_chance_of_share};
use crate::sky::Curve;

/// A step gains only if a line that is wide in its bins would seldom keep as much of its power. This is the logarithm of that
/// chance, for any one of the step's tracks.
const LN_CHANCE_OF_GAIN: f64 = -15.0;
/// It must also keep this share of its power, or it is wider than a bin.
const LEAST_KEPT: f64 = 0.6;
/// A bulge is kept if it adds this many times the noise's power, and is this many of the joined bins.
const BULGE_COST: f64 = 8.0;
const LEAST_BULGE: f64 = 0.1;
/// A line is taken to be off at one end if that makes its powers this much more likely, as a logarithm.
const END_COST: f64 = 5.0;
/// A summit is approached by parabolas through points that are these many of the joined bins apart.
const CLIMBS: [f64; 3] = [0.25, 0.12, 0.05];

/// What longer spectra have made of a track.
#[derive(Clone, Debug)]
pub(in crate::tones) struct Refinement {
    pub curve: Curve,
    /// The longest spectra in which it has gained are this many of the grid's. It is 1 if there are none.
    pub joined: usize,
    /// The share of its power that it keeps in those, where any loss that noise may explain counts as kept.
    pub kept: f64,
    /// Its power in one of the grid's spectra, over that of the noise in a bin.
    pub power: f64,
    /// For each step that it was taken through, the logarithm of the chance that noise gives one track as much power.
    pub ln_chances: Vec<f64>,
    /// The spectra in which it is on, counted from the series' start.
    pub spectra_on: Range<usize>,
}

/// A shifted track in spectra of one length.
#[derive(Clone, Copy)]
struct Summit {
    shift: Shift,
    joined: usize,
    /// The sum of its powers, and how many they are.
    power: f64,
    terms: f64,
}

impl Refinement {
    pub fn of(series: &Series, steps: &[Step]) -> Self {
        let mut shift = Shift::default();
        let mut best = Summit::near(series, shift, 1);
        let mut ln_chances = Vec::new();
        for step in steps {
            let summit = Summit::near(series, best_shift(series, shift, step).0, step.joined);
            ln_chances.push(ln_chance_of_excess(summit.terms, summit.excess(1.0)));
            shift = summit.shift;
            if summit.gains_on(series, best) {
                best = summit;
            }
        }
        best = best.straightened(series);
        let plain = Summit::at(series, best.shift, 1);
        let noise = series.noise_beside(best.shift);
        let doubt = 1.5 * noise * (plain.terms - best.terms).sqrt();
        Self {
            curve: best.shift.applied_to(&series.curve),
            joined: best.joined,
            kept: ((best.excess(noise) + doubt) / plain.excess(noise)).clamp(LEAST_KEPT.powi(2), 1.0),
            power: plain.excess(noise).max(best.excess(noise)) / noise / plain.terms,
            ln_chances,
            spectra_on: best.spectra_on(series, noise),
        }
    }
}

impl Summit {
    fn at(series: &Series, shift: Shift, joined: usize) -> Self {
        let polarisations = series.values.len() / series.length();
        let terms = (polarisations as f64 * series.shares_seen(joined).sum::<f64>()).max(1.0);
        Self { shift, joined, power: series.power(shift, joined), terms }
    }

    /// The highest near a shift.
    fn near(series: &Series, shift: Shift, joined: usize) -> Self {
        Self::at(series, shift, joined).climbed(series, true)
    }

    fn climbed(mut self, series: &Series, may_bulge: bool) -> Self {
        let none = Shift::default();
        // Each moves the track by about as much, and hardly changes what the others should be.
        let directions =
            [Shift { mean: 1.0, ..none }, Shift { slope: 1.7, ..none }, Shift { bulge: 3.4, ..none }];
        for bins in CLIMBS {
            let stride = bins / self.joined as f64;
            for &direction in &directions[..if may_bulge { 3 } else { 2 }] {
                let moved = |strides: f64| {
                    let shift = self.shift.plus(direction, strides * stride);
                    Self { shift, power: series.power(shift, self.joined), ..self }
                };
                let [below, above] = [-1.0, 1.0].map(moved);
                let curvature = 2.0 * self.power - below.power - above.power;
                let strides = (above.power - below.power) / 2.0 / curvature.max(f64::MIN_POSITIVE);
                let tried = [self, below, above, moved(strides.clamp(-2.0, 2.0))];
                self = tried.into_iter().max_by(|a, b| a.power.total_cmp(&b.power)).unwrap_or(self);
            }
        }
        self
    }

    /// The best track with no bulge, unless the data ask for one.
    fn straightened(self, series: &Series) -> Self {
        let straight =
            Self::at(series, Shift { bulge: 0.0, ..self.shift }, self.joined).climbed(series, false);
        let noise = series.noise_beside(self.shift);
        let is_needed = self.power - straight.power > BULGE_COST * noise
            && self.shift.bulge.abs() * self.joined as f64 > LEAST_BULGE;
        if is_needed { self } else { straight }
    }

    /// Whether its line is as narrow as its bins, to judge by the best track in shorter spectra.
    fn gains_on(&self, series: &Series, mut before: Self) -> bool {
        before.power = before.power.max(series.power(self.shift, before.joined));
        let noise = series.noise_beside(self.shift);
        ln_chance_of_share(self.terms, before.terms, self.power / before.power) < LN_CHANCE_OF_GAIN
            && self.excess(noise) > LEAST_KEPT * before.excess(noise)
    }

    /// The run of spectra that best explains its power, in the spectra of the first step. One that is hidden, even in part,
    /// says nothing of whether it is on.
    fn spectra_on(&self, series: &Series, noise: f64) -> Range<usize> {
        let sums = series.sums(self.shift, JOINED * SAMPLES_IN_SPECTRUM);
        let shares: Vec<f64> = series.shares_seen(JOINED).collect();
        let polarisations = sums.len() / shares.len();
        let seen: Vec<usize> = (0..shares.len()).filter(|&index| shares[index] == 1.0).collect();
        let count = seen.len();
        // Each total is the excess of all the seen spectra before it.
        let mut totals = vec![0.0];
        for (before, &index) in seen.iter().enumerate() {
            let own = sums[index..].iter().step_by(shares.len());
            totals.push(totals[before] + own.map(|sum| f64::from(sum.norm_sqr()) / noise - 1.0).sum::<f64>());
        }
        let merit = |run: &Range<usize>| {
            let cut_ends = usize::from(run.start > 0) + usize::from(run.end < count);
            let excess = totals[run.end] - totals[run.start];
            evidence((polarisations * run.len()) as f64, excess) - END_COST * cut_ends as f64
        };
        let runs = (0..count).flat_map(|start| (start + 1..=count).map(move |end| start..end));
        let best = runs.max_by(|a, b| merit(a).total_cmp(&merit(b))).unwrap_or(0..count);
        let start = if best.start == 0 { 0 } else { JOINED * seen[best.start] };
        let end = if best.end == count { series.spectra() } else { JOINED * (seen[best.end - 1] + 1) };
        start..end
    }

    fn excess(&self, noise: f64) -> f64 {
        self.power - self.terms * noise
    }
}
