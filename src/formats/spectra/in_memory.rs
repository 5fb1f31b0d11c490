//! Spectra that are in memory, and have no file.

use std::collections::BTreeMap;
use std::path::Path;

use super::keywords::{Axes, Contents, Keywords};
use super::values::ValueType;
use super::{Filterbank, Shape, Storage};
use crate::error::{Error, InputError};
use crate::formats::file;
use crate::formats::shared_slice::SharedSlice;

/// Powers, with what a filterbank's header would say of them.
#[derive(Debug)]
pub struct Spectra {
    /// `powers[row][product][bin]`. A 0 is a value that has been flagged, and a search fails at one that is not finite.
    pub powers: SharedSlice<f32>,
    /// How many rows, products and bins there are.
    pub shape: [usize; 3],
    /// The centre of a row's first bin.
    pub first_hz: f64,
    /// The step to the next bin, which may be negative.
    pub bin_hz: f64,
    /// The time from one row to the next.
    pub spectrum_s: f64,
    /// Whether they were signed integers, among which a 0 is no flag.
    pub were_signed: bool,
    /// Any of SIGPROC's other keywords. `src_raj` is in hours, and `src_dej` in degrees.
    pub keywords: BTreeMap<String, f64>,
    /// What the telescope pointed at.
    pub target: Option<String>,
}

impl Filterbank {
    pub fn in_memory(spectra: Spectra) -> Result<Self, Error> {
        let path = Path::new(file::IN_MEMORY);
        Self::describe_spectra(path, spectra).map_err(|error| error.in_file(path))
    }

    fn describe_spectra(path: &Path, spectra: Spectra) -> Result<Self, InputError> {
        let [rows, products, bins] = spectra.shape;
        let shape = Shape { rows, products, bins };
        if shape.check().is_err() || rows * products * bins != spectra.powers.len() {
            let cause = format!("has the shape {:?}, but needs rows of 1, 2 or 4 products", spectra.shape);
            return Err(InputError::new("powers", cause));
        }
        let mut keywords = Keywords { numbers: spectra.keywords, source_name: spectra.target };
        let named =
            [("first_hz", spectra.first_hz), ("bin_hz", spectra.bin_hz), ("spectrum_s", spectra.spectrum_s)];
        keywords.numbers.extend(named.map(|(name, value)| (name.to_owned(), value)));
        let axes = Axes::read(&keywords, named.map(|(name, _)| name), 1.0)?;
        let value_type = if spectra.were_signed { ValueType::Signed(32) } else { ValueType::Float(32) };
        let contents = Contents { shape, value_type, storage: Storage::Memory(spectra.powers) };
        Ok(keywords.describe_on(axes, path, contents))
    }

    /// Its values, if they are in memory.
    pub fn powers(&self) -> Option<&[f32]> {
        match &self.storage {
            Storage::Memory(powers) => Some(powers),
            _ => None,
        }
    }
}
