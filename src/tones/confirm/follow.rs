//! Follows a line both ways from where it was noticed, at any speed, round bends and through fades.
//!
//! It goes in *steps* of as many spectra as the line needs to stand out. At each, the [predictor](super::predictor) says
//! where to look and what drift to take out, and learns from what is found there.

use std::ops::Range;

use super::powers::{Powers, RunningSums, Strip, place_weight};
use super::predictor::{Predictor, Uncertain};
use super::unobstructed::Unobstructed;
use crate::compute::statistics::{evidence, median};
use crate::tones::curve_fit::Point;

const POINTS_PER_BIN: usize = 4;
/// A line stands out by this many standard deviations in a step, and has at least this much power in it.
const STEP_DEVIATIONS: f64 = 4.5;
const STEP_EXCESS: f64 = 10.0;
/// A tone stays sharp while its drift is wrong by half of this many bins in a spectrum.
const DRIFT_STEP: f64 = 1.5;
/// How many drifts are tried each way in a step, and at a peak whose drift is not known at all.
const STEP_DRIFTS: f64 = 3.0;
const PEAK_DRIFTS: i32 = 20;
/// The search about the expected place reaches this many widths at the most. A line that is lost by more has ended.
const MOST_WIDTHS_AWAY: f64 = 24.0;
/// No peak says more for the line than this, however strong it is, because it may be another signal's.
const MOST_EVIDENCE: f64 = 9.0;
/// A peak is the line's if it makes that this much more likely, as a logarithm.
const LEAST_GAIN: f64 = 2.5;
/// What it costs to go on over a step without the line, and over a whole gap.
const MISS_COST: f64 = 1.5;
const GAP_COST: f64 = 6.0;
/// A peak under this share of the line's usual power is a sidelobe, or noise.
const LEAST_SHARE: f64 = 0.06;

/// Where a line is known to be.
#[derive(Clone, Copy)]
pub(super) struct Seed {
    pub time: f64,
    pub bin: f64,
    pub drift: Uncertain,
    /// The bins that it takes up in a spectrum.
    pub width: usize,
    /// How far its power is above the noise's in one spectrum, with the polarisations added.
    pub excess: f64,
}

/// The line in one step.
#[derive(Clone, Copy)]
struct Sighting {
    /// The step's middle.
    time: f64,
    bin: Uncertain,
    excess: f64,
    gain: f64,
}

struct Follower<'a, P> {
    powers: &'a Unobstructed<'a, P>,
    /// About what the line has in one spectrum.
    power: f64,
    seed: Seed,
    step_spectra: usize,
}

impl Seed {
    /// The drift, the width and the place that suit a peak best.
    pub fn at_peak(powers: &Unobstructed<impl Powers>, spectrum: usize, bin: f64, widest: usize) -> Self {
        let grid = powers.grid();
        let reach = (2 * widest).max(20).min(grid.length / 4);
        let time = spectrum as f64 + 0.5;
        let unknown = Uncertain { value: 0.0, variance: 0.0 };
        let mut best = Self { time, bin, drift: unknown, width: 1, excess: 0.0 };
        let mut highest = f64::MIN;
        // One spectrum of a filterbank shows only the size of a drift, as a width.
        let each_way = if grid.ladder.is_some() { 0 } else { PEAK_DRIFTS };
        for drift in (-each_way..=each_way).map(|step| f64::from(step) * DRIFT_STEP) {
            let strip = Strip::about(bin, drift, reach, POINTS_PER_BIN);
            let points = powers.strip(spectrum, 0..grid.polarisations, strip);
            let sums = RunningSums::new(&points, grid.powers_in_bin());
            for width in (0..=widest.min(reach / 2).ilog2()).map(|bits| 1 << bits) {
                // The peak may be anywhere on the smear.
                let away = ((drift.abs() + width as f64) / 2.0 + 1.0).min((reach - width) as f64);
                let excesses = excesses_about(&sums, away, width);
                let (index, &excess) =
                    excesses.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1)).expect("there is a middle");
                // A wide line has no drift within one spectrum, so the least is taken unless another is far better.
                let height =
                    excess / (width as f64 * grid.spread(width)).sqrt() / (1.0 + 0.02 * drift.abs().sqrt());
                if height > highest {
                    highest = height;
                    let drift = Uncertain { value: drift, variance: (DRIFT_STEP * width as f64).powi(2) };
                    best = Self { time, bin: bin + offset_of(index as f64, &excesses), drift, width, excess };
                }
            }
        }
        best
    }
}

