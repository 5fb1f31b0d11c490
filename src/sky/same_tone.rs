//! The rule by which two lines in one scan are the same tone.
//!
//! It joins what neighbouring subbands, integrations, shards and searches have seen, and tells whether an injected tone
//! has come back.

use super::track::Track;

/// Two fits of one tone are within this many bins of each other, beside their mean width.
const SAME_BINS: f64 = 3.0;
/// A tone may bend, so fits to different stretches of time may be this many times as far apart.
const BENDING: f64 = 4.0;
/// Two fits of one tone part by at most this many times that distance while they are measured.
const PARTING: f64 = 4.0;

/// A line as one search has seen it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SeenLine {
    pub track: Track,
    pub width_hz: f64,
    /// The width of the bins in which it was seen.
    pub bin_hz: f64,
    /// The start and the end of the integrations in which it was seen.
    pub times_s: [f64; 2],
    /// For how long its drift was measured.
    pub duration_s: f64,
}

impl SeenLine {
    /// Two fits to the same time are one tone if they are within the sum of their reaches.
    pub fn reach_hz(&self) -> f64 {
        (SAME_BINS * self.bin_hz + self.width_hz) / 2.0
    }

    /// The same for fits to any times. No line that is further away than the sum of these is the same tone.
    pub fn longest_reach_hz(&self) -> f64 {
        BENDING * self.reach_hz()
    }

    /// The middle of the time that both lines cover, or of the gap between them.
    pub fn common_time_s(&self, other: &Self) -> f64 {
        let start_s = self.times_s[0].max(other.times_s[0]);
        let end_s = self.times_s[1].min(other.times_s[1]);
        start_s.midpoint(end_s)
    }

    /// Whether the two are together in the middle of their common time, and hardly part around it.
    pub fn is_same_tone(&self, other: &Self) -> bool {
        let reach_hz = if self.times_s == other.times_s {
            self.reach_hz() + other.reach_hz()
        } else {
            self.longest_reach_hz() + other.longest_reach_hz()
        };
        let time_s = self.common_time_s(other);
        let apart_hz = self.track.at(time_s) - other.track.at(time_s);
        let parting_hz = (self.track.drift - other.track.drift) * self.duration_s.min(other.duration_s);
        apart_hz.abs() <= reach_hz && parting_hz.abs() <= PARTING * reach_hz
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A narrow line in bins of 1 Hz, which passes through `hz` at 100 s.
    fn line(hz: f64, drift_hz_per_s: f64, times_s: [f64; 2]) -> SeenLine {
        let track = Track::through(hz, 100.0, drift_hz_per_s);
        SeenLine { track, width_hz: 1.0, bin_hz: 1.0, times_s, duration_s: times_s[1] - times_s[0] }
    }

    #[test]
    fn lines_of_one_integration_are_one_tone_if_they_are_close_and_nearly_parallel() {
        let times_s = [0.0, 200.0];
        let own = line(0.0, 1.0, times_s);
        assert!(own.is_same_tone(&line(3.9, 1.07, times_s)));
        assert!(!own.is_same_tone(&line(4.1, 1.0, times_s)));
        assert!(!own.is_same_tone(&line(0.0, 1.09, times_s)), "a line that crosses is another tone");
    }

    #[test]
    fn a_tone_may_bend_from_one_integration_to_the_next() {
        let earlier = line(0.0, 1.0, [0.0, 120.0]);
        for (hz, is_same) in [(15.0, true), (17.0, false)] {
            let later = line(hz, 1.2, [80.0, 200.0]);
            assert_eq!([earlier.is_same_tone(&later), later.is_same_tone(&earlier)], [is_same; 2]);
        }
    }
}
