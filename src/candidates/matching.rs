//! The ways in which two hits can be one transmitter.
//!
//! Each has a test of two hits, and a box for each hit such that the boxes of hits that pass the test overlap. The boxes let a
//! tree find the matches without trying every pair.

use super::likeness::{Tolerances, likeness};
use super::observations::HitInContext;
use super::track_end::{DEVIATIONS, MAX_CARRY_S, Side, TrackEnd};
use crate::catalogue::box_tree::{ANY, Bounds, around, hull, overlap};
use crate::catalogue::{Hit, HitKind};
use crate::sky::Track;

/// A hit is not carried so far that the error of its drift alone would move it by more than this.
const LONGEST_CARRY_HZ: f64 = 1500.0;
/// A drifting transmitter that starts anew in each scan does so within about this much of one frequency.
const START_HZ: f64 = 10.0;
/// No two barycentric frequencies are taken to agree more closely than this share of their window.
const CLOSEST_BARYCENTRIC: f64 = 0.1;

/// How closely two hits match. A stranger would match as well if it lay within these ranges, and had this luck.
#[derive(Clone, Copy)]
pub(super) struct Match {
    /// It is `None` if one of them fills the band, so that any frequency will do.
    pub range_hz: Option<f64>,
    pub drift_range: f64,
    /// The chance that their periods or delays agree so well.
    pub likeness: f64,
    /// One hit's track meets a sideband of the other, or another tooth of its comb.
    pub is_by_other_line: bool,
}

/// How far two hits are apart in frequency or in drift, the standard error of that, and the most that it may be.
struct Gap {
    size: f64,
    error: f64,
    room: f64,
}

impl Gap {
    /// The range of values that are as close. No gap counts as less than its error allows.
    fn range(&self) -> Option<f64> {
        (self.size.abs() <= self.room).then(|| 2.0 * combined(self.size, 2.0 * self.error))
    }
}

impl Match {
    /// `gap_hz` is how far the later hit's track is above the earlier's.
    fn of([earlier, later]: [&Hit; 2], gap_hz: Gap, drift_gap: Gap) -> Option<Self> {
        let drift_range = drift_gap.range()?;
        let by_tracks = gap_hz.range();
        let range_hz = by_tracks.or_else(|| {
            let offsets_hz =
                || earlier.other_lines_hz().map(|offset_hz| -offset_hz).chain(later.other_lines_hz());
            let size = offsets_hz().map(|offset_hz| (gap_hz.size + offset_hz).abs()).reduce(f64::min)?;
            Some(Gap { size, ..gap_hz }.range()? * offsets_hz().count() as f64)
        })?;
        let likeness = likeness(earlier, later)?;
        Some(Self { range_hz: Some(range_hz), drift_range, likeness, is_by_other_line: by_tracks.is_none() })
    }
}

impl Hit {
    pub(super) fn can_be_carried(&self, gap_s: f64) -> bool {
        self.kind() != HitKind::Autocorr && self.drift_error_hz_per_s() * gap_s.abs() <= LONGEST_CARRY_HZ
    }

    /// These frequencies of its track, and those of its other lines.
    pub(super) fn with_lines(&self, [low_hz, high_hz]: [f64; 2]) -> [f64; 2] {
        let [lowest_hz, highest_hz] = self.lines_hz();
        [low_hz + lowest_hz, high_hz + highest_hz]
    }
}

impl HitInContext<'_> {
    /// Whether a time in another search is near enough to tell anything, wherever this hit has drifted. The user vouches
    /// for a search that is given as off target.
    pub(super) fn is_contemporary(&self, other: HitInContext) -> bool {
        let gap_s = self.seconds_until(other.context, other.hit.middle_s());
        self.context.is_off || other.context.is_off || gap_s.is_none_or(|gap_s| gap_s.abs() <= MAX_CARRY_S)
    }

    /// The time at which it has the frequency that it would have again if it started anew.
    pub(super) fn restart_s(&self) -> f64 {
        match self.hit.tone() {
            _ if self.hit.may_stay() || !self.hit.has_resolved_drift() => self.hit.middle_s(),
            Some(tone) => tone.times_s.start,
            None => self.context.search.start_s,
        }
    }
}

impl Tolerances {
    /// The earlier track, carried on from its end, meets the later one, carried back from its start.
    pub(super) fn carried(&self, earlier: HitInContext, later: HitInContext) -> Option<Match> {
        let later_start_s = earlier.hit.middle_s() + earlier.seconds_until(later.context, 0.0)?;
        let end = TrackEnd::of(earlier, Side::End, self);
        let start = TrackEnd::of(later, Side::Start, self);
        let gap_s = start.line.time - end.line.time;
        if gap_s.abs() > MAX_CARRY_S || !earlier.hit.can_be_carried(gap_s) || !later.hit.can_be_carried(gap_s)
        {
            return None;
        }
        let middle_s = end.line.time + gap_s / 2.0;
        let own_middle_s = middle_s - earlier.context.clock_s(0.0).unwrap_or(0.0);
        // Where two bent tracks overlap in time, they are known there and need no carrying.
        let line_of = |own: &TrackEnd, hit: &Hit, time_s: f64| match hit.curve().filter(|_| gap_s < 0.0) {
            Some(curve) => Track::through(curve.at(time_s), middle_s, curve.drift_at(time_s)),
            None => own.line,
        };
        let end_line = line_of(&end, earlier.hit, own_middle_s);
        let start_line = line_of(&start, later.hit, own_middle_s - later_start_s);

        let error_hz = combined(end.error_hz, start.error_hz);
        let drift_error = combined(end.drift_error, start.drift_error);
        let mut gap_hz = Gap {
            size: start_line.at(middle_s) - end_line.at(middle_s),
            error: combined(error_hz, drift_error * gap_s / 2.0),
            room: end.meeting_room_hz(gap_s) + start.meeting_room_hz(gap_s),
        };
        // Two steady lines agree far better than the errors of their drifts would let them.
        let steady_gap_hz = start_line.frequency - end_line.frequency;
        if earlier.hit.may_stay()
            && later.hit.may_stay()
            && combined(steady_gap_hz, error_hz) < combined(gap_hz.size, gap_hz.error)
        {
            gap_hz = Gap { size: steady_gap_hz, error: error_hz, ..gap_hz };
        }
        let drift_gap = Gap {
            size: start_line.drift - end_line.drift,
            error: drift_error,
            room: end.drift_room(gap_s) + start.drift_room(gap_s),
        };
        Match::of([earlier.hit, later.hit], gap_hz, drift_gap)
    }

