//! The mean power beside a track. It shows a signal's *skirt*, its true width, and the lines that run parallel to it.

use std::ops::{Range, RangeInclusive};

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::fit::Fit;
use super::maxima::local_maxima;
use super::means::{Cap, capped_means};
use super::measure::Measures;
use super::notch::Obstacles;
use super::powers::{LOBE_BINS, Powers, Strip};
use super::unobstructed::Unobstructed;
use crate::compute::statistics::{evidence, median};
use crate::tones::family::Line;

const POINTS_PER_BIN: usize = 2;
const MOST_BINS_EACH_SIDE: usize = 880;
/// A track that moves by no more than this has the same strip in all its spectra.
const STEADY_BINS: f64 = 0.25;
/// The noise that a Hann window lets through is that of this many bins.
const WINDOW_BINS: f32 = 1.5;
/// A skirt is judged in runs of this many bins.
const RUN_BINS: usize = 16;
/// Three standard deviations of a run's median, and of the lower of two runs' means, if there were one spectrum.
const MEDIAN_MARGIN: f32 = 1.3;
const MEAN_MARGIN: f32 = 0.9;
/// However many spectra there are, a run is raised only if it is this many deviations above the noise.
const LEAST_RISE: f32 = 0.08;
/// A skirt goes on under the noise for this share of its length.
const HIDDEN_SKIRT: f64 = 0.3;
/// A line makes its powers this much more likely, as a logarithm, than the valleys within this many bins do.
const LINE_EVIDENCE: f64 = 10.0;
const VALLEY_BINS: usize = 6;
/// A signal is broad only if that makes its powers this much more likely than its line alone does.
const BROAD_EVIDENCE: f64 = 10.0;
/// The variance of a sum of many windowed bins is this many times that of as many plain ones.
const WINDOW_VARIANCE: f64 = 1.94;
/// The noise beside a line is taken to be the usual, unless it is this many deviations lower.
const DIP: f32 = 0.2;
/// On a skirt, it is also this many of their deviations higher than they are.
const LINE_CONTRAST: f32 = 0.5;

pub(super) struct Profile {
    /// The track is on the middle point.
    means: Vec<f32>,
    /// What each point would have from the noise and the gain's false sidebands alone.
    floors: Vec<f32>,
    /// How many independent powers each is the mean of.
    terms: f32,
    /// That of the noise in one bin and one spectrum, over its mean.
    deviation: f32,
    /// Within this many bins of the track, all power is its own line's.
    core_bins: f64,
    width: usize,
    simd: Level,
}

/// The band that holds most of a broad signal's power.
pub(super) struct Breadth {
    /// In bins from the track.
    pub bins: Range<f64>,
    /// Its power, over that of the noise in one bin.
    pub power: f64,
}

impl Profile {
    pub fn of(fit: &Fit, measures: &Measures, powers: &impl Powers, obstacles: &Obstacles) -> Self {
        let unobstructed = Unobstructed::new(powers, obstacles);
        let grid = powers.grid();
        let bins_each_side = MOST_BINS_EACH_SIDE.min(grid.length / 4);
        let spectra = &measures.spectra_on;
        let strip_in = |spectrum: usize| Strip {
            is_windowed: true,
            ..Strip::along(&fit.curve, spectrum, bins_each_side, POINTS_PER_BIN)
        };
        let deviation = grid.deviation() as f32;
        let cap = Cap::of(grid);
        let [lowest, highest] = fit.curve.swept(fit.curve.span());
        let is_steady = highest - lowest <= STEADY_BINS;
        let at_once =
            is_steady.then(|| unobstructed.mean_strip(spectra, strip_in(spectra[spectra.len() / 2]), cap));
        let mut means = at_once.flatten().unwrap_or_else(|| {
            let row =
                |&spectrum: &usize| unobstructed.strip(spectrum, 0..grid.polarisations, strip_in(spectrum));
            let rows = Vec::from_iter(spectra.iter().map(row));
            dispatch!(powers.simd(), simd => capped_means(simd, &rows, 0.0, cap))
        });
        let per_noise = (grid.powers_in_bin() as f32).recip();
        means.iter_mut().for_each(|mean| *mean *= per_noise);

        let middle = means.len() / 2;
        let false_sidebands = powers.false_sidebands();
        // A smeared line's sidebands come from all its bins.
        let own_power = if grid.ladder.is_some() { measures.shown_power as f32 } else { means[middle] };
        let mut floors = vec![1.0; means.len()];
        for step in 0..=middle {
            let Some(share) = false_sidebands.get(step.saturating_sub(fit.bins) / POINTS_PER_BIN) else {
                break;
            };
            floors[middle - step] += 2.0 * own_power * share;
            floors[middle + step] = floors[middle - step];
        }
        Self {
            floors,
            means,
            terms: (spectra.len() as f64 * grid.powers_in_bin() / grid.spread(4 * RUN_BINS)) as f32,
            deviation,
            core_bins: fit.bins as f64 / 2.0 + LOBE_BINS,
            width: fit.bins,
            simd: powers.simd(),
        }
    }

