//! SIMD vectors of floats and of complex numbers, and aligned memory to hold them.
//!
//! A *lane* is one element of a vector. Most code uses `fearless_simd`'s vectors of [`LANES`] floats
//! directly. The long transforms use [`VectorOps`], whose vectors are each one register wide.

mod aligned;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod complex_vector;
mod fixed_vector;
mod halves;
mod ops;
mod transpose;

pub(crate) use aligned::{AlignedBuffer, CacheLine, LANES};
#[cfg(target_arch = "x86_64")]
pub(crate) use avx512::Avx512;
pub(crate) use complex_vector::ComplexVector;
pub(crate) use fixed_vector::{Factor, FixedVector, PRODUCT_GAIN, ROUNDER, splat_halves};
pub(crate) use ops::{MAX_LANES, PortableOps, VectorOps, vectorized};
pub(crate) use transpose::transpose;
