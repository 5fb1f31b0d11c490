//! Which chirp rates each FFT length is tried at.

use super::Pair;
use super::folds::level;
use crate::error::InputError;
use crate::formats::workunit::header::Header;

/// A full workunit has up to 200,000, and a drift scan of the most samples allowed about 6 million.
const MAX_PAIRS: f64 = 1e7;
/// Rates are whole multiples of the smallest step, which a double must hold exactly.
const MAX_MULTIPLE: f64 = (1u64 << 52) as f64;

/// How far up the FFT lengths each search over time reaches.
pub(super) struct Reach {
    drift_scan: bool,
    gaussian_max: usize,
    triplet_max: usize,
    pulse_min: usize,
    pulse_max: usize,
    /// The longest length whose windows could report a pulse at all, or 0.
    pulse_useful: usize,
}

impl Reach {
    pub fn new(header: &Header) -> Self {
        let rules = &header.pulse;
        let samples = header.sample_count as f64;
        let beams = (header.angle_range_degrees / header.beam_width_degrees).max(1.0);
        let pulse_max = (samples / (rules.min_window as f64 * rules.beams * beams)) as usize;
        let pulse_max = pulse_max.min(rules.max_length);
        let is_useful = |length: &usize| {
            let window = (samples / *length as f64 / (rules.beams * beams) + 0.5) as usize;
            let shortest_fold = (window / 2).div_ceil(2);
            shortest_fold > 0 && level(3, shortest_fold, rules.thresh) <= window as f32
        };
        let lengths = header.lengths.iter().copied().filter(|&length| length <= pulse_max);
        Self {
            drift_scan: header.is_drift_scan(),
            gaussian_max: header.sample_count / header.gaussian.points,
            triplet_max: header.sample_count / header.triplet.min_window,
            pulse_min: (samples / (rules.max_window as f64 * beams * rules.beams)).ceil() as usize,
            pulse_max,
            pulse_useful: lengths.filter(is_useful).max().unwrap_or(0),
        }
    }

    pub fn has_gaussians(&self, length: usize) -> bool {
        self.drift_scan && length <= self.gaussian_max
    }

    pub fn has_pulses(&self, length: usize) -> bool {
        (self.pulse_min..=self.pulse_useful).contains(&length)
            && (!self.drift_scan || length <= self.gaussian_max)
    }

    /// The chirp step that keeps a signal in its bin for as long as it is followed.
    fn step_hz_per_s(&self, header: &Header, length: usize) -> f64 {
        let duration_s = header.duration_s();
        let beam_s = duration_s / header.angle_range_degrees * header.beam_width_degrees;
        let fft_s = duration_s / (header.sample_count / length) as f64;
        let span_s = if self.has_gaussians(length) {
            2.0 * beam_s
        } else if length <= self.pulse_max && length <= self.triplet_max {
            beam_s.min(header.beam_width_degrees / header.drift_degrees_per_s.start())
        } else {
            fft_s
        };
        header.chirp_resolution / (span_s * fft_s)
    }
}

/// Every pair, in the order of the search: by size of rate, then up before down, then by length.
pub(super) fn walk(header: &Header, reach: &Reach) -> Result<Vec<Pair>, InputError> {
    let steps: Vec<f64> = header.lengths.iter().map(|&length| reach.step_hz_per_s(header, length)).collect();
    let unit = steps.iter().copied().fold(f64::INFINITY, f64::min);
    // A length's rates up to one limit are the start of those up to any higher one.
    let walks = || {
        header.lengths.iter().enumerate().filter_map(|(index, &length)| {
            let covering = header.chirps.iter().filter(|chirp| chirp.lengths & length != 0);
            Some((index, covering.map(|chirp| chirp.limit_hz_per_s).reduce(f64::max)?))
        })
    };
    let count: f64 = walks().map(|(index, limit)| 1.0 + 2.0 * limit / steps[index]).sum();
    check_size(count, unit.is_normal() && walks().all(|(_, limit)| limit / unit < MAX_MULTIPLE))?;

    let mut keys = Vec::new();
    for (length_index, limit) in walks() {
        // Repeated addition, as in version 8: a product would round differently at the limit.
        let rates = std::iter::successors(Some(0.0), |rate| Some(rate + steps[length_index]));
        for (step, rate) in rates.take_while(|rate| *rate <= limit).enumerate() {
            let multiple = (rate / unit + 0.5) as u64;
            let unfolded = reach.drift_scan && step % 2 == 1;
            keys.push((multiple, false, length_index, unfolded));
            if step > 0 {
                keys.push((multiple, true, length_index, unfolded));
            }
        }
    }
    keys.sort();
    keys.dedup_by_key(|&mut (multiple, down, length_index, _)| (multiple, down, length_index));
    let pair = |(multiple, down, length_index, unfolded): (u64, bool, usize, bool)| Pair {
        chirp_hz_per_s: multiple as f64 * if down { -unit } else { unit },
        length_index,
        pulses: !unfolded && reach.has_pulses(header.lengths[length_index]),
    };
    Ok(keys.into_iter().map(pair).collect())
}

fn check_size(pair_count: f64, steps_are_usable: bool) -> Result<(), InputError> {
    let cause = if !steps_are_usable {
        "chirp_resolution, pot_min_slew and the sample rate give no usable chirp step".to_owned()
    } else if pair_count == 0.0 {
        "no chirp_parameter_t covers any of analysis_fft_lengths".to_owned()
    } else if pair_count > MAX_PAIRS {
        format!("chirp_limit and chirp_resolution make {pair_count:.1e} pairs; the limit is {MAX_PAIRS}")
    } else {
        return Ok(());
    };
    Err(InputError::new("analysis_cfg/chirps", cause))
}
