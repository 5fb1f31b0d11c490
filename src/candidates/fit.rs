//! Fits one line or parabola to a few sightings that follow each other, so that a candidate's figures hold together.

use super::likeness::Tolerances;
use super::observations::HitInContext;
use super::track_end::DEVIATIONS;
use crate::sky::Track;

/// A fit takes in at most this many sightings, within this time of the one that it is for.
const MAX_SIGHTINGS: usize = 6;
const LONGEST_S: f64 = 1800.0;
/// It holds if its χ² is no more than this for each degree of freedom.
const MOST_MISFIT: f64 = 4.0;
/// The terms are scaled to this time, which keeps their sums of one size.
const UNIT_S: f64 = 100.0;

/// A transmitter's frequency and drift at one time of a scan, and how fast that drift changes.
#[derive(Clone, Copy)]
pub(super) struct Motion {
    pub line: Track,
    pub bend_hz_per_s2: f64,
}

/// A measured value, and its factors for the frequency, the drift and the bend. All are divided by its error.
struct Equation {
    factors: [f64; 3],
    value: f64,
}

/// The motion at a time in the first sighting's scan. The sightings may run forward or backward in time.
///
/// If no line or parabola fits them, it is that of the first alone.
pub(super) fn motion(sightings: &[HitInContext], time_s: f64, tolerances: &Tolerances) -> Motion {
    let first = sightings[0];
    let is_on_track = |pair: &&[HitInContext]| {
        let is_forward = pair[0].clock_s() <= pair[1].clock_s();
        let found = if is_forward {
            tolerances.carried(pair[0], pair[1])
        } else {
            tolerances.carried(pair[1], pair[0])
        };
        let gap_s = first.seconds_until(pair[1].context, pair[1].hit.middle_s());
        found.is_some_and(|found| !found.is_by_other_line)
            && gap_s.is_some_and(|gap_s| gap_s.abs() <= LONGEST_S)
    };
    let count = 1 + sightings.windows(2).take(MAX_SIGHTINGS - 1).take_while(is_on_track).count();
    let own_hz = first.hit.hz_at(time_s);
    let equations =
        Vec::from_iter(sightings[..count].iter().flat_map(|&own| equations_of(own, first, time_s, own_hz)));
    let can_be_fitted = count > 1 && first.hit.has_resolved_drift();
    match [2, 3].into_iter().filter(|_| can_be_fitted).find_map(|terms| solved(&equations, terms)) {
        Some([above_hz, drift, bend]) => Motion {
            line: Track::through(own_hz + above_hz, time_s, drift / UNIT_S),
            bend_hz_per_s2: bend / (UNIT_S * UNIT_S),
        },
        None => Motion {
            line: Track::through(own_hz, time_s, first.hit.drift_at(time_s)),
            bend_hz_per_s2: first.hit.curve().map_or(0.0, |curve| curve.bend()),
        },
    }
}

/// Whether one parabola fits all these sightings.
pub(super) fn is_smooth(sightings: &[HitInContext]) -> bool {
    let first = sightings[0];
    let equations = sightings
        .iter()
        .flat_map(|&own| equations_of(own, first, first.hit.middle_s(), first.hit.middle_hz()));
    solved(&Vec::from_iter(equations), 3).is_some()
}

/// One for a sighting's mean frequency above `base_hz`, and one for its mean drift.
fn equations_of(own: HitInContext, first: HitInContext, time_s: f64, base_hz: f64) -> [Equation; 2] {
    let hit = own.hit;
    let [start_s, end_s] = hit.track_s();
    let middle_s = start_s.midpoint(end_s);
    let time =
        (first.hit.middle_s() + first.seconds_until(own.context, middle_s).unwrap_or(0.0) - time_s) / UNIT_S;
    let duration = (end_s - start_s) / UNIT_S;
    let weighted = |factors: [f64; 3], value: f64, error: f64| Equation {
        factors: factors.map(|own| own / error),
        value: value / error,
    };
    [
        weighted(
            [1.0, time, time * time / 2.0 + duration * duration / 24.0],
            hit.track.at(middle_s) - base_hz,
            hit.middle_error_hz(),
        ),
        weighted(
            [0.0, 1.0, time],
            hit.track.drift * UNIT_S,
            hit.drift_error_hz_per_s() / DEVIATIONS * UNIT_S,
        ),
    ]
}

/// The least-squares values of this many terms, if they fit. The others are 0.
fn solved(equations: &[Equation], terms: usize) -> Option<[f64; 3]> {
    let sum = |product: &dyn Fn(&Equation) -> f64| equations.iter().map(product).sum::<f64>();
    let normal = |row: usize| Equation {
        factors: [0, 1, 2].map(|column| sum(&|own| own.factors[row] * own.factors[column])),
        value: sum(&|own| own.factors[row] * own.value),
    };
    let mut rows = Vec::from_iter((0..terms).map(normal));
    for pivot in 0..terms {
        let Equation { factors, value } = rows[pivot];
        for row in (0..terms).filter(|&row| row != pivot) {
            let share = rows[row].factors[pivot] / factors[pivot];
            rows[row].factors = [0, 1, 2].map(|column| rows[row].factors[column] - share * factors[column]);
            rows[row].value -= share * value;
        }
    }
    let values = [0, 1, 2].map(|term| rows.get(term).map_or(0.0, |row| row.value / row.factors[term]));
    let misfit =
        sum(&|own| (own.value - (0..3).map(|term| own.factors[term] * values[term]).sum::<f64>()).powi(2));
    (misfit <= MOST_MISFIT * (equations.len() - terms + 1) as f64).then_some(values)
}
