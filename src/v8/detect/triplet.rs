//! Triplets: three hot samples, evenly spaced, with something cooler between each two.
//!
//! ```text
//!        |       |       |
//!   - - -|- - - -|- - - -|- - -  triplet_thresh × mean
//!   .:.:.|:..:.:.|..:.:..|.:.:
//!      first   middle   last
//! ```

use super::{Origin, RawSignal, mean};
use crate::formats::signal::Detail;

/// The triplets of one window, in order. Interference can make millions, so they come lazily.
pub(crate) fn triplets(window: &[f32], origin: Origin, thresh: f64) -> impl Iterator<Item = RawSignal> {
    let mean = mean(window);
    let level = thresh as f32 * mean;
    spaced(window, level, level).map(move |[first, middle, last]| {
        // Where two middles are possible, the second is reported with the higher of both.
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

/// The places of every triplet, where a sample counts as hot from `hot` up and as cool below `cool`.
/// The search sets both to its level. A back end moves them apart by its error, and so misses none.
pub(crate) fn spaced(window: &[f32], hot: f32, cool: f32) -> impl Iterator<Item = [usize; 3]> {
    let is_hot = move |place: usize| window[place] >= hot && hot > 0.0;
    let hot_places: Vec<usize> = (0..window.len()).filter(|&place| is_hot(place)).collect();
    let mut next_cool = vec![window.len(); window.len()];
    for place in (1..window.len()).rev() {
        next_cool[place - 1] = if window[place] < cool { place } else { next_cool[place] };
    }
    let count = hot_places.len();
    let ends = (0..count).flat_map(move |first| (first + 1..count).map(move |last| (first, last)));
    ends.map(move |(first, last)| (hot_places[first], hot_places[last]))
        .filter(move |&(first, last)| {
            let middle = (first + last) / 2;
            next_cool[first] < middle && next_cool[middle] < last
        })
        .flat_map(|(first, last)| {
            ((first + last) / 2..=(first + last).div_ceil(2)).map(move |middle| [first, middle, last])
        })
        .filter(move |&[_, middle, _]| is_hot(middle))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(picture: &str) -> Vec<[usize; 3]> {
        let window: Vec<f32> = picture.chars().map(|mark| f32::from(mark == '|')).collect();
        spaced(&window, 0.5, 0.5).collect()
    }

    #[test]
    fn bursts_must_be_evenly_spaced_and_apart() {
        assert_eq!(places(".|..|..|."), [[1, 4, 7]]);
        assert!(places("|.|....|").is_empty());
        assert!(places(".|||||||.").is_empty());
    }

    #[test]
    fn an_odd_span_can_give_two_triplets() {
        assert_eq!(places("|..||..|"), [[0, 3, 7], [0, 4, 7]]);
    }
}
