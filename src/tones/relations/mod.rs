//! Makes one tone of all that the subbands of one integration have seen of one transmitter.
//!
//! | What was seen | How it is known | What it becomes |
//! | --- | --- | --- |
//! | [Pieces](pieces) | They lie on one smooth track | One track |
//! | An alias | The same track, one channel away, near a channel's edge | Nothing |
//! | An image | The mirror of a far stronger track about its channel's centre | Nothing |
//! | The receiver's offset | A steady line at the very centre, with no other lines | Nothing |
//! | [Sidebands or a comb](lines) | Parallel tracks in a pattern | One tone that lists them |

mod index;
mod lines;
mod pieces;
mod same_source;
mod sighting;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use super::tone::Tone;
use crate::compute::threads::Crew;
pub(super) use index::FrequencyIndex;
pub(super) use pieces::join_tracks;
pub(super) use sighting::Sighting;

/// A filter bank shows a tone in the next channel too, if it is within this share of a channel from the edge.
const ALIASED_SHARE: f64 = 0.3;
/// A receiver's image has under this share of its source's power.
const IMAGE_SHARE: f64 = 1.0 / 30.0;

/// The strongest come first. The order of the sightings does not matter.
pub(super) fn sources(sightings: Vec<Sighting>, channel_rate_hz: f64, crew: &Crew) -> Vec<Tone> {
    let whole = strongest_first(pieces::joined(strongest_first(sightings)));
    let offsets: Vec<Tone> = whole
        .iter()
        .filter(|sighting| sighting.may_be_offset)
        .map(|sighting| sighting.tone.clone())
        .collect();
    let mut tones = lines::gathered(without_copies(whole, channel_rate_hz), crew);
    tones.retain(|tone| !tone.sidebands.is_empty() || !offsets.contains(tone));
    tones.sort_by_cached_key(|tone| strongest_then_lowest(tone.cn0_hz, tone));
    tones
}

fn strongest_first(mut sightings: Vec<Sighting>) -> Vec<Sighting> {
    sightings.sort_by_cached_key(|sighting| strongest_then_lowest(sighting.energy(), &sighting.tone));
    sightings
}

/// Tones are large, so it is quicker to sort such keys than to move them about. The bits of positive floats are in their order.
fn strongest_then_lowest(strength: f64, tone: &Tone) -> impl Ord + use<> {
    (Reverse(strength.max(0.0).to_bits()), tone.freq_hz.to_bits())
}

/// Leaves out the aliases and the images of stronger tones.
fn without_copies(sightings: Vec<Sighting>, channel_rate_hz: f64) -> Vec<Tone> {
    let index = FrequencyIndex::new(sightings.iter().map(|sighting| &sighting.tone));
    let mut is_copy = vec![false; sightings.len()];
    for (rank, sighting) in sightings.iter().enumerate() {
        if is_copy[rank] {
            continue;
        }
        let mut mark = |copy: Tone, most_cn0_hz: f64| {
            for other in index.near(&copy).into_iter().filter(|&other| other > rank) {
                let tone = &sightings[other].tone;
                is_copy[other] |= tone.cn0_hz <= most_cn0_hz && copy.is_same_source(tone);
            }
        };
        let tone = &sighting.tone;
        let [low_hz, high_hz] = tone.track.swept(tone.track.span());
        let furthest_hz = (high_hz - sighting.center_hz).max(sighting.center_hz - low_hz);
        if furthest_hz > (0.5 - ALIASED_SHARE) * channel_rate_hz {
            for shift_hz in [-channel_rate_hz, channel_rate_hz] {
                mark(Tone { track: tone.track.raised(shift_hz), ..tone.clone() }, f64::INFINITY);
            }
        }
        mark(mirrored(tone, sighting.center_hz), IMAGE_SHARE * tone.cn0_hz);
    }
    let kept = sightings.into_iter().zip(is_copy).filter(|(_, is_copy)| !is_copy);
    kept.map(|(sighting, _)| sighting.tone).collect()
}

/// Its strongest line alone, since the image of any other is fainter still.
fn mirrored(tone: &Tone, center_hz: f64) -> Tone {
    Tone {
        track: tone.track.mapped(|time_s| time_s, |hz| 2.0 * center_hz - hz),
        sidebands: Vec::new(),
        ..tone.clone()
    }
}
