//! Breakthrough Listen's `.h5`: a dataset `data` of rows, products and bins, whose attributes are SIGPROC's keywords.

mod bitshuffle;
mod chunks;
#[cfg(test)]
mod tests;

use std::path::Path;

use rust_hdf5::{ByteOrder, DatatypeMessage, FileLocking, H5Dataset, H5File, Hdf5Error};

use super::keywords::{Contents, Keywords};
use super::values::ValueType;
use super::{Filterbank, Shape, Storage};
use crate::error::InputError;
use chunks::Chunks;
pub(super) use chunks::KEPT_BYTES;

const DATA: &str = "data";
const NUMBERS: [&str; 9] =
    ["fch1", "foff", "tsamp", "tstart", "src_raj", "src_dej", "telescope_id", "barycentric", "nfpc"];

/// A row, a product, and a place among the bins in the file's order.
type Place = [usize; 3];

pub(super) fn open(path: &Path) -> Result<Filterbank, InputError> {
    let rows = Rows::open(path)?;
    let data = &rows.data;
    let dimensions = data.shape().map_err(invalid(DATA))?;
    let [rows, products, bins] = three(&dimensions)?;
    let contents = Contents {
        shape: Shape { rows, products, bins },
        value_type: value_type(data)?.0,
        storage: Storage::Hdf5,
    };
    keywords(data)?.describe(path, contents)
}

fn keywords(data: &H5Dataset) -> Result<Keywords, InputError> {
    let mut keywords = Keywords::default();
    for name in data.attr_names().map_err(invalid("the attributes of data"))? {
        let attribute = || data.attr(&name).map_err(invalid(&name));
        if name == "source_name" {
            keywords.source_name = attribute()?.read_strings_lossy().map_err(invalid(&name))?.pop();
        } else if NUMBERS.contains(&name.as_str()) {
            let attribute = attribute()?;
            let whole =
                || attribute.read_numeric_as::<i64>().map(|values| values.first().map(|&value| value as f64));
            let value = attribute.read_numeric_as::<f64>().map(|values| values.first().copied());
            if let Some(value) = value.or_else(|_| whole()).map_err(invalid(&name))? {
                keywords.numbers.insert(name, value);
            }
        }
    }
    Ok(keywords)
}

fn three(dimensions: &[u64]) -> Result<[usize; 3], InputError> {
    let sizes = <[u64; 3]>::try_from(dimensions).map_err(|_| {
        InputError::new(
            DATA,
            format!("has the shape {dimensions:?}, but needs times, products and frequencies"),
        )
    })?;
    Ok(sizes.map(|size| usize::try_from(size).unwrap_or(usize::MAX)))
}

fn value_type(data: &H5Dataset) -> Result<(ValueType, ByteOrder), InputError> {
    use DatatypeMessage::{FixedPoint, FloatingPoint};
    match data.datatype().map_err(invalid(DATA))? {
        FloatingPoint { size: size @ (4 | 8), byte_order, .. } => {
            Ok((ValueType::Float(8 * size as usize), byte_order))
        }
        FixedPoint { size: size @ (1 | 2 | 4), signed, byte_order, .. } => {
            let of_bits = if signed { ValueType::Signed } else { ValueType::Unsigned };
            Ok((of_bits(8 * size as usize), byte_order))
        }
        _ => Err(InputError::new(DATA, "must hold floats of 32 or 64 bits, or integers of 8, 16 or 32")),
    }
}

fn invalid(field: &str) -> impl Fn(Hdf5Error) -> InputError {
    move |error| InputError::new(field, error.to_string())
}

/// An open file.
pub(super) struct Rows {
    data: H5Dataset,
    value_type: ValueType,
    /// It is present if the values are in chunks that we decode ourselves.
    chunks: Option<Chunks>,
    _file: H5File,
}

impl Rows {
    pub fn open(path: &Path) -> Result<Self, InputError> {
        // Archives are often on file systems that have no locks.
        let file = H5File::options().locking(FileLocking::Disabled).open(path).map_err(invalid("HDF5"))?;
        let data = file.dataset(DATA).map_err(|error| {
            InputError::new(DATA, format!("a filterbank has this dataset, but it cannot be opened: {error}"))
        })?;
        let (value_type, byte_order) = value_type(&data)?;
        let chunks = match data.chunk_dims() {
            Some(dimensions) => Some(Chunks::new(&data, three(&dimensions)?, value_type)?),
            None => None,
        };
        let chunks = chunks.filter(|_| byte_order == ByteOrder::LittleEndian);
        Ok(Self { data, value_type, chunks, _file: file })
    }

    /// Fills `out` with the values of one row and product, from this place on.
    pub fn read(&mut self, [row, product, mut first]: Place, mut out: &mut [f32]) -> Result<(), InputError> {
        while !out.is_empty() {
            let place = [row, product, first];
            let count = self.chunks.as_ref().map_or(out.len(), |chunks| chunks.left_at(place).min(out.len()));
            let (piece, rest) = out.split_at_mut(count);
            let is_read = match &mut self.chunks {
                Some(chunks) => chunks.read(&self.data, place, piece)?,
                None => false,
            };
            if !is_read {
                self.read_plainly(place, piece)?;
            }
            first += count;
            out = rest;
        }
        Ok(())
    }

    /// This serves any layout, and gives the fill value where nothing was written. But it keeps no chunk for later.
    fn read_plainly(&self, place: Place, out: &mut [f32]) -> Result<(), InputError> {
        let starts = place.map(|index| index as u64);
        let counts = [1, 1, out.len() as u64];
        let failed = |error| invalid(&format!("the chunk of data at {place:?}"))(error);
        match self.value_type {
            ValueType::Float(32) => {
                out.copy_from_slice(&self.data.read_numeric_slice_as(&starts, &counts).map_err(failed)?);
            }
            ValueType::Float(_) => {
                let values: Vec<f64> = self.data.read_numeric_slice_as(&starts, &counts).map_err(failed)?;
                out.iter_mut().zip(values).for_each(|(out, value)| *out = value as f32);
            }
            _ => {
                let values: Vec<i64> = self.data.read_numeric_slice_as(&starts, &counts).map_err(failed)?;
                out.iter_mut().zip(values).for_each(|(out, value)| *out = value as f32);
            }
        }
        Ok(())
    }
}
