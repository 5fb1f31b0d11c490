//! A filterbank, described for people.

use serde::Serialize;

use super::{Filterbank, Reader};
use crate::error::Error;

/// This many values are shown from each end of the file.
const SHOWN_VALUES: usize = 4;

/// What `inspect` shows of the spectra themselves.
#[derive(Serialize)]
pub(crate) struct Summary {
    pub value_type: String,
    pub spectra: usize,
    pub spectrum_s: f64,
    pub products: usize,
    pub bins: usize,
    pub bin_hz: f64,
    /// The centres of its lowest and its highest bin.
    pub frequencies_hz: [f64; 2],
    /// Whether the file has its highest frequency first.
    pub falling: bool,
    pub coarse_bins: Option<usize>,
    /// These two are in the file's order, so that they can be compared with what another program reads.
    pub first_values: Vec<f32>,
    pub last_values: Vec<f32>,
}

impl Filterbank {
    pub fn summary(&self) -> Result<Summary, Error> {
        let shape = self.shape;
        let count = SHOWN_VALUES.min(shape.bins);
        let mut reader = Reader::new(self)?;
        let mut values_from = |row: usize, product: usize, place: usize| {
            let mut values = vec![0.0; count];
            for (value, place) in values.chunks_mut(1).zip(place..) {
                reader.read(row, product, self.in_other_order(place), value)?;
            }
            Ok::<_, Error>(values)
        };
        Ok(Summary {
            value_type: self.value_type.to_string(),
            spectra: shape.rows,
            spectrum_s: self.row_s,
            products: shape.products,
            bins: shape.bins,
            bin_hz: self.bin_hz,
            frequencies_hz: [self.lowest_hz, self.lowest_hz + (shape.bins - 1) as f64 * self.bin_hz],
            falling: self.is_falling,
            coarse_bins: self.coarse_bins,
            first_values: values_from(0, 0, 0)?,
            last_values: values_from(shape.rows - 1, shape.products - 1, shape.bins - count)?,
        })
    }
}
