//! A tone that was found, and a band that was searched.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::waterfall::Waterfall;
use crate::formats::time::SECONDS_PER_DAY;
use crate::sky::{Curve, Track};

/// A tone that was found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tone {
    /// The frequency of its best straight line at the recording's first sample, whether or not it was on then.
    pub freq_hz: f64,
    /// The standard error of that.
    pub freq_error_hz: f64,
    /// The time of that sample, if the recording has one.
    pub time_jd: Option<f64>,
    /// The drift of that line.
    pub chirp_hz_per_s: f64,
    /// The standard error of that.
    pub chirp_error_hz_per_s: f64,
    /// Its frequency in hertz over the time in which it was seen, which is counted in seconds from the recording's start.
    pub track: Curve,
    /// The width of the line, or that of the finest bin that it is no wider than. In a filterbank, a line cannot be told to be
    /// narrower than half of what it drifts in one spectrum.
    pub width_hz: f64,
    /// Its mean power over that of the noise in 1 Hz, in one polarisation. This is known as C/N0.
    pub cn0_hz: f64,
    /// The same in each polarisation that was searched. Their mean is `cn0_hz`.
    pub cn0_by_polarisation_hz: Vec<f64>,
    /// Its other lines, which run parallel to it, from the lowest up.
    pub sidebands: Vec<Sideband>,
    /// The spacing of its lines, if they make a comb.
    pub comb_spacing_hz: Option<f64>,
    /// How many hits as strong noise alone would give in this search.
    pub false_alarms: f64,
    /// The logarithm of that to base 10. It still ranks hits whose false alarms are too few for a float.
    pub log10_false_alarms: f64,
    /// About what share of an integration it is on for. A steady tone has 1, and a burst little.
    pub duty: f64,
    /// The integrations in which it was found, counted from the recording's start. Its other values are those of the
    /// one in which it was strongest.
    pub times_s: Range<f64>,
    /// Whether it is a tone that was added to the samples, to test the search.
    pub is_injected: bool,
    /// The antenna that saw it, if the recording has several.
    pub antenna: Option<String>,
    /// The time for which it was on in that integration.
    pub(crate) measured_s: Range<f64>,
    /// The width of that integration's bins, or its resolution for this drift if that is coarser.
    pub(crate) bin_hz: f64,
    /// Its power over the least that makes a hit.
    pub(crate) strength: f64,
    /// Times, and its C/N0 at each. They are measured only with a fixed antenna, where they tell when it crossed the beam.
    pub(crate) light_curve: Vec<[f64; 2]>,
    /// Its picture, from the subband and the integration in which it was strongest.
    pub(crate) waterfall: Option<Arc<Waterfall>>,
}

/// One of a tone's other lines.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sideband {
    /// How far it lies above the tone's track.
    pub offset_hz: f64,
    /// Its C/N0.
    pub cn0_hz: f64,
}

/// A band that has been searched, in one integration.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Searched {
    /// The frequencies that its tones had half-way through.
    pub frequencies_hz: RangeInclusive<f64>,
    /// The integration, counted from the recording's start.
    pub times_s: Range<f64>,
}

impl Tone {
    /// Its best straight line, whose times are counted from the recording's start.
    pub(crate) fn line(&self) -> Track {
        Track::starting_at(self.freq_hz, self.chirp_hz_per_s)
    }

    /// The band that its line takes up in one of the search's spectra.
    pub(crate) fn band_hz(&self) -> f64 {
        self.width_hz.max(self.bin_hz)
    }

    /// How far each of its lines is above its track. Its own comes first.
    pub(super) fn line_offsets_hz(&self) -> impl Iterator<Item = f64> {
        [0.0].into_iter().chain(self.sidebands.iter().map(|sideband| sideband.offset_hz))
    }

    /// Counts its times from this much later.
    pub(super) fn move_start(&mut self, seconds: f64) {
        self.freq_hz = self.line().at(seconds);
        self.count_times_from(seconds);
        self.time_jd = self.time_jd.map(|time_jd| time_jd + seconds / SECONDS_PER_DAY);
    }

    /// The same for its times in seconds alone. Its frequency and its date stay those of the recording's start.
    pub(crate) fn count_times_from(&mut self, seconds: f64) {
        let shift = |times_s: &mut Range<f64>| *times_s = times_s.start - seconds..times_s.end - seconds;
        self.track = self.track.counted_from(seconds);
        shift(&mut self.times_s);
        shift(&mut self.measured_s);
        for [time_s, _] in &mut self.light_curve {
            *time_s -= seconds;
        }
        if let Some(waterfall) = &mut self.waterfall {
            shift(&mut Arc::make_mut(waterfall).times_s);
        }
    }
}

#[cfg(test)]
impl Tone {
    /// A steady, narrow tone on this track, in bins of 1 Hz, which is just at the threshold.
    pub(crate) fn along(track: Curve) -> Self {
        let line: Track = track.best_line();
        Self {
            freq_hz: line.at(0.0),
            freq_error_hz: 0.1,
            time_jd: None,
            chirp_hz_per_s: line.drift,
            chirp_error_hz_per_s: 0.2 / track.duration(),
            width_hz: 1.0,
            cn0_hz: 1.0,
            cn0_by_polarisation_hz: vec![1.0],
            sidebands: Vec::new(),
            comb_spacing_hz: None,
            false_alarms: 0.1,
            log10_false_alarms: -1.0,
            duty: 1.0,
            times_s: track.span(),
            is_injected: false,
            antenna: None,
            measured_s: track.span(),
            bin_hz: 1.0,
            strength: 1.0,
            light_curve: Vec::new(),
            waterfall: None,
            track,
        }
    }
}
