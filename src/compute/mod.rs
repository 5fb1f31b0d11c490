//! What any search needs in order to compute: SIMD vectors and FFTs, OpenCL devices, threads, timing and the
//! statistics of noise. Nothing here knows what is being searched for.

pub(crate) mod backend;
pub(crate) mod complex;
pub(crate) mod cpu;
pub(crate) mod noise;
pub(crate) mod opencl;
pub(crate) mod profile;
pub(crate) mod stage_check;
pub(crate) mod statistics;
pub(crate) mod taps;
pub(crate) mod threads;
pub(crate) mod turns;
