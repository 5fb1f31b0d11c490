//! A hit as one flat row, as the table `signals` and a report's tables have it.

use rusqlite::{Row, ToSql};

use super::hit::{Hit, HitKind, Measurement};
use super::search::Search;
use super::sql::Json;
use crate::formats::signal::{Detail, Signal};
use crate::sky::astrometry::Velocities;
use crate::sky::{Curve, Track};
use crate::tones::{Sideband, Tone};

/// Declares the struct together with the three things that must list its fields in one order.
macro_rules! columns {
    ($($name:ident: $type:ty,)*) => {
        /// A cell is `None` if the hit's kind has no such value. `docs/catalogue.md` explains each.
        #[derive(Default)]
        pub(crate) struct Columns { $(pub $name: $type,)* }

        impl Columns {
            pub(super) const NAMES: &[&str] = &[$(stringify!($name)),*];

            pub(super) fn values(&self) -> [&dyn ToSql; Self::NAMES.len()] {
                [$(&self.$name),*]
            }

            pub(super) fn read(row: &Row) -> rusqlite::Result<Self> {
                let mut indices = 0..;
                Ok(Self { $($name: row.get(indices.next().expect("the range has no end"))?,)* })
            }
        }
    };
}

columns! {
    kind: HitKind,
    best: bool,
    strength: f64,
    freq_hz: f64,
    detection_freq_hz: f64,
    barycentric_freq_hz: Option<f64>,
    chirp_hz_per_s: f64,
    time_jd: Option<f64>,
    ra_hours: Option<f64>,
    decl_degrees: Option<f64>,
    middle_s: f64,
    duration_s: f64,
    bin_width_hz: f64,
    peak_power: f64,
    mean_power: Option<f64>,
    fft_len: Option<u32>,
    detections: Option<i64>,
    period_s: Option<f64>,
    delay_s: Option<f64>,
    snr: Option<f64>,
    thresh: Option<f64>,
    chisqr: Option<f64>,
    null_chisqr: Option<f64>,
    sigma: Option<f64>,
    max_power: Option<f64>,
    len_prof: Option<u32>,
    pot: Option<Vec<u8>>,
    width_hz: Option<f64>,
    cn0_hz: Option<f64>,
    false_alarms: Option<f64>,
    duty: Option<f64>,
    injected: Option<bool>,
    from_s: Option<f64>,
    to_s: Option<f64>,
    middle_hz: Option<f64>,
    also_best: bool,
    freq_error_hz: Option<f64>,
    chirp_error_hz_per_s: Option<f64>,
    track_from_s: Option<f64>,
    track_to_s: Option<f64>,
    knots_hz: Option<Json<Vec<f64>>>,
    bend_hz_per_s2: Option<f64>,
    cn0_by_polarisation_hz: Option<Json<Vec<f64>>>,
    sidebands: Option<Json<Vec<Sideband>>>,
    comb_spacing_hz: Option<f64>,
    log10_false_alarms: Option<f64>,
    antenna: Option<String>,
    light_curve: Option<Json<Vec<[f64; 2]>>>,
}

impl Columns {
    pub fn new(hit: &Hit, search: &Search, velocities: &mut Velocities) -> Self {
        let own = match &hit.measurement {
            Measurement::Signal(signal) => Self::of_signal(signal),
            Measurement::Tone(tone) => Self::of_tone(tone, hit, search),
            &Measurement::TableRow { start_hz, snr, .. } => {
                Self { freq_hz: start_hz, peak_power: snr, snr: Some(snr), ..Self::of_any_tone(hit, search) }
            }
        };
        let doppler_factor = search.doppler_factor(hit, hit.seen_s(), velocities);
        Self {
            best: hit.is_best,
            also_best: hit.is_also_best,
            strength: hit.strength,
            barycentric_freq_hz: doppler_factor.map(|factor| factor * own.detection_freq_hz),
            middle_s: hit.middle_s(),
            duration_s: hit.duration_s,
            bin_width_hz: hit.bin_hz,
            ..own
        }
    }

