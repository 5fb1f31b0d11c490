//! Finds the tones that come near a given one, without looking at them all.

use std::ops::RangeInclusive;

use crate::tones::tone::Tone;

/// The band is divided into slots of this many bins.
const SLOT_BINS: f64 = 1024.0;
/// A tone that crosses more slots than this is taken to be near every other.
const MOST_SLOTS: i64 = 4096;

/// Tones are known by their places in the order in which they were given.
pub(in crate::tones) struct FrequencyIndex {
    slot_hz: f64,
    /// Each slot with a tone that is in it, in order.
    by_slot: Vec<(i64, usize)>,
    everywhere: Vec<usize>,
    count: usize,
}

impl FrequencyIndex {
    pub fn new<'a>(tones: impl Iterator<Item = &'a Tone>) -> Self {
        let mut tones = tones.peekable();
        let slot_hz = tones.peek().map_or(1.0, |tone| SLOT_BINS * tone.bin_hz);
        let mut index = Self { slot_hz, by_slot: Vec::new(), everywhere: Vec::new(), count: 0 };
        for (place, tone) in tones.enumerate() {
            match slots(tone, slot_hz) {
                Some(slots) => index.by_slot.extend(slots.flatten().map(|slot| (slot, place))),
                None => index.everywhere.push(place),
            }
            index.count += 1;
        }
        index.by_slot.sort_unstable();
        index.by_slot.dedup();
        index
    }

    /// All that may be the same source as this tone, in order.
    pub fn near(&self, tone: &Tone) -> Vec<usize> {
        let Some(slots) = slots(tone, self.slot_hz) else { return (0..self.count).collect() };
        let mut places = self.everywhere.clone();
        for slots in slots {
            let first = self.by_slot.partition_point(|(slot, _)| slot < slots.start());
            let within = self.by_slot[first..].iter().take_while(|(slot, _)| slot <= slots.end());
            places.extend(within.map(|&(_, place)| place));
        }
        places.sort_unstable();
        places.dedup();
        places
    }
}

/// Those that each of a tone's lines crosses while it is seen, or for as long again before and after.
fn slots(tone: &Tone, slot_hz: f64) -> Option<impl Iterator<Item = RangeInclusive<i64>>> {
    let span_s = tone.track.span();
    let more_s = tone.track.duration();
    let [low_hz, high_hz] = tone.track.swept(span_s.start - more_s..span_s.end + more_s);
    let margin_hz = slot_hz / 8.0 + tone.band_hz();
    let slot = move |hz: f64| (hz / slot_hz).floor() as i64;
    let slots_of =
        move |offset_hz: f64| slot(low_hz + offset_hz - margin_hz)..=slot(high_hz + offset_hz + margin_hz);
    (slot(high_hz) - slot(low_hz) <= MOST_SLOTS).then(|| tone.line_offsets_hz().map(slots_of))
}
