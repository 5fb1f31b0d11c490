//! Cutting a recording into workunits.
//!
//! ```text
//! recording → schedule → filter bank → requantiser → spool → workunits
//! ```
//!
//! The [schedule] is plain data: which *stretches* of time, of which channels, give which subbands.

mod header;
mod requantise;
mod schedule;
mod stretch;

use std::ops::{ControlFlow, RangeInclusive};
use std::path::Path;

use crate::error::Error;
use crate::formats::recording::Recording;
pub(crate) use header::longest_fft;
use schedule::Schedule;
pub(crate) use schedule::{SAMPLE_COUNTS, subbands_for};

/// What to cut from a recording, and how. Start from the default and change what you need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SplitOptions {
    /// Only the workunits that hold some of these frequencies.
    pub frequencies_hz: Option<RangeInclusive<f64>>,
    /// Only these channels, counted from 0.
    pub channels: Option<Vec<usize>>,
    /// Only this polarisation, 0 or 1.
    pub polarisation: Option<usize>,
    /// Only this time, counted from the recording's start.
    pub times_s: Option<RangeInclusive<f64>>,
    /// How many subbands a channel is cut into: a power of two. By default each is near 10 kHz wide.
    pub subbands: Option<usize>,
    /// The bits of a workunit's sample: 2, 4 or 8. By default 4.
    pub bits_per_sample: usize,
    /// Right ascension in hours and declination in degrees, at the recording's start.
    pub pointing: Option<[f64; 2]>,
    /// The beam's half-power width, in the middle of the band.
    pub beam_width_degrees: Option<f64>,
    /// The antenna stood still while the sky drifted past. By default it tracked one place.
    pub fixed_antenna: bool,
}

impl Default for SplitOptions {
    fn default() -> Self {
        Self {
            frequencies_hz: None,
            channels: None,
            polarisation: None,
            times_s: None,
            subbands: None,
            bits_per_sample: 4,
            pointing: None,
            beam_width_degrees: None,
            fixed_antenna: false,
        }
    }
}

/// The workunits that a recording will give. Nothing is written until [`Self::write`].
pub struct Split<'a>(Schedule<'a>);

impl Recording {
    /// Plans the workunits. Fails if something that cannot be assumed is missing, or if there are none.
    pub fn split<'a>(&'a self, options: &'a SplitOptions) -> Result<Split<'a>, Error> {
        Schedule::new(self, options).map(Split).map_err(|fault| fault.in_file(&self.files[0]))
    }
}

impl Split<'_> {
    /// How many workunits there are.
    pub fn workunits(&self) -> usize {
        self.0.workunits()
    }

    /// About how much they take on disk, together.
    pub fn bytes(&self) -> u64 {
        self.0.bytes()
    }

    /// The samples in the longest workunit, and their rate.
    pub fn shape(&self) -> (usize, f64) {
        (self.0.longest(), self.0.rate_hz)
    }

    /// What was assumed, for want of knowing.
    pub fn assumptions(&self) -> &[String] {
        &self.0.assumptions
    }

    /// Writes each workunit into a folder, as `NAME.wu`. `watch` is given the fraction done, and cancels
    /// by breaking.
    pub fn write(
        &self,
        folder: impl AsRef<Path>,
        watch: impl Fn(f64) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let folder = folder.as_ref();
        std::fs::create_dir_all(folder).map_err(|source| Error::Write { path: folder.to_owned(), source })?;
        let count = self.0.cuts().count() as f64;
        let mut cutter = stretch::Cutter::new(&self.0, folder)?;
        for (done, cut) in self.0.cuts().enumerate() {
            let check_cancel =
                |share: f64| watch((done as f64 + share) / count).continue_value().ok_or(Error::Interrupted);
            cutter.cut(&cut, &check_cancel)?;
        }
        Ok(())
    }
}
