//! Takes keywords and inputs from Python, which has brought them into these few forms.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::panic::RefUnwindSafe;
use std::path::PathBuf;

use multibeam::Complex32;
use multibeam::cli::calls::{Keyword, SharedSlice, Source, Spectra, Value};
use numpy::{Element, PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

#[derive(FromPyObject)]
pub enum GivenValue {
    Switch(bool),
    Text(OsString),
    List(Vec<GivenValue>),
}

pub type GivenKeywords = BTreeMap<String, GivenValue>;

#[derive(FromPyObject)]
pub enum GivenSource<'py> {
    Bytes(Bound<'py, PyBytes>),
    Samples {
        /// Its shape is `[polarisation, time]`.
        samples: Bound<'py, PyArrayDyn<Complex32>>,
        name: Option<String>,
    },
    Spectra {
        /// Its shape is `[row, product, bin]`.
        powers: Bound<'py, PyArrayDyn<f32>>,
        first_hz: f64,
        bin_hz: f64,
        spectrum_s: f64,
        header: BTreeMap<String, f64>,
        were_signed: bool,
        target: Option<String>,
        name: Option<String>,
    },
    Paths(Vec<PathBuf>),
}

/// An array's values, which any thread may read without the interpreter's lock.
struct BorrowedArray<T> {
    /// While it is held, numpy neither frees nor moves the values.
    _array: Py<PyArrayDyn<T>>,
    values: *const [T],
}

// SAFETY: the values are only read, and a `Py` may be dropped on any thread.
unsafe impl<T: Sync> Send for BorrowedArray<T> {}
// SAFETY: the same.
unsafe impl<T: Sync> Sync for BorrowedArray<T> {}
// Since they are only read, no panic can leave them half changed.
impl<T> RefUnwindSafe for BorrowedArray<T> {}

impl<T> AsRef<[T]> for BorrowedArray<T> {
    fn as_ref(&self) -> &[T] {
        // SAFETY: the array is alive. As with numpy's own functions, no other thread may write to it during the call.
        unsafe { &*self.values }
    }
}

fn borrow<T: Element + 'static>(array: &Bound<PyArrayDyn<T>>) -> PyResult<SharedSlice<T>> {
    if !array.is_c_contiguous() {
        return Err(PyValueError::new_err("the array is not in C's order"));
    }
    let values: *const [T] = array.try_readonly()?.as_slice()?;
    Ok(SharedSlice::new(BorrowedArray { _array: array.clone().unbind(), values }))
}

impl From<GivenValue> for Value {
    fn from(value: GivenValue) -> Self {
        match value {
            GivenValue::Switch(is_on) => Self::Switch(is_on),
            GivenValue::Text(text) => Self::Text(text),
            GivenValue::List(values) => Self::List(values.into_iter().map(Into::into).collect()),
        }
    }
}

pub fn keywords(given: GivenKeywords) -> Vec<Keyword> {
    given.into_iter().map(|(name, value)| (name, value.into())).collect()
}

pub fn sources(given: Vec<GivenSource>) -> PyResult<Vec<Source>> {
    given.into_iter().map(source).collect()
}

fn source(given: GivenSource) -> PyResult<Source> {
    Ok(match given {
        GivenSource::Paths(paths) => Source::Paths(paths),
        GivenSource::Bytes(bytes) => Source::Bytes(bytes.as_bytes().to_vec()),
        GivenSource::Samples { samples, name } => {
            Source::Samples { samples: borrow(&samples)?, polarisations: samples.shape()[0], name }
        }
        GivenSource::Spectra { powers, first_hz, bin_hz, spectrum_s, header, were_signed, target, name } => {
            let shape = powers.shape().try_into()?;
            let powers = borrow(&powers)?;
            let spectra = Spectra {
                powers,
                shape,
                first_hz,
                bin_hz,
                spectrum_s,
                were_signed,
                keywords: header,
                target,
            };
            Source::Spectra { spectra, name }
        }
    })
}