/// The line's places in order of time. There are none if it is too faint to be seen in less than the whole.
/// `power` is about what it has in one spectrum.
pub(super) fn follow(powers: &Unobstructed<impl Powers>, seed: Seed, power: f64) -> Vec<Point> {
    let grid = powers.grid();
    let terms = seed.width as f64 * grid.powers_in_bin() * grid.spread(seed.width);
    let needed = (terms * (STEP_DEVIATIONS / seed.excess).powi(2)).max(STEP_EXCESS / seed.excess).ceil();
    if seed.excess <= 0.0 || (needed > 1.0 && 3.0 * needed > grid.spectra as f64) {
        return Vec::new();
    }
    let follower = Follower { powers, power, seed, step_spectra: needed as usize };
    let steps = grid.spectra / follower.step_spectra;
    let first = (seed.time as usize * steps / grid.spectra).min(steps - 1);

    let later = follower.walk(follower.predictor(1.0), 1.0, first..steps);
    // Going back, the predictor first learns the line's ways from what lies ahead.
    let mut predictor = follower.predictor(-1.0);
    if let [.., before_last, last] = later[..] {
        let drift = (last.bin.value - before_last.bin.value) / (last.time - before_last.time);
        let drift = Uncertain { value: drift, variance: 100.0 * seed.drift.variance };
        predictor = follower.predictor_at(last.time, last.bin, drift, -1.0);
    }
    for sighting in later.iter().rev().skip(usize::from(later.len() > 1)) {
        predictor.advance_to(follower.in_steps(sighting.time, -1.0));
        predictor.learn(sighting.bin);
    }
    let earlier = follower.walk(predictor, -1.0, (0..first).rev());

    let point = |sighting: &Sighting| Point {
        time: sighting.time,
        frequency: sighting.bin.value,
        weight: sighting.bin.variance.recip(),
        duration: follower.step_spectra as f64,
    };
    with_jitter(earlier.iter().rev().chain(&later).map(point).collect(), seed.width as f64)
}

/// Lowers the weights if the points scatter more than those say. Third differences tell, which no smooth curve has.
fn with_jitter(mut points: Vec<Point>, width: f64) -> Vec<Point> {
    let squared_difference = |four: &[Point]| {
        let factor = |own: &Point| {
            four.iter()
                .map(|other| own.time - other.time)
                .filter(|&apart| apart != 0.0)
                .product::<f64>()
                .recip()
        };
        let difference: f64 = four.iter().map(|point| factor(point) * point.frequency).sum();
        difference.powi(2) / four.iter().map(|point| factor(point).powi(2)).sum::<f64>()
    };
    let mut squares: Vec<f64> = points.windows(4).map(squared_difference).collect();
    if !squares.is_empty() {
        // This is the median of the square of a standard Gaussian.
        let variance = (median(&mut squares) / 0.455).min(width * width);
        points.iter_mut().for_each(|point| point.weight = point.weight.min(variance.recip()));
    }
    points
}

