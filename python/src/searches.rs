//! The two searches, and what they hand back.

use std::path::PathBuf;
use std::sync::Arc;

use multibeam::SearchResult;
use multibeam::cli::calls;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arguments::{self, GivenKeywords, GivenSource};
use crate::errors::exception;
use crate::waiting::wait_for;
use crate::waterfalls::Waterfall;

#[pyclass(frozen, from_py_object, module = "multibeam._native")]
#[derive(Clone)]
pub struct SearchedRecording(pub Arc<calls::SearchedRecording>);

#[pyclass(frozen, from_py_object, module = "multibeam._native")]
#[derive(Clone)]
pub struct SearchedWorkunit(pub Arc<calls::SearchedWorkunit>);

#[pymethods]
impl SearchedRecording {
    #[new]
    fn unpickle(json: String, bytes: Option<&[u8]>) -> PyResult<Self> {
        Ok(Self(calls::SearchedRecording::from_bytes(json, bytes).map_err(exception)?.into()))
    }

    fn __getnewargs__(&self) -> PyResult<(String, Option<Vec<u8>>)> {
        Ok((self.json(), self.0.to_bytes().map_err(exception)?))
    }

    fn json(&self) -> String {
        self.0.json.clone()
    }

    fn waterfall<'py>(&self, python: Python<'py>, hit: usize) -> Option<Waterfall<'py>> {
        self.0.waterfall(hit).map(|array| Waterfall::new(python, array))
    }
}

#[pymethods]
impl SearchedWorkunit {
    #[new]
    fn unpickle(json: &str, bytes: &[u8]) -> PyResult<Self> {
        let result = SearchResult::from_bytes(bytes).map_err(|error| exception(error.into()))?;
        Ok(Self(calls::SearchedWorkunit { json: parsed(json)?, result }.into()))
    }

    fn __getnewargs__(&self) -> (String, Vec<u8>) {
        (self.json(), self.to_bytes())
    }

    fn json(&self) -> String {
        self.0.json.to_string()
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.0.result.to_bytes()
    }
}

fn parsed(json: &str) -> PyResult<serde_json::Value> {
    serde_json::from_str(json).map_err(|error| PyValueError::new_err(error.to_string()))
}

#[pyfunction]
pub fn tones(
    sources: Vec<GivenSource>,
    keywords: GivenKeywords,
    reporter: &Bound<PyAny>,
) -> PyResult<Vec<SearchedRecording>> {
    let sources = arguments::sources(sources)?;
    let keywords = arguments::keywords(keywords);
    let searched = wait_for(reporter, move |controls| calls::tones(sources, &keywords, controls))?;
    Ok(searched.into_iter().map(|own| SearchedRecording(own.into())).collect())
}

#[pyfunction]
pub fn run(
    sources: Vec<GivenSource>,
    keywords: GivenKeywords,
    reporter: &Bound<PyAny>,
) -> PyResult<Vec<SearchedWorkunit>> {
    let sources = arguments::sources(sources)?;
    let keywords = arguments::keywords(keywords);
    let searched = wait_for(reporter, move |controls| calls::run(sources, &keywords, controls))?;
    Ok(searched.into_iter().map(|own| SearchedWorkunit(own.into())).collect())
}

#[pyfunction]
pub fn write_results(
    searched: Vec<SearchedWorkunit>,
    path: PathBuf,
    reporter: &Bound<PyAny>,
) -> PyResult<()> {
    wait_for(reporter, move |_| {
        calls::write_results(&Vec::from_iter(searched.iter().map(|own| &*own.0)), &path)
    })
}
