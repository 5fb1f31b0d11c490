//! The rules by which two hits can be one source.
//!
//! There are several ways to match. Each has a test of two hits, and a box for each hit such that the boxes of hits that pass
//! the test overlap. The boxes let a tree find the matches without trying every pair.

use super::observations::{HitInContext, SearchContext};
use crate::catalogue::box_tree::{ANY, Bounds, around, hull, overlap, widened};
use crate::catalogue::{Hit, HitKind, Method};
use crate::v8::same_source::is_same_delay;

/// A track is carried along its drift for up to this long.
pub(crate) const MAX_CARRY_S: f64 = 3600.0;
/// A drift is *resolved* if its error is under this. A coarser hit is carried as if its error were this.
const RESOLVED_HZ_PER_S: f64 = 0.25;
/// A hit whose drift is less certain than this is not carried at all.
const CARRIED_HZ_PER_S: f64 = 5.0;

// The next three are shares of the frequency.
/// How fast a drift may change, per second squared. It is twice what the Earth's rotation does.
const CURVATURE: f64 = 2.0 * crate::sky::astrometry::CURVATURE;
/// How fast a transmitter that is meant to be steady may wander, per second.
const WANDER: f64 = 1e-11;
/// The most drift that the Earth's rotation gives, per second.
const EARTH_DRIFT: f64 = 1.2e-10;

/// The widths of one source's hits differ by at most this factor, or by its root if only one of them is periodic.
const SAME_WIDTH: f64 = 16.0;
/// A period may be found as up to this multiple of itself, to within this share.
const MAX_MULTIPLE: f64 = 16.0;
const SAME_PERIOD: f64 = 0.01;
/// What fills its own workunit's band may be seen this many widths of that away.
const NEAR_BANDS: f64 = 1.5;
/// A drifting source that starts anew in each scan does so within about this much.
const START_HZ: f64 = 20.0;
/// An echo has no width, so it has this place among the logs of the others' widths.
const ECHO_CLASS: f64 = -100.0;

/// How far the hits of one source may be apart.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Tolerances {
    /// How far two hits may be apart, beyond their widths and errors.
    pub near_hz: f64,
    /// How far the barycentric frequencies of hits on different days may be apart.
    pub barycentric_hz: f64,
}

impl Default for Tolerances {
    /// The window is the one that SETI@home's own analysis used.
    fn default() -> Self {
        Self { near_hz: 2.0, barycentric_hz: 125.0 }
    }
}

impl Hit {
    pub(crate) fn has_resolved_drift(&self) -> bool {
        self.kind() != HitKind::Autocorr && self.drift_error_hz_per_s() <= RESOLVED_HZ_PER_S
    }

    pub(crate) fn can_be_carried(&self) -> bool {
        self.kind() != HitKind::Autocorr && self.drift_error_hz_per_s() <= CARRIED_HZ_PER_S
    }

    /// How far its drift may be from that of the same transmitter at another time.
    pub(crate) fn drift_slack_hz_per_s(&self) -> f64 {
        self.drift_error_hz_per_s() + WANDER * self.middle_hz().abs()
    }

    /// How far its source may be from its track after this long.
    pub(crate) fn carry_error_hz(&self, seconds: f64) -> f64 {
        self.drift_error_hz_per_s().min(RESOLVED_HZ_PER_S) * seconds.abs()
            + self.curvature() * seconds * seconds / 2.0
    }

    fn curvature(&self) -> f64 {
        CURVATURE * self.middle_hz().abs()
    }

    /// Whether noise is no likely cause of it.
    fn is_clear(&self) -> bool {
        self.strength >= 1.3
            || self.signal().and_then(|signal| signal.detections).is_some_and(|count| count >= 4)
    }

    /// Whether it would be at the same frequency hours later, if it were interference.
    pub(crate) fn may_stay(&self) -> bool {
        self.track.drift.abs() <= 2.0 * self.drift_slack_hz_per_s() || self.filled_hz().is_some()
    }

