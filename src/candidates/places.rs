//! Tells whether a search pointed where a hit came from.

use std::sync::atomic::{AtomicBool, Ordering};

use super::observations::{HitInContext, SearchContext};

/// Pointings are on one place within the first number of beam widths, and off each other beyond the second.
const BEAMS: [f64; 2] = [0.5, 2.0];
/// The same in degrees if the beam is not known. The first suits the narrowest beams, and the second a small dish.
const DEGREES: [f64; 2] = [0.02, 2.0];
/// Two scans of one name may point this many degrees apart, as they would with a beam of one degree.
const SAME_NAME_DEGREES: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    On,
    Off,
    /// It is too far to be the same place, and too near to be another.
    Unclear,
}

#[derive(Default)]
pub(crate) struct Places {
    lacked_beam_width: AtomicBool,
}

impl Places {
    pub fn relation(&self, own: HitInContext, other: SearchContext) -> Relation {
        if own.context.place == other.place {
            return Relation::On;
        }
        self.relation_along(own, other, other.search.path)
    }

    /// The same for only some time of the other search, which matters if its antenna stood still.
    pub fn relation_during(
        &self,
        own: HitInContext,
        other: SearchContext,
        [start_s, end_s]: [f64; 2],
    ) -> Relation {
        let search = other.search;
        match search.path {
            Some([first, last]) if first != last => {
                self.relation_along(own, other, search.path_between([start_s, end_s]))
            }
            _ => self.relation(own, other),
        }
    }

    fn relation_along(
        &self,
        own: HitInContext,
        other: SearchContext,
        path: Option<[[f64; 2]; 2]>,
    ) -> Relation {
        if own.context.is_off != other.is_off {
            return Relation::Off;
        }
        let targets = own.context.search.scan.target.as_ref().zip(other.search.scan.target.as_ref());
        let is_same_name = targets.map(|(a, b)| a.eq_ignore_ascii_case(b));
        let Some((pointing, path)) = own.pointing().zip(path) else {
            return if is_same_name == Some(false) { Relation::Off } else { Relation::On };
        };
        let beams = [own.context, other].into_iter().filter_map(|context| context.search.beam_width_degrees);
        let beam_degrees = beams.reduce(f64::max);
        let [on_degrees, off_degrees] = match (beam_degrees, is_same_name) {
            (Some(beam_degrees), _) => BEAMS.map(|beams| beams * beam_degrees),
            (None, Some(true)) => [SAME_NAME_DEGREES, DEGREES[1]],
            (None, Some(false)) => [DEGREES[0]; 2],
            (None, None) => DEGREES,
        };
        match degrees_to_path(pointing, path) {
            degrees if degrees <= on_degrees => Relation::On,
            degrees if degrees > off_degrees => Relation::Off,
            _ => {
                self.lacked_beam_width.fetch_or(beam_degrees.is_none(), Ordering::Relaxed);
                Relation::Unclear
            }
        }
    }

    pub fn lacked_beam_width(&self) -> bool {
        self.lacked_beam_width.load(Ordering::Relaxed)
    }
}

/// The angle from a pointing to the nearest point of a path.
fn degrees_to_path([ra_hours, decl_degrees]: [f64; 2], [first, last]: [[f64; 2]; 2]) -> f64 {
    let ra_hours = ra_hours - 24.0 * ((ra_hours - first[0].midpoint(last[0])) / 24.0).round();
    let degrees_per_hour = 15.0 * decl_degrees.to_radians().cos();
    let from_first = |[ra, decl]: [f64; 2]| [(ra - first[0]) * degrees_per_hour, decl - first[1]];
    let [x, y] = from_first([ra_hours, decl_degrees]);
    let [along_x, along_y] = from_first(last);
    let squared_length = (along_x * along_x + along_y * along_y).max(f64::MIN_POSITIVE);
    let share = ((x * along_x + y * along_y) / squared_length).clamp(0.0, 1.0);
    let [near_ra, near_decl] = [0, 1].map(|axis| first[axis] + share * (last[axis] - first[axis]));
    let haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
    let across = near_decl.to_radians().cos() * decl_degrees.to_radians().cos();
    let sum = haversine(near_decl - decl_degrees) + across * haversine(15.0 * (near_ra - ra_hours));
    2.0 * sum.clamp(0.0, 1.0).sqrt().asin().to_degrees()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_distance_is_to_the_nearest_point_across_midnight_and_the_pole() {
        let cases = [
            ([5.0, 10.0], [[5.0, 13.0]; 2], 3.0),
            ([0.1, 0.0], [[23.9, 0.0]; 2], 3.0),
            ([0.1, 1.0], [[23.9, 0.0], [24.5, 0.0]], 1.0),
            ([0.7, 0.0], [[23.9, 0.0], [24.5, 0.0]], 3.0),
            ([0.0, 89.0], [[12.0, 89.0]; 2], 2.0),
        ];
        for (pointing, path, degrees) in cases {
            assert!((degrees_to_path(pointing, path) - degrees).abs() < 1e-9, "{pointing:?}");
        }
    }
}
