//! What any search needs on a CPU: SIMD vectors, dechirping, FFTs and DCTs, and a timer for stages.
//!
//! Nothing here knows what is searched for. The transforms work in single precision, and their last bits
//! differ between instruction sets.

pub(crate) mod dechirp;
pub(crate) mod fft;
mod instruction_set;
mod large_buffer;
mod maximum;
pub(crate) mod simd;
mod stage_timer;

pub(crate) use instruction_set::{CpuFeatures, InstructionSet};
pub(crate) use large_buffer::large_buffer;
pub(crate) use maximum::{highest, index_of_highest};
pub(crate) use stage_timer::StageTimer;
