//! The back ends. Each dechirps a subband's samples, makes a map of their powers at each chirp rate, and has the
//! [stack](crate::tones::stack) add it up.

pub(super) mod cpu;
mod cpu_cells;
mod interface;
mod kernels;
pub(super) mod known_answer;
pub(super) mod opencl;
mod opencl_cells;
pub(super) mod plain;
#[cfg(test)]
mod tests;

pub(super) use interface::{SampleSource, Screen};
