//! How a finer track differs from a coarser one.

use crate::sky::Curve;

/// The bins that are added to a track. A *position* runs from −1 at the start of its span to 1 at the end.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::tones) struct Shift {
    pub mean: f64,
    /// What is added at the end and taken away at the start.
    pub slope: f64,
    /// How much more is added in the middle than at the ends. It leaves the best straight line as it is.
    pub bulge: f64,
}

impl Shift {
    pub fn at(self, position: f64) -> f64 {
        self.mean + self.slope * position + self.bulge * (1.0 / 3.0 - position * position)
    }

    /// Its integral from the middle to a position.
    pub fn integral(self, position: f64) -> f64 {
        position * (self.mean + self.slope * position / 2.0 + self.bulge * (1.0 - position * position) / 3.0)
    }

    /// The same with `factor` times another added.
    pub fn plus(self, other: Self, factor: f64) -> Self {
        Self {
            mean: self.mean + factor * other.mean,
            slope: self.slope + factor * other.slope,
            bulge: self.bulge + factor * other.bulge,
        }
    }

    pub fn applied_to(self, curve: &Curve) -> Curve {
        let knots = curve.knots().len().max(if self.bulge == 0.0 { 2 } else { 3 });
        Curve::sampled(curve.span(), knots, |time| {
            curve.at(time) + self.at(2.0 * (time - curve.middle()) / curve.duration())
        })
    }
}