    fn of_signal(signal: &Signal) -> Self {
        let common = Self {
            kind: signal.kind().into(),
            freq_hz: signal.freq_hz,
            detection_freq_hz: signal.detection_freq_hz,
            chirp_hz_per_s: signal.chirp_hz_per_s,
            time_jd: Some(signal.time_jd),
            ra_hours: Some(signal.ra_hours),
            decl_degrees: Some(signal.decl_degrees),
            peak_power: signal.peak_power,
            mean_power: Some(signal.mean_power),
            fft_len: signal.fft_len.try_into().ok(),
            detections: signal.detections.and_then(|count| count.try_into().ok()),
            ..Self::default()
        };
        match signal.detail.clone() {
            Detail::Spike => common,
            Detail::Autocorr { delay_s } => Self { delay_s: Some(delay_s), ..common },
            Detail::Gaussian { sigma, chisqr, null_chisqr, max_power, pot } => Self {
                sigma: Some(sigma),
                chisqr: Some(chisqr),
                null_chisqr: Some(null_chisqr),
                max_power: Some(max_power),
                pot: Some(pot),
                ..common
            },
            Detail::Pulse { period_s, snr, thresh, len_prof, pot } => Self {
                period_s: Some(period_s),
                snr: Some(snr),
                thresh: Some(thresh),
                len_prof: len_prof.try_into().ok(),
                pot: Some(pot),
                ..common
            },
            Detail::Triplet { period_s } => Self { period_s: Some(period_s), ..common },
        }
    }

    /// The cells that our own tones share with those from a table.
    fn of_any_tone(hit: &Hit, search: &Search) -> Self {
        let pointing = search.pointing_of(hit);
        let [from_s, to_s] = hit.found_s();
        Self {
            kind: HitKind::Tone,
            detection_freq_hz: hit.seen_hz(),
            chirp_hz_per_s: hit.track.drift,
            time_jd: search.scan.jd_at(hit.seen_s()),
            ra_hours: pointing.map(|[ra_hours, _]| ra_hours),
            decl_degrees: pointing.map(|[_, decl_degrees]| decl_degrees),
            width_hz: Some(hit.width_hz()),
            from_s: Some(from_s),
            to_s: Some(to_s),
            middle_hz: Some(hit.middle_hz()),
            ..Self::default()
        }
    }

    fn of_tone(tone: &Tone, hit: &Hit, search: &Search) -> Self {
        let span_s = tone.track.span();
        // A tone from version 2 has errors of 0 and no polarisations, as those are not known.
        let known = |error: f64| (error > 0.0).then_some(error);
        let by_polarisation_hz = &tone.cn0_by_polarisation_hz;
        Self {
            freq_hz: tone.freq_hz,
            chirp_hz_per_s: tone.chirp_hz_per_s,
            peak_power: tone.cn0_hz / tone.band_hz(),
            cn0_hz: Some(tone.cn0_hz),
            false_alarms: Some(tone.false_alarms),
            duty: Some(tone.duty),
            injected: Some(tone.is_injected),
            freq_error_hz: known(tone.freq_error_hz),
            chirp_error_hz_per_s: known(tone.chirp_error_hz_per_s),
            track_from_s: Some(span_s.start),
            track_to_s: Some(span_s.end),
            knots_hz: Some(Json(tone.track.knots().to_vec())),
            bend_hz_per_s2: Some(tone.track.bend()),
            cn0_by_polarisation_hz: (!by_polarisation_hz.is_empty())
                .then(|| Json(by_polarisation_hz.clone())),
            sidebands: Some(Json(tone.sidebands.clone())),
            comb_spacing_hz: tone.comb_spacing_hz,
            log10_false_alarms: Some(tone.log10_false_alarms),
            antenna: tone.antenna.clone(),
            light_curve: (!tone.light_curve.is_empty()).then(|| Json(tone.light_curve.clone())),
            ..Self::of_any_tone(hit, search)
        }
    }

    /// The hit again. A cell that should have a value and lacks one counts as 0.
    pub(super) fn into_hit(mut self) -> Hit {
        let pot = self.pot.take().unwrap_or_default();
        // Of the tones, only those from a table have an SNR.
        let measurement = match (self.detail(pot), self.snr) {
            (Some(detail), _) => Measurement::Signal(self.signal(detail)),
            (None, Some(snr)) => {
                Measurement::TableRow { start_hz: self.freq_hz, snr, width_hz: or_zero(self.width_hz) }
            }
            (None, None) => Measurement::Tone(Box::new(self.tone())),
        };
        let middle_hz = match measurement {
            Measurement::Signal(_) => self.detection_freq_hz,
            _ => or_zero(self.middle_hz),
        };
        Hit {
            measurement,
            track: Track::through(middle_hz, self.middle_s, self.chirp_hz_per_s),
            duration_s: self.duration_s,
            bin_hz: self.bin_width_hz,
            strength: self.strength,
            is_best: self.best,
            is_also_best: self.also_best,
        }
    }

