//! Whether one transmitter could give two hits, wherever they are.

use crate::catalogue::box_tree::{around, extremes};
use crate::catalogue::{Hit, HitKind};
use crate::v8::same_source::is_same_delay;

/// A drift is *resolved* if its error is under this.
const RESOLVED_HZ_PER_S: f64 = 0.25;
/// How fast a transmitter that is meant to be steady may wander, as a share of its frequency in each second.
const WANDER: f64 = 1e-11;
/// The widths of one source's hits differ by at most this factor, or by its root if only one of them is periodic.
const SAME_WIDTH: f64 = 16.0;
/// A period may be found as up to this multiple of itself, to within this share.
const MAX_MULTIPLE: f64 = 16.0;
const SAME_PERIOD: f64 = 0.01;
/// Two periods are never taken to agree more closely than this share.
const CLOSEST_PERIOD: f64 = 3e-4;
/// The periods that a search finds span about this many factors of e.
const PERIOD_RANGE: f64 = 6.0;
/// The chance that two delays in noise agree.
const SAME_DELAY_CHANCE: f64 = 3e-4;
/// A signal with this strength, or with this many detections, is no noise.
const CLEAR_STRENGTH: f64 = 1.3;
const CLEAR_DETECTIONS: u64 = 4;
/// Clear pulses from an FFT of up to this length fill their band, and may be seen this many widths of that away.
const LONGEST_FILLING_FFT: usize = 64;
const NEAR_BANDS: f64 = 1.5;
/// An echo has no width, so it has this place among the logs of the others' widths.
const ECHO_CLASS: f64 = -100.0;

/// How far the hits of one source may be apart.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Tolerances {
    /// How far two hits may be apart, beyond their widths and errors.
    pub near_hz: f64,
    /// How far the barycentric frequencies of hits on different days may be apart.
    pub barycentric_hz: f64,
}

impl Default for Tolerances {
    /// The window is the one that SETI@home's own analysis used.
    fn default() -> Self {
        Self { near_hz: 2.0, barycentric_hz: 125.0 }
    }
}

impl Tolerances {
    /// One hit's share of the distance at which two still meet.
    pub(super) fn beside_hz(&self, hit: &Hit) -> f64 {
        hit.width_hz() + self.near_hz / 2.0
    }
}

impl Hit {
    pub(crate) fn has_resolved_drift(&self) -> bool {
        self.kind() != HitKind::Autocorr && self.drift_error_hz_per_s() <= RESOLVED_HZ_PER_S
    }

    /// How far its drift may be from that of the same steady transmitter at another time.
    pub(super) fn drift_slack_hz_per_s(&self) -> f64 {
        self.drift_error_hz_per_s() + WANDER * self.middle_hz().abs()
    }

    /// Whether it would be at the same frequency hours later, if it were interference.
    pub(super) fn may_stay(&self) -> bool {
        self.track.drift.abs() <= self.drift_slack_hz_per_s() || self.filled_hz().is_some()
    }

    /// Whether noise is no likely cause of it.
    pub(super) fn is_clear(&self) -> bool {
        let detections = self.signal().and_then(|signal| signal.detections);
        self.strength >= CLEAR_STRENGTH || detections.is_some_and(|count| count >= CLEAR_DETECTIONS)
    }

    pub(crate) fn is_injected(&self) -> bool {
        self.tone().is_some_and(|tone| tone.is_injected)
    }

    /// The frequencies around it, if it fills its workunit's band. An echo does, and so do clear pulses in wide bins, as
    /// from a radar.
    pub(super) fn filled_hz(&self) -> Option<[f64; 2]> {
        let signal = self.signal()?;
        let is_wide = self.period_s().is_some() && signal.fft_len <= LONGEST_FILLING_FFT && self.is_clear();
        (is_wide || self.delay_s().is_some())
            .then(|| around(self.middle_hz(), NEAR_BANDS * self.bin_hz * signal.fft_len as f64))
    }

    /// How far each of a tone's other lines is above its track.
    pub(super) fn other_lines_hz(&self) -> impl Iterator<Item = f64> {
        self.tone().into_iter().flat_map(|tone| &tone.sidebands).map(|sideband| sideband.offset_hz)
    }

    /// How far its lowest and its highest line are above its track.
    pub(super) fn lines_hz(&self) -> [f64; 2] {
        extremes(self.other_lines_hz().chain([0.0]))
    }

    /// Its width, or that of its whole comb. A search may resolve a modulated carrier in one scan and not in the next.
    pub(super) fn breadth_hz(&self) -> f64 {
        let is_comb = self.tone().is_some_and(|tone| tone.comb_spacing_hz.is_some());
        let [low_hz, high_hz] = if is_comb { self.lines_hz() } else { [0.0; 2] };
        self.width_hz() + high_hz - low_hz
    }

    /// Its place on the last axis of a tree, which overlaps that of any hit that is [alike](likeness).
    pub(super) fn class(&self) -> [f64; 2] {
        let reach = SAME_WIDTH.log2() / 2.0;
        if self.delay_s().is_some() {
            return around(ECHO_CLASS, reach);
        }
        [self.width_hz().log2() - reach, self.breadth_hz().log2() + reach]
    }

    /// Its power over another's.
    pub(super) fn power_over(&self, other: &Self) -> f64 {
        match self.tone().zip(other.tone()) {
            Some((own, others)) => own.cn0_hz / others.cn0_hz,
            None => self.strength / other.strength,
        }
    }
}

/// `None` if one source could not give both. Otherwise it is the chance that unrelated hits' periods or delays would agree as
/// well, which is 1 if they have none.
pub(super) fn likeness(a: &Hit, b: &Hit) -> Option<f64> {
    let widths = (a.width_hz() / b.breadth_hz()).max(b.width_hz() / a.breadth_hz());
    match ([a, b].map(Hit::delay_s), [a, b].map(Hit::period_s)) {
        ([Some(a), Some(b)], _) => is_same_delay(a, b).then_some(SAME_DELAY_CHANCE),
        ([None, None], [None, None]) => (widths <= SAME_WIDTH).then_some(1.0),
        ([None, None], [Some(a), Some(b)]) => same_period_chance(a, b).filter(|_| widths <= SAME_WIDTH),
        ([None, None], _) => (widths <= SAME_WIDTH.sqrt()).then_some(1.0),
        _ => None,
    }
}

fn same_period_chance(a_s: f64, b_s: f64) -> Option<f64> {
    let ratio = (a_s / b_s).max(b_s / a_s);
    let multiple = ratio.round();
    let miss = (ratio / multiple - 1.0).abs();
    // Any smaller multiple would have done as well, up or down.
    let ratios = 2.0 * multiple - 1.0;
    let is_same = multiple <= MAX_MULTIPLE && miss <= SAME_PERIOD / multiple.sqrt();
    is_same.then(|| ratios * 2.0 * miss.max(CLOSEST_PERIOD) / PERIOD_RANGE)
}
