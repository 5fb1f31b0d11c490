//! A search may do best by folding a train of pulses at a multiple of its period. The profile then has several peaks.

use super::hit::Hit;
use crate::formats::signal::Detail;

/// Peaks are told apart if they are at least this many bins apart, and there are no more than this many.
const CLOSEST_BINS: usize = 3;
const MOST_PEAKS: usize = 16;
/// The other peaks have on average this share of the highest's height, and each has that share.
const MEAN_SHARE: f64 = 0.45;
const LEAST_SHARE: f64 = 0.2;
/// Together they stand this many standard deviations above the noise.
const DEVIATIONS: f64 = 4.0;
/// Normal noise has this standard deviation for a median deviation of 1.
const PER_MEDIAN_DEVIATION: f64 = 1.48;

impl Hit {
    /// How many pulses its fold holds. That is 1 for other kinds, and if the result has no profile.
    pub fn pulses_in_fold(&self) -> usize {
        match self.signal().map(|signal| &signal.detail) {
            Some(Detail::Pulse { pot, .. }) => even_peaks(pot),
            _ => 1,
        }
    }

    /// The time from one pulse or burst to the next.
    pub fn fundamental_period_s(&self) -> Option<f64> {
        Some(self.period_s()? / self.pulses_in_fold() as f64)
    }
}

/// The most evenly spaced peaks of about one height that a profile has, one of which is its highest.
fn even_peaks(profile: &[u8]) -> usize {
    let Some(top) = (0..profile.len()).max_by_key(|&bin| profile[bin]) else { return 1 };
    let mut sorted = profile.to_vec();
    sorted.sort_unstable();
    // The lower half is noise, even if there are many peaks.
    let [quarter, floor] = [4, 2].map(|part| f64::from(sorted[sorted.len() / part]));
    let noise = PER_MEDIAN_DEVIATION * (floor - quarter);
    let height = f64::from(profile[top]) - floor;
    let has_peaks = |&count: &usize| {
        let height_at = |peak: usize| {
            let place = top as f64 + (peak * profile.len()) as f64 / count as f64;
            let bins = [place.floor(), place.ceil()].map(|bin| bin as usize % profile.len());
            f64::from(profile[bins[0]].max(profile[bins[1]])) - floor
        };
        let others = (count - 1) as f64;
        let mean = (1..count).map(height_at).sum::<f64>() / others;
        mean >= (MEAN_SHARE * height).max(DEVIATIONS * noise / others.sqrt())
            && (1..count).all(|peak| height_at(peak) > LEAST_SHARE * height)
    };
    (2..=MOST_PEAKS.min(profile.len() / CLOSEST_BINS)).rfind(has_peaks).unwrap_or(1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::noise::noise;

    #[test]
    fn a_profile_tells_how_many_pulses_it_holds() {
        for (seed, pulses) in (0..200).zip([1, 2, 3, 5].into_iter().cycle()) {
            let mut profile =
                Vec::from_iter(noise(seed).take(48).map(|value| (60.0 + 20.0 * value.re) as u8));
            for pulse in 0..pulses {
                profile[(7.0 + 48.0 * pulse as f64 / pulses as f64).round() as usize % 48] += 130;
            }
            assert_eq!(even_peaks(&profile), pulses, "seed {seed}");
        }
        assert_eq!([&[][..], &[7; 20]].map(even_peaks), [1, 1]);
    }
}
