//! What the rounds ask of a subband, whatever it is made of.

use crate::error::Error;
use crate::tones::confirm::{Notch, Peak, Powers};
use crate::tones::follow_up::Series;
use crate::tones::stack::map::{Lead, Stacked};

pub(in crate::tones) trait Subband {
    type Powers: Powers + Send;
    /// What a first look at its powers shows. That includes their peaks.
    type Overview: AsRef<[Peak]> + Send;

    /// What the back end says of the [blocks](crate::tones::grid::Grid::blocks_of) of these chirp rates.
    fn screen(&mut self, rates: &[i32]) -> Result<Stacked, Error>;

    /// The CPU back end's scores of those, for checking a device.
    fn screen_on_cpu(&mut self, rates: &[i32]) -> Result<Vec<f32>, Error>;

    /// The back end's series of those of its leads that gain in the first step. A filterbank has no leads.
    fn follow_up(&mut self, _leads: &[Lead]) -> Result<Vec<Series>, Error> {
        Ok(Vec::new())
    }

    /// Whether it is known to have no strong signal, and noise that is steady.
    fn is_quiet(&self) -> bool;

    /// Whether other subbands are searched at the same time, and may keep the pool's threads busy for long.
    fn shares_pool(&self) -> bool {
        false
    }

    /// Its spectra, which are this many times shorter than the grid's. That is 1, or what one of its peaks has.
    fn powers(&mut self, shortening: usize) -> Result<Self::Powers, Error>;

    /// It works on the current pool's threads.
    fn overview(powers: &Self::Powers) -> Self::Overview;

    /// Ridges that move fast show best in those, if it can make any.
    fn peaks_in_short_spectra(&mut self) -> Result<Vec<Peak>, Error>;

    /// Puts noise in the place of all that lies in these notches. `seed` chooses the noise.
    fn take_out(&mut self, notches: &[Notch], seed: u64) -> Result<(), Error>;
}
