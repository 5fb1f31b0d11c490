//! Cutting a recording into workunits.
//!
//! ```text
//! recording → schedule → filter bank → requantiser → spool → workunits
//! ```
//!
//! The [schedule] is plain data that says which *stretches* of time, of which channels, give which subbands.
//! The filter bank separates the subbands, the requantiser reduces each sample to a few bits, and the *spool*
//! collects the samples of each subband.

mod folder;
mod header;
mod options;
mod remarks;
mod requantise;
mod schedule;
mod stretch;

use std::io::{Cursor, Read, Seek, Write};
use std::ops::ControlFlow;
use std::path::Path;

use crate::error::{Error, InputError, Setting};
use crate::formats::file;
use crate::formats::recording::Recording;
use crate::formats::workunit::Workunit;
use header::NewHeader;
pub use options::SplitOptions;
use schedule::Schedule;
pub(crate) use schedule::{SAMPLE_COUNTS, subbands_for};
use stretch::Cutter;

/// The plan of the workunits that a recording will give. [`Self::write`] or [`Self::to_workunits`] makes
/// them. It has its own handle to the recording, and its own copy of the options.
pub struct Split {
    schedule: Schedule,
}

impl Recording {
    /// Plans the workunits. Fails if the sample rate or the centre frequency is unknown, if an option is
    /// invalid, or if there would be no workunits.
    pub fn split(&self, options: &SplitOptions) -> Result<Split, Error> {
        let in_recording = |error: InputError| error.in_file(&self.files[0]);
        if self.spectra.is_some() {
            let cause = "is a filterbank, which has powers but not the phases that a workunit needs: only the search \
                         for tones can use it";
            return Err(in_recording(InputError::new("file type", cause)));
        }
        let schedule = Schedule::new(self.clone(), options.clone()).map_err(in_recording)?;
        header::check_first(&schedule).map_err(in_recording)?;
        Ok(Split { schedule })
    }
}

impl Split {
    /// How many workunits there are.
    pub fn workunits(&self) -> usize {
        self.schedule.workunits()
    }

    /// The approximate size of all the workunits' files together, if none needs more bits for its carriers.
    pub fn bytes(&self) -> u64 {
        self.schedule.bytes()
    }

    /// The number of samples in the longest workunit, and the sample rate in Hz.
    pub fn shape(&self) -> (usize, f64) {
        (self.schedule.longest(), self.schedule.rate_hz)
    }

    /// What was assumed because neither the recording nor the options state it, such as the pointing.
    pub fn assumptions(&self) -> &[String] {
        &self.schedule.beam.assumptions
    }

    /// The setting that would replace each of the assumptions.
    pub(crate) fn assumed_settings(&self) -> &[Setting] {
        &self.schedule.beam.assumed_settings
    }

    /// The parts of the recording that no workunit will hold, in words.
    pub fn warnings(&self) -> &[String] {
        &self.schedule.warnings
    }

    /// Writes each workunit into a folder, as `NAME.wu`. `watch` is given the fraction done, and cancels
    /// by returning `Break`. Whatever had to be done to the samples, such as filling gaps, is logged as a warning.
    pub fn write(
        &self,
        folder: impl AsRef<Path>,
        watch: impl Fn(f64) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let warnings = self.write_and_remark(folder.as_ref(), watch)?;
        log_all(&warnings);
        Ok(())
    }

    /// Like [`Self::write`], but returns the warnings.
    pub(crate) fn write_and_remark(
        &self,
        folder: &Path,
        watch: impl Fn(f64) -> ControlFlow<()>,
    ) -> Result<Vec<String>, Error> {
        let spool = std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
        let spool = spool.map_err(|source| Error::Write { path: folder.to_owned(), source })?;
        let cutter = Cutter::new(&self.schedule, spool, folder)?;
        let (are_tagged, mut warnings) =
            self.cut_all(cutter, watch, |header, payload| folder::store(folder, &header, payload))?;
        let tagged = are_tagged.into_iter().filter(|&is_tagged| is_tagged).count();
        if tagged > 0 {
            warnings.push(format!(
                "the names of {tagged} of the workunits belong to other samples in that folder, so each has a tag added"
            ));
        }
        Ok(warnings)
    }

    /// Makes the same workunits as [`Self::write`], but keeps them all in memory and writes no file, not even a
    /// temporary one. `watch` is given the fraction done, and cancels by returning `Break`.
    pub fn to_workunits(&self, watch: impl Fn(f64) -> ControlFlow<()>) -> Result<Vec<Workunit>, Error> {
        let cutter = Cutter::new(&self.schedule, Cursor::new(Vec::new()), Path::new(file::IN_MEMORY))?;
        let (workunits, warnings) = self.cut_all(cutter, watch, |header, payload| {
            let file = header.file("", payload);
            let name = Path::new(&file.name);
            Workunit::parse(file.text.as_bytes(), name).map_err(|error| error.in_file(name))
        })?;
        log_all(&warnings);
        Ok(workunits)
    }

    /// Makes every workunit, and gives its header and payload to `store`. Returns what that gives, and the warnings.
    fn cut_all<Stored: Send>(
        &self,
        mut cutter: Cutter<impl Read + Write + Seek>,
        watch: impl Fn(f64) -> ControlFlow<()>,
        store: impl Fn(NewHeader, &[u8]) -> Result<Stored, Error> + Sync,
    ) -> Result<(Vec<Stored>, Vec<String>), Error> {
        let checksum = self.schedule.recording.checksum()?;
        self.schedule.checksum.get_or_init(|| checksum);
        let count = self.schedule.cuts().count() as f64;
        let mut stored = Vec::new();
        for (done, cut) in self.schedule.cuts().enumerate() {
            let check_cancel =
                |share: f64| watch((done as f64 + share) / count).continue_value().ok_or(Error::Interrupted);
            stored.extend(cutter.cut(&cut, &check_cancel, &store)?);
        }
        Ok((stored, cutter.remarks.warnings()))
    }
}

fn log_all(warnings: &[String]) {
    for warning in warnings {
        log::warn!("{warning}");
    }
}
