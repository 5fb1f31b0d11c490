//! One end of a hit's track, and the *room* that it needs when it is carried on: how far its transmitter may then be.

use super::likeness::Tolerances;
use super::observations::HitInContext;
use crate::catalogue::Hit;
use crate::sky::astrometry::CURVATURE;
use crate::sky::{Curve, Track};

/// A track is carried for up to this long.
pub(crate) const MAX_CARRY_S: f64 = 3600.0;
/// An error needs room for this many standard deviations, and a bend for this many times itself.
pub(super) const DEVIATIONS: f64 = 3.0;
const BENDS: f64 = 2.5;
/// A straight track is surest in its middle. A long one is taken this far inside its end.
const INSIDE_S: f64 = 200.0;
/// A straight fit hides a bend of up to about this many times its drift's error, over its duration.
const HIDDEN_BEND: f64 = 15.0;
/// But few bend by more than this at 1.4 GHz, or by their own drift in this time. A fast one that does is seen to.
const USUAL_BEND_HZ_PER_S2: f64 = 2e-4;
const USUAL_AT_HZ: f64 = 1.4e9;
const USUAL_TURN_S: f64 = 3000.0;
const FAST_HZ_PER_S: f64 = 3.0;
/// The bend of a line or a parabola lasts for about this long.
const LASTING_S: f64 = 1000.0;
/// A bend is allowed for over this long, or over this many times the track's duration. Any more room would hold too many
/// strangers, so only what comes back to its line is followed further.
const HORIZON_S: f64 = 300.0;
const HORIZON_DURATIONS: f64 = 3.0;
/// A scan's stated start may be off by this much.
const CLOCK_ERROR_S: f64 = 0.3;
/// No frequency is taken to be surer than this share of a bin.
const LEAST_ERROR_BINS: f64 = 0.02;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Start,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct TrackEnd {
    /// The tangent there, on the clock that all scans share.
    pub line: Track,
    /// The standard errors of its frequency and its drift.
    pub error_hz: f64,
    pub drift_error: f64,
    /// The room that it needs beside those.
    slack_hz: f64,
    /// How fast its drift may change, apart from what the Earth's turning does.
    bend: f64,
    /// How long such a bend lasts.
    lasting_s: f64,
    /// The tangent is an average over about this long.
    blur_s: f64,
    horizon_s: f64,
}

impl Hit {
    /// The standard error of its frequency in the middle of its time.
    pub(super) fn middle_error_hz(&self) -> f64 {
        let from_drift_hz = self.drift_error_hz_per_s() / DEVIATIONS * self.duration_s / 12f64.sqrt();
        let least_hz = if self.tone().is_some() { LEAST_ERROR_BINS * self.bin_hz } else { self.bin_hz / 4.0 };
        from_drift_hz.max(least_hz)
    }

    /// A tone's track, unless that is a line.
    pub(super) fn curve(&self) -> Option<&Curve> {
        self.tone().map(|tone| &tone.track).filter(|track| !track.is_straight())
    }
}

impl TrackEnd {
    /// A scan with no start is taken to start at 0.
    pub fn of(own: HitInContext, side: Side, tolerances: &Tolerances) -> Self {
        let hit = own.hit;
        let span_s = hit.track_s();
        let duration_s = span_s[1] - span_s[0];
        let start_s = own.context.clock_s(0.0).unwrap_or(0.0);
        let drift_error = hit.drift_error_hz_per_s() / DEVIATIONS;
        let slack_hz = tolerances.beside_hz(hit) + CLOCK_ERROR_S * hit.track.drift.abs();
        let horizon_s = HORIZON_S.max(HORIZON_DURATIONS * duration_s);
        let usual_bend = USUAL_BEND_HZ_PER_S2 * (hit.middle_hz() / USUAL_AT_HZ).max(1.0)
            + hit.track.drift.abs().min(FAST_HZ_PER_S) / USUAL_TURN_S;
        let hidden_bend = usual_bend.min(HIDDEN_BEND * drift_error / duration_s);

        let Some(curve) = hit.curve() else {
            let time_s = match side {
                Side::Start => hit.middle_s().min(span_s[0] + INSIDE_S),
                Side::End => hit.middle_s().max(span_s[1] - INSIDE_S),
            };
            return Self {
                line: Track::through(hit.track.at(time_s), start_s + time_s, hit.track.drift),
                error_hz: hit.middle_error_hz() + drift_error * (time_s - hit.middle_s()).abs(),
                drift_error,
                slack_hz,
                bend: hidden_bend,
                lasting_s: LASTING_S,
                blur_s: 0.0,
                horizon_s,
            };
        };
        let time_s = if side == Side::Start { span_s[0] } else { span_s[1] };
        let steps = (curve.knots().len() - 1) as f64;
        let step_s = duration_s / steps;
        let second_differences =
            curve.knots().windows(3).map(|knots| (knots[0] - 2.0 * knots[1] + knots[2]).abs());
        Self {
            line: Track::through(curve.at(time_s), start_s + time_s, curve.drift_at(time_s)),
            // Each knot rests on its own share of the time, and an end has data on one side only.
            error_hz: hit.middle_error_hz() * (steps + 1.0),
            drift_error: drift_error * (2.0 * steps.powi(3)).sqrt(),
            slack_hz,
            bend: hidden_bend + second_differences.fold(0.0, f64::max) / (step_s * step_s),
            lasting_s: if curve.knots().len() == 3 { 2.0 * duration_s } else { 2.0 * step_s },
            blur_s: step_s / 2.0,
            horizon_s,
        }
    }

    /// The room for its frequency when it is carried on its own for this long.
    pub fn room_hz(&self, gap_s: f64) -> f64 {
        let time_s = gap_s.abs() + self.blur_s;
        self.room_of_errors_hz(gap_s) + self.bend_within(time_s) * time_s * time_s / 2.0
    }

    /// The room for its drift then.
    pub fn drift_room(&self, gap_s: f64) -> f64 {
        let time_s = gap_s.abs() + self.blur_s;
        DEVIATIONS * self.drift_error + self.bend_within(time_s) * time_s
    }

    /// Its share of the room when two ends are each carried half-way. A steady bend then cancels, and only its change counts.
    pub fn meeting_room_hz(&self, gap_s: f64) -> f64 {
        let time_s = gap_s.abs() + self.blur_s;
        let change = self.bend_within(time_s) * (time_s / self.lasting_s).min(1.0);
        self.room_of_errors_hz(gap_s / 2.0) + change * time_s * time_s / 8.0
    }

    fn room_of_errors_hz(&self, gap_s: f64) -> f64 {
        self.slack_hz + DEVIATIONS * (self.error_hz + self.drift_error * gap_s.abs())
    }

    fn bend_within(&self, time_s: f64) -> f64 {
        BENDS * self.bend * (self.horizon_s / time_s).min(1.0).powi(2) + CURVATURE * self.line.frequency.abs()
    }
}
