//! The options that say where an antenna stood and pointed.

use clap::Args;

use super::values;
use crate::{Antenna, Site};

#[derive(Args)]
#[command(next_help_heading = "The antenna")]
pub struct AntennaArgs {
    /// The name of what it pointed at
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// Right ascension in hours and declination in degrees, at the start, such as 5.59,-5.4 or 05:35:17,-05:23:28
    #[arg(long, value_name = "RA,DEC", value_parser = values::pointing)]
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
    pub fn antenna(&self) -> Antenna {
        Antenna {
            target: self.target.clone(),
            site: self.site.site,
            pointing: self.pointing,
            azimuth_and_elevation: self.azimuth.zip(self.elevation).map(Into::into),
            beam_width_degrees: self.beam_width,
            is_fixed: self.fixed_antenna,
        }
    }
}
