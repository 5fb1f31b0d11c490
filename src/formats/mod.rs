//! The files that we read and write, and the plain data in them. Nothing here searches.

pub(crate) mod checkpoint;
pub(crate) mod checksum;
pub(crate) mod file;
pub(crate) mod hit_table;
pub(crate) mod origin;
pub(crate) mod recording;
pub(crate) mod result;
pub(crate) mod shared_slice;
pub(crate) mod signal;
pub(crate) mod spectra;
pub(crate) mod survey;
pub(crate) mod time;
pub(crate) mod workunit;
pub(crate) mod xml;
