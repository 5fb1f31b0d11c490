//! Takes a channel through the filter bank, and gives a [`group`] of its subbands.
//!
//! Time is cut into *chunks*. Their size follows from the geometry alone, so the samples do not depend on the threads, the
//! group or the shard. The [`host`] can cut any chunk. A [`device`] that keeps the subbands cuts those in which no sample is
//! lost, which is nearly all. Both take [`notes`] of what they see.

mod device;
mod fill;
mod group;
mod host;
mod kernels;
mod launches;
mod notes;
mod relay;
#[cfg(test)]
mod tests;

pub(super) use device::DeviceCutter;
pub(super) use fill::Filler;
pub(super) use group::{Cut, CutSubband};
pub(super) use launches::Sizes;
pub(super) use notes::Learnt;
