//! Moves a track, bends it and changes its width and its span, to make its score the highest nearby.

use std::ops::Range;

use super::maxima::highest_with;
use super::notch::Obstacles;
use super::powers::{Powers, RunningSums, Strip};
use super::unobstructed::Unobstructed;
use crate::compute::statistics::{evidence, median};
use crate::sky::Curve;
use crate::tones::grid::Grid;
use crate::tones::scores::Scale;

const POINTS_PER_BIN: usize = 8;
/// The widths that a line may be given, in bins.
const WIDTHS: [usize; 12] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64];
/// A wider line is chosen only if its score is this many times a narrower one's.
const WIDER: f64 = 1.03;
/// A climb starts and ends with steps of these shares of a line's bins. In a ladder, coarser ones are enough to choose a width.
const FIRST_STEP: f64 = 1.0 / 2.0;
const FINEST_STEP: f64 = 1.0 / 128.0;
const COARSE_STEP: f64 = 1.0 / 8.0;
/// A line whose drift has changed by more than this many bins in a spectrum was dechirped at the wrong rate.
const DRIFT_CHANGE_BINS: f64 = 0.1;
const MAX_FITS: usize = 4;
/// A further knot must make the powers this much more likely, as a logarithm.
pub(super) const KNOT_COST: f64 = 8.0;
/// A bend of less than this many bins cannot be told from the errors of interpolation.
const LEAST_BEND_BINS: f64 = 0.06;
const LEAST_BEND_IN_LADDER: f64 = 0.2;
/// A line of this power in a bin is followed so surely that its places have already said whether it bends.
const SURELY_FOLLOWED: f64 = 20.0;
/// A line is off at an end of the integration if it has under this share of its power there, and falls short by this
/// many standard deviations.
const OFF_SHARE: f64 = 0.3;
const OFF_DEVIATIONS: f64 = 4.0;

/// A line that has been fitted.
#[derive(Clone, Debug)]
pub(in crate::tones) struct Fit {
    /// Its span is the whole spectra in which the line was seen.
    pub curve: Curve,
    /// In bins.
    pub width: usize,
    /// The bins that it takes up in a spectrum, which are more if it is smeared.
    pub(super) bins: usize,
    /// How many independent powers it adds up in that span, and how far their sum is above that of noise.
    pub(super) terms: f64,
    pub(super) excess: f64,
}

impl Fit {
    /// The best line near this curve. `power` is about what it has in one spectrum.
    pub(super) fn near(
        curve: Curve,
        mut power: f64,
        powers: &impl Powers,
        obstacles: &Obstacles,
        scale: Scale,
    ) -> Self {
        let mut fit = Self { curve, width: 1, bins: 1, terms: 0.0, excess: 0.0 };
        for _ in 0..MAX_FITS {
            let start = fit.curve;
            fit = Profiles::new(powers, &start, power, obstacles, scale).fit();
            // The stronger it proves to be, the nearer to other signals it can be measured.
            power = power.max(fit.power_in_bin() * fit.bins as f64);
            let drift_change = |time: f64| (fit.curve.drift_at(time) - start.drift_at(time)).abs();
            let span = fit.curve.span();
            let least_change = DRIFT_CHANGE_BINS * powers.grid().line_bins(1, steepest(&start)) as f64;
            let has_turned = drift_change(span.start).max(drift_change(span.end)) > least_change;
            if span == start.span() && !has_turned {
                break;
            }
        }
        fit
    }

    /// How much more likely it makes the powers than noise does, as a logarithm, less the cost of its knots.
    pub(super) fn merit(&self) -> f64 {
        evidence(self.terms, self.excess) - self.knots_cost()
    }

    /// Its mean power in each of its bins, over that of the noise.
    pub(super) fn power_in_bin(&self) -> f64 {
        self.excess / self.terms.max(1.0)
    }

    pub(super) fn knots_cost(&self) -> f64 {
        KNOT_COST * (self.curve.knots().len() - 2) as f64
    }

