//! The back ends. A back end *screens* pairs: it quickly lists the places that might be reported or become a
//! best. Those are the *candidates*.
//!
//! It may work in any order and precision, and may list too many places but never too few. It computes no
//! field of a result.

pub(crate) mod bounds;
mod candidate;
pub(crate) mod coarse;
pub(crate) mod cpu;
mod floors;
pub(crate) mod opencl;
mod sieve;
#[cfg(test)]
mod tests;

use std::ops::Range;

use crate::compute::profile::Profile;
use crate::compute::threads::CancelCheck;
use crate::error::Error;
pub(crate) use candidate::{Candidate, Deviation, Estimate, Evidence, Place};
pub(crate) use floors::Floors;

/// What a back end makes of a range of pairs.
pub(crate) enum Screened {
    Candidates(Vec<Candidate>),
    /// There were more candidates than its buffer holds. This is never the answer for a single pair.
    Flooded,
}

/// What a back end computes on the way to one pair's candidates, for comparing it with another.
pub(crate) struct StageOutputs {
    /// `power[spectrum][bin]`
    pub power: Vec<f32>,
    /// `lags[spectrum][lag]`, the squared DCT. It is empty unless the pair has the autocorrelation search.
    pub lags: Vec<f32>,
}

/// One worker of a back end: a CPU thread's buffers, or a queue on a device.
pub(crate) trait Screener: Send {
    /// Lists every place in these pairs that might reach its floor.
    fn screen(
        &mut self,
        pairs: Range<usize>,
        floors: &Floors,
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<Screened, Error>;

    fn stage_outputs(&mut self, pair: usize) -> Result<StageOutputs, Error>;

    /// A shorter range than this wastes much of its work, however long this one takes.
    fn least_range(&self) -> usize {
        1
    }

    /// Its passes over the coarse grid, for checking them on their own.
    fn coarse(&mut self) -> Option<&mut dyn coarse::CoarseScreener> {
        None
    }
}
