//! Workunits: a header that defines a search, and the samples to search.

pub(crate) mod header;
pub(crate) mod payload;
pub(crate) mod template;

use std::path::{Path, PathBuf};

use num_complex::Complex32;

use crate::error::{Error, InputError};
use crate::formats::file;
use crate::formats::survey::Survey;
use crate::formats::xml::{self, Element};
use header::Header;

/// A narrow band of samples, with a header that says how to search them. Each header field has been checked
/// against its range.
#[derive(Clone, Debug)]
pub struct Workunit {
    pub(crate) path: PathBuf,
    /// The whole `<workunit_header>`, which a result repeats.
    pub(crate) element: Element,
    pub(crate) header: Header,
    /// The samples, still packed.
    pub(crate) payload: Vec<u8>,
}

impl Workunit {
    /// Reads a workunit file, which may be gzipped.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::parse(&file::read(path)?, path).map_err(|error| error.in_file(path))
    }

    /// Reads the bytes of a workunit file, which may be gzipped. The limits are the same as for [`Self::read`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let path = Path::new(file::IN_MEMORY);
        Self::parse(&file::read_from_memory(bytes)?, path).map_err(|error| error.in_file(path))
    }

    pub(crate) fn parse(bytes: &[u8], path: &Path) -> Result<Self, InputError> {
        // The payload is not XML, so it is cut out before the rest is parsed.
        let payload::Separated { data, markup } = payload::cut_out(bytes)?;
        let root = xml::parse(&String::from_utf8_lossy(&markup))?.root;
        let element = root.child("workunit_header")?.clone();
        let header = Header::parse(&element)?;
        let payload = data.decode(header.sample_count, header.bits_per_sample)?;
        Ok(Self { path: path.to_owned(), element, header, payload })
    }

    /// The name in the header.
    pub fn name(&self) -> &str {
        &self.header.name
    }

    /// The survey to make. It combines the one that the caller asks for with any that the header asks for.
    pub(crate) fn survey_with(&self, asked: Option<&Survey>) -> Option<Survey> {
        match (&self.header.survey, asked) {
            (Some(own), Some(asked)) => Some(own.clone().with(asked)),
            (own, asked) => own.as_ref().or(asked).cloned(),
        }
    }

    /// Replaces the header's chirp limits, in order. `[3.0, 10.0]` makes the usual benchmark.
    pub fn set_chirp_limits(&mut self, limits_hz_per_s: &[f64]) -> Result<(), Error> {
        let mut element = self.element.clone();
        let path = ["group_info", "analysis_cfg", "chirps", "chirp_parameter_t", "chirp_limit"];
        let limits = element.descendants_mut(&path);
        if limits.len() != limits_hz_per_s.len() {
            let cause = format!("has {} limits, not {}", limits.len(), limits_hz_per_s.len());
            return Err(InputError::new("analysis_cfg/chirps", cause).in_file(&self.path));
        }
        for (limit, value) in limits.into_iter().zip(limits_hz_per_s) {
            limit.text = value.to_string();
        }
        self.header = Header::parse(&element).map_err(|error| error.in_file(&self.path))?;
        self.element = element;
        Ok(())
    }

    /// Writes the workunit, with its samples as text. Fails if it would replace a result, recording or checkpoint.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        file::replace(path.as_ref(), &self.to_bytes())
    }

    /// The bytes that [`Self::write`] puts in a file.
    pub fn to_bytes(&self) -> Vec<u8> {
        compose(&self.element, &self.payload).into_bytes()
    }

    pub(crate) fn samples(&self) -> Vec<Complex32> {
        payload::unpack(&self.payload, self.header.sample_count, self.header.bits_per_sample)
    }
}

/// The text of a workunit file.
pub(crate) fn compose(header: &Element, payload: &[u8]) -> String {
    let data = payload::encode(payload);
    format!(
        "<workunit>\n<app_name>setiathome_v8</app_name>\n{header}\
         <data length={} encoding=\"x-setiathome\">{data}</data>\n</workunit>\n",
        data.len()
    )
}
