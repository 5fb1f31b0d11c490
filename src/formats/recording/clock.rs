//! Finds the gaps in a recording from the times that its recorder has stated along the way.
//!
//! A recorder's clock and its count of samples never quite agree. The stated times are rounded, they are read a little
//! early or late, and the two run at slightly different rates. None of that is a gap. A gap is a step forward which is
//! too large for any of them, and which lasts.
//!
//! ```text
//!   the clock's   |                    ·  · ·  ·      a gap
//!   lead over     |          ·                        a stray time, which is not believed
//!   the count     | ·  · ·      ·  ·                  jitter
//!                 +--------------------------------   samples
//! ```

/// How far the true sample rate may be from the stated one, as a share of it. Cheap receivers are off by half of this.
const RATE_ERROR: f64 = 2e-4;
/// The jitter that any computer's clock may have.
const USUAL_JITTER_S: f64 = 0.05;
/// A clock that falls back by more than this is wrong, and not merely unsteady.
const MAX_JITTER_S: f64 = 1.0;
/// A few readings show only a part of the jitter, so the largest step back is multiplied by this.
const JITTER_MARGIN: f64 = 3.0;
/// A clock that jitters would hardly make this many steps with none of them back.
const STEPS_TO_SHOW_JITTER: usize = 4;
/// Times are rounded to their last digit, and read a little late. Together that makes this many such digits.
const ROUNDING_DIGITS: f64 = 1.1;
/// No time is trusted more finely than this.
pub(super) const FINEST_DIGIT_S: f64 = 1e-3;

/// The time at which a run of samples starts.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    /// The run's number.
    pub run: usize,
    /// The time by the samples before it.
    pub counted_s: f64,
    /// The time by the recorder's clock, from any origin.
    pub stated_s: f64,
}

/// What the readings of a clock show.
pub(super) struct Gaps {
    /// The gap before each run.
    pub before_s: Vec<f64>,
    /// How many readings cannot be true, because the clock stood still or ran back.
    pub disbelieved: usize,
}

impl Reading {
    fn lead_s(&self) -> f64 {
        self.stated_s - self.counted_s
    }

    /// How far the lead may have changed since an earlier reading, by the error in the rate alone.
    fn drift_since_s(&self, earlier: &Self) -> f64 {
        RATE_ERROR * (self.counted_s - earlier.counted_s).abs()
    }
}

impl Gaps {
    /// `digit_s` is what the last digit of a stated time stands for. A run with no reading has no gap before it.
    pub fn find(runs: usize, readings: &[Reading], digit_s: f64) -> Self {
        let mut gaps = Self { before_s: vec![0.0; runs], disbelieved: 0 };
        let Some(first) = readings.first() else { return gaps };
        let rounding_s = rounding_s(if is_padded(readings) { 1.0 } else { digit_s });
        let tolerance_s = rounding_s.max(jitter_s(readings, rounding_s));

        let mut lead_s = first.lead_s();
        for (index, reading) in readings.iter().enumerate().skip(1) {
            let drift_s = reading.drift_since_s(&readings[index - 1]);
            let agrees = |other: &Reading| (other.lead_s() - lead_s).abs() <= tolerance_s + drift_s;
            let step_s = reading.lead_s() - lead_s;
            if agrees(reading) {
                lead_s += step_s.clamp(-drift_s, drift_s);
            } else if step_s < 0.0 || readings.get(index + 1).is_some_and(agrees) {
                gaps.disbelieved += 1;
            } else {
                gaps.before_s[reading.run] = step_s;
                lead_s += step_s;
            }
        }
        gaps
    }
}

/// How far rounding can change the difference of two times, if their last digit stands for this long.
pub(super) fn rounding_s(digit_s: f64) -> f64 {
    ROUNDING_DIGITS * digit_s.max(FINEST_DIGIT_S)
}

/// Whether a time is a whole number of seconds, as far as a Julian date in double precision can tell.
pub(super) fn is_whole(seconds: f64) -> bool {
    (seconds - seconds.round()).abs() < FINEST_DIGIT_S / 5.0
}

/// Whether the clock counts whole seconds though the runs do not, so that any decimals in its times are only padding.
fn is_padded(readings: &[Reading]) -> bool {
    let first = readings[0];
    readings.iter().all(|reading| is_whole(reading.stated_s - first.stated_s))
        && !readings.iter().all(|reading| is_whole(reading.counted_s - first.counted_s))
}

/// How far jitter can change the clock's lead. Gaps only ever add to the lead, so its steps back are the measure.
fn jitter_s(readings: &[Reading], rounding_s: f64) -> f64 {
    let mut largest_back_s: f64 = 0.0;
    for pair in readings.windows(2) {
        let back_s = pair[0].lead_s() - pair[1].lead_s();
        if back_s > rounding_s + pair[1].drift_since_s(&pair[0]) && back_s <= MAX_JITTER_S {
            largest_back_s = largest_back_s.max(back_s);
        }
    }
    if largest_back_s == 0.0 && readings.len() > STEPS_TO_SHOW_JITTER {
        return 0.0;
    }
    (JITTER_MARGIN * largest_back_s).clamp(USUAL_JITTER_S, MAX_JITTER_S)
}
