//! Finds the tones that come near a given one, without looking at them all.

use std::collections::{BTreeMap, BTreeSet};

use crate::tones::tone::Tone;

/// The band is divided into slots of this many bins.
const SLOT_BINS: f64 = 1024.0;
/// A tone that crosses more slots than this is taken to be near every other.
const MOST_SLOTS: i64 = 4096;

/// Tones are known by their places in the order in which they were given.
pub(in crate::tones) struct FrequencyIndex {
    slot_hz: f64,
    by_slot: BTreeMap<i64, Vec<usize>>,
    everywhere: Vec<usize>,
    count: usize,
}

impl FrequencyIndex {
    pub fn new<'a>(tones: impl Iterator<Item = &'a Tone>) -> Self {
        let mut tones = tones.peekable();
        let slot_hz = tones.peek().map_or(1.0, |tone| SLOT_BINS * tone.bin_hz);
        let mut index = Self { slot_hz, by_slot: BTreeMap::new(), everywhere: Vec::new(), count: 0 };
        for (place, tone) in tones.enumerate() {
            match index.slots(tone) {
                Some(slots) => {
                    slots.into_iter().for_each(|slot| index.by_slot.entry(slot).or_default().push(place))
                }
                None => index.everywhere.push(place),
            }
            index.count += 1;
        }
        index
    }

    /// All that may be the same source as this tone, in order.
    pub fn near(&self, tone: &Tone) -> BTreeSet<usize> {
        let Some(slots) = self.slots(tone) else { return (0..self.count).collect() };
        let in_slots = slots.iter().filter_map(|slot| self.by_slot.get(slot)).flatten();
        in_slots.chain(&self.everywhere).copied().collect()
    }

    /// Those that any of its lines crosses while it is seen, or for as long again before and after.
    fn slots(&self, tone: &Tone) -> Option<BTreeSet<i64>> {
        let span_s = tone.track.span();
        let more_s = tone.track.duration();
        let [low_hz, high_hz] = tone.track.swept(span_s.start - more_s..span_s.end + more_s);
        let margin_hz = self.slot_hz / 8.0 + tone.band_hz();
        let slot = |hz: f64| (hz / self.slot_hz).floor() as i64;
        let slots_of =
            |offset_hz: f64| slot(low_hz + offset_hz - margin_hz)..=slot(high_hz + offset_hz + margin_hz);
        (slot(high_hz) - slot(low_hz) <= MOST_SLOTS)
            .then(|| tone.line_offsets_hz().flat_map(slots_of).collect())
    }
}
