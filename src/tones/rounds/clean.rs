//! Makes a subband's noise steady and white, before the search for faint tones.
//!
//! The order matters. Humps go first, or their noise would be taken for peaks. Ridges go before the noise is flattened in
//! time, or they would count as noise, and the flattening would give them sidebands. Only then does the noise's true
//! shape show, and what the bursts have hidden. A faint ridge waits until then, since bursts in a part of the subband make
//! such ridges too.

use super::ridges::{Bursts, Left, View};
use super::state::Rounds;
use super::subband::Subband;
use crate::error::Error;
use crate::tones::confirm::{Notch, Overview, Reshaping};

/// A ridge with this share of the noise's power would upset the measuring of its level.
const LOUD_SHARE: f32 = 0.02;

/// A subband whose noise must be measured and mended between the taking out of its ridges.
pub(in crate::tones) trait Mendable: Subband<Overview = Overview> {
    fn reshape(&mut self, reshaping: &Reshaping, seed: u64) -> Result<(), Error>;

    /// Makes the noise steady, and says whether it had to.
    fn flatten_in_time(&mut self, taken_out: &[Notch], seed: u64) -> Result<bool, Error>;

    /// The same for noise whose level changes in only a part of the subband.
    fn flatten_slices(&mut self) -> Result<bool, Error>;
}

impl<S: Mendable> Rounds<'_, S> {
    /// Says whether it has changed the subband.
    pub fn clean(&mut self) -> Result<bool, Error> {
        let known = self.findings.taken_out.len();
        let mut view = self.view()?;
        let humps = view.overview.shape.without_humps();
        if let Some(humps) = &humps {
            view = self.reshape(view, humps)?;
        }
        let mut left = self.take_out_ridges(view, LOUD_SHARE, Bursts::Possible)?;

        let was_unsteady = self.subband.flatten_in_time(&self.findings.taken_out, !self.next_seed())?;
        if !was_unsteady && let Left::Peaks = left {
            let view = self.view()?;
            left = self.take_out_ridges(view, 0.0, Bursts::Possible)?;
        }
        let was_unsteady = self.subband.flatten_slices()? || was_unsteady;
        let view = match left {
            Left::Everything(view) if !was_unsteady => view,
            _ => self.view()?,
        };
        let whitening = view.overview.shape.whitening(humps.as_ref().filter(|_| was_unsteady));
        if was_unsteady || self.findings.has_doubtful_ridges {
            let view = match &whitening {
                Some(whitening) => self.reshape(view, whitening)?,
                None => view,
            };
            self.take_out_ridges(view, 0.0, Bursts::Flattened)?;
        } else if let Some(whitening) = &whitening {
            drop(view);
            self.subband.reshape(whitening, self.next_seed().rotate_left(1))?;
        }
        Ok(was_unsteady || humps.or(whitening).is_some() || self.findings.taken_out.len() > known)
    }

    fn reshape(&mut self, view: View<S>, reshaping: &Reshaping) -> Result<View<S>, Error> {
        drop(view);
        self.subband.reshape(reshaping, self.next_seed().rotate_left(1))?;
        self.view()
    }
}
