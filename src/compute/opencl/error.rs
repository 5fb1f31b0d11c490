//! OpenCL's failures as the library's errors.

use opencl3::error_codes::ClError;

use crate::error::Error;

/// Makes an OpenCL error code into an [`Error`] that says what was being done.
pub(super) fn failed(action: &str) -> impl Fn(ClError) -> Error {
    move |code| Error::Device(format!("{action} failed with {code}"))
}

/// Unwraps the result of opening a device in a test. If the machine has no device, it returns `None` and
/// prints `SKIPPED` where the test harness cannot hide it. A run with the corpus may skip nothing, and
/// panics.
#[cfg(test)]
pub(crate) fn unless_skipped<T>(opened: Result<T, Error>) -> Option<T> {
    use std::io::Write;

    match opened {
        Err(Error::NoDevice(cause)) if std::env::var_os("MULTIBEAM_CORPUS").is_none() => {
            std::io::stderr().write_all(format!("SKIPPED: {cause}\n").as_bytes()).unwrap();
            None
        }
        opened => Some(opened.unwrap()),
    }
}
