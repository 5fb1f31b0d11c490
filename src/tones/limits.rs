//! What a search can tell of where it found no tone: how faint a one it would have found, and what was in the way.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use super::tone::Tone;

/// One piece of the map of what was searched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Limit {
    /// The band.
    pub frequencies_hz: RangeInclusive<f64>,
    /// The integration, counted from the recording's start.
    pub times_s: Range<f64>,
    /// The C/N0 at which 95% of narrow, steady tones would have been found there. It is `None` if none would, as under a
    /// mask or beyond a receiver's filter.
    pub faintest_cn0_hz: Option<f64>,
}

/// Something that is no tone, and that hides tones or makes them harder to find.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Zone {
    /// What it is.
    pub kind: ZoneKind,
    /// Its edges.
    pub frequencies_hz: RangeInclusive<f64>,
    /// When it was there, counted from the recording's start.
    pub times_s: Range<f64>,
    /// All its power, over that of the noise in 1 Hz, in one polarisation.
    pub cn0_hz: f64,
}

/// What a [`Zone`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ZoneKind {
    /// A hump of noise, or a signal that is too broad to be a line.
    Broad,
    /// The receiver's offset, or a steady signal at the very centre, which cannot be told from that.
    Centre,
    /// So many signals that the fainter ones are not listed.
    Crowded,
}

/// The limit that holds in at least half of all that a map gives one for, by band and time.
pub(super) fn median_limit_hz(limits: &[Limit]) -> Option<f64> {
    let area = |limit: &Limit| width_hz(&limit.frequencies_hz) * (limit.times_s.end - limit.times_s.start);
    let mut searched: Vec<(f64, f64)> =
        limits.iter().filter_map(|limit| Some((limit.faintest_cn0_hz?, area(limit)))).collect();
    searched.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut area_left = searched.iter().map(|(_, area)| area).sum::<f64>() / 2.0;
    for (faintest_cn0_hz, area) in searched {
        area_left -= area;
        if area_left <= 0.0 {
            return Some(faintest_cn0_hz);
        }
    }
    None
}

/// Adds a piece to a map, as more of the last one if it goes on from that with the same limit.
pub(super) fn push_joined(limits: &mut Vec<Limit>, next: Limit) {
    match limits.last_mut() {
        Some(last)
            if last.faintest_cn0_hz == next.faintest_cn0_hz
                && touch(&last.frequencies_hz, &next.frequencies_hz) =>
        {
            last.frequencies_hz = hull(&last.frequencies_hz, &next.frequencies_hz);
        }
        _ => limits.push(next),
    }
}

/// The pieces of one integration, in order and as few as can be.
pub(super) fn joined(mut pieces: Vec<Limit>) -> Vec<Limit> {
    pieces.sort_by(|a, b| a.frequencies_hz.start().total_cmp(b.frequencies_hz.start()));
    let mut limits = Vec::new();
    for piece in pieces {
        push_joined(&mut limits, piece);
    }
    limits
}

impl Zone {
    /// Whether it is only a hit's own line, its skirt, or its lines where they lie close together.
    pub(super) fn is_part_of(&self, hit: &Tone) -> bool {
        /// The hit has at least this share of the zone's power.
        const LEAST_SHARE: f64 = 0.2;
        if self.kind == ZoneKind::Crowded || hit.cn0_hz < LEAST_SHARE * self.cn0_hz {
            return false;
        }
        let [low_hz, high_hz] = hit.track.swept(hit.track.span());
        let holds = |offset_hz: f64| touch(&self.frequencies_hz, &(low_hz + offset_hz..=high_hz + offset_hz));
        high_hz - low_hz <= width_hz(&self.frequencies_hz) && hit.line_offsets_hz().any(holds)
    }
}

pub(super) fn width_hz(band: &RangeInclusive<f64>) -> f64 {
    band.end() - band.start()
}

pub(super) fn touch(a: &RangeInclusive<f64>, b: &RangeInclusive<f64>) -> bool {
    const ROUNDING_HZ: f64 = 0.01;
    *a.start() <= b.end() + ROUNDING_HZ && *b.start() <= a.end() + ROUNDING_HZ
}

pub(super) fn hull(a: &RangeInclusive<f64>, b: &RangeInclusive<f64>) -> RangeInclusive<f64> {
    a.start().min(*b.start())..=a.end().max(*b.end())
}
