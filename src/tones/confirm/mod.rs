//! Follows each signal from where it was noticed, and describes it.
//!
//! A signal is noticed as one of the [`peaks`] of single spectra, or as the [best track](best_track) of a block that a
//! back end has given a high score. From there it is [followed](follow), whatever its shape, and a track is
//! [fitted](fit), [refined](refine) with longer spectra, and [measured](measure). The mean [`profile`] along that track
//! shows its skirt and its other lines, which complete its [`description`]. All that it takes up is its [`notch`], within
//! which it is to be taken out. A [`round`] does this for the strongest first.
//!
//! All of that asks a subband only for its [`powers`]. Times are counted in spectra, and frequencies in bins.

mod axes;
mod best_track;
mod description;
mod detection;
mod fit;
mod follow;
mod maxima;
mod means;
mod measure;
mod notch;
mod peaks;
mod picture;
mod powers;
mod predictor;
mod profile;
mod refine;
mod round;
mod shape;
mod unobstructed;

pub(super) use axes::Axes;
pub(super) use best_track::{BestTrack, TrackFinder};
pub(super) use detection::Detection;
pub(super) use maxima::local_maxima;
pub(super) use means::{Cap, capped_means};
pub(super) use notch::{Notch, grown};
pub(super) use peaks::{Overview, Peak, peaks_in};
pub(crate) use picture::StripRequest;
pub(super) use picture::{powers_about, waterfall_of};
pub(super) use powers::{Noise, Powers, Rows, Strip};
pub(super) use round::Round;
pub(super) use shape::Reshaping;
