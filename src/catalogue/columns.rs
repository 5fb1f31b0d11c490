//! A hit as one flat row, as the table `signals` and a report's tables have it.

use rusqlite::{Row, ToSql};

use super::hit::{Hit, HitKind, Measurement};
use super::search::Search;
use crate::formats::signal::{Detail, Signal};
use crate::sky::Track;
use crate::sky::astrometry::Velocities;
use crate::tones::Tone;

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
}

impl Columns {
    pub fn new(hit: &Hit, search: &Search, velocities: &mut Velocities) -> Self {
        let own = match &hit.measurement {
            Measurement::Signal(signal) => Self::of_signal(signal),
            Measurement::Tone(tone) => Self::of_tone(tone, hit, search),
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

    fn of_tone(tone: &Tone, hit: &Hit, search: &Search) -> Self {
        let pointing = search.pointing_of(hit);
        let from_start: Track = Track::through(tone.freq_hz, search.start_s, tone.chirp_hz_per_s);
        Self {
            kind: HitKind::Tone,
            freq_hz: tone.freq_hz,
            detection_freq_hz: from_start.at(hit.seen_s()),
            chirp_hz_per_s: tone.chirp_hz_per_s,
            time_jd: search.scan.jd_at(hit.seen_s()),
            ra_hours: pointing.map(|[ra_hours, _]| ra_hours),
            decl_degrees: pointing.map(|[_, decl_degrees]| decl_degrees),
            peak_power: tone.cn0_hz / tone.width_hz,
            width_hz: Some(tone.width_hz),
            cn0_hz: Some(tone.cn0_hz),
            false_alarms: Some(tone.false_alarms),
            duty: Some(tone.duty),
            injected: Some(tone.is_injected),
            from_s: Some(tone.times_s.start),
            to_s: Some(tone.times_s.end),
            middle_hz: Some(hit.middle_hz()),
            ..Self::default()
        }
    }

    /// The hit again. A cell that should have a value and lacks one counts as 0.
    pub(super) fn into_hit(mut self) -> Hit {
        let pot = self.pot.take().unwrap_or_default();
        let measurement = match self.detail(pot) {
            Some(detail) => Measurement::Signal(self.signal(detail)),
            None => Measurement::Tone(self.tone()),
        };
        let middle_hz = match measurement {
            Measurement::Signal(_) => self.detection_freq_hz,
            Measurement::Tone(_) => or_zero(self.middle_hz),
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

    fn tone(&self) -> Tone {
        Tone {
            freq_hz: self.freq_hz,
            // The scan has the date.
            time_jd: None,
            chirp_hz_per_s: self.chirp_hz_per_s,
            width_hz: or_zero(self.width_hz),
            cn0_hz: or_zero(self.cn0_hz),
            false_alarms: or_zero(self.false_alarms),
            duty: or_zero(self.duty),
            times_s: or_zero(self.from_s)..or_zero(self.to_s),
            is_injected: self.injected == Some(true),
            measured_s: self.middle_s - self.duration_s / 2.0..self.middle_s + self.duration_s / 2.0,
            bin_hz: self.bin_width_hz,
            strength: self.strength,
        }
    }
}

fn or_zero(cell: Option<f64>) -> f64 {
    cell.unwrap_or(0.0)
}
