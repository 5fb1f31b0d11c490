//! Turns a call's failure into an exception.

use multibeam::cli::calls::Failure;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

pyo3::import_exception!(multibeam._errors, Error);
pyo3::import_exception!(multibeam._errors, InputError);
pyo3::import_exception!(multibeam._errors, DeviceError);

pub fn exception(failure: Failure) -> PyErr {
    match failure {
        Failure::Input(message) => InputError::new_err(message),
        Failure::File(error) => error.into(),
        Failure::Device(message) => DeviceError::new_err(message),
        Failure::Interrupted => PyKeyboardInterrupt::new_err(()),
        Failure::Other(message) => Error::new_err(message),
    }
}
