//! Filterbank files, which hold *spectra*: powers that have been averaged in time, and have no phases.
//!
//! [`sigproc`] and `hdf5` read a header as [`keywords`], which mean the same in both. A [`Reader`] fetches the
//! [`values`]. A *row* is one spectrum in time, and it has a *bin* for each frequency in each of its *products*. Whatever
//! the file's order, bins are counted here from the lowest frequency up.

#[cfg(feature = "hdf5")]
mod hdf5;
mod in_memory;
mod keywords;
mod reader;
pub(crate) mod sigproc;
mod summary;
mod values;

use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::formats::origin::Origin;
use crate::formats::shared_slice::SharedSlice;
pub use in_memory::Spectra;
pub(crate) use reader::Reader;
pub(crate) use summary::Summary;
use values::ValueType;

const HDF5_SIGNATURE: &[u8] = b"\x89HDF\r\n\x1a\n";

/// A filterbank file whose header has been read and checked.
#[derive(Clone, Debug)]
pub(crate) struct Filterbank {
    pub path: PathBuf,
    pub shape: Shape,
    /// The centre of its lowest bin.
    pub lowest_hz: f64,
    pub bin_hz: f64,
    pub row_s: f64,
    /// The bins of one of the telescope's coarse channels, if the file states that.
    pub coarse_bins: Option<usize>,
    /// Whether the file has its highest frequency first.
    pub is_falling: bool,
    pub start_jd: Option<f64>,
    /// Right ascension in hours, and declination in degrees.
    pub pointing: Option<[f64; 2]>,
    pub origin: Origin,
    pub warnings: Vec<String>,
    value_type: ValueType,
    storage: Storage,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub rows: usize,
    pub products: usize,
    pub bins: usize,
}

#[derive(Clone, Debug)]
enum Storage {
    Sigproc {
        first_byte: u64,
    },
    #[cfg(feature = "hdf5")]
    Hdf5,
    Memory(SharedSlice<f32>),
}

/// Whether a file that starts with these bytes is in a format of filterbanks.
pub(crate) fn has_signature(start: &[u8]) -> bool {
    start.starts_with(sigproc::SIGNATURE) || start.starts_with(HDF5_SIGNATURE)
}

impl Filterbank {
    /// `start` are the file's first bytes, which must have a [signature](has_signature).
    pub fn open(path: &Path, start: &[u8]) -> Result<Self, Error> {
        if start.starts_with(sigproc::SIGNATURE) {
            return sigproc::open(path);
        }
        #[cfg(feature = "hdf5")]
        return hdf5::open(path).map_err(|error| error.in_file(path));
        #[cfg(not(feature = "hdf5"))]
        Err(crate::error::InputError::new("file type", "is HDF5, but this build lacks the feature `hdf5`")
            .in_file(path))
    }

    pub fn format(&self) -> &'static str {
        match self.storage {
            Storage::Sigproc { .. } => "SIGPROC filterbank",
            #[cfg(feature = "hdf5")]
            Storage::Hdf5 => "HDF5 filterbank",
            Storage::Memory(_) => "spectra in memory",
        }
    }

    /// The frequency of bin number `bins / 2`, which is where a transform has the centre of its band.
    pub fn center_hz(&self) -> f64 {
        self.lowest_hz + self.in_other_order(self.shape.bins / 2) as f64 * self.bin_hz
    }

    /// Turns a bin's number into its place in the file, and the other way round.
    pub fn in_other_order(&self, bin: usize) -> usize {
        if self.is_falling { self.shape.bins - 1 - bin } else { bin }
    }

    /// Whether it has so few bits that noise often gives a value of 0. Otherwise a 0 is one that a tool has flagged.
    pub fn has_true_zeros(&self) -> bool {
        self.value_type.bits() < 8 || self.value_type.is_signed_integer()
    }
}
