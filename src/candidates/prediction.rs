//! Where a candidate will be at another time, so that it can be observed again.

use super::course::Course;
use super::fit;
use super::observations::HitInContext;
use super::track_end::{MAX_CARRY_S, Side, TrackEnd};
use crate::formats::time::SECONDS_PER_DAY;
use crate::sky::Track;
use crate::sky::astrometry::Velocities;

/// What the same telescope would see.
pub(super) struct Prediction {
    pub freq_hz: f64,
    pub chirp_hz_per_s: f64,
    /// How far from that frequency to look.
    pub room_hz: f64,
}

impl Prediction {
    /// Within an hour of the nearest sighting, its track is carried on. At any other time, the source is taken to have the
    /// frequency and the drift at the barycentre that it had then. That needs the site and the pointing.
    pub fn of(course: &Course, time_jd: f64, velocities: &mut Velocities) -> Option<Self> {
        let clock_s = time_jd * SECONDS_PER_DAY;
        let gap_s = |own: &HitInContext| own.clock_s().map_or(f64::INFINITY, |own_s| clock_s - own_s);
        let distance_s = |index: usize| gap_s(&course.sightings[index]).abs();
        let nearest = (0..course.sightings.len()).min_by(|&a, &b| distance_s(a).total_cmp(&distance_s(b)))?;
        let own = course.sightings[nearest];
        let gap_s = Some(gap_s(&own)).filter(|gap_s| gap_s.is_finite())?;
        let is_later = gap_s > 0.0;
        let inward = match is_later {
            true => course.sightings[..=nearest].iter().rev().copied().collect(),
            false => course.sightings[nearest..].to_vec(),
        };
        let mut line = fit::motion(&inward, own.hit.middle_s(), &course.tolerances).line;

        if gap_s.abs() <= MAX_CARRY_S {
            let end = TrackEnd::of(own, if is_later { Side::End } else { Side::Start }, &course.tolerances);
            return Some(Self {
                freq_hz: line.at(line.time + gap_s),
                chirp_hz_per_s: line.drift,
                room_hz: end.room_hz(gap_s),
            });
        }
        line = own.at_barycentre(line, velocities)?;
        let shift = velocities.shift(own.context.search.scan.site?, time_jd, own.pointing()?)?;
        let Track { frequency, drift, .. } = shift.at_telescope(line);
        // A source that has a drift of its own may keep it up for hours, as one on a turning planet does.
        let own_drift = (line.drift.abs() - own.hit.drift_error_hz_per_s()).max(0.0);
        let room_hz = course.tolerances.barycentric_hz
            + own_drift * gap_s.abs().min(SECONDS_PER_DAY / std::f64::consts::PI);
        Some(Self { freq_hz: frequency, chirp_hz_per_s: drift, room_hz })
    }
}
