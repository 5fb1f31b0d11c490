//! Where the antenna pointed during a recording.

use crate::error::{InputError, Setting};
use crate::formats::recording::Recording;
use crate::formats::time::{self, SECONDS_PER_DAY};
use crate::formats::workunit::header::Pointing;

pub(crate) const SIDEREAL_DEGREES_PER_S: f64 = 0.004178;
/// Any width will do, because in a stare the beam's width does not affect the search.
const ASSUMED_BEAM_DEGREES: f64 = 1.0;
pub(crate) const ASSUMED_START_JD: f64 = 2_451_544.5;

/// When the recording starts, and how the antenna's pointing changes from then on.
#[derive(Clone)]
pub(crate) struct Beam {
    start: Pointing,
    pub beam_width_degrees: f64,
    is_drifting: bool,
    /// What had to be assumed, in words.
    pub assumptions: Vec<String>,
    /// The setting that would replace each assumption.
    pub assumed_settings: Vec<Setting>,
}

impl Beam {
    pub fn of(recording: &Recording) -> Result<Self, InputError> {
        let pointing = recording.pointing;
        let beam = recording.beam_width_degrees;
        let [ra_hours, decl_degrees] = pointing.unwrap_or_default();
        if !(0.0..=24.0).contains(&ra_hours) || !(-90.0..=90.0).contains(&decl_degrees) {
            let cause =
                format!("is {ra_hours} h and {decl_degrees}°, but must be within 0 to 24 and −90 to 90");
            return Err(Setting::Pointing.error(cause));
        }
        let beam_width_degrees = beam.unwrap_or(ASSUMED_BEAM_DEGREES);
        if !(1e-6..=360.0).contains(&beam_width_degrees) {
            return Err(Setting::BeamWidth.error("must be from 0.000001 to 360°"));
        }
        let possible = [
            (
                !recording.has_fixed_antenna,
                Setting::FixedAntenna,
                "a stare, as if the antenna tracked one point in the sky".to_owned(),
            ),
            (pointing.is_none(), Setting::Pointing, "right ascension 0 and declination 0".to_owned()),
            (beam.is_none(), Setting::BeamWidth, format!("a beam {ASSUMED_BEAM_DEGREES}° wide")),
            (
                recording.start_jd.is_none(),
                Setting::StartTime,
                format!("a start at {}", time::utc(ASSUMED_START_JD)),
            ),
        ];
        let (assumed_settings, assumptions) = possible
            .into_iter()
            .filter_map(|(is_assumed, setting, text)| is_assumed.then_some((setting, text)))
            .unzip();
        let start =
            Pointing { time_jd: recording.start_jd.unwrap_or(ASSUMED_START_JD), ra_hours, decl_degrees };
        Ok(Self {
            start,
            beam_width_degrees,
            is_drifting: recording.has_fixed_antenna,
            assumptions,
            assumed_settings,
        })
    }

    pub fn assumes(&self, setting: Setting) -> bool {
        self.assumed_settings.contains(&setting)
    }

    /// The pointing at this time after the recording's start.
    pub fn at(&self, time_s: f64) -> Pointing {
        Pointing {
            time_jd: self.start.time_jd + time_s / SECONDS_PER_DAY,
            ra_hours: (self.start.ra_hours + self.turned_hours(time_s)).rem_euclid(24.0),
            ..self.start
        }
    }

    /// How far the right ascension grows in this time.
    pub fn turned_hours(&self, time_s: f64) -> f64 {
        if self.is_drifting { SIDEREAL_DEGREES_PER_S * time_s / 15.0 } else { 0.0 }
    }

    /// How long a source stays in the beam, if the antenna stands still and the beam's width is known.
    pub fn time_in_beam_s(&self) -> Option<f64> {
        let degrees_per_s = SIDEREAL_DEGREES_PER_S * libm::cos(self.start.decl_degrees.to_radians());
        let is_known = self.is_drifting && !self.assumes(Setting::BeamWidth);
        is_known.then(|| self.beam_width_degrees / degrees_per_s)
    }

    /// How far the beam moves across the sky in this time.
    pub fn moved_degrees(&self, duration_s: f64) -> f64 {
        let drift = SIDEREAL_DEGREES_PER_S * duration_s * libm::cos(self.start.decl_degrees.to_radians());
        if self.is_drifting { drift } else { 0.0 }
    }
}
