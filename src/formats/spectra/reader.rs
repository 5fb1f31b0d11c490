//! Fetches a filterbank's values.

use super::{Filterbank, Storage, sigproc};
use crate::error::Error;

/// Each thread needs its own. It is quickest if no bin is read twice, and the band is read from one end to the other.
pub(crate) struct Reader<'a> {
    filterbank: &'a Filterbank,
    source: Source,
}

enum Source {
    Sigproc(sigproc::Rows),
    #[cfg(feature = "hdf5")]
    Hdf5(Box<super::hdf5::Rows>),
}

impl<'a> Reader<'a> {
    pub fn new(filterbank: &'a Filterbank) -> Result<Self, Error> {
        let path = &filterbank.path;
        let source = match filterbank.storage {
            Storage::Sigproc { first_byte } => {
                let rows = sigproc::Rows::open(path, first_byte);
                Source::Sigproc(rows.map_err(|source| Error::Read { path: path.clone(), source })?)
            }
            #[cfg(feature = "hdf5")]
            Storage::Hdf5 => {
                Source::Hdf5(Box::new(super::hdf5::Rows::open(path).map_err(|error| error.in_file(path))?))
            }
        };
        Ok(Self { filterbank, source })
    }

    /// The most memory that one keeps.
    pub fn kept_bytes(filterbank: &Filterbank) -> u64 {
        match filterbank.storage {
            Storage::Sigproc { .. } => 0,
            #[cfg(feature = "hdf5")]
            Storage::Hdf5 => super::hdf5::KEPT_BYTES as u64,
        }
    }

    /// Fills `out` with one product of a row, from this bin up. All of those bins must be in the file.
    pub fn read(
        &mut self,
        row: usize,
        product: usize,
        lowest_bin: usize,
        out: &mut [f32],
    ) -> Result<(), Error> {
        let Filterbank { path, shape, is_falling, value_type, .. } = self.filterbank;
        let first = if *is_falling { shape.bins - lowest_bin - out.len() } else { lowest_bin };
        match &mut self.source {
            Source::Sigproc(rows) => {
                let before = (row * shape.products + product) as u64 * shape.bins as u64;
                rows.read(*value_type, before + first as u64, out)
                    .map_err(|source| Error::Read { path: path.clone(), source })?;
            }
            #[cfg(feature = "hdf5")]
            Source::Hdf5(rows) => {
                rows.read([row, product, first], out).map_err(|error| error.in_file(path))?
            }
        }
        if *is_falling {
            out.reverse();
        }
        Ok(())
    }
}