    /// The frequencies around it, if it fills its workunit's band. An echo does, and so do clear pulses in wide bins, as
    /// from a radar.
    fn filled_hz(&self) -> Option<[f64; 2]> {
        let signal = self.signal()?;
        let is_wide = self.period_s().is_some() && signal.fft_len <= 64 && self.is_clear();
        (is_wide || self.delay_s().is_some())
            .then(|| around(self.middle_hz(), NEAR_BANDS * self.bin_hz * signal.fft_len as f64))
    }

    /// Its place on the trees' last axis.
    fn class(&self) -> [f64; 2] {
        around(
            if self.delay_s().is_some() { ECHO_CLASS } else { self.width_hz().log2() },
            SAME_WIDTH.log2() / 2.0,
        )
    }
}

/// Whether one source could give both, wherever they are.
fn are_alike(a: &Hit, b: &Hit) -> bool {
    let ratio = |a: f64, b: f64| (a / b).max(b / a);
    let widths = ratio(a.width_hz(), b.width_hz());
    match ([a, b].map(Hit::delay_s), [a, b].map(Hit::period_s)) {
        ([Some(a), Some(b)], _) => is_same_delay(a, b),
        ([None, None], [None, None]) => widths <= SAME_WIDTH,
        ([None, None], [Some(a), Some(b)]) => {
            let multiple = ratio(a, b);
            let miss = (multiple - multiple.round()).abs();
            widths <= SAME_WIDTH && multiple.round() <= MAX_MULTIPLE && miss <= SAME_PERIOD * multiple.sqrt()
        }
        ([None, None], _) => widths <= SAME_WIDTH.sqrt(),
        _ => false,
    }
}

fn are_parallel(a: &Hit, b: &Hit) -> bool {
    (a.track.drift - b.track.drift).abs() <= a.drift_slack_hz_per_s() + b.drift_slack_hz_per_s()
}

impl HitInContext<'_> {
    /// Whether a time in another search is near enough to tell anything, wherever this hit has drifted. The user vouches
    /// for a search that is given as off target.
    pub(crate) fn is_contemporary(&self, other: SearchContext, time_s: f64) -> bool {
        other.is_off || self.seconds_until(other, time_s).is_none_or(|gap_s| gap_s.abs() <= MAX_CARRY_S)
    }

    /// The time over which its track is known.
    fn known_s(&self) -> [f64; 2] {
        let search = self.context.search;
        let seen_s = self.hit.measured_s();
        match self.hit.tone() {
            Some(_) => self.hit.found_s(),
            None if self.hit.has_resolved_drift() => {
                hull(seen_s, [search.start_s, search.start_s + search.duration_s])
            }
            None => seen_s,
        }
    }
}

impl Tolerances {
    /// Whether the other hit does in its search what this one does in its own. Interference usually does.
    pub(crate) fn recur(&self, own: HitInContext, other: HitInContext) -> bool {
        let a = own.hit;
        let b = other.hit;
        let own_hz = self.start_hz(own);
        let is_there = b.filled_hz().is_some_and(|filled_hz| overlap(own_hz, filled_hz))
            || (are_parallel(a, b) && overlap(own_hz, self.start_hz(other)));
        // Among all the scans of a large catalogue, noise has a match for any coarse hit.
        let is_telling = || {
            own.is_contemporary(other.context, b.middle_s())
                || (a.may_stay() && (b.is_clear() || a.has_resolved_drift()))
        };
        is_there && are_alike(a, b) && is_telling()
    }

    pub(crate) fn recurring_box(&self, own: HitInContext) -> Bounds {
        let hit = own.hit;
        let start_hz = self.start_hz(own);
        match hit.filled_hz() {
            Some(filled_hz) => [hull(start_hz, filled_hz), ANY, hit.class()],
            None => [start_hz, around(hit.track.drift, hit.drift_slack_hz_per_s()), hit.class()],
        }
    }

