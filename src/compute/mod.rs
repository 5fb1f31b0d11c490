//! What any search needs in order to compute: SIMD vectors and FFTs, OpenCL devices, threads and timing.
//! Nothing here knows what is being searched for.

pub(crate) mod complex;
pub(crate) mod cpu;
pub(crate) mod noise;
pub(crate) mod opencl;
pub(crate) mod profile;
pub(crate) mod taps;
pub(crate) mod threads;