    /// For how many bins beyond the core the power stays raised, below the track and above it.
    pub fn skirts(&self) -> [f64; 2] {
        let middle = self.means.len() / 2;
        let core = ((self.core_bins * POINTS_PER_BIN as f64) as usize).min(middle);
        let run = RUN_BINS * POINTS_PER_BIN;
        // A run's ratios to their floors. It starts this many points beyond the core.
        let ratios = |side: usize, first: usize| -> [f32; RUN_BINS * POINTS_PER_BIN] {
            let lowest = if side == 0 { middle - core - first + 1 - run } else { middle + core + first };
            std::array::from_fn(|point| self.means[lowest + point] / self.floors[lowest + point])
        };
        let least = |margin: f32| 1.0 + (margin / self.terms.sqrt()).max(LEAST_RISE * self.deviation);
        let mean = |ratios: &[f32]| ratios.iter().sum::<f32>() / run as f32;
        [0, 1].map(|side| {
            // A median ignores a tone that runs alongside. Lines on both sides at once are the signal's own.
            let is_raised = |&first: &usize| {
                median(&mut ratios(side, first)) > least(MEDIAN_MARGIN)
                    || (0..2).all(|side| mean(&ratios(side, first)) > least(MEAN_MARGIN))
            };
            let firsts = (0..(middle + 1 - core).saturating_sub(run)).step_by(run / 4);
            let points = firsts.take_while(is_raised).last().map_or(0, |first| first + run);
            (1.0 + HIDDEN_SKIRT) * (points / POINTS_PER_BIN) as f64
        })
    }

    /// The median power around a line that is this many bins from the track.
    pub fn level_at(&self, offset: f64) -> f32 {
        let point = ((self.means.len() / 2) as f64 + offset * POINTS_PER_BIN as f64) as usize;
        let reach = (RUN_BINS + self.width) * POINTS_PER_BIN;
        median(&mut self.means[point.saturating_sub(reach)..(point + reach).min(self.means.len())].to_vec())
    }

    /// The noise beside such a line. It is less than 1 where the bank has taken a crowd of lines for noise, and turned them down.
    pub fn noise_at(&self, offset: f64) -> f64 {
        let noise = self.level_at(offset);
        let is_dip = noise < 1.0 - DIP * self.deviation && (1.0 - noise) * self.terms.sqrt() > MEDIAN_MARGIN;
        if is_dip { noise.into() } else { 1.0 }
    }

    /// The other lines, with their offsets in bins and their powers over that of the track's own.
    pub fn lines(&self) -> Vec<Line> {
        let middle = self.means.len() / 2;
        let own_excess = (f64::from(self.means[middle]) - self.noise_at(0.0)).max(1e-3);
        let apart = self.width.max(1) * POINTS_PER_BIN;
        let reach = (VALLEY_BINS + self.width) * POINTS_PER_BIN;
        // Most points are too low to be worth a closer look, as no floor is under 1.
        let least_mean = 1.0 + (2.0 * LINE_EVIDENCE as f32 / self.terms).sqrt();
        let line = |point: usize| {
            let mean = self.means[point];
            let is_beside = point.abs_diff(middle) as f64 > self.core_bins * POINTS_PER_BIN as f64 - 1.0;
            if !is_beside || self.means[point - apart..=point + apart].iter().any(|&other| other > mean) {
                return None;
            }
            let lowest = |points: Range<usize>| self.means[points].iter().copied().fold(f32::MAX, f32::min);
            let valley = lowest(point - reach..point).max(lowest(point..point + reach + 1));
            let floor = self.floors[point].max(valley);
            let terms = f64::from(self.terms);
            let strength = evidence(terms, terms * f64::from(mean / floor - 1.0));
            if strength < LINE_EVIDENCE || mean < (1.0 + LINE_CONTRAST * self.deviation) * valley {
                return None;
            }
            let [below, own, above] = [point - 1, point, point + 1].map(|at| f64::from(self.means[at]));
            let top =
                point as f64 + 0.5 * (above - below) / (2.0 * own - above - below).max(f64::MIN_POSITIVE);
            let offset = (top - middle as f64) / POINTS_PER_BIN as f64;
            Some(Line {
                offset,
                power: (own - self.noise_at(offset)) / own_excess,
                error: self.width as f64 * (0.06 + 0.7 / strength.sqrt()),
            })
        };
        let inner = reach..self.means.len().saturating_sub(reach);
        let tops = local_maxima(self.simd, &self.means, least_mean);
        tops.into_iter().filter(|point| inner.contains(point)).filter_map(line).collect()
    }