    /// `None` for a tone.
    fn detail(&self, pot: Vec<u8>) -> Option<Detail> {
        Some(match self.kind {
            HitKind::Spike => Detail::Spike,
            HitKind::Autocorr => Detail::Autocorr { delay_s: or_zero(self.delay_s) },
            HitKind::Gaussian => Detail::Gaussian {
                sigma: or_zero(self.sigma),
                chisqr: or_zero(self.chisqr),
                null_chisqr: or_zero(self.null_chisqr),
                max_power: or_zero(self.max_power),
                pot,
            },
            HitKind::Pulse => Detail::Pulse {
                period_s: or_zero(self.period_s),
                snr: or_zero(self.snr),
                thresh: or_zero(self.thresh),
                len_prof: self.len_prof.unwrap_or(0) as usize,
                pot,
            },
            HitKind::Triplet => Detail::Triplet { period_s: or_zero(self.period_s) },
            HitKind::Tone => return None,
        })
    }

    fn signal(&self, detail: Detail) -> Signal {
        Signal {
            detail,
            peak_power: self.peak_power,
            mean_power: or_zero(self.mean_power),
            time_jd: or_zero(self.time_jd),
            ra_hours: or_zero(self.ra_hours),
            decl_degrees: or_zero(self.decl_degrees),
            freq_hz: self.freq_hz,
            detection_freq_hz: self.detection_freq_hz,
            fft_len: self.fft_len.unwrap_or(0) as usize,
            chirp_hz_per_s: self.chirp_hz_per_s,
            detections: self.detections.and_then(|count| count.try_into().ok()),
        }
    }

    pub(super) fn tone(&self) -> Tone {
        let false_alarms = or_zero(self.false_alarms);
        Tone {
            freq_hz: self.freq_hz,
            freq_error_hz: or_zero(self.freq_error_hz),
            // The scan has the date.
            time_jd: None,
            chirp_hz_per_s: self.chirp_hz_per_s,
            chirp_error_hz_per_s: or_zero(self.chirp_error_hz_per_s),
            track: self.stored_track().unwrap_or_else(|| self.straight_track()),
            width_hz: or_zero(self.width_hz),
            cn0_hz: or_zero(self.cn0_hz),
            cn0_by_polarisation_hz: or_empty(&self.cn0_by_polarisation_hz),
            sidebands: or_empty(&self.sidebands),
            comb_spacing_hz: self.comb_spacing_hz,
            false_alarms,
            log10_false_alarms: self
                .log10_false_alarms
                .unwrap_or_else(|| false_alarms.max(f64::MIN_POSITIVE).log10()),
            duty: or_zero(self.duty),
            times_s: or_zero(self.from_s)..or_zero(self.to_s),
            is_injected: self.injected == Some(true),
            antenna: self.antenna.clone(),
            measured_s: self.middle_s - self.duration_s / 2.0..self.middle_s + self.duration_s / 2.0,
            bin_hz: self.bin_width_hz,
            strength: self.strength,
            light_curve: or_empty(&self.light_curve),
            waterfall: None,
        }
    }

    fn stored_track(&self) -> Option<Curve> {
        Curve::new(self.track_from_s?..self.track_to_s?, or_empty(&self.knots_hz))
    }

    /// A tone's best line through the integrations in which it was found. Even in a damaged row, it has a span.
    fn straight_track(&self) -> Curve {
        let line: Track = Track::through(or_zero(self.middle_hz), self.middle_s, self.chirp_hz_per_s);
        let found_s = or_zero(self.from_s)..or_zero(self.to_s);
        Curve::straight(line, if found_s.is_empty() { 0.0..1.0 } else { found_s })
    }
}

fn or_empty<T: Clone>(cell: &Option<Json<Vec<T>>>) -> Vec<T> {
    cell.as_ref().map_or(Vec::new(), |list| list.0.clone())
}

fn or_zero(cell: Option<f64>) -> f64 {
    cell.unwrap_or(0.0)
}
