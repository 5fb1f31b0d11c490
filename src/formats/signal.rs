//! The five kinds of signal, as a result describes them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What a search looks for. Results list their bests in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// One strong bin in one spectrum.
    Spike,
    /// A waveform that repeats after a delay.
    Autocorr,
    /// A bin whose power rises and falls as the beam passes.
    Gaussian,
    /// A bin whose power repeats with a period.
    Pulse,
    /// Three evenly spaced bursts in one bin.
    Triplet,
}

impl Kind {
    /// Every kind, in order.
    pub const ALL: [Self; 5] = [Self::Spike, Self::Autocorr, Self::Gaussian, Self::Pulse, Self::Triplet];

    /// The name of its element in a result.
    pub fn name(self) -> &'static str {
        match self {
            Self::Spike => "spike",
            Self::Autocorr => "autocorr",
            Self::Gaussian => "gaussian",
            Self::Pulse => "pulse",
            Self::Triplet => "triplet",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.name())
    }
}

/// One signal of a result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Signal {
    /// The signal's kind, and the fields that only this kind has.
    #[serde(flatten)]
    pub detail: Detail,
    /// The signal's power, relative to the noise around it.
    pub peak_power: f64,
    /// The level of that noise.
    pub mean_power: f64,
    /// When the signal was seen, as a Julian date.
    pub time_jd: f64,
    /// The beam's right ascension at that time.
    pub ra_hours: f64,
    /// The beam's declination at that time.
    pub decl_degrees: f64,
    /// The signal's frequency, extrapolated along its drift to the start of the workunit.
    pub freq_hz: f64,
    /// The signal's frequency at the time when it was seen.
    pub detection_freq_hz: f64,
    /// The FFT length at which the signal was found.
    pub fft_len: usize,
    /// The chirp rate, or frequency drift, at which the signal was found.
    pub chirp_hz_per_s: f64,
    /// In a survey, how many detections of the same source were merged into this signal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detections: Option<u64>,
}

/// The fields that belong to one kind of signal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Detail {
    /// See [`Kind::Spike`].
    Spike,
    /// See [`Kind::Autocorr`].
    Autocorr {
        /// The lag in version 8's units, which make it twice the true delay.
        delay_s: f64,
    },
    /// See [`Kind::Gaussian`].
    Gaussian {
        /// The beam's width, in points of `pot`.
        sigma: f64,
        /// The reduced chi-square of a fit to the beam's shape. Lower is a better fit.
        chisqr: f64,
        /// The reduced chi-square of a fit to flat noise. Higher is less like noise.
        null_chisqr: f64,
        /// The highest point of `pot` before scaling, as a multiple of the mean power.
        max_power: f64,
        /// Power over time, scaled to 255.
        pot: Vec<u8>,
    },
    /// See [`Kind::Pulse`].
    Pulse {
        /// The period of the fold.
        period_s: f64,
        /// The fold's peak, in standard deviations.
        snr: f64,
        /// The threshold that `snr` must pass for the pulse to be reported.
        thresh: f64,
        /// The number of points in the folded profile.
        len_prof: usize,
        /// The folded profile, scaled to 255. Empty if it is too long to write.
        pot: Vec<u8>,
    },
    /// See [`Kind::Triplet`].
    Triplet {
        /// The spacing of the bursts.
        period_s: f64,
    },
}

impl Signal {
    /// The kind of signal that this is.
    pub fn kind(&self) -> Kind {
        match self.detail {
            Detail::Spike => Kind::Spike,
            Detail::Autocorr { .. } => Kind::Autocorr,
            Detail::Gaussian { .. } => Kind::Gaussian,
            Detail::Pulse { .. } => Kind::Pulse,
            Detail::Triplet { .. } => Kind::Triplet,
        }
    }
}
