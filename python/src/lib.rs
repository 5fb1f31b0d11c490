//! `multibeam._native`, which carries the library's [calls](multibeam::cli::calls) over to Python. What users see is in
//! `../multibeam/`.

mod arguments;
mod catalogue;
mod errors;
mod messages;
mod searches;
mod waiting;
mod waterfalls;

use std::ffi::OsString;
use std::process::Command;

use multibeam::cli::calls::{self, Call};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// Runs the `multibeam` command. `python` is the interpreter, with which it can start itself again.
#[pyfunction]
fn command(words: Vec<OsString>, python: OsString) -> u8 {
    let launcher = || {
        let mut command = Command::new(&python);
        command.args(["-m", "multibeam"]);
        Ok(command)
    };
    // SAFETY: only `__main__.py` calls this, and it imports nothing that starts a thread.
    unsafe { multibeam::cli::main_with(&words, &launcher) }
}

/// The keywords of a call, each with its help.
#[pyfunction]
fn keywords(call: &str) -> PyResult<Vec<(String, String)>> {
    let call = match call {
        "tones" => Call::Tones,
        "run" => Call::Run,
        "cut" => Call::Cut,
        "collect" => Call::Collect,
        "list" => Call::List,
        "report" => Call::Report,
        _ => return Err(PyValueError::new_err(format!("there is no call {call}"))),
    };
    Ok(call.keywords())
}

#[pyfunction]
fn track_at(span_s: [f64; 2], knots_hz: Vec<f64>, times_s: Vec<f64>) -> PyResult<Vec<f64>> {
    calls::track_at(span_s, knots_hz, &times_s).ok_or_else(|| PyValueError::new_err("the track is damaged"))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::catalogue::{Catalogue, Listing};
    #[pymodule_export]
    use super::searches::{SearchedRecording, SearchedWorkunit, run, tones, write_results};
    #[pymodule_export]
    use super::{command, keywords, track_at};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
