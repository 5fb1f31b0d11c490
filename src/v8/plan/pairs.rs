//! Which chirp rates each FFT length is tried at.

use super::length_limits::LengthLimits;
use crate::error::InputError;
use crate::formats::workunit::header::Header;

/// The most pairs that a plan may have. A full workunit has up to 200,000, and a drift scan with the most
/// samples allowed has about 6 million.
const MAX_PAIRS: f64 = 1e7;
/// Every rate is a whole multiple of the smallest step. This limit on the multiple lets a double hold it
/// exactly.
const MAX_MULTIPLE: f64 = (1u64 << 52) as f64;

/// One chirp rate with one FFT length.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair {
    pub chirp_hz_per_s: f64,
    /// An index into [`Plan::lengths`](super::Plan::lengths).
    pub length_index: usize,
    /// Whether the pair is searched for pulses. In a drift scan only every other rate of a length is.
    pub pulses: bool,
}

/// A pair as it is sorted. The order of the fields is that of the search.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SortKey {
    /// The size of the rate, in multiples of the smallest step.
    multiple: u64,
    is_falling: bool,
    length_index: usize,
    skips_pulses: bool,
}

/// Lists every pair in the order of the search: by the size of the rate, then rising before falling, then by
/// FFT length.
pub(super) fn in_search_order(header: &Header, limits: &LengthLimits) -> Result<Vec<Pair>, InputError> {
    let steps: Vec<f64> = header.lengths.iter().map(|&length| limits.step_hz_per_s(header, length)).collect();
    let smallest_step = steps.iter().copied().fold(f64::INFINITY, f64::min);
    // Several chirp limits may cover one length. Only the highest matters, since its rates include the
    // others'.
    let chirp_limits = || {
        header.lengths.iter().enumerate().filter_map(|(index, &length)| {
            let covering = header.chirps.iter().filter(|chirp| chirp.lengths & length != 0);
            Some((index, covering.map(|chirp| chirp.limit_hz_per_s).reduce(f64::max)?))
        })
    };
    let count: f64 = chirp_limits().map(|(index, limit)| 1.0 + 2.0 * limit / steps[index]).sum();
    let steps_are_usable =
        smallest_step.is_normal() && chirp_limits().all(|(_, limit)| limit / smallest_step < MAX_MULTIPLE);
    check_size(count, steps_are_usable)?;

    let mut keys = Vec::new();
    for (length_index, limit) in chirp_limits() {
        // Rates are made by repeated addition, as in version 8. A product would round differently at the
        // limit.
        let rates = std::iter::successors(Some(0.0), |rate| Some(rate + steps[length_index]));
        for (step, rate) in rates.take_while(|rate| *rate <= limit).enumerate() {
            let multiple = (rate / smallest_step + 0.5) as u64;
            let skips_pulses = limits.drift_scan && step % 2 == 1;
            keys.push(SortKey { multiple, is_falling: false, length_index, skips_pulses });
            if step > 0 {
                keys.push(SortKey { multiple, is_falling: true, length_index, skips_pulses });
            }
        }
    }
    keys.sort();
    keys.dedup_by_key(|key| (key.multiple, key.is_falling, key.length_index));
    let pair = |SortKey { multiple, is_falling, length_index, skips_pulses }| Pair {
        chirp_hz_per_s: multiple as f64 * if is_falling { -smallest_step } else { smallest_step },
        length_index,
        pulses: !skips_pulses && limits.has_pulses(header.lengths[length_index]),
    };
    Ok(keys.into_iter().map(pair).collect())
}

/// Refuses a header that gives no pairs, or too many.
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
