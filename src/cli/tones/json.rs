//! A tone search's hits, limits and zones as JSON.

use std::ops::{Range, RangeInclusive};

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::{FluxScale, Limit, Searched, Sideband, Tone, Zone, ZoneKind};

#[derive(Serialize)]
pub struct Hit<'a> {
    kind: &'static str,
    freq_hz: f64,
    freq_error_hz: f64,
    time_jd: Option<f64>,
    chirp_hz_per_s: f64,
    chirp_error_hz_per_s: f64,
    width_hz: f64,
    cn0_hz: f64,
    cn0_by_polarisation_hz: &'a [f64],
    false_alarms: f64,
    log10_false_alarms: f64,
    duty: f64,
    times_s: [f64; 2],
    injected: bool,
    antenna: Option<&'a str>,
    sidebands: &'a [Sideband],
    comb_spacing_hz: Option<f64>,
    track: HitTrack<'a>,
    bend_hz_per_s2: f64,
    start_freq_hz: f64,
    start_chirp_hz_per_s: f64,
    end_freq_hz: f64,
    end_chirp_hz_per_s: f64,
    #[serde(flatten)]
    in_watts: InWatts,
}

#[derive(Serialize)]
struct HitTrack<'a> {
    times_s: [f64; 2],
    knots_hz: &'a [f64],
}

#[derive(Serialize)]
pub struct Extent {
    frequencies_hz: [f64; 2],
    times_s: [f64; 2],
}

#[derive(Serialize)]
pub struct MapPiece {
    #[serde(flatten)]
    extent: Extent,
    #[serde(flatten)]
    faintest: Faintest,
}

#[derive(Serialize)]
pub struct NamedZone {
    #[serde(flatten)]
    extent: Extent,
    kind: ZoneKind,
    cn0_hz: f64,
}

/// The keys that state a limit.
#[derive(Serialize)]
pub struct Faintest {
    faintest_cn0_hz: Option<f64>,
    #[serde(flatten)]
    in_watts: InWatts,
}

/// The flux and the EIRP of a C/N0, under these two keys. Each is there only if the scale gives it.
struct InWatts {
    keys: [&'static str; 2],
    cn0_hz: Option<f64>,
    scale: Option<FluxScale>,
}

pub fn hit(hit: &Tone, scale: Option<FluxScale>) -> Hit<'_> {
    let track = &hit.track;
    let Range { start: start_s, end: end_s } = track.span();
    Hit {
        kind: "tone",
        freq_hz: hit.freq_hz,
        freq_error_hz: hit.freq_error_hz,
        time_jd: hit.time_jd,
        chirp_hz_per_s: hit.chirp_hz_per_s,
        chirp_error_hz_per_s: hit.chirp_error_hz_per_s,
        width_hz: hit.width_hz,
        cn0_hz: hit.cn0_hz,
        cn0_by_polarisation_hz: &hit.cn0_by_polarisation_hz,
        false_alarms: hit.false_alarms,
        log10_false_alarms: hit.log10_false_alarms,
        duty: hit.duty,
        times_s: [hit.times_s.start, hit.times_s.end],
        injected: hit.is_injected,
        antenna: hit.antenna.as_deref(),
        sidebands: &hit.sidebands,
        comb_spacing_hz: hit.comb_spacing_hz,
        track: HitTrack { times_s: [start_s, end_s], knots_hz: track.knots() },
        bend_hz_per_s2: track.bend(),
        start_freq_hz: track.at(start_s),
        start_chirp_hz_per_s: track.drift_at(start_s),
        end_freq_hz: track.at(end_s),
        end_chirp_hz_per_s: track.drift_at(end_s),
        in_watts: InWatts { keys: ["flux_w_per_m2", "eirp_w"], cn0_hz: Some(hit.cn0_hz), scale },
    }
}

pub fn searched(band: &Searched) -> Extent {
    extent(&band.frequencies_hz, &band.times_s)
}

pub fn limit(limit: &Limit, scale: Option<FluxScale>) -> MapPiece {
    MapPiece {
        extent: extent(&limit.frequencies_hz, &limit.times_s),
        faintest: faintest(limit.faintest_cn0_hz, scale),
    }
}

pub fn zone(zone: &Zone) -> NamedZone {
    NamedZone { extent: extent(&zone.frequencies_hz, &zone.times_s), kind: zone.kind, cn0_hz: zone.cn0_hz }
}

pub fn faintest(cn0_hz: Option<f64>, scale: Option<FluxScale>) -> Faintest {
    let in_watts = InWatts { keys: ["faintest_flux_w_per_m2", "faintest_eirp_w"], cn0_hz, scale };
    Faintest { faintest_cn0_hz: cn0_hz, in_watts }
}

fn extent(frequencies_hz: &RangeInclusive<f64>, times_s: &Range<f64>) -> Extent {
    Extent {
        frequencies_hz: [*frequencies_hz.start(), *frequencies_hz.end()],
        times_s: [times_s.start, times_s.end],
    }
}

impl Serialize for InWatts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let [flux_key, eirp_key] = self.keys;
        let mut map = serializer.serialize_map(None)?;
        if let Some(scale) = self.scale {
            map.serialize_entry(flux_key, &self.cn0_hz.map(|cn0_hz| scale.flux_w_per_m2(cn0_hz)))?;
            if scale.distance_m.is_some() {
                map.serialize_entry(eirp_key, &self.cn0_hz.and_then(|cn0_hz| scale.eirp_w(cn0_hz)))?;
            }
        }
        map.end()
    }
}