    /// The frequencies that a hit's track covers first. Two fast tracks that only share some frequencies are unrelated.
    fn start_hz(&self, own: HitInContext) -> [f64; 2] {
        let hit = own.hit;
        let [from_s, to_s] = own.known_s();
        if hit.may_stay() || !hit.has_resolved_drift() {
            return self.swept_hz(hit, [from_s, to_s]);
        }
        let first_hz = self.swept_hz(hit, [from_s, to_s.min(from_s + START_HZ / hit.track.drift.abs())]);
        widened(first_hz, hit.carry_error_hz(hit.middle_s() - from_s))
    }

    /// Whether a hit is another view of a stronger one in its own scan. Version 8 lists a clear source at many drifts that
    /// are not its own.
    pub(crate) fn repeats(&self, own: HitInContext, stronger: HitInContext) -> bool {
        let a = own.hit;
        let b = stronger.hit;
        let seen_hz = self.swept_hz(a, a.measured_s());
        let track_hz = around(
            b.track.at(a.middle_s()),
            self.beside_hz(b) + b.carry_error_hz(a.middle_s() - b.middle_s()),
        );
        let is_on_track =
            overlap(seen_hz, track_hz) && overlap(seen_hz, self.swept_hz(b, stronger.known_s()));
        let is_smear = own.context.search.method == Method::V8 && b.is_clear();
        (is_on_track && are_alike(a, b) && (is_smear || are_parallel(a, b))) || self.recur(own, stronger)
    }

    pub(crate) fn repeating_box(&self, own: HitInContext) -> Bounds {
        [hull(self.recurring_box(own)[0], self.swept_hz(own.hit, own.known_s())), ANY, own.hit.class()]
    }

    fn swept_hz(&self, hit: &Hit, times_s: [f64; 2]) -> [f64; 2] {
        widened(hit.track.swept(times_s), self.beside_hz(hit))
    }

    /// One hit's share of the distance at which two still meet.
    pub(crate) fn beside_hz(&self, hit: &Hit) -> f64 {
        hit.width_hz() + self.near_hz / 2.0
    }

    /// Whether the track of the better-measured hit, carried to the other's time, meets that one.
    pub(crate) fn meet(&self, own: HitInContext, other: HitInContext) -> bool {
        let Some(gap_s) = own.clock_s().zip(other.clock_s()).map(|(own_s, other_s)| other_s - own_s) else {
            return false;
        };
        let is_own_finer = own.hit.drift_error_hz_per_s() <= other.hit.drift_error_hz_per_s();
        let [fine, coarse] = if is_own_finer { [own.hit, other.hit] } else { [other.hit, own.hit] };
        let gap_s = if is_own_finer { gap_s } else { -gap_s };
        let miss_hz = fine.track.at(fine.middle_s() + gap_s) - coarse.middle_hz();
        let drift_error =
            fine.drift_error_hz_per_s() + coarse.drift_error_hz_per_s() + fine.curvature() * gap_s.abs();
        gap_s.abs() <= MAX_CARRY_S
            && (fine.track.drift - coarse.track.drift).abs() <= drift_error
            && miss_hz.abs() <= fine.carry_error_hz(gap_s) + self.beside_hz(fine) + self.beside_hz(coarse)
            && are_alike(fine, coarse)
    }

    /// The box of a hit that is carried on for this long, to a time that all the tree's hits share.
    pub(crate) fn carried_box(&self, hit: &Hit, seconds: f64) -> Bounds {
        // Two tracks that meet at one hit's time part again on the way to the common one. The factors allow for that.
        let error = hit.drift_error_hz_per_s();
        let bending = hit.curvature() * seconds.abs();
        let reach_hz = (3.0 * error + 2.5 * bending) * seconds.abs() + self.beside_hz(hit);
        [
            around(hit.track.at(hit.middle_s() + seconds), reach_hz),
            around(hit.track.drift, error + 1.01 * bending),
            hit.class(),
        ]
    }

