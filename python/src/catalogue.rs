//! The catalogue, and the tables of its ranking.

use std::path::PathBuf;
use std::sync::Arc;

use multibeam::cli::calls::{self, CatalogueHandle, Table};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use rayon::prelude::*;
use serde_json::Value;

use crate::arguments::{self, GivenKeywords};
use crate::searches::{SearchedRecording, SearchedWorkunit};
use crate::waiting::wait_for_pool;
use crate::waterfalls::{Scan, Waterfall};

#[pyclass(frozen)]
pub struct Catalogue(Arc<CatalogueHandle>);

/// One table of a ranking.
#[pyclass(frozen)]
pub struct Listing {
    listing: Arc<calls::Listing>,
    table: Table,
}

/// A [`calls::Column`].
#[derive(IntoPyObject)]
struct Column<'py> {
    name: &'static str,
    numbers: Bound<'py, PyArray1<f64>>,
    codes: Bound<'py, PyArray1<i32>>,
    values: Values,
}

/// What a column's codes stand for.
#[derive(IntoPyObject)]
enum Values {
    Texts(Vec<String>),
    /// Anything else, as one array.
    Json(String),
}

impl Values {
    fn new(values: Vec<Value>) -> Self {
        if !values.iter().all(Value::is_string) {
            return Self::Json(Value::Array(values).to_string());
        }
        let texts = values.into_iter().filter_map(|value| serde_json::from_value(value).ok());
        Self::Texts(texts.collect())
    }
}

#[pymethods]
impl Catalogue {
    #[new]
    fn new(path: Option<PathBuf>, reporter: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Self(wait_for_pool(reporter, move |_| CatalogueHandle::open(path.as_deref()))?.into()))
    }

    fn add(
        &self,
        recordings: Vec<SearchedRecording>,
        workunits: Vec<SearchedWorkunit>,
        keywords: GivenKeywords,
        reporter: &Bound<PyAny>,
    ) -> PyResult<()> {
        let handle = Arc::clone(&self.0);
        wait_for_pool(reporter, move |controls| {
            let recordings = Vec::from_iter(recordings.iter().map(|own| &*own.0));
            let workunits = Vec::from_iter(workunits.iter().map(|own| &*own.0));
            handle.add(&recordings, &workunits, &arguments::keywords(keywords), controls)
        })
    }

    fn collect(&self, paths: Vec<PathBuf>, keywords: GivenKeywords, reporter: &Bound<PyAny>) -> PyResult<()> {
        let handle = Arc::clone(&self.0);
        wait_for_pool(reporter, move |controls| {
            handle.collect(&paths, &arguments::keywords(keywords), controls)
        })
    }

    fn list(
        &self,
        of_candidates: bool,
        keywords: GivenKeywords,
        reporter: &Bound<PyAny>,
    ) -> PyResult<Listing> {
        let handle = Arc::clone(&self.0);
        let listing =
            wait_for_pool(reporter, move |controls| handle.list(&arguments::keywords(keywords), controls))?;
        let table = if of_candidates { Table::Candidates } else { Table::Hits };
        Ok(Listing { listing: listing.into(), table })
    }

    fn report(&self, path: PathBuf, keywords: GivenKeywords, reporter: &Bound<PyAny>) -> PyResult<()> {
        let handle = Arc::clone(&self.0);
        wait_for_pool(reporter, move |controls| {
            handle.report(&path, &arguments::keywords(keywords), controls)
        })
    }
}

#[pymethods]
impl Listing {
    fn __len__(&self) -> usize {
        self.listing.count(self.table)
    }

    /// Some rows, as an array in JSON.
    fn rows(&self, start: usize, stop: usize) -> String {
        self.listing.rows(self.table, start..stop).to_string()
    }

    fn columns<'py>(&self, reporter: &Bound<'py, PyAny>) -> PyResult<Vec<Column<'py>>> {
        let listing = Arc::clone(&self.listing);
        let table = self.table;
        let columns = wait_for_pool(reporter, move |controls| {
            let with_values = |mut column: calls::Column| {
                let values = Values::new(std::mem::take(&mut column.values));
                (column, values)
            };
            Ok(listing.columns(table, controls)?.into_par_iter().map(with_values).collect::<Vec<_>>())
        })?;
        let python = reporter.py();
        let converted = columns.into_iter().map(|(column, values)| Column {
            name: column.name,
            numbers: column.numbers.into_pyarray(python),
            codes: column.codes.into_pyarray(python),
            values,
        });
        Ok(converted.collect())
    }

    fn waterfall<'py>(&self, hit: usize, reporter: &Bound<'py, PyAny>) -> PyResult<Option<Waterfall<'py>>> {
        let listing = Arc::clone(&self.listing);
        let array = wait_for_pool(reporter, move |controls| listing.waterfall(hit, controls))?;
        Ok(array.map(|array| Waterfall::new(reporter.py(), array)))
    }

    fn scans<'py>(&self, candidate: usize, reporter: &Bound<'py, PyAny>) -> PyResult<Vec<Scan<'py>>> {
        let listing = Arc::clone(&self.listing);
        let arrays = wait_for_pool(reporter, move |controls| listing.scans(candidate, controls))?;
        Ok(arrays.into_iter().map(|array| Scan::new(reporter.py(), array)).collect())
    }
}
