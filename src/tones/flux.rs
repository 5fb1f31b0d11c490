//! Turns a C/N0 into the flux at the telescope, and into the power of a transmitter.

use std::f64::consts::PI;

/// One jansky, in W/m² for each hertz.
const JANSKY: f64 = 1e-26;

/// The units in which a distance may be given, each with its metres, from the longest down.
pub(crate) const DISTANCE_UNITS: [(&str, f64); 5] = [
    ("kpc", 3.085_677_581_491_367e19),
    ("pc", 3.085_677_581_491_367e16),
    ("ly", 9_460_730_472_580_800.0),
    ("au", 149_597_870_700.0),
    ("km", 1e3),
];

/// What turns the C/N0 of a [hit](crate::Tone) or a [limit](crate::Limit) into physical units.
///
/// ```
/// use multibeam::FluxScale;
///
/// // A telescope of 10 Jy looks at a star that is 10 pc away.
/// let scale = FluxScale::new(10.0, Some(3.086e17));
/// assert!((scale.flux_w_per_m2(0.4) / 4e-26 - 1.0).abs() < 1e-9);
/// assert!((scale.eirp_w(0.4).unwrap() / 4.79e10 - 1.0).abs() < 0.01);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FluxScale {
    /// The telescope's system equivalent flux density (SEFD), in one polarisation.
    pub sefd_jy: f64,
    /// The distance to the target, if that is known.
    pub distance_m: Option<f64>,
}

impl FluxScale {
    /// Both values must be above 0, or a search refuses them.
    pub fn new(sefd_jy: f64, distance_m: Option<f64>) -> Self {
        Self { sefd_jy, distance_m }
    }

    /// The flux of a tone that has this C/N0, in the middle of the beam.
    pub fn flux_w_per_m2(&self, cn0_hz: f64) -> f64 {
        cn0_hz * self.sefd_jy * JANSKY
    }

    /// The equivalent isotropic radiated power (EIRP) that gives this C/N0 from the distance, if there is one.
    pub fn eirp_w(&self, cn0_hz: f64) -> Option<f64> {
        let distance_m = self.distance_m?;
        Some(4.0 * PI * distance_m * distance_m * self.flux_w_per_m2(cn0_hz))
    }
}