    /// Whether two hits whose barycentric boxes overlap are too far apart in time to be carried, and can be one source.
    pub(crate) fn meet_again(own: HitInContext, other: HitInContext) -> bool {
        own.clock_s().zip(other.clock_s()).is_some_and(|(a, b)| (a - b).abs() > MAX_CARRY_S)
            && are_alike(own.hit, other.hit)
    }

    pub(crate) fn barycentric_box(&self, hit: &Hit, doppler_factor: f64) -> Bounds {
        let hz = hit.middle_hz() * doppler_factor;
        let error = hit.drift_error_hz_per_s();
        [
            around(hz, self.barycentric_hz / 2.0 + hit.width_hz()),
            around(hit.track.drift, error + EARTH_DRIFT * hz.abs()),
            hit.class(),
        ]
    }
}

#[cfg(test)]
mod tests {
    use rand_chacha::ChaCha8Rng;
    use rand_chacha::rand_core::{RngCore, SeedableRng};

    use super::*;
    use crate::candidates::Observations;
    use crate::catalogue::{Scan, Search};
    use crate::sky::{Curve, Hertz, Track};
    use crate::tones::Tone;

    #[test]
    fn the_boxes_of_hits_that_match_overlap() {
        let mut generator = ChaCha8Rng::seed_from_u64(1);
        let mut search = |_| {
            let mut up_to = |most: f64| most * f64::from(generator.next_u32()) / f64::from(u32::MAX);
            let middle_hz = 8e9 + up_to(600.0);
            let chirp_hz_per_s = up_to(0.6) - 0.3;
            let middle_s = up_to(5000.0);
            let bin_hz = 0.1 * up_to(5.0).exp2();
            let duration_s = 2.0 * up_to(7.0).exp2();
            let times_s = middle_s - duration_s / 2.0..middle_s + duration_s / 2.0;
            let line = Track::<Hertz>::through(middle_hz, middle_s, chirp_hz_per_s);
            let straight = Tone::along(Curve::straight(line, times_s));
            let tone = Tone { width_hz: bin_hz, bin_hz, strength: 1.0 + up_to(9.0), ..straight };
            // A tone is measured for at least one spectrum, and these lines may be shorter.
            let hits = vec![Hit { duration_s, ..Hit::of_tone(&tone, 0.0) }];
            Search {
                scan: Scan { start_jd: Some(2_460_000.5), ..Scan::default() },
                method: Method::Tones,
                hits,
                ..Search::default()
            }
        };
        let observations = Observations::new((0..500).map(&mut search).collect(), Vec::new());
        let all = Vec::from_iter(
            observations.contexts().map(|context| HitInContext { hit: &context.search.hits[0], context }),
        );
        let tolerances = Tolerances::default();
        let mut counts = [0; 2];
        let overlaps = |[a, b]: [Bounds; 2]| a.into_iter().zip(b).all(|(a, b)| overlap(a, b));
        for pair in all.iter().flat_map(|&own| all.iter().map(move |&other| [own, other])) {
            let matches = [tolerances.recur(pair[0], pair[1]), tolerances.meet(pair[0], pair[1])];
            assert!(!matches[0] || overlaps(pair.map(|own| tolerances.recurring_box(own))));
            assert!(
                !tolerances.repeats(pair[0], pair[1])
                    || overlaps(pair.map(|own| tolerances.repeating_box(own)))
            );
            for common_s in [0.0, 2500.0, 5000.0] {
                assert!(
                    !matches[1]
                        || overlaps(
                            pair.map(|own| tolerances.carried_box(own.hit, common_s - own.hit.middle_s()))
                        )
                );
            }
            counts = [0, 1].map(|way| counts[way] + usize::from(matches[way]));
        }
        assert!(counts.iter().all(|count| (2000..100_000).contains(count)), "{counts:?}");
    }
}
