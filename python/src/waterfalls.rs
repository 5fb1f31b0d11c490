//! Waterfalls as numpy's arrays.

use multibeam::cli::calls::{ScanArray, WaterfallArray};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

/// It becomes a dictionary. The rows of its power follow each other.
#[derive(IntoPyObject)]
pub struct Waterfall<'py> {
    power: Bound<'py, PyArray1<f32>>,
    times_s: Bound<'py, PyArray1<f64>>,
    offsets_hz: Bound<'py, PyArray1<f64>>,
    middle_hz: Bound<'py, PyArray1<f64>>,
}

#[derive(IntoPyObject)]
pub struct Scan<'py> {
    scan: String,
    target: Option<String>,
    pointing: &'static str,
    verdict: String,
    waterfall: Option<Waterfall<'py>>,
}

impl<'py> Waterfall<'py> {
    pub fn new(python: Python<'py>, array: WaterfallArray) -> Self {
        Self {
            power: array.power.into_pyarray(python),
            times_s: array.times_s.into_pyarray(python),
            offsets_hz: array.offsets_hz.into_pyarray(python),
            middle_hz: array.middle_hz.into_pyarray(python),
        }
    }
}

impl<'py> Scan<'py> {
    pub fn new(python: Python<'py>, array: ScanArray) -> Self {
        let ScanArray { scan, target, pointing, verdict, waterfall } = array;
        Self { scan, target, pointing, verdict, waterfall: waterfall.map(|own| Waterfall::new(python, own)) }
    }
}
