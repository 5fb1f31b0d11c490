//! With a fixed antenna, a source's strength follows the beam as the sky drifts past. This fits that.

use std::f64::consts::LN_2;

use super::observations::HitInContext;
use crate::catalogue::Search;
use crate::formats::signal::Detail;
use crate::sky::SIDEREAL_DEGREES_PER_S;

/// An antenna is taken to stand still if the sky passes at over this share of its usual rate.
const LEAST_RATE: f64 = 0.5;
/// Beyond this many widths from its middle, a beam has only sidelobes, with under this share of its gain.
pub(super) const BEAM_EDGE: f64 = 2.0;
pub(super) const SIDELOBES: f64 = 0.05;
/// A curve of fewer points is not fitted.
const FEWEST_POINTS: usize = 4;
/// A tone that has no light curve is taken to be steady, at this many times.
const FLAT_POINTS: usize = 16;
const CENTRING_STEPS: usize = 12;
/// Widths of up to this many octaves from the beam's are tried, in steps of this many.
const OCTAVES: f64 = 4.0;
const OCTAVE_STEP: f64 = 0.125;
/// A source has the beam's shape if that explains this share of what the best width does.
const FAIR_FIT: f64 = 0.7;

#[derive(Clone, Copy)]
pub(crate) struct Transit {
    /// When it was in the middle of the beam, counted from the start of its strongest sighting's scan.
    pub time_s: f64,
    /// How long one beam width takes to pass.
    pub crossing_s: f64,
    /// It is `None` if too few strengths were measured.
    pub shape: Option<Shape>,
}

#[derive(Clone, Copy)]
pub(crate) struct Shape {
    /// Its half-power width over the beam's.
    pub width_beams: f64,
    /// The share of its light curve's square that the beam's own shape explains.
    pub fit: f64,
    pub is_beamlike: bool,
    /// It is still there, far outside the beam, and stronger than sidelobes would leave it.
    pub outlasts_beam: bool,
}

impl Search {
    /// How long one beam width takes to pass, if the antenna stood still.
    pub(super) fn crossing_s(&self) -> Option<f64> {
        let [first, last] = self.path?;
        let cosine = first[1].to_radians().cos();
        let degrees_per_s =
            (15.0 * (last[0] - first[0]) * cosine).hypot(last[1] - first[1]) / self.duration_s;
        let is_fixed = degrees_per_s >= LEAST_RATE * SIDEREAL_DEGREES_PER_S * cosine && degrees_per_s > 0.0;
        Some(self.beam_width_degrees? / degrees_per_s)
            .filter(|&crossing_s| is_fixed && crossing_s.is_normal())
    }
}

impl Transit {
    /// `parts` are all that any search saw of the source. It is `None` unless the antenna stood still.
    pub(super) fn of<'a>(
        strongest: HitInContext,
        parts: impl Iterator<Item = HitInContext<'a>>,
    ) -> Option<Self> {
        let crossing_s = strongest.context.search.crossing_s()?;
        let mut points = Vec::new();
        for part in parts.filter(|part| part.hit.kind() == strongest.hit.kind()) {
            let Some(gap_s) = strongest.seconds_until(part.context, 0.0) else { continue };
            let start_s = strongest.hit.middle_s() + gap_s;
            points.extend(
                light_curve(part).into_iter().map(|[time_s, power]| [(start_s + time_s) / crossing_s, power]),
            );
        }
        let time_s = strongest.hit.middle_s();
        if points.len() < FEWEST_POINTS {
            return Some(Self { time_s, crossing_s, shape: None });
        }

        // Moving to the mean under the beam, again and again, climbs to where the beam fits best.
        let mut middle = time_s / crossing_s;
        for _ in 0..CENTRING_STEPS {
            let weight = |&[time, power]: &[f64; 2]| power.max(0.0) * gain(time - middle, 1.0);
            let total: f64 = points.iter().map(weight).sum();
            let step = points.iter().map(|point| weight(point) * (point[0] - middle)).sum::<f64>() / total;
            middle += if step.is_finite() { step } else { 0.0 };
        }
        Some(Self { time_s: middle * crossing_s, crossing_s, shape: Some(Shape::of(&points, middle)) })
    }
}

impl Shape {
    /// Times are in crossings.
    fn of(points: &[[f64; 2]], middle: f64) -> Self {
        let sum = |value: &dyn Fn(f64, f64) -> f64| {
            points.iter().map(|&[time, power]| value(time - middle, power)).sum::<f64>()
        };
        let whole = sum(&|_, power| power * power);
        let height = |width: f64| {
            sum(&|time, power| power * gain(time, width)) / sum(&|time, _| gain(time, width).powi(2))
        };
        let fit =
            |width: f64| (height(width) * sum(&|time, power| power * gain(time, width)) / whole).max(0.0);
        let steps = (OCTAVES / OCTAVE_STEP) as i32;
        let fits = (-steps..=steps)
            .map(|step| (OCTAVE_STEP * f64::from(step)).exp2())
            .map(|width| [width, fit(width)]);
        let [width_beams, best_fit] = fits.max_by(|a, b| a[1].total_cmp(&b[1])).expect("there are widths");

        let outside = Vec::from_iter(
            points.iter().filter(|[time, _]| (time - middle).abs() > BEAM_EDGE).map(|point| point[1]),
        );
        let outside_power = outside.iter().sum::<f64>() / outside.len() as f64;
        Self {
            width_beams,
            fit: fit(1.0),
            is_beamlike: fit(1.0) >= FAIR_FIT * best_fit,
            outlasts_beam: outside.len() >= FEWEST_POINTS && outside_power > SIDELOBES * height(1.0),
        }
    }
}

/// The gain of a Gaussian beam of this half-power width.
fn gain(from_middle: f64, width: f64) -> f64 {
    (-4.0 * LN_2 * (from_middle / width).powi(2)).exp()
}

/// Times in a part's scan, and its power above the noise at each.
fn light_curve(HitInContext { hit, context }: HitInContext) -> Vec<[f64; 2]> {
    let evenly = |[start_s, end_s]: [f64; 2], powers: Vec<f64>| {
        let step_s = (end_s - start_s) / powers.len() as f64;
        (0..).zip(powers).map(|(index, power)| [start_s + (f64::from(index) + 0.5) * step_s, power]).collect()
    };
    match (hit.tone(), hit.signal().map(|signal| (signal, &signal.detail))) {
        (Some(tone), _) if !tone.light_curve.is_empty() => tone.light_curve.clone(),
        (Some(tone), _) => evenly(hit.found_s(), vec![tone.cn0_hz; FLAT_POINTS]),
        (_, Some((signal, Detail::Gaussian { max_power, pot, .. }))) if !pot.is_empty() => {
            let search = context.search;
            let powers = pot.iter().map(|&value| f64::from(value) / 255.0 * max_power - signal.mean_power);
            evenly([search.start_s, search.start_s + search.duration_s], powers.collect())
        }
        _ => vec![[hit.middle_s(), hit.strength]],
    }
}
