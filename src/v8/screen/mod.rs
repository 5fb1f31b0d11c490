//! Back ends screen pairs: they name the places that might be reported or become a best.
//!
//! They may work in any order and precision, and may name too many places but never too few. They
//! compute no field of a result.

pub(crate) mod bounds;
mod candidate;
pub(crate) mod cpu;
pub(crate) mod opencl;
mod sieve;
#[cfg(test)]
mod tests;

use std::ops::Range;

use crate::compute::profile::Profile;
use crate::compute::threads::CancelCheck;
use crate::error::Error;
use crate::formats::signal::Kind;
pub(crate) use candidate::{Candidate, Deviation, Estimate, Evidence, Place};

/// What a place must be able to reach, to be named. Floors only rise as a search goes on, so stale
/// ones cost extra candidates and never lose one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Floors {
    pub spike_power: f32,
    pub autocorr_power: f32,
    pub gaussian_null_chisqr: f32,
    /// √`null_chisqr` − √`chisqr`. See [`crate::v8::plan::gaussian::GaussianPlan::gate_for`].
    pub gaussian_contrast: f32,
    /// Until the run has made its first fit, every bin with a high point is wanted too.
    pub wants_first_fit: bool,
    /// The power, in means of the window, from which a sample is hot.
    pub triplet_power: f32,
    /// `snr` over `thresh`. At most 1, or infinite to leave the search out.
    pub pulse_score: f32,
    /// A window is not folded if its highest sample is this many means.
    pub pulse_ceiling: f32,
}

impl Floors {
    /// Nothing is named.
    pub const UNREACHABLE: Self = Self {
        spike_power: f32::INFINITY,
        autocorr_power: f32::INFINITY,
        gaussian_null_chisqr: f32::INFINITY,
        gaussian_contrast: 0.0,
        wants_first_fit: false,
        triplet_power: f32::INFINITY,
        pulse_score: f32::INFINITY,
        pulse_ceiling: f32::INFINITY,
    };

    /// One kind is named, from this floor up. For Gaussians it is the contrast.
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

pub(crate) enum Screened {
    Candidates(Vec<Candidate>),
    /// There were more than fit. This is never the answer for a single pair.
    Flooded,
}

/// A back end's own figures for one pair.
pub(crate) struct StageOutputs {
    /// `power[spectrum][bin]`
    pub power: Vec<f32>,
    /// `lags[spectrum][lag]`, the squared DCT. Empty unless the pair has the autocorrelation search.
    pub lags: Vec<f32>,
}

/// One worker of a back end: a CPU thread's buffers, or a queue on a device.
pub(crate) trait Screener: Send {
    fn screen(
        &mut self,
        pairs: Range<usize>,
        floors: &Floors,
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<Screened, Error>;

    fn stage_outputs(&mut self, pair: usize) -> Result<StageOutputs, Error>;
}
