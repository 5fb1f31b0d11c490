//! Triplets: three hot samples, evenly spaced, with a cooler sample between each two. A sample is *hot*
//! if it reaches the threshold.
//!
//! ```text
//!        |       |       |
//!   - - -|- - - -|- - - -|- - -  triplet_thresh × mean
//!   .:.:.|:..:.:.|..:.:..|.:.:
//!      first   middle   last
//! ```

use super::{Origin, RawSignal, mean};
use crate::formats::signal::Detail;

/// The triplets of one window, in order. Interference can make millions, so they are made lazily.
pub(crate) fn triplets(window: &[f32], origin: Origin, thresh: f64) -> impl Iterator<Item = RawSignal> {
    let mean = mean(window);
    let level = thresh as f32 * mean;
    triplet_indices(window, level, level).map(move |[first, middle, last]| {
        // An odd span has two possible middles. The second is reported with the higher power of the two.
        let middles = window[(first + last) / 2..=middle].iter();
        let peak = middles.fold(window[first].max(window[last]), |peak, &power| peak.max(power));
        let period_s = ((last - first) as f64 / 2.0 * origin.spectrum_s) as f32;
        RawSignal {
            score: peak / mean,
            reported: true,
            peak_power: peak / mean,
            mean_power: mean,
            time_s: origin.time_s((first + last) as f64 / 2.0),
            bin: Some(origin.bin),
            detail: Detail::Triplet { period_s: period_s.into() },
        }
    })
}

/// The indices of the three samples of every triplet. A sample counts as hot if it is at least `hot`, and as
/// cool if it is below `cool`.
///
/// The plain detector sets both to its threshold. A back end lowers `hot` and raises `cool` by its error
/// bound, and so misses no triplet.
pub(crate) fn triplet_indices(window: &[f32], hot: f32, cool: f32) -> impl Iterator<Item = [usize; 3]> {
    let is_hot = move |index: usize| window[index] >= hot && hot > 0.0;
    let hot_indices: Vec<usize> = (0..window.len()).filter(|&index| is_hot(index)).collect();
    let mut next_cool = vec![window.len(); window.len()];
    for index in (1..window.len()).rev() {
        next_cool[index - 1] = if window[index] < cool { index } else { next_cool[index] };
    }
    let count = hot_indices.len();
    let ends = (0..count).flat_map(move |first| (first + 1..count).map(move |last| (first, last)));
    let hot_ends = ends.map(move |(first, last)| (hot_indices[first], hot_indices[last]));
    let has_cool_gaps = move |&(first, last): &(usize, usize)| {
        let middle = (first + last) / 2;
        next_cool[first] < middle && next_cool[middle] < last
    };
    let with_each_middle = |(first, last): (usize, usize)| {
        let middles = (first + last) / 2..=(first + last).div_ceil(2);
        middles.map(move |middle| [first, middle, last])
    };
    hot_ends.filter(has_cool_gaps).flat_map(with_each_middle).filter(move |&[_, middle, _]| is_hot(middle))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn indices(picture: &str) -> Vec<[usize; 3]> {
        let window: Vec<f32> = picture.chars().map(|mark| f32::from(mark == '|')).collect();
        triplet_indices(&window, 0.5, 0.5).collect()
    }

    #[test]
    fn bursts_must_be_evenly_spaced_and_apart() {
        assert_eq!(indices(".|..|..|."), [[1, 4, 7]]);
        assert!(indices("|.|....|").is_empty());
        assert!(indices(".|||||||.").is_empty());
    }

    #[test]
    fn an_odd_span_can_give_two_triplets() {
        assert_eq!(indices("|..||..|"), [[0, 3, 7], [0, 4, 7]]);
    }
}