    /// The spectra of its span.
    pub(super) fn spectra(&self) -> Range<usize> {
        let span = self.curve.span();
        span.start.round() as usize..span.end.round() as usize
    }
}

/// A curve's fastest drift, up or down, as its ends and its middle tell.
pub(super) fn steepest(curve: &Curve) -> f64 {
    let span = curve.span();
    [span.start, curve.middle(), span.end]
        .map(|time| curve.drift_at(time).abs())
        .into_iter()
        .fold(0.0, f64::max)
}

/// The spectra from the first in which a curve is in the band to the last.
pub(super) fn spectra_in_band(curve: &Curve, grid: &Grid) -> Range<usize> {
    let is_in_band = |spectrum: &usize| (0.0..grid.length as f64).contains(&curve.at(*spectrum as f64 + 0.5));
    let first = (0..grid.spectra).find(is_in_band).unwrap_or(0);
    first..(0..grid.spectra).rfind(is_in_band).map_or(grid.spectra, |last| last + 1)
}

/// The most that any run of a strip's bins is above the noise.
fn most_excess_of(strip: &[f32], noise: f32) -> f64 {
    let mut sums = [0.0f32; POINTS_PER_BIN];
    for bin in strip.as_chunks::<POINTS_PER_BIN>().0 {
        sums = std::array::from_fn(|point| sums[point] + (bin[point] - noise).max(0.0));
    }
    sums.into_iter().fold(0.0, f32::max).into()
}

/// The powers on both sides of a curve, with its drift taken out.
struct Profiles<'a> {
    grid: Grid,
    curve: &'a Curve,
    /// One for each spectrum in which the curve is in the band, and clear of other signals.
    rows: Vec<Row>,
    bins_each_side: usize,
    /// The widths that are tried, from the narrowest up. Each takes up more bins than the last.
    widths: Vec<Width>,
    /// No line has a higher total excess, at any width or shift.
    most_excess: f64,
}

#[derive(Clone, Copy)]
struct Width {
    own: usize,
    bins: usize,
}

struct Row {
    spectrum: usize,
    /// Its time, from −1 at the start of the curve's span to 1 at the end.
    position: f64,
    exposure: f64,
    powers: RunningSums<POINTS_PER_BIN>,
    /// The same, if any power is far above the line's own and has been turned down, so that a crossing carrier does not pull it.
    tempered: Option<RunningSums<POINTS_PER_BIN>>,
}

/// How many bins a curve is moved at the start of its span and at the end, and how many more in the middle.
#[derive(Clone, Copy, Default, PartialEq)]
struct Shift {
    first: f64,
    last: f64,
    bulge: f64,
}

/// The best shift at one width, and how good it is.
#[derive(Clone, Copy)]
struct Summit {
    shift: Shift,
    width: Width,
    height: f64,
}

impl Shift {
    fn at(self, position: f64) -> f64 {
        let straight = 0.5 * (self.first * (1.0 - position) + self.last * (1.0 + position));
        straight + self.bulge * (1.0 - position * position)
    }
}

