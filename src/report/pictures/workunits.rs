//! Finds a result's workunit among some files, and reads no more of them than it must.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::catalogue::{Method, Search};
use crate::error::Error;
use crate::formats::file::paths;
use crate::formats::survey::Survey;
use crate::formats::time::SECONDS_PER_DAY;
use crate::formats::workunit::Workunit;
use crate::formats::workunit::header::Header;
use crate::sky::ASSUMED_START_JD;
use crate::v8::task::Task;

pub(super) struct WorkunitFinder<'a> {
    /// Workunits by the likely name of their result's file, which saves reading them all.
    by_file_name: HashMap<PathBuf, &'a Path>,
    /// Those that have been read, by the name in their header. A name may be used again, on another day or band.
    by_name: HashMap<String, Vec<&'a Path>>,
    unread: std::slice::Iter<'a, PathBuf>,
}

impl<'a> WorkunitFinder<'a> {
    pub fn new(workunits: &'a [PathBuf]) -> Self {
        let by_file_name = workunits.iter().map(|path| (paths::result_name(path), path.as_path())).collect();
        Self { by_file_name, by_name: HashMap::new(), unread: workunits.iter() }
    }

    /// The samples as the search had them, but with their carriers and bursts.
    pub fn task(
        &mut self,
        search: &Search,
        check_cancel: &dyn Fn() -> Result<(), Error>,
    ) -> Result<Option<Task>, Error> {
        let masks_hz = search.masks_hz.iter().map(|&[low, high]| low..=high).collect();
        let survey =
            (search.method == Method::Survey).then_some(Survey { masks_hz, min_drift_hz_per_s: 0.0 });
        self.find(search, check_cancel)?
            .map(|workunit| Task::for_pictures(&workunit, survey.as_ref()))
            .transpose()
    }

    fn find(
        &mut self,
        search: &Search,
        check_cancel: &dyn Fn() -> Result<(), Error>,
    ) -> Result<Option<Workunit>, Error> {
        let by_file_name =
            Path::new(&search.file).file_name().and_then(|name| self.by_file_name.get(Path::new(name)));
        let likely = Vec::from_iter(
            by_file_name.into_iter().chain(self.by_name.get(&search.name).into_iter().flatten()).copied(),
        );
        for path in likely.into_iter().chain(self.unread.by_ref().map(PathBuf::as_path)) {
            check_cancel()?;
            match Workunit::read(path) {
                Ok(workunit) => {
                    let known = self.by_name.entry(workunit.header.name.clone()).or_default();
                    if !known.contains(&path) {
                        known.push(path);
                    }
                    if is_searched_by(&workunit.header, search) {
                        return Ok(Some(workunit));
                    }
                }
                Err(error) => log::warn!("{error}"),
            }
        }
        if !self.by_file_name.is_empty() {
            log::warn!("the workunit {} of {} is not among those given", search.name, search.file);
        }
        Ok(None)
    }
}

/// Version 8 rounds the header's numbers when it copies them to a result, so they are compared to a second and a hertz. The
/// first release's database has only the name.
fn is_searched_by(header: &Header, search: &Search) -> bool {
    let start_s = (header.recorded_jd - search.scan.start_jd.unwrap_or(ASSUMED_START_JD)) * SECONDS_PER_DAY;
    let is_same = |[base_hz, _]: [f64; 2]| {
        (base_hz - header.band.base_hz).abs() < 1.0 && (start_s - search.start_s).abs() < 1.0
    };
    header.name == search.name && search.subband_hz.is_none_or(is_same)
}
