//! The back ends. Each dechirps a subband's samples, makes a map of their powers at each chirp rate, and has the
//! [stack](crate::tones::stack) add it up. It also takes the leads through the first step of their follow-up.

pub(super) mod cpu;
mod cpu_cells;
mod cpu_series;
mod interface;
mod kernels;
pub(super) mod known_answer;
pub(super) mod opencl;
mod opencl_cells;
mod opencl_series;
pub(super) mod plain;
mod short_track;
#[cfg(test)]
mod tests;

pub(super) use interface::{SampleSource, Screen};
