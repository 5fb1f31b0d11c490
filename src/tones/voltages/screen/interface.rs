//! What every back end does.

use crate::error::Error;
use crate::tones::follow_up::Series;
use crate::tones::stack::map::{Lead, Stacked};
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
    /// Stacks the [blocks](crate::tones::grid::Grid::blocks_of) of these chirp rates.
    fn stack(&mut self, source: SampleSource, rates: &[i32], watch: &Watch) -> Result<Stacked, Error>;

    /// The series of those leads that pass the first step, in their order. There may be a few others among them.
    /// `levels` are the powers of the noise in each polarisation.
    fn follow_up(
        &mut self,
        source: SampleSource,
        levels: &[f64],
        leads: &[Lead],
        watch: &Watch,
    ) -> Result<Vec<Series>, Error>;
}

impl<'a> SampleSource<'a> {
    pub(super) fn on_host(self) -> &'a [Sample] {
        let Self::Host(samples) = self else { unreachable!("only a device keeps samples on a device") };
        samples
    }
}
