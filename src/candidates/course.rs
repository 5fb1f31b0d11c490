//! Where a chain's transmitter should be in a scan that has no sighting of it.

use super::likeness::Tolerances;
use super::observations::{HitInContext, SearchContext};
use super::track_end::{MAX_CARRY_S, Side, TrackEnd};
use crate::catalogue::box_tree::{around, extremes, hull, widened};
use crate::sky::Track;

/// The sightings of one chain, in order of time.
pub(super) struct Course<'a> {
    pub sightings: Vec<HitInContext<'a>>,
    pub tolerances: Tolerances,
}

/// Where a transmitter should be during some time of a scan.
#[derive(Clone, Copy)]
pub(crate) struct Expectation<'a> {
    /// Its times are counted from that scan's start.
    pub line: Track,
    /// How far it may be from that line.
    pub room_hz: f64,
    pub drift_room: f64,
    /// The sighting that is nearest in time, and its place in the chain.
    pub nearest: HitInContext<'a>,
    pub nearest_index: usize,
    /// It is too long before or after any sighting to be carried. The line is what it would do if it started anew.
    pub is_far: bool,
}

impl Expectation<'_> {
    /// The frequencies at which it may be between two times.
    pub fn range_hz(&self, times_s: [f64; 2]) -> [f64; 2] {
        widened(self.line.swept(times_s), self.room_hz)
    }
}

impl<'a> Course<'a> {
    /// The time of the first sighting and that of the last, if the scans have dates.
    pub fn clocks_s(&self) -> Option<[f64; 2]> {
        let last_s = self.sightings.last()?.clock_s()?;
        Some([self.sightings.iter().find_map(HitInContext::clock_s)?, last_s])
    }

    /// The frequencies at which it was seen, and to which its ends can be carried in this time.
    pub fn reach_hz(&self, gap_s: f64) -> [f64; 2] {
        let of_sighting = |own: &HitInContext| {
            let drift = if own.hit.has_resolved_drift() { own.hit.track.drift } else { 0.0 };
            around(own.hit.middle_hz(), drift.abs() * gap_s)
        };
        let ends = [self.sightings.first(), self.sightings.last()].into_iter().flatten().map(of_sighting);
        ends.fold(extremes(self.sightings.iter().map(|own| own.hit.middle_hz())), hull)
    }

    /// The time in a scan that is nearest to a sighting, within this span of it.
    pub fn nearest_time_s(&self, context: SearchContext, [start_s, end_s]: [f64; 2]) -> f64 {
        let middle_s = start_s.midpoint(end_s);
        let nearest = self.sightings[self.nearest_index(context, middle_s)];
        let time_s = nearest.seconds_until(context, 0.0).map_or(nearest.hit.middle_s(), |gap_s| -gap_s);
        time_s.max(start_s).min(end_s)
    }

    pub fn expect(&self, context: SearchContext, [start_s, end_s]: [f64; 2]) -> Expectation<'a> {
        let time_s = start_s.midpoint(end_s);
        let nearest_index = self.nearest_index(context, time_s);
        let nearest = self.sightings[nearest_index];
        let hit = nearest.hit;
        let gap_s = nearest.seconds_until(context, time_s);
        let is_far = gap_s.is_some_and(|gap_s| gap_s.abs() > MAX_CARRY_S + hit.duration_s / 2.0);
        let Some(gap_s) = gap_s.filter(|_| !is_far && hit.has_resolved_drift()) else {
            let drift = if hit.may_stay() || !hit.has_resolved_drift() { 0.0 } else { hit.track.drift };
            let start_hz = hit.track.at(nearest.restart_s());
            return Expectation {
                line: Track::through(start_hz + drift * (time_s - start_s), time_s, drift),
                room_hz: self.tolerances.restart_room_hz(nearest),
                drift_room: if hit.has_resolved_drift() { hit.drift_error_hz_per_s() } else { 0.0 },
                nearest,
                nearest_index,
                is_far,
            };
        };

        let clock_s = context.clock_s(time_s).unwrap_or(time_s);
        let end = TrackEnd::of(nearest, if gap_s > 0.0 { Side::End } else { Side::Start }, &self.tolerances);
        let furthest_s = (clock_s - end.line.time).abs() + (end_s - start_s) / 2.0;
        let carried = Expectation {
            line: Track::through(end.line.at(clock_s), time_s, end.line.drift),
            room_hz: end.room_hz(furthest_s),
            drift_room: end.drift_room(furthest_s),
            nearest,
            nearest_index,
            is_far,
        };
        let earlier_index = if gap_s > 0.0 { Some(nearest_index) } else { nearest_index.checked_sub(1) };
        earlier_index
            .and_then(|index| self.between(index, clock_s, end_s - start_s, carried))
            .unwrap_or(carried)
    }

    /// The expectation on the smoothest curve from one sighting to the next, if they are on one track.
    fn between(
        &self,
        index: usize,
        clock_s: f64,
        duration_s: f64,
        carried: Expectation<'a>,
    ) -> Option<Expectation<'a>> {
        let &[earlier, later] = self.sightings.get(index..)?.first_chunk()?;
        self.tolerances.carried(earlier, later).filter(|found| !found.is_by_other_line)?;
        let end = TrackEnd::of(earlier, Side::End, &self.tolerances);
        let start = TrackEnd::of(later, Side::Start, &self.tolerances);
        let gap_s = start.line.time - end.line.time;
        let share = Some((clock_s - end.line.time) / gap_s).filter(|share| (0.0..=1.0).contains(share))?;

        let mean_drift = (start.line.frequency - end.line.frequency) / gap_s;
        let bend = (start.line.drift - end.line.drift) / gap_s;
        let hz = end.line.frequency + gap_s * share * (mean_drift - bend * gap_s * (1.0 - share) / 2.0);
        let drift = mean_drift + bend * gap_s * (share - 0.5);
        let room_hz = end.meeting_room_hz(gap_s).max(start.meeting_room_hz(gap_s));
        Some(Expectation {
            line: Track::through(hz, carried.line.time, drift),
            room_hz: room_hz + bend.abs() * duration_s * duration_s / 8.0,
            drift_room: 2.0 * room_hz / gap_s + bend.abs() * duration_s / 2.0,
            ..carried
        })
    }

    fn nearest_index(&self, context: SearchContext, time_s: f64) -> usize {
        let gap_s = |own: &HitInContext| own.seconds_until(context, time_s).unwrap_or(f64::MAX);
        let after = self.sightings.partition_point(|own| gap_s(own) > 0.0).min(self.sightings.len() - 1);
        let before = after.saturating_sub(1);
        if gap_s(&self.sightings[before]).abs() < gap_s(&self.sightings[after]).abs() {
            before
        } else {
            after
        }
    }
}
