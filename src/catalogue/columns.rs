//! A hit as one flat row, as the table `signals` and a report's tables have it.

use rusqlite::{Row, ToSql};

use super::hit::{Found, Hit, HitKind, ToneHit};
use super::search::Search;
use crate::formats::signal::{Detail, Signal};
use crate::sky::astrometry::Velocities;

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
}

impl Hit {
    /// What its frequency is multiplied by to take out the telescope's motion. That needs its site, time and pointing.
    pub fn doppler_factor(&self, search: &Search, time_s: f64, velocities: &mut Velocities) -> Option<f64> {
        velocities.doppler_factor(search.scan.site?, search.scan.jd_at(time_s)?, self.pointing(search)?)
    }
}

impl Columns {
    pub fn new(hit: &Hit, search: &Search, velocities: &mut Velocities) -> Self {
        let seen_s = hit.seen_s();
        let own = match &hit.found {
            Found::Signal(signal) => Self::of_signal(signal),
            Found::Tone(tone) => {
                let [ra_hours, decl_degrees] =
                    hit.pointing(search).map_or([None; 2], |pointing| pointing.map(Some));
                let detection_freq_hz = tone.freq_hz + tone.chirp_hz_per_s * (seen_s - search.start_s);
                Self {
                    detection_freq_hz,
                    time_jd: search.scan.jd_at(seen_s),
                    ra_hours,
                    decl_degrees,
                    ..Self::of_tone(tone)
                }
            }
        };
        Self {
            best: hit.is_best,
            strength: hit.strength,
            barycentric_freq_hz: hit
                .doppler_factor(search, seen_s, velocities)
                .map(|factor| factor * own.detection_freq_hz),
            middle_s: hit.middle_s,
            duration_s: hit.duration_s,
            bin_width_hz: hit.bin_hz,
            ..own
        }
    }

    pub(super) fn of_signal(signal: &Signal) -> Self {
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
            Detail::Gaussian { sigma, chisqr, null_chisqr, max_power, pot } => {
                let [sigma, chisqr, null_chisqr, max_power] =
                    [sigma, chisqr, null_chisqr, max_power].map(Some);
                Self { sigma, chisqr, null_chisqr, max_power, pot: Some(pot), ..common }
            }
            Detail::Pulse { period_s, snr, thresh, len_prof, pot } => {
                let [period_s, snr, thresh] = [period_s, snr, thresh].map(Some);
                Self { period_s, snr, thresh, len_prof: len_prof.try_into().ok(), pot: Some(pot), ..common }
            }
            Detail::Triplet { period_s } => Self { period_s: Some(period_s), ..common },
        }
    }

    fn of_tone(tone: &ToneHit) -> Self {
        Self {
            kind: HitKind::Tone,
            freq_hz: tone.freq_hz,
            chirp_hz_per_s: tone.chirp_hz_per_s,
            peak_power: tone.cn0_hz / tone.width_hz,
            width_hz: Some(tone.width_hz),
            cn0_hz: Some(tone.cn0_hz),
            false_alarms: Some(tone.false_alarms),
            duty: Some(tone.duty),
            injected: Some(tone.is_injected),
            from_s: Some(tone.times_s[0]),
            to_s: Some(tone.times_s[1]),
            middle_hz: Some(tone.middle_hz),
            ..Self::default()
        }
    }

    /// The hit again. A cell that should have a value and lacks one counts as 0.
    pub(super) fn into_hit(mut self) -> Hit {
        let (pot, value) = (self.pot.take().unwrap_or_default(), Option::<f64>::unwrap_or_default);
        let Self { freq_hz, detection_freq_hz, chirp_hz_per_s, peak_power, .. } = self;
        let signal = |detail: Detail| {
            Found::Signal(Signal {
                detail,
                peak_power,
                mean_power: value(self.mean_power),
                time_jd: value(self.time_jd),
                ra_hours: value(self.ra_hours),
                decl_degrees: value(self.decl_degrees),
                freq_hz,
                detection_freq_hz,
                fft_len: self.fft_len.unwrap_or(0) as usize,
                chirp_hz_per_s,
                detections: self.detections.and_then(|count| count.try_into().ok()),
            })
        };
        let found = match self.kind {
            HitKind::Spike => signal(Detail::Spike),
            HitKind::Autocorr => signal(Detail::Autocorr { delay_s: value(self.delay_s) }),
            HitKind::Gaussian => {
                let [sigma, chisqr, null_chisqr, max_power] =
                    [self.sigma, self.chisqr, self.null_chisqr, self.max_power].map(value);
                signal(Detail::Gaussian { sigma, chisqr, null_chisqr, max_power, pot })
            }
            HitKind::Pulse => {
                let [period_s, snr, thresh] = [self.period_s, self.snr, self.thresh].map(value);
                signal(Detail::Pulse {
                    period_s,
                    snr,
                    thresh,
                    len_prof: self.len_prof.unwrap_or(0) as usize,
                    pot,
                })
            }
            HitKind::Triplet => signal(Detail::Triplet { period_s: value(self.period_s) }),
            HitKind::Tone => {
                let [middle_hz, width_hz, cn0_hz, false_alarms, duty] =
                    [self.middle_hz, self.width_hz, self.cn0_hz, self.false_alarms, self.duty].map(value);
                let (times_s, is_injected) =
                    ([self.from_s, self.to_s].map(value), self.injected == Some(true));
                Found::Tone(ToneHit {
                    freq_hz,
                    middle_hz,
                    chirp_hz_per_s,
                    width_hz,
                    cn0_hz,
                    false_alarms,
                    duty,
                    times_s,
                    is_injected,
                })
            }
        };
        let Self { best: is_best, strength, middle_s, duration_s, bin_width_hz: bin_hz, .. } = self;
        Hit { found, is_best, strength, middle_s, duration_s, bin_hz }
    }
}