impl<P: Powers> Follower<'_, P> {
    fn spectra_of(&self, step: usize) -> Range<usize> {
        let spectra = self.powers.grid().spectra;
        let steps = spectra / self.step_spectra;
        spectra * step / steps..spectra * (step + 1) / steps
    }

    /// A time as the predictor counts it. `direction` is −1 when going back.
    fn in_steps(&self, time: f64, direction: f64) -> f64 {
        direction * time / self.step_spectra as f64
    }

    /// One that starts at the seed's step.
    fn predictor(&self, direction: f64) -> Predictor {
        let Seed { time, bin, drift, width, .. } = self.seed;
        let grid = self.powers.grid();
        let steps = grid.spectra / self.step_spectra;
        let spectra = self.spectra_of((time as usize * steps / grid.spectra).min(steps - 1));
        let middle = (spectra.start + spectra.end) as f64 / 2.0;
        let bin =
            Uncertain { value: bin + drift.value * (middle - time), variance: (0.7 * width as f64).powi(2) };
        self.predictor_at(middle, bin, drift, direction)
    }

    fn predictor_at(&self, time: f64, bin: Uncertain, drift: Uncertain, direction: f64) -> Predictor {
        let step = self.step_spectra as f64;
        let drift =
            Uncertain { value: direction * step * drift.value, variance: step * step * drift.variance };
        Predictor::new(self.in_steps(time, direction), bin, drift, self.seed.width as f64)
    }

    /// Goes through these steps, and gives the sightings up to the last one that is to be believed.
    fn walk(
        &self,
        mut predictor: Predictor,
        direction: f64,
        steps: impl Iterator<Item = usize>,
    ) -> Vec<Sighting> {
        let width = self.seed.width as f64;
        let mut sightings = Vec::new();
        let mut believed = 0;
        let mut debt = 0.0;
        let mut gap_cost = 0.0;
        let mut usual_excess = self.seed.excess;
        for spectra in steps.map(|step| self.spectra_of(step)) {
            let time = (spectra.start + spectra.end) as f64 / 2.0;
            predictor.advance_to(self.in_steps(time, direction));
            let expected = predictor.frequency();
            let is_in_band = (0.0..self.powers.grid().length as f64).contains(&expected.value);
            if !is_in_band
                || predictor.density(Uncertain { variance: 0.0, ..expected }) * MOST_WIDTHS_AWAY * width < 1.0
            {
                break;
            }
            if !self.powers.is_clear(time, expected.value, self.power) {
                continue;
            }
            let Some(sighting) = self.look(&predictor, direction, spectra, usual_excess) else {
                gap_cost = (gap_cost + MISS_COST).min(GAP_COST);
                continue;
            };
            predictor.learn(sighting.bin);
            sightings.push(sighting);
            usual_excess = usual_excess.powf(0.8) * sighting.excess.powf(0.2);
            debt = (debt + std::mem::take(&mut gap_cost) - sighting.gain).max(0.0);
            if debt == 0.0 {
                believed = sightings.len();
            }
        }
        sightings.truncate(believed);
        sightings
    }

    /// The peak of these spectra that is most likely the line, if any is.
    fn look(
        &self,
        predictor: &Predictor,
        direction: f64,
        spectra: Range<usize>,
        usual_excess: f64,
    ) -> Option<Sighting> {
        let width = self.seed.width;
        let count = spectra.len() as f64;
        let time = (spectra.start + spectra.end) as f64 / 2.0;
        let expected = predictor.frequency();
        let away = (4.0 * expected.variance.sqrt() + 3.0 + width as f64).min(MOST_WIDTHS_AWAY * width as f64);
        let drifts = self.drifts_to_try(predictor, direction);
        let excesses = self.highest_excesses(spectra, expected.value, &drifts, away);

        let grid = self.powers.grid();
        let terms = count * grid.powers_in_bin() * width as f64;
        let apart = (2 + width / 2) * POINTS_PER_BIN;
        let is_peak = |&index: &usize| {
            let own = excesses[index];
            let near = || &excesses[index.saturating_sub(apart)..(index + apart + 1).min(excesses.len())];
            own >= LEAST_SHARE * usual_excess * count
                && own >= excesses[index - 1].max(excesses[index + 1])
                && near().iter().all(|&other| other <= own)
        };
        let sighting = |index: usize| {
            let excess = excesses[index] / count;
            let [below, own, above] = [index - 1, index, index + 1].map(|at| excesses[at]);
            let top =
                index as f64 + 0.5 * (above - below) / (2.0 * own - above - below).max(f64::MIN_POSITIVE);
            let weight = count * place_weight(grid, excess / grid.powers_in_bin(), width);
            let bin =
                Uncertain { value: expected.value + offset_of(top, &excesses), variance: weight.recip() };
            let for_a_signal = evidence(terms, own) / grid.spread(width) - libm::log(drifts.len() as f64);
            let unlike = 0.5 * libm::log(excess / usual_excess).abs();
            let gain =
                for_a_signal.min(MOST_EVIDENCE) - unlike + libm::log(predictor.density(bin) * width as f64);
            Sighting { time, bin, excess, gain }
        };
        let peaks = (1..excesses.len() - 1).filter(is_peak);
        let is_clear = |sighting: &Sighting| self.powers.is_clear(time, sighting.bin.value, self.power);
        let best = peaks.map(sighting).filter(is_clear).max_by(|a, b| a.gain.total_cmp(&b.gain));
        best.filter(|best| best.gain >= LEAST_GAIN)
    }

    /// In bins for each spectrum.
    fn drifts_to_try(&self, predictor: &Predictor, direction: f64) -> Vec<f64> {
        let step = self.step_spectra as f64;
        let expected = predictor.drift();
        let apart = DRIFT_STEP * self.seed.width as f64;
        let is_blind = self.powers.grid().ladder.is_some() && self.step_spectra == 1;
        let most = if is_blind { 0.0 } else { STEP_DRIFTS };
        let each_way = (2.0 * expected.variance.sqrt() / apart).round().min(most) as i32;
        (-each_way..=each_way)
            .map(|index| (direction * expected.value + f64::from(index) * apart) / step)
            .collect()
    }

    /// For each point up to `away` bins from `bin`, the highest sum over these spectra that any of the drifts gives.
    fn highest_excesses(&self, spectra: Range<usize>, bin: f64, drifts: &[f64], away: f64) -> Vec<f64> {
        let grid = self.powers.grid();
        let width = self.seed.width;
        let time = (spectra.start + spectra.end) as f64 / 2.0;
        let reach = away as usize + width + 1;
        let mut highest: Vec<f64> = Vec::new();
        for &drift in drifts {
            let mut sums: Vec<f32> = Vec::new();
            for spectrum in spectra.clone() {
                let own_bin = bin + drift * (spectrum as f64 + 0.5 - time);
                let strip = Strip::about(own_bin, drift, reach, POINTS_PER_BIN);
                let points = self.powers.strip(spectrum, 0..grid.polarisations, strip);
                let earlier = std::mem::replace(&mut sums, points);
                sums.iter_mut().zip(earlier).for_each(|(sum, power)| *sum += power);
            }
            let noise = grid.powers_in_bin() * spectra.len() as f64;
            let excesses = excesses_about(&RunningSums::new(&sums, noise), away, width);
            let earlier = std::mem::replace(&mut highest, excesses);
            highest.iter_mut().zip(earlier).for_each(|(highest, excess)| *highest = highest.max(excess));
        }
        highest
    }
}

/// How far `width` bins are above the noise, about each point that is up to `away` bins from the middle of a strip.
fn excesses_about(strip: &RunningSums<POINTS_PER_BIN>, away: f64, width: usize) -> Vec<f64> {
    let each_side = (away * POINTS_PER_BIN as f64) as usize;
    let first = strip.points() / 2 - each_side - (width - 1) * POINTS_PER_BIN / 2;
    let mut excesses = vec![0.0; 2 * each_side + 1];
    excesses.iter_mut().zip(strip.excesses_from(first, width)).for_each(|(own, excess)| *own = excess);
    excesses
}

/// How many bins a place among those is above the middle.
fn offset_of(index: f64, excesses: &[f64]) -> f64 {
    (index - (excesses.len() / 2) as f64) / POINTS_PER_BIN as f64
}
