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
    /// Its kind, and the fields that only this kind has.
    #[serde(flatten)]
    pub detail: Detail,
    /// Its strength, relative to the noise around it.
    pub peak_power: f64,
    /// The level of that noise.
    pub mean_power: f64,
    /// When it was seen.
    pub time_jd: f64,
    /// The beam's right ascension then.
    pub ra_hours: f64,
    /// The beam's declination then.
    pub decl_degrees: f64,
    /// Its frequency, traced back to the start of the workunit.
    pub freq_hz: f64,
    /// Its frequency when it was seen.
    pub detection_freq_hz: f64,
    /// The FFT length at which it was found.
    pub fft_len: usize,
    /// The drift at which it was found.
    pub chirp_hz_per_s: f64,
    /// For a survey's hit, how many detections it stands for.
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
        /// How badly the beam's shape fits.
        chisqr: f64,
        /// How badly flat noise fits.
        null_chisqr: f64,
        /// The highest point, in means.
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
        /// The `snr` that is reported.
        thresh: f64,
        /// The length of the fold.
        len_prof: usize,
        /// The fold, scaled to 255. Empty if it is too long to write.
        pot: Vec<u8>,
    },
    /// See [`Kind::Triplet`].
    Triplet {
        /// The spacing of the bursts.
        period_s: f64,
    },
}

impl Signal {
    /// Which search found it.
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
