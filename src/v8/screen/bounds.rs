//! How far a back end's estimates may be from the exact values. Every back end keeps within these
//! tolerances, and the host checks that it has.

/// The relative error allowed in a power of ordinary size. Single-precision transforms make about a
/// hundredth of this.
pub(crate) const BASE_TOLERANCE: f32 = 2e-4;
/// The error allowed in a bin's amplitude, as a share of the spectrum's root mean square. Rounding spreads
/// it over all bins alike, so it dominates in those that are far weaker than the rest.
pub(crate) const SPREAD_TOLERANCE: f32 = 4e-6;
/// A bin's tolerance is `BASE_TOLERANCE + SPREAD_TOLERANCE × √(typical power / its mean power)`, up to this.
pub(crate) const MAX_TOLERANCE: f32 = 0.05;
/// The relative error allowed in a Gaussian's χ², on top of what comes from its powers. The plain
/// detector's own rounding moves a χ² by 2·10⁻⁴.
pub(crate) const CHISQR_TOLERANCE: f32 = 1e-3;
/// A χ² may have this many times the relative error of the powers that it is made from.
pub(crate) const CHISQR_GAIN: f32 = 4.0;
/// The least absolute error allowed in any estimate. Estimates are in means of the noise, and one that is
/// far below 1 still carries the noise's rounding errors.
pub(crate) const LEAST_ERROR: f32 = 1e-5;

/// Whether a bin is so weak that it holds nothing but rounding errors, and no tolerance covers it.
pub(crate) fn is_lost_in_rounding(mean_power: f32, typical_power: f32) -> bool {
    mean_power <= typical_power * (2.0 * SPREAD_TOLERANCE / MAX_TOLERANCE).powi(2)
}

/// The relative error allowed in a bin's powers: `base + spread × √(typical power / its mean power)`, up to `most`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tolerances {
    pub base: f32,
    pub spread: f32,
    pub most: f32,
}

impl Tolerances {
    /// Those of every estimate that reaches the host.
    pub const DENSE: Self = Self { base: BASE_TOLERANCE, spread: SPREAD_TOLERANCE, most: MAX_TOLERANCE };
}