    /// The band about the track that stands out most from the noise, if that is surely more than its line. Other signals
    /// have `taken` some offsets, whose power does not count. No band is looked for if none could have `least_power`.
    pub fn breadth(
        &self,
        taken: impl Iterator<Item = RangeInclusive<f64>>,
        least_power: f64,
    ) -> Option<Breadth> {
        let middle = self.means.len() / 2;
        let points_of = |offsets: RangeInclusive<f64>| {
            let point = |offset: f64| middle as f64 + offset * POINTS_PER_BIN as f64;
            let end = ((point(*offsets.end()).floor() + 1.0) as usize).min(self.means.len());
            (point(*offsets.start()).ceil() as usize).min(end)..end
        };
        let over_floor = |(&mean, &floor): (&f32, &f32)| mean - floor.min(mean.max(1.0));
        let mut excesses = Vec::from_iter(self.means.iter().zip(&self.floors).map(over_floor));
        taken.for_each(|offsets| excesses[points_of(offsets)].fill(0.0));
        // The line's own lobe is no false sideband.
        for point in points_of(-self.core_bins..=self.core_bins) {
            excesses[point] = self.means[point] - 1.0;
        }
        let (below, above) = excesses.split_at(middle);
        if most_power_of(below, above) < least_power {
            return None;
        }
        let mut sum = 0.0;
        let mut sums = vec![sum];
        sums.extend(excesses.iter().map(|&excess| {
            sum += f64::from(excess);
            sum
        }));
        let excess = |points: &Range<usize>| sums[points.end] - sums[points.start];
        let height = |points: &Range<usize>| height_of(excess(points), points.len());
        // Each edge in turn is moved to its best place, from a start that is narrow and from one that is wide.
        let climb = |mut points: Range<usize>| {
            for _ in 0..3 {
                let start = dispatch!(self.simd, simd => best_edge(simd, &sums, 0..middle + 1, points.end));
                let end = dispatch!(self.simd, simd => best_edge(simd, &sums, middle + 1..sums.len(), start));
                let has_settled = end == points.end;
                points = start..end;
                if has_settled {
                    break;
                }
            }
            points
        };
        let [narrow, wide] = [middle..middle + 1, 0..self.means.len()].map(climb);
        let best = if height(&wide) > height(&narrow) { wide } else { narrow };
        let bin_of = |edge: usize| (edge as f64 - 0.5 - middle as f64) / POINTS_PER_BIN as f64;
        let half = ((self.width / 2 + 1) * POINTS_PER_BIN).min(middle);
        let line_height =
            (0..=half).map(|half| height(&(middle - half..middle + half + 1))).fold(0.0, f64::max);
        let per_variance = f64::from(self.terms) / (WINDOW_VARIANCE * POINTS_PER_BIN as f64);
        let gain = 0.5 * per_variance * (height(&best).max(0.0) - line_height);
        let power = excess(&best) / POINTS_PER_BIN as f64;
        (gain > BROAD_EVIDENCE).then_some(Breadth { bins: bin_of(best.start)..bin_of(best.end), power })
    }
}

/// No band that reaches from some of these excesses into some of those has more power.
fn most_power_of(below: &[f32], above: &[f32]) -> f64 {
    fn of_side<'a>(runs: impl Iterator<Item = &'a [f32]>) -> f32 {
        let mut sum = 0.0;
        let mut most = 0.0f32;
        for run in runs {
            most = most.max(sum + run.iter().map(|excess| excess.max(0.0)).sum::<f32>());
            sum += run.iter().sum::<f32>();
        }
        most
    }
    f64::from(of_side(below.rchunks(RUN_BINS)) + of_side(above.chunks(RUN_BINS))) / POINTS_PER_BIN as f64
}

/// The square of how far some points stand out, with its sign.
#[inline(always)]
fn height_of(excess: f64, points: usize) -> f64 {
    excess * excess.abs() / (f64::from(points as i32) + 2.0 * f64::from(WINDOW_BINS))
}

/// The one of these edges that makes the highest band with the `other` edge. `sums` are those of the excesses below each edge.
#[simd]
fn best_edge<S: Simd>(_simd: S, sums: &[f64], edges: Range<usize>, other: usize) -> usize {
    let sign = if edges.start < other { -1.0 } else { 1.0 };
    let at_other = sums[other];
    let mut heights = vec![0.0; edges.len()];
    for (index, (height, sum)) in heights.iter_mut().zip(&sums[edges.clone()]).enumerate() {
        *height = height_of(sign * (sum - at_other), (edges.start + index).abs_diff(other));
    }
    // These numbers are in the order of the heights.
    let rank = |height: &f64| (height.abs().to_bits() as i64) * if *height < 0.0 { -1 } else { 1 };
    let greatest = heights.iter().map(rank).fold(i64::MIN, i64::max);
    edges.start + heights.iter().rposition(|height| rank(height) == greatest).unwrap_or(0)
}