    /// The box of one end at a time that all of a tree's hits share, for gaps of up to `gap_s`. The middles of those gaps
    /// must be within `reach_s` of that time.
    pub(super) fn carried_box(
        &self,
        own: HitInContext,
        side: Side,
        clock_s: f64,
        gap_s: f64,
        reach_s: f64,
    ) -> Bounds {
        let end = TrackEnd::of(own, side, self);
        let drift_room = end.drift_room(gap_s);
        // Two tracks that meet in the middle of their gap part again on the way to the common time.
        let room_hz = end.meeting_room_hz(gap_s) + drift_room * reach_s;
        [
            own.hit.with_lines(around(end.line.at(clock_s), room_hz)),
            around(end.line.drift, drift_room),
            own.hit.class(),
        ]
    }

    /// The later hit does in its search what the earlier does in its own, as interference does that is steady, starts anew or
    /// fills the band.
    pub(super) fn recurring(&self, earlier: HitInContext, later: HitInContext) -> Option<Match> {
        let hits @ [a, b] = [earlier.hit, later.hit];
        let stays = a.may_stay() && b.may_stay();
        let is_near = earlier.is_contemporary(later);
        let fills =
            |own: &Hit, other: &Hit| own.filled_hz().is_some_and(|hz| overlap(hz, [other.middle_hz(); 2]));
        if (stays || is_near) && (fills(a, b) || fills(b, a)) {
            let likeness = likeness(a, b)?;
            return Some(Match {
                range_hz: None,
                drift_range: f64::INFINITY,
                likeness,
                is_by_other_line: false,
            });
        }
        let is_same_scan = earlier.context.scan == later.context.scan;
        if !stays && (!is_near || is_same_scan) {
            return None;
        }
        let gap_hz = Gap {
            size: b.track.at(later.restart_s()) - a.track.at(earlier.restart_s()),
            error: combined(restart_error_hz(earlier), restart_error_hz(later)),
            room: self.restart_room_hz(earlier) + self.restart_room_hz(later),
        };
        Match::of(hits, gap_hz, drift_gap(hits, b.track.drift - a.track.drift))
    }

    pub(super) fn recurring_box(&self, own: HitInContext) -> Bounds {
        let hit = own.hit;
        let start_hz = hit.with_lines(around(hit.track.at(own.restart_s()), self.restart_room_hz(own)));
        match hit.filled_hz() {
            Some(filled_hz) => [hull(start_hz, filled_hz), ANY, hit.class()],
            None => [start_hz, around(hit.track.drift, hit.drift_slack_hz_per_s()), hit.class()],
        }
    }

    pub(super) fn restart_room_hz(&self, own: HitInContext) -> f64 {
        let start_hz = if own.hit.may_stay() { 0.0 } else { START_HZ };
        self.beside_hz(own.hit) + DEVIATIONS * restart_error_hz(own) + start_hz
    }

    /// Two hits have the same frequency and drift at the barycentre, where their lines are these.
    pub(super) fn barycentric(&self, hits: [&Hit; 2], [earlier, later]: [Track; 2]) -> Option<Match> {
        let gap_hz = Gap {
            size: later.frequency - earlier.frequency,
            error: CLOSEST_BARYCENTRIC * self.barycentric_hz / 2.0,
            room: self.barycentric_hz + hits[0].width_hz() + hits[1].width_hz(),
        };
        Match::of(hits, gap_hz, drift_gap(hits, later.drift - earlier.drift))
    }

    pub(super) fn barycentric_box(&self, hit: &Hit, line: Track) -> Bounds {
        let hz = around(line.frequency, self.barycentric_hz / 2.0 + hit.width_hz());
        [hit.with_lines(hz), around(line.drift, hit.drift_slack_hz_per_s()), hit.class()]
    }
}

fn restart_error_hz(own: HitInContext) -> f64 {
    let hit = own.hit;
    let carried_s = (hit.middle_s() - own.restart_s()).abs();
    // A coarse hit may have been anywhere along its track.
    let swept_hz = if hit.has_resolved_drift() { 0.0 } else { hit.track.drift.abs() * hit.duration_s / 2.0 };
    let error_hz = if hit.has_resolved_drift() { hit.middle_error_hz() } else { hit.width_hz() / 4.0 };
    error_hz + (hit.drift_error_hz_per_s() * carried_s + swept_hz) / DEVIATIONS
}

fn drift_gap([a, b]: [&Hit; 2], size: f64) -> Gap {
    let error = combined(a.drift_error_hz_per_s(), b.drift_error_hz_per_s()) / DEVIATIONS;
    Gap { size, error, room: a.drift_slack_hz_per_s() + b.drift_slack_hz_per_s() }
}

/// The root of the sum of two squares. `hypot` would take a twelfth of the time of a large ranking.
fn combined(a: f64, b: f64) -> f64 {
    (a * a + b * b).sqrt()
}
