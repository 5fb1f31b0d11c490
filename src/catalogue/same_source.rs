//! The rules by which the hits of two searches of one scan are one source, and the boxes within which such hits lie.

use super::box_tree::{Bounds, around, widened};
use super::hit::{Hit, HitKind};
use super::search::Search;
use crate::v8::footprint::{Footprint, Trace};
use crate::v8::same_source::{SAME_RESOLUTION, in_neighbours, is_same_delay};

/// Two workunits are neighbours if their bases are within this many of their widths.
pub(super) const NEIGHBOURS_WIDTHS: f64 = 1.5;
/// Tones and echoes are compared whatever their bins, so they have this place among the logs of the others' bin widths.
const UNBINNED_CLASS: f64 = -100.0;
/// Only hits from FFTs of at least this length are taken for aliases. Wider bins would often agree by chance.
const SHORTEST_ALIAS_FFT: usize = 1024;

/// A hit, with the search that saw it.
#[derive(Clone, Copy)]
pub(super) struct Seen<'a> {
    pub hit: &'a Hit,
    pub search: &'a Search,
}

impl Seen<'_> {
    /// The frequencies and times at which it was seen, and its class.
    pub fn extent(self) -> Bounds {
        let hit = self.hit;
        let times_s @ [from_s, to_s] = hit.found_s();
        let frequencies_hz = match hit.tone() {
            Some(tone) => {
                let furthest_hz = tone.sidebands.iter().map(|line| line.offset_hz.abs()).fold(0.0, f64::max);
                widened(tone.track.swept(from_s..to_s), furthest_hz + tone.longest_reach_hz())
            }
            None => widened(hit.track.swept(times_s), 2.0 * hit.bin_hz),
        };
        [frequencies_hz, times_s, [class(hit); 2]]
    }

    /// The same, this much higher.
    pub fn shifted_extent(self, shift_hz: f64) -> Bounds {
        let [frequencies_hz, times_s, class] = self.extent();
        [frequencies_hz.map(|hz| hz + shift_hz), times_s, class]
    }

    /// Where the weaker parts of its source can lie.
    pub fn reach(self) -> Bounds {
        let Self { hit, search } = self;
        let Some([_, rate_hz]) = search.subband_hz else { return self.extent() };
        let times_s = around(search.start_s + search.duration_s / 2.0, 1.5 * search.duration_s);
        // This covers the sidelobes and the wander that a footprint allows for.
        let beside_hz = hit.bin_hz * SAME_RESOLUTION.sqrt() * (2.0 + hit.strength.sqrt()) + 2.0;
        let frequencies_hz = match hit.kind() {
            HitKind::Autocorr => around(hit.middle_hz(), NEIGHBOURS_WIDTHS * rate_hz),
            _ => widened(hit.track.swept(times_s), beside_hz),
        };
        [frequencies_hz, times_s, around(class(hit), SAME_RESOLUTION.log2() + 0.5)]
    }

    /// Whether it is another view of a stronger hit's source.
    pub fn is_view_of(self, strong: Self) -> bool {
        let Some(([own_hz, rate_hz], [other_hz, _])) = strong.search.subband_hz.zip(self.search.subband_hz)
        else {
            return strong.hit.tone().zip(self.hit.tone()).is_some_and(|(a, b)| a.is_same_source(b));
        };
        if (own_hz - other_hz).abs() > NEIGHBOURS_WIDTHS * rate_hz {
            return false;
        }
        match strong.hit.delay_s().zip(self.hit.delay_s()) {
            Some((own_s, other_s)) => is_same_delay(own_s, other_s),
            None => strong.could_make(self.hit, 0.0),
        }
    }

    /// Whether two hits are the same tone, and are as close as two fits to one stretch of time would be.
    pub fn is_close_to(self, other: Self) -> bool {
        let Some((own, others)) = self.hit.tone().zip(other.hit.tone()) else { return false };
        let [own_s, other_s] = [own, others].map(|tone| tone.track.span());
        let time_s = own_s.start.max(other_s.start).midpoint(own_s.end.min(other_s.end));
        let apart_hz = (own.track.at(time_s) - others.track.at(time_s)).abs();
        apart_hz <= own.reach_hz() + others.reach_hz() && own.is_same_source(others)
    }

    /// How far above it the source may be, if it is an alias.
    ///
    /// A telescope's filter bank lets a signal near the edge of one channel into the next one too. There it appears one
    /// channel's sample rate away.
    pub fn alias_shifts_hz(self) -> impl Iterator<Item = f64> {
        let channel_rate_hz = self.search.channel_rate_hz.filter(|_| self.is_narrow());
        channel_rate_hz.into_iter().flat_map(|rate_hz| [-rate_hz, rate_hz])
    }

    /// Whether it is an alias of a stronger hit that lies this far above it.
    pub fn is_alias_of(self, strong: Self, shift_hz: f64) -> bool {
        // A receiver that retunes by its own rate has such hits too, but at other times.
        let is_same_stretch =
            (self.search.start_s - strong.search.start_s).abs() < self.search.duration_s / 2.0;
        is_same_stretch && strong.is_narrow() && strong.could_make(self.hit, shift_hz)
    }

    fn is_narrow(self) -> bool {
        self.hit.delay_s().is_none()
            && self.hit.signal().is_some_and(|signal| signal.fft_len >= SHORTEST_ALIAS_FFT)
    }

    /// Whether its source could have made a weaker signal, once that is moved up by `shift_hz`.
    fn could_make(self, weak: &Hit, shift_hz: f64) -> bool {
        let limits = &self.search.limits;
        let spike_thresh = limits.faintest_cn0_hz / limits.bin_hz;
        let footprints = footprint(self.hit, 0.0).zip(footprint(weak, shift_hz));
        footprints.is_some_and(|(strong, weak)| in_neighbours(&strong, &weak, spike_thresh))
    }
}

fn class(hit: &Hit) -> f64 {
    match hit.kind() {
        HitKind::Tone | HitKind::Autocorr => UNBINNED_CLASS,
        _ => hit.bin_hz.log2(),
    }
}

/// Its track is counted from the scan's start, and is moved up by `shift_hz`.
fn footprint(hit: &Hit, shift_hz: f64) -> Option<Footprint> {
    let track = Trace {
        offset_hz: hit.track.at(0.0) + shift_hz,
        drift_hz_per_s: hit.track.drift,
        span_s: hit.measured_s(),
        spectrum_s: hit.bin_hz.recip(),
    };
    hit.signal().map(|signal| Footprint { kind: signal.kind(), strength: hit.strength, track })
}
