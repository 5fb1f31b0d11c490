//! Follows strong carriers. In a [`spectrogram`] each is a [ridge](ridges), along which it can be replaced by noise.

pub(crate) mod ridges;
pub(crate) mod spectrogram;
