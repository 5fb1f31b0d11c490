//! Fast transforms in single precision.
//!
//! - [`long`] makes a long power spectrum from samples, dechirping them on the way. It is built from the
//!   FFTs of [`batch`], and hands over its powers one row group at a time, as [`RowGroupPowers`]. Short
//!   FFTs are left to rustfft.
//! - [`long_dct`] takes those powers, and makes the spectrum's discrete cosine transform (DCT-II).
//!   [`short_dct`] does the same for a spectrum that is stored whole.
//! - [`padded`] makes a complex spectrum with a point at every half bin. From that, [`nearby`] makes the spectra at
//!   nearby chirp rates, and [`lag_bounds`] bounds their DCTs. [`padded_fixed`] and [`lag_bounds`] work in 16-bit
//!   integers, with the FFTs of [`fixed_batch`].

mod batch;
mod dct_summary;
mod fixed_batch;
#[cfg(test)]
mod fixed_tests;
pub(crate) mod lag_bounds;
pub(crate) mod long;
pub(crate) mod long_dct;
pub(crate) mod nearby;
pub(crate) mod padded;
pub(crate) mod padded_fixed;
mod row_group;
pub(crate) mod short_dct;
#[cfg(test)]
mod tests;
mod twiddles;

pub(crate) use dct_summary::DctSummary;
pub(crate) use row_group::{RowGroupBins, RowGroupPowers};
