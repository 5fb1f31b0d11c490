//! How far under a floor the coarse grid must look, so that the dense search finds nothing that it passed over.
//! `docs/architecture.md` says which of these margins are proven, and which are measured.

use std::f32::consts::PI;

use crate::v8::screen::Floors;
use crate::v8::screen::bounds::Tolerances;

/// Beside a point of this many times the mean power, no margin is trusted, and the dense search is used.
pub(crate) const STRONG_POWER: f32 = 50.0;
/// Under these floors noise gives so many suspects that the dense search is quicker. The highest noise in a pair is
/// above them, so that the known-answer test reaches the grid.
pub(super) const MIN_SPIKE_FLOOR: f32 = 10.0;
pub(super) const MIN_AUTOCORR_FLOOR: f32 = 8.0;
/// Under this floor the noise itself is too near for [`LIKELY_ANGLE`].
const MIN_LIKELY_FLOOR: f32 = 12.0;
/// A lag that is made of noise, or of any echo but one at both very ends of a spectrum, changes with the rate as if
/// its [`lag_angle`] were at most this share of the true one. The margin to that is over five standard deviations.
const LIKELY_ANGLE: f32 = 0.76;

/// The margins. Tests narrow them, to show that they notice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Margins {
    /// A point is looked at if it has this share of the spike floor. From the nearest point to a dense one the phase
    /// spans at most 1.98 rad, so by Bernstein's inequality a peak keeps cos²(0.99) of its power there.
    pub point_share: f32,
    /// A dense bin that is worked out from the points is a suspect from this share of the floor. The rest allows
    /// for the filter, and for points that are stored in 16 bits.
    pub bin_share: f32,
    /// The same for a lag's bound. The rest also allows for the mean of the lags, which changes with the rate.
    pub lag_share: f32,
    /// The errors of powers from the short filters, in the triplet and pulse searches. This covers the filters'
    /// worst error, which is for a burst at the very end of a spectrum.
    pub in_windows: Tolerances,
    /// The same in the Gaussian search, whose signals last for many spectra, and so meet only the rms error.
    pub in_curves: Tolerances,
    /// The [sieve](crate::v8::screen::sieve) allows a sum of m dithered samples to be this many steps times √m too low. By
    /// Hoeffding's inequality, it is lower with a chance of under exp(−2 × the square of this), which is 10⁻⁹.
    pub dither_margin: f32,
}

/// One of the conditions under which a lag is a suspect.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LagRule {
    pub floor: f32,
    /// What the [`lag_angle`] is multiplied by.
    pub angle_share: f32,
}

impl Margins {
    pub const USUAL: Self = Self {
        point_share: 0.30,
        bin_share: 0.97,
        lag_share: 0.97,
        in_windows: Tolerances { base: 0.011, spread: 0.004, most: 0.9 },
        in_curves: Tolerances { base: 0.003, spread: 0.003, most: 0.2 },
        dither_margin: 3.22,
    };

    /// The power, in means of the spectrum, from which a point is looked at.
    pub fn point_level(&self, spike_floor: f32) -> f32 {
        (self.point_share * spike_floor).min(STRONG_POWER)
    }
}

impl LagRule {
    /// What may be reported gets the proven bound. What can only become a best gets the likely one, because under
    /// the threshold the proven one lets too much noise through.
    pub fn both(floors: &Floors, threshold: f32) -> [Self; 2] {
        let floor = floors.autocorr_power;
        let proven = if floor < MIN_LIKELY_FLOOR { floor } else { threshold.max(floor) };
        [Self { floor: proven, angle_share: 1.0 }, Self { floor, angle_share: LIKELY_ANGLE }]
    }
}

/// The most by which the phase of any part of a lag turns between two rates that are `spacing` apart, in units of z.
pub(crate) fn lag_angle(lag: usize, length: usize, spacing: f32) -> f32 {
    let share = lag.max(1) as f32 / (2 * length) as f32;
    PI * share * (1.0 - share) * spacing
}

/// The highest that a peak can be at `share` of the way from one rate to the next, given the lag's magnitudes at
/// both. By Bernstein's inequality it falls off no faster than a cosine.
pub(crate) fn lag_between([before, after]: [f32; 2], share: f32, angle: f32) -> f32 {
    (before * (angle * (1.0 - share)).sin() + after * (angle * share).sin()) / angle.sin()
}
