//! Cuts a recording's channel into narrow subbands that overlap, have flat noise, and are free of aliases.
//!
//! ```text
//!   channel     |------------------------------------------------|
//!   subband 0  /‾‾‾‾‾‾‾‾‾‾‾‾‾\         subband 2
//!                subband 1  /‾‾‾‾‾‾‾‾‾‾‾‾‾\‾‾‾‾‾‾‾‾‾‾‾‾\ …
//!   own ranges  |-----0-----|-----1------|-----2-----|-----3-----|
//! ```
//!
//! The subbands' *own ranges* tile the channel. Each subband is sampled a fifteenth faster than its own range is
//! wide, which leaves a margin on both sides. The inner part of a margin is flat, and in the outer part the
//! signal fades into made-up noise.
//!
//! The [`bank`] works by overlap-save: one long FFT of each *block* of the channel, and a short inverse FFT of each
//! subband's bins. Before that, a sample of the blocks gives the [`noise_shape`], from which each subband gets a
//! [`filter`] that flattens it. Together those are the [`design`]. In a [`pass`], [`input`] reads the blocks, and
//! fades out the samples that [`losses`] finds. Each subband's [`output`] fills those with noise.
//!
//! A search may then follow a subband's strong [`carriers`], and [`replace`] them or anything else by noise. It may
//! also measure the [`steadiness`] of the noise, to flatten it in time.

pub(crate) mod bank;
pub(crate) mod carriers;
pub(crate) mod design;
pub(crate) mod filter;
mod input;
pub(crate) mod losses;
mod noise_shape;
pub(crate) mod output;
pub(crate) mod pass;
pub(crate) mod ranges;
pub(crate) mod remarks;
pub(crate) mod replace;
pub(crate) mod selection;
pub(crate) mod steadiness;
mod subbands;
#[cfg(test)]
mod tests;

pub(crate) use subbands::{ALIGNMENT, BLOCK, FLAT_MARGIN, HOP, REACH, Subbands};
