//! Finds each hit's workunit, and draws the hits of one workunit together.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use maud::Markup;
use rayon::prelude::*;

use super::{Hit, ResultFile, pictures};
use crate::error::Error;
use crate::formats::workunit::Workunit;
use crate::formats::workunit::header::Header;
use crate::v8::task::Task;

/// A workunit's name, time and frequency. The name alone may be used again, on another day or band.
type Identity = (String, [u64; 2]);

/// The pictures of each hit. Each workunit is read and prepared once, for all of its hits.
pub(super) fn draw_hits(
    hits: &[Hit],
    workunits: &[(PathBuf, PathBuf)],
    check_cancel: &dyn Fn(f64) -> Result<(), Error>,
) -> Result<Vec<Vec<Markup>>, Error> {
    let mut finder = WorkunitFinder::new(workunits);
    let mut by_result: BTreeMap<&Path, Vec<usize>> = BTreeMap::new();
    hits.iter()
        .enumerate()
        .for_each(|(index, hit)| by_result.entry(&hit.result.path).or_default().push(index));
    let (mut figures, mut done) = (vec![Vec::new(); hits.len()], 0);
    for indices in by_result.values() {
        let result = hits[indices[0]].result;
        let task = finder.find(result, &|| check_cancel(done as f64 / hits.len() as f64))?;
        let task = task.map(|workunit| Task::for_pictures(&workunit, result.survey.as_ref())).transpose()?;
        for indices in indices.chunks(4 * rayon::current_num_threads()) {
            let drawn: Vec<_> =
                indices.par_iter().map(|&index| pictures::draw(&hits[index], task.as_ref())).collect();
            indices.iter().zip(drawn).for_each(|(&index, drawn)| figures[index] = drawn);
            done += indices.len();
            check_cancel(done as f64 / hits.len() as f64)?;
        }
    }
    Ok(figures)
}

/// Finds a result's workunit among some files, and reads no more of them than it must.
struct WorkunitFinder<'a> {
    /// Workunits by the likely name of their result's file, which saves reading them all.
    by_file_name: HashMap<&'a Path, &'a Path>,
    by_identity: HashMap<Identity, &'a Path>,
    unread: std::slice::Iter<'a, (PathBuf, PathBuf)>,
}

impl<'a> WorkunitFinder<'a> {
    fn new(workunits: &'a [(PathBuf, PathBuf)]) -> Self {
        let by_file_name = workunits.iter().map(|(name, path)| (name.as_path(), path.as_path())).collect();
        Self { by_file_name, by_identity: HashMap::new(), unread: workunits.iter() }
    }

    fn find(
        &mut self,
        result: &ResultFile,
        check_cancel: &dyn Fn() -> Result<(), Error>,
    ) -> Result<Option<Workunit>, Error> {
        let wanted = identity(&result.header);
        let by_name = result.path.file_name().and_then(|name| self.by_file_name.get(Path::new(name)));
        let likely = self.by_identity.get(&wanted).or(by_name).copied();
        for path in likely.into_iter().chain(self.unread.by_ref().map(|(_, path)| path.as_path())) {
            check_cancel()?;
            match Workunit::read(path) {
                Ok(workunit) => {
                    self.by_identity.insert(identity(&workunit.header), path);
                    if identity(&workunit.header) == wanted {
                        return Ok(Some(workunit));
                    }
                }
                Err(error) => log::warn!("{error}"),
            }
        }
        if !self.by_file_name.is_empty() {
            log::warn!("the workunit of {} is not among those given", result.path.display());
        }
        Ok(None)
    }
}

/// Version 8 rounds the header's numbers when it copies them to a result, so they are compared to about a
/// second and a hertz.
fn identity(header: &Header) -> Identity {
    (
        header.name.clone(),
        [header.recorded_jd * 1e5, header.band.base_hz].map(|number| number.round().to_bits()),
    )
}
