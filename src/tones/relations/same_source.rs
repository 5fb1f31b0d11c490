//! The rule by which two tones of one scan are the same source.
//!
//! It joins what neighbouring subbands, integrations, shards and searches have seen.

use crate::tones::tone::Tone;

/// Two fits of one tone are within this many bins of each other, beside their mean width.
const SAME_BINS: f64 = 3.0;
/// Two tracks that are seen at once are compared at this many times, and may be apart at one of them.
const COMPARISONS: usize = 7;
/// A tone may bend, so fits to different integrations may be this many times as far apart.
const BENDING: f64 = 4.0;
/// Tracks are taken across a gap to within this many standard errors, but never further than this many times their reach.
const DEVIATIONS: f64 = 3.0;
const MOST_DOUBT: f64 = 8.0;
/// Where two pieces meet, their drifts differ by at most this share, beside their errors.
const TURNING: f64 = 0.25;

impl Tone {
    /// Two fits of one tone to the same time are within the sum of their reaches.
    pub(crate) fn reach_hz(&self) -> f64 {
        (SAME_BINS * self.bin_hz + self.band_hz()) / 2.0
    }

    /// The same for fits to different integrations.
    pub(crate) fn longest_reach_hz(&self) -> f64 {
        BENDING * self.reach_hz()
    }

    /// Whether a line of each lies on one smooth track.
    pub(crate) fn is_same_source(&self, other: &Self) -> bool {
        self.offset_to(other).is_some()
    }

    /// If they are one source, this is how far the other's own line is above this one's.
    pub(in crate::tones) fn offset_to(&self, other: &Self) -> Option<f64> {
        if self.antenna != other.antenna {
            return None;
        }
        let meeting = Meeting::of(self, other)?;
        let usual_hz = meeting.apart_hz[meeting.apart_hz.len() / 2];
        let offsets_hz =
            self.line_offsets_hz().flat_map(|own| other.line_offsets_hz().map(move |others| own - others));
        let nearest_hz = offsets_hz.min_by(|a, b| (a - usual_hz).abs().total_cmp(&(b - usual_hz).abs()))?;
        let far = meeting
            .apart_hz
            .iter()
            .filter(|apart_hz| (*apart_hz - nearest_hz).abs() > meeting.reach_hz)
            .count();
        (far <= meeting.apart_hz.len() / COMPARISONS).then_some(nearest_hz)
    }
}

/// How two tracks lie where they can be compared.
struct Meeting {
    /// How far the second is above the first, at one time or at several.
    apart_hz: Vec<f64>,
    /// How far apart they may be there.
    reach_hz: f64,
}

impl Meeting {
    /// `None` if their drifts differ too much.
    fn of(a: &Tone, b: &Tone) -> Option<Self> {
        let bending = if a.times_s == b.times_s { 1.0 } else { BENDING };
        let reach_hz = bending * (a.reach_hz() + b.reach_hz());
        let start_s = a.track.span().start.max(b.track.span().start);
        let end_s = a.track.span().end.min(b.track.span().end);
        let gap_s = (start_s - end_s).max(0.0);
        let apart_at = |time_s: f64| b.track.at(time_s) - a.track.at(time_s);

        // Across a gap, the surer track is taken most of the way.
        let [earlier, later] = if a.track.span().end < b.track.span().end { [a, b] } else { [b, a] };
        let [earlier_doubt, later_doubt] =
            [earlier, later].map(|tone| tone.chirp_error_hz_per_s.powi(2) + f64::MIN_POSITIVE);
        let time_s = if gap_s > 0.0 {
            end_s + gap_s * later_doubt / (earlier_doubt + later_doubt)
        } else {
            start_s.midpoint(end_s)
        };

        let drifts = [a, b].map(|tone| tone.track.drift_at(time_s));
        let turn = (drifts[0] - drifts[1]).abs();
        let bend = a.track.bend().abs().max(b.track.bend().abs());
        let from_errors = DEVIATIONS * a.chirp_error_hz_per_s.hypot(b.chirp_error_hz_per_s);
        let from_reach = 2.0 * reach_hz / a.track.duration().min(b.track.duration());
        if turn > from_errors + from_reach + bend * gap_s + TURNING * drifts[0].abs().min(drifts[1].abs()) {
            return None;
        }
        if gap_s == 0.0 {
            let time_s =
                |index: usize| start_s + (end_s - start_s) * (index as f64 + 0.5) / COMPARISONS as f64;
            return Some(Self { apart_hz: (0..COMPARISONS).map(time_s).map(apart_at).collect(), reach_hz });
        }
        let error_at = |tone: &Tone| tone.chirp_error_hz_per_s * (time_s - tone.track.middle());
        let doubt_hz = DEVIATIONS * error_at(a).hypot(error_at(b)) + 0.5 * bend * gap_s * gap_s;
        Some(Self {
            apart_hz: vec![apart_at(time_s)],
            reach_hz: reach_hz + doubt_hz.min(MOST_DOUBT * reach_hz),
        })
    }
}
