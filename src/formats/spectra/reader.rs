//! Fetches a filterbank's values.

use super::{Filterbank, Storage, sigproc};
use crate::error::{Error, InputError};

/// Each thread needs its own. It is quickest if no bin is read twice, and the band is read from one end to the other.
pub(crate) struct Reader<'a> {
    filterbank: &'a Filterbank,
    source: Source<'a>,
}

enum Source<'a> {
    Sigproc(sigproc::Rows),
    #[cfg(feature = "hdf5")]
    Hdf5(Box<super::hdf5::Rows>),
    Memory(&'a [f32]),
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
            Storage::Memory(ref powers) => Source::Memory(powers),
        };
        Ok(Self { filterbank, source })
    }

    /// The most memory that one keeps.
    pub fn kept_bytes(filterbank: &Filterbank) -> u64 {
        match filterbank.storage {
            Storage::Sigproc { .. } | Storage::Memory(_) => 0,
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
        let before = (row * shape.products + product) as u64 * shape.bins as u64;
        match &mut self.source {
            Source::Memory(powers) => {
                if let Some(index) = copy_finite(&powers[before as usize + first..], out) {
                    let product = if shape.products > 1 { format!("{product}, ") } else { String::new() };
                    let name = format!("powers[{row}, {product}{}]", first + index);
                    let cause = format!(
                        "is {}, but must be finite in single precision: a 0 marks a value as lost",
                        out[index]
                    );
                    return Err(InputError::new(name, cause).in_file(path));
                }
            }
            Source::Sigproc(rows) => {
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

/// Fills `out`, and gives the index of the first value that is not finite. A pass of its own would slow a search by 5%.
fn copy_finite(values: &[f32], out: &mut [f32]) -> Option<usize> {
    // Zero times a finite value has no bit set but its sign.
    let mut bits = 0;
    for (out, &value) in out.iter_mut().zip(values) {
        *out = value;
        bits |= (0.0 * value).to_bits();
    }
    if f32::from_bits(bits) == 0.0 { None } else { out.iter().position(|value| !value.is_finite()) }
}
