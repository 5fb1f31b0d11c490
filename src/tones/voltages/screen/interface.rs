//! What every back end does.

use crate::error::Error;
use crate::tones::voltages::samples::Sample;
use crate::tones::voltages::store::Resident;
use crate::tones::watch::Watch;

/// Where a subband's samples are.
#[derive(Clone, Copy)]
pub(in crate::tones::voltages) enum SampleSource<'a> {
    Host(&'a [Sample]),
    /// Only the screen of that device can read them.
    Device(Resident<'a>),
}

pub(in crate::tones::voltages) trait Screen: Send {
    /// The highest score in each of the [blocks](crate::tones::grid::Grid::blocks_of) of these chirp rates.
    fn scores(&mut self, source: SampleSource, rates: &[i32], watch: &Watch) -> Result<Vec<f32>, Error>;
}

impl<'a> SampleSource<'a> {
    pub(super) fn on_host(self) -> &'a [Sample] {
        let Self::Host(samples) = self else { unreachable!("only a device keeps samples on a device") };
        samples
    }
}
