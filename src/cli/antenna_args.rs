//! The options that say where an antenna stood and pointed.

use anyhow::Result;
use clap::Args;

use super::{UsageError, values};
use crate::catalogue::astrometry;
use crate::formats::origin::Site;
use crate::{Recording, SplitOptions};

#[derive(Args)]
#[command(next_help_heading = "The antenna")]
pub struct AntennaArgs {
    /// The name of what it pointed at
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// Right ascension in hours and declination in degrees, at the start
    #[arg(long, value_name = "RA,DEC", value_parser = values::two_numbers)]
    pointing: Option<[f64; 2]>,
    /// The beam's half-power width, in the middle of the band
    #[arg(long, value_name = "DEGREES", value_parser = values::non_negative)]
    beam_width: Option<f64>,
    /// It stood still while the sky drifted past [default: it tracked one point in the sky]
    #[arg(long)]
    fixed_antenna: bool,
    /// It stood still, and faced this many degrees from north through east
    #[arg(long, value_name = "DEGREES", value_parser = |text: &str| values::angle(text, 360.0))]
    #[arg(requires = "elevation", conflicts_with = "pointing")]
    azimuth: Option<f64>,
    /// With --azimuth: how many degrees above the horizon it pointed
    #[arg(long, value_name = "DEGREES", value_parser = |text: &str| values::angle(text, 90.0), requires = "azimuth")]
    elevation: Option<f64>,
    #[command(flatten)]
    site: SiteArg,
}

#[derive(Args)]
pub struct SiteArg {
    /// Where the telescope stands: a name such as GBT, or degrees north, degrees east and metres
    #[arg(long, value_name = "NAME|LAT,LON[,HEIGHT]", value_parser = values::site, allow_hyphen_values = true)]
    pub site: Option<Site>,
}

impl AntennaArgs {
    /// Gives the recording its target and site. Returns the default options, with the antenna's filled in.
    pub fn apply(&self, recording: &mut Recording) -> Result<SplitOptions> {
        let origin = &mut recording.origin;
        origin.site = self.site.site.or(origin.site);
        if let Some(target) = &self.target {
            origin.target = Some(target.trim().to_owned()).filter(|name| !name.is_empty());
        }
        let to_sky = |direction: (f64, f64)| {
            let place_and_time = origin.site.zip(recording.start_jd);
            place_and_time
                .and_then(|(site, time_jd)| astrometry::pointing(site, time_jd, direction.into()))
                .ok_or_else(|| {
                    UsageError(
                        "--azimuth needs the site (--site), and a start from 1960 to 2099 (--start)".into(),
                    )
                })
        };
        let fixed = self.azimuth.zip(self.elevation).map(to_sky).transpose()?;
        Ok(SplitOptions {
            pointing: fixed.or(self.pointing),
            beam_width_degrees: self.beam_width,
            fixed_antenna: self.fixed_antenna || fixed.is_some(),
            ..SplitOptions::default()
        })
    }
}