impl<'a> Profiles<'a> {
    fn new(powers: &impl Powers, curve: &'a Curve, power: f64, obstacles: &Obstacles, scale: Scale) -> Self {
        let grid = *powers.grid();
        let drift = steepest(curve);
        let own_widths = WIDTHS.into_iter().filter(|&own| own <= 2 * grid.widest_line());
        let mut widths: Vec<Width> =
            own_widths.map(|own| Width { own, bins: grid.line_bins(own, drift) }).collect();
        widths.dedup_by_key(|width| width.bins);
        let bins_each_side = (widths[widths.len() - 1].bins + 8).min(grid.length / 2);

        let position_of = |spectrum: usize| 2.0 * (spectrum as f64 + 0.5 - curve.middle()) / curve.duration();
        let exposure_of = |spectrum: usize| {
            let bin = curve.at(spectrum as f64 + 0.5);
            (0..grid.polarisations).map(|own| powers.exposure(spectrum, own, bin)).sum::<f64>()
        };
        let is_clear = |spectrum: usize| obstacles.leave_clear(curve, spectrum, power);
        let spectra: Vec<usize> =
            (0..grid.spectra).filter(|&spectrum| is_clear(spectrum) && exposure_of(spectrum) > 0.0).collect();
        let strip_of = |&spectrum: &usize| {
            let strip = Strip::along(curve, spectrum, bins_each_side, POINTS_PER_BIN);
            Unobstructed::new(powers, obstacles).strip(spectrum, 0..grid.polarisations, strip)
        };
        let strips: Vec<Vec<f32>> = spectra.iter().map(strip_of).collect();

        let is_within = |&(_, &spectrum): &(_, &usize)| position_of(spectrum).abs() <= 1.0;
        let within = || strips.iter().zip(&spectra).filter(is_within).map(|(strip, _)| strip);
        let mut peaks: Vec<f32> = within().map(|strip| highest_with(powers.simd(), strip)).collect();
        let usual_peak = if peaks.is_empty() { 0.0 } else { (median(&mut peaks) - scale.floor).max(0.0) };
        let scale = Scale { knee: scale.knee + 4.0 * usual_peak, ..scale };
        let noise = grid.powers_in_bin();
        let most_excess = within().map(|strip| most_excess_of(strip, noise as f32)).sum();
        let row = |(&spectrum, mut strip): (&usize, Vec<f32>)| {
            let has_outlier = highest_with(powers.simd(), &strip) > scale.floor + scale.knee;
            let powers = RunningSums::new(&strip, noise);
            let tempered = has_outlier.then(|| {
                strip.iter_mut().for_each(|power| *power = scale.compressed(*power));
                RunningSums::new(&strip, noise)
            });
            Row {
                spectrum,
                position: position_of(spectrum),
                exposure: exposure_of(spectrum),
                powers,
                tempered,
            }
        };
        let rows = spectra.iter().zip(strips).map(row).collect();
        Self { grid, curve, rows, bins_each_side, widths, most_excess }
    }

    fn fit(&self) -> Fit {
        let Summit { shift, width, .. } = self.best_summit();
        let excesses: Vec<f64> =
            self.rows.iter().map(|row| self.excess(row, &row.powers, shift, width)).collect();
        let on = self.rows_on(&excesses, width);
        let Range { start, end } = self.span_of(on.clone());

        let old_knots = self.curve.knots().len();
        let knots = if shift.bulge == 0.0 { old_knots } else { old_knots.max(3) };
        let moved = Curve::sampled(self.curve.span(), knots, |time| {
            self.curve.at(time) + shift.at(2.0 * (time - self.curve.middle()) / self.curve.duration())
        });
        let span = start as f64..end.max(start + 1) as f64;
        let curve = moved.over(span);
        let spread = self.grid.spread(width.bins);
        let terms = (on.len() * width.bins) as f64 * self.grid.powers_in_bin() / spread;
        Fit {
            curve,
            width: width.own,
            bins: width.bins,
            terms,
            excess: excesses[on].iter().sum::<f64>() / spread,
        }
    }

    /// The spectra of these rows. A line that is on in the first row that could show it is taken to have been on before,
    /// and likewise at the end. A straight one is trusted for as long again as it was seen, and a bent one for half of that.
    fn span_of(&self, on: Range<usize>) -> Range<usize> {
        let in_band = spectra_in_band(self.curve, &self.grid);
        if on.is_empty() {
            return in_band;
        }
        let seen = self.rows[on.start].spectrum..self.rows[on.end - 1].spectrum + 1;
        let more = if self.curve.is_straight() { seen.len() } else { seen.len() / 2 };
        let start =
            if on.start == 0 { seen.start.saturating_sub(more).max(in_band.start) } else { seen.start };
        let end = if on.end == self.rows.len() { (seen.end + more).min(in_band.end) } else { seen.end };
        start..end
    }

