//! Adds up a map of cells along every straight track, and gives the highest score of each block of tracks. It knows
//! nothing of where the cells come from.
//!
//! A [`map`] is what it adds up, and a [`tree`] says how. The [`cpu`] and an [`opencl`] device do that in 16-bit integers,
//! and only say where the host should look. [`plain`] is their twin in floats.

mod batches;
pub(super) mod cpu;
pub(super) mod cpu_rows;
pub(super) mod kernels;
pub(super) mod map;
pub(super) mod opencl;
pub(super) mod plain;
pub(super) mod tree;
