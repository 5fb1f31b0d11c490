//! Follows up a track with longer spectra, in which a stable tone gains and noise does not.
//!
//! A [`series`] is a subband's samples along one track, with the track's own phase taken out. Each of the [`steps`]
//! [joins](join) four spectra into one, and looks for the best [`shift`] of the track in those. The [`refinement`] that comes
//! of it has a finer track, and says how unlikely its power is in noise.
//!
//! The tracks that are followed up are the hits, and the *leads*: the best track of each block, if that is higher than most.

mod join;
mod refinement;
mod series;
mod shift;
mod steps;
#[cfg(test)]
mod tests;

pub(super) use join::best_shift;
pub(super) use refinement::Refinement;
pub(super) use series::{SAMPLES_IN_SPECTRUM, Series};
pub(super) use steps::{JOINED, POINTS, STARTS, Step, Steps};