    /// The rows without those at either end in which the line is surely off.
    fn rows_on(&self, excesses: &[f64], width: Width) -> Range<usize> {
        let noise_variance = self.variance(width) * self.grid.powers_in_bin();
        let mut on = 0..self.rows.len();
        // Each trimming raises the power of what is left.
        for _ in 0..3 {
            let exposure: f64 = self.rows[on.clone()].iter().map(|row| row.exposure).sum();
            let power = excesses[on.clone()].iter().sum::<f64>() / exposure;
            let count_off = |indices: &mut dyn Iterator<Item = usize>| {
                let mut excess = 0.0;
                let mut expected = 0.0;
                let mut deepest = 0.0;
                let mut off = 0;
                for (count, index) in (1..).zip(indices) {
                    excess += excesses[index];
                    expected += power * self.rows[index].exposure;
                    let deviation = (f64::from(count) * noise_variance + 2.0 * expected).sqrt();
                    let depth = OFF_SHARE * expected - excess;
                    if depth > deepest && expected - excess > OFF_DEVIATIONS * deviation {
                        deepest = depth;
                        off = count as usize;
                    }
                }
                off
            };
            let start = on.start + count_off(&mut on.clone());
            let end = on.end - count_off(&mut on.clone().rev());
            if power <= 0.0 || start >= end {
                break;
            }
            on = start..end;
        }
        on
    }

    fn best_summit(&self) -> Summit {
        let is_straight = self.curve.is_straight();
        let last_step = if self.grid.ladder.is_some() { COARSE_STEP } else { FINEST_STEP };
        let climb =
            |start: Shift, width: Width| self.climb(start, width, !is_straight, [FIRST_STEP, last_step]);
        // A wide line finds the way for the narrower ones.
        let mut shift = Shift::default();
        let mut summits = Vec::new();
        for &width in self.hopeful_widths().iter().rev() {
            let afresh = climb(Shift::default(), width);
            let led = if shift == Shift::default() { afresh } else { climb(shift, width) };
            shift = if led.height > afresh.height { led.shift } else { afresh.shift };
            summits.push(Summit { shift, width, height: self.sharpness(shift, width) });
        }
        let better =
            |narrow: Summit, wide: Summit| if wide.height > WIDER * narrow.height { wide } else { narrow };
        let mut best = summits.into_iter().rev().reduce(better).expect("a width of one bin is always tried");
        if last_step > FINEST_STEP {
            best.shift =
                self.climb(best.shift, best.width, !is_straight, [last_step / 2.0, FINEST_STEP]).shift;
            best.height = self.sharpness(best.shift, best.width);
        }
        let bins = (self.rows_within().count() * best.width.bins) as f64;
        let power = self.total_excess(best.shift, best.width) / bins * self.grid.deviation();
        if is_straight && power < SURELY_FOLLOWED { self.bent_if_better(best) } else { best }
    }

    /// Leaves out the widths at which all the power that there is would stand out less than the line already does.
    fn hopeful_widths(&self) -> &[Width] {
        let unmoved = self.widths.iter().map(|&width| self.sharpness(Shift::default(), width));
        let to_beat = unmoved.fold(0.0, f64::max);
        let may_win = |&width: &Width| self.most_excess / self.variance(width).sqrt() >= to_beat;
        &self.widths[..=self.widths.iter().rposition(may_win).unwrap_or(0)]
    }

    /// That of the noise in a line's bins, over that in one.
    fn variance(&self, width: Width) -> f64 {
        width.bins as f64 * self.grid.spread(width.bins)
    }

    /// How far a line stands out, in a measure that is the same for all widths.
    fn sharpness(&self, shift: Shift, width: Width) -> f64 {
        self.total_excess(shift, width) / self.variance(width).sqrt()
    }

