//! Floors: for each kind, the least value that a back end must list.

use crate::formats::signal::Kind;
use crate::v8::plan::Plan;
use crate::v8::strength::threshold;

/// What a place must be able to reach, to be listed. Floors only rise as a search goes on, so stale ones
/// cost extra candidates and never lose one. An infinite floor leaves its kind out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Floors {
    pub spike_power: f32,
    /// Whether to list every bin that may reach that, and not only the highest of each spectrum.
    pub wants_every_spike: bool,
    pub autocorr_power: f32,
    pub gaussian_null_chisqr: f32,
    /// √`null_chisqr` − √`chisqr`. See [`crate::v8::plan::gaussian::GaussianPlan::gate_for`].
    pub gaussian_contrast: f32,
    /// Version 8 makes its first Gaussian fit however low the peak is. Until then, every bin with a high
    /// point is wanted too.
    pub wants_first_fit: bool,
    /// The power, in means of the window, from which a sample counts as part of a triplet.
    pub triplet_power: f32,
    /// `snr` over `thresh`. If it is finite, it is at most 1.
    pub pulse_score: f32,
    /// A window is not folded if its highest sample is sure to be this many means or more.
    pub pulse_ceiling: f32,
}

impl Floors {
    /// Floors under which nothing is listed.
    pub const UNREACHABLE: Self = Self {
        spike_power: f32::INFINITY,
        wants_every_spike: false,
        autocorr_power: f32::INFINITY,
        gaussian_null_chisqr: f32::INFINITY,
        gaussian_contrast: 0.0,
        wants_first_fit: false,
        triplet_power: f32::INFINITY,
        pulse_score: f32::INFINITY,
        pulse_ceiling: f32::INFINITY,
    };

    /// Floors that list whatever may be reported, and whatever may reach `best_score` for its kind. That
    /// score is infinite where no best is wanted.
    pub fn new(plan: &Plan, best_score: impl Fn(Kind) -> f32) -> Self {
        let floor = |kind| best_score(kind).min(threshold(&plan.header, kind) as f32);
        let gaussian = plan.gaussian.as_ref();
        let gaussian_score = best_score(Kind::Gaussian);
        Self {
            spike_power: floor(Kind::Spike),
            autocorr_power: floor(Kind::Autocorr),
            gaussian_null_chisqr: gaussian.map_or(0.0, |plan| plan.null_chisqr_floor(0.0, gaussian_score)),
            gaussian_contrast: gaussian.map_or(0.0, |plan| plan.contrast_floor(gaussian_score)),
            // Only a reported triplet can be the best.
            triplet_power: threshold(&plan.header, Kind::Triplet) as f32,
            pulse_score: floor(Kind::Pulse),
            ..Self::UNREACHABLE
        }
    }

    /// Floors that list one kind only. For Gaussians, `floor` is the contrast.
    pub fn only(kind: Kind, floor: f32) -> Self {
        let none = Self::UNREACHABLE;
        match kind {
            Kind::Spike => Self { spike_power: floor, ..none },
            Kind::Autocorr => Self { autocorr_power: floor, ..none },
            Kind::Gaussian => Self { gaussian_null_chisqr: 0.0, gaussian_contrast: floor, ..none },
            Kind::Triplet => Self { triplet_power: floor, ..none },
            Kind::Pulse => Self { pulse_score: floor.min(1.0), ..none },
        }
    }

    /// Whether any place of this kind can be listed.
    pub fn wants(&self, kind: Kind) -> bool {
        let floor = match kind {
            Kind::Spike => self.spike_power,
            Kind::Autocorr => self.autocorr_power,
            Kind::Gaussian => self.gaussian_null_chisqr,
            Kind::Triplet => self.triplet_power,
            Kind::Pulse => self.pulse_score,
        };
        floor.is_finite()
    }
}
