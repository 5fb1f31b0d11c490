//! What the rounds ask of a subband, whatever it is made of.

use crate::error::Error;
use crate::tones::confirm::{Notch, Powers, Reshaping};

pub(in crate::tones) trait Subband {
    type Powers: Powers + Send;

    /// The back end's highest score in each of the [blocks](crate::tones::grid::Grid::blocks_of) of these chirp rates.
    fn screen(&mut self, rates: &[i32]) -> Result<Vec<f32>, Error>;

    /// The same from the CPU back end, for checking a device.
    fn screen_on_cpu(&mut self, rates: &[i32]) -> Result<Vec<f32>, Error>;

    /// Whether it is known to have no strong signal, and noise that is steady.
    fn is_quiet(&self) -> bool;

    /// How many times shorter than the grid's its spectra can be made, apart from 1.
    fn shortenings(&self) -> Vec<usize>;

    fn powers(&mut self, shortening: usize) -> Result<Self::Powers, Error>;

    /// Puts noise in the place of all that lies in these notches. `seed` chooses the noise.
    fn take_out(&mut self, notches: &[Notch], seed: u64) -> Result<(), Error>;

    fn reshape(&mut self, reshaping: &Reshaping, seed: u64) -> Result<(), Error>;

    /// Makes the noise steady, and says whether it had to.
    fn flatten_in_time(&mut self, taken_out: &[Notch], seed: u64) -> Result<bool, Error>;
}
