//! SIMD vectors, and the dechirping and FFTs that are written on them.

pub(crate) mod aligned;
#[cfg(target_arch = "x86_64")]
pub(crate) mod avx512;
pub(crate) mod dechirp;
pub(crate) mod fused;
mod instruction_set;
pub(crate) mod lanes;
pub(crate) mod lanewise;
pub(crate) mod width;

pub(crate) use instruction_set::{CpuFeatures, InstructionSet};
