//! What a caller knows about the antenna, beyond what a recording states.

use super::astrometry;
use super::beam::Beam;
use crate::error::{Error, InputError, Setting};
use crate::formats::origin::Site;
use crate::formats::recording::Recording;

/// Where an antenna stood and pointed. Start from the default, which states nothing, and fill in what you know.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Antenna {
    /// The name of what it pointed at. An empty name takes away the one that the recording states.
    pub target: Option<String>,
    /// Where it stood.
    pub site: Option<Site>,
    /// Right ascension in hours and declination in degrees, at the recording's start.
    pub pointing: Option<[f64; 2]>,
    /// The azimuth and the elevation of an antenna that stood still, in degrees. They take the place of `pointing`, and
    /// need the site and the recording's start.
    pub azimuth_and_elevation: Option<[f64; 2]>,
    /// The beam's half-power width, in the middle of the band.
    pub beam_width_degrees: Option<f64>,
    /// It stood still while the sky drifted past. By default it tracked one point in the sky.
    pub is_fixed: bool,
}

impl Recording {
    /// Adds what is known about the antenna, in the place of what the recording states. Fails if a fact is impossible
    /// or needs another that is unknown, and then changes nothing.
    pub fn set_antenna(&mut self, antenna: &Antenna) -> Result<(), Error> {
        *self = self.with_antenna(antenna).map_err(|error| error.in_file(&self.files[0]))?;
        Ok(())
    }

    pub(crate) fn with_antenna(&self, antenna: &Antenna) -> Result<Self, InputError> {
        let mut recording = self.clone();
        if let Some(target) = &antenna.target {
            let name = target.trim();
            recording.origin.target = (!name.is_empty()).then(|| name.to_owned());
        }
        if let Some(site) = antenna.site {
            let site = site.checked().ok_or_else(|| Setting::Site.error("is not a place on Earth"))?;
            recording.origin.site = Some(site);
        }
        recording.pointing = match antenna.azimuth_and_elevation {
            Some(direction) => Some(pointing_towards(direction, &recording)?),
            None => antenna.pointing.or(self.pointing),
        };
        if let Some(degrees) = antenna.beam_width_degrees {
            recording.set_beam_width(degrees);
        }
        if antenna.is_fixed || antenna.azimuth_and_elevation.is_some() {
            recording.has_fixed_antenna = true;
            if recording.pointing.is_none() || recording.beam_width_degrees.is_none() {
                let cause = "a fixed antenna needs both, and the recording does not state both";
                return Err(Setting::PointingAndBeamWidth.error(cause));
            }
        }
        Beam::of(&recording)?;
        Ok(recording)
    }
}

fn pointing_towards(azimuth_and_elevation: [f64; 2], recording: &Recording) -> Result<[f64; 2], InputError> {
    let place_and_time = recording.origin.site.zip(recording.start_jd);
    place_and_time
        .and_then(|(site, time_jd)| astrometry::pointing(site, time_jd, azimuth_and_elevation))
        .ok_or_else(|| Setting::Azimuth.error("needs the site, and a start from 1960 to 2099"))
}
