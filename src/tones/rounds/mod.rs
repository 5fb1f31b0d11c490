//! Finds the signals of one subband, strongest first.
//!
//! The search for faint tones assumes steady, white noise, so [cleaning](clean) first makes that true. Then, in a
//! *round*, a back end *screens* the subband: it gives the highest score of each block of tracks. The host confirms the
//! leading ones. They are taken out, and the next round looks at what they hid. When none is left, the leads are
//! [followed] up.

mod audit;
mod clean;
mod faint;
mod followed;
mod ridges;
mod screened;
mod state;
mod subband;

pub(super) use clean::Mendable;
pub(super) use state::{Checking, Findings, Rounds};
pub(super) use subband::Subband;