    /// A bend may be what has made the best straight line wide, so the bent one may be narrower.
    fn bent_if_better(&self, straight: Summit) -> Summit {
        let rows = self.rows_within().count();
        let merit = |summit: &Summit| {
            let terms = (rows * summit.width.bins) as f64 * self.grid.powers_in_bin();
            evidence(terms, self.total_excess(summit.shift, summit.width))
                / self.grid.spread(summit.width.bins)
        };
        let mut best = straight;
        let mut least_merit = merit(&straight) + KNOT_COST;
        let mut shift = straight.shift;
        for &width in self.widths.iter().rev().filter(|width| width.bins <= straight.width.bins) {
            let bent = self.climb(shift, width, true, [FIRST_STEP, FINEST_STEP]);
            shift = bent.shift;
            let is_sharp_enough = self.sharpness(shift, width) >= straight.height;
            if rows > 3
                && shift.bulge.abs() >= self.least_bend() * width.bins as f64
                && is_sharp_enough
                && merit(&bent) > least_merit
            {
                least_merit = merit(&bent);
                best = bent;
            }
        }
        best
    }

    fn least_bend(&self) -> f64 {
        if self.grid.ladder.is_some() { LEAST_BEND_IN_LADDER } else { LEAST_BEND_BINS }
    }

    /// Takes ever smaller steps uphill, in the tempered powers.
    fn climb(&self, start: Shift, width: Width, may_bend: bool, [first_step, last_step]: [f64; 2]) -> Summit {
        // The last of them leaves the mean where it is.
        const DIRECTIONS: [[f64; 3]; 5] =
            [[1.0, 1.0, 0.0], [1.0, -1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [-1.0, -1.0, 1.5]];
        let directions = &DIRECTIONS[..if may_bend { 5 } else { 4 }];
        let at = |shift: Shift| {
            let excess_in =
                |row: &Row| self.excess(row, row.tempered.as_ref().unwrap_or(&row.powers), shift, width);
            let height = self.rows_within().map(excess_in).sum();
            Summit { shift, width, height }
        };
        let mut top = at(start);
        let mut step = first_step * width.bins as f64;
        while step >= last_step * width.bins as f64 {
            let from = top.shift;
            for [first, last, bulge] in directions {
                for step in [step, -step] {
                    let shift = Shift {
                        first: from.first + first * step,
                        last: from.last + last * step,
                        bulge: from.bulge + bulge * step,
                    };
                    if self.allows(shift, width) {
                        top = std::cmp::max_by(at(shift), top, |a, b| a.height.total_cmp(&b.height));
                    }
                }
            }
            if top.shift == from {
                step /= 2.0;
            }
        }
        top
    }

    fn allows(&self, shift: Shift, width: Width) -> bool {
        let furthest = self.bins_each_side as f64 - width.bins as f64 / 2.0;
        // The drift of a brief or wide line is so ill defined that it could stray far beyond what was searched.
        let old_drift = self.curve.drift_at(self.curve.middle());
        let drift = old_drift + (shift.last - shift.first) / self.curve.duration();
        let steepest = 1.5 * self.grid.max_drift_bins().max(old_drift.abs()) + self.curve.duration().recip();
        [-1.0, 0.0, 1.0].iter().all(|&position| shift.at(position).abs() <= furthest)
            && drift.abs() <= steepest
    }

    fn rows_within(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(|row| row.position.abs() <= 1.0)
    }

    fn total_excess(&self, shift: Shift, width: Width) -> f64 {
        self.rows_within().map(|row| self.excess(row, &row.powers, shift, width)).sum()
    }

    /// How far a row's power is above the noise's, in a line's bins about the shifted curve. It is 0 beyond the row's ends.
    fn excess(&self, row: &Row, powers: &RunningSums<POINTS_PER_BIN>, shift: Shift, width: Width) -> f64 {
        let lowest_bin = self.bins_each_side as f64 + shift.at(row.position) - (width.bins - 1) as f64 / 2.0;
        let lowest = lowest_bin * POINTS_PER_BIN as f64;
        let nearest = (lowest + 0.5) as i32;
        let first = usize::try_from(nearest - 1).ok();
        let Some([below, own, above]) = first.and_then(|first| powers.excesses(first, width.bins)) else {
            return 0.0;
        };
        // Straight lines between the points would put every summit on one of them.
        let beyond = lowest - f64::from(nearest);
        own + 0.5 * beyond * (above - below + beyond * (above + below - 2.0 * own))
    }
}
