//! Decides which of a back end's high scores are tones, and describes them.
//!
//! The host works out the [best track](best_track) of each block that may hold a hit. A track that does not owe its
//! score to a better one is [fitted](fit) and [accepted](accept), and gets a [`notch`], within which it is to be taken
//! out. All of that asks a subband only for its [`powers`] along a track.

mod accept;
mod best_track;
mod detection;
mod fit;
mod flank;
mod line;
mod notch;
mod powers;

pub(super) use accept::accept;
pub(super) use best_track::{BestTrack, TrackFinder};
pub(super) use detection::{Axes, Detection};
pub(super) use notch::{Notch, grown};
pub(super) use powers::{Corridor, Noise, Powers};
