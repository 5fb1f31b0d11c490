//! Recordings that are in memory, and have no file.

use std::path::Path;
use std::sync::Arc;

use num_complex::Complex32;

use super::{Hints, IqFormat, Recording};
use crate::error::{Error, Setting};
use crate::formats::file;
use crate::formats::shared_slice::SharedSlice;
use crate::formats::spectra::{Filterbank, Spectra};

#[derive(Clone, Debug)]
pub(crate) enum InMemory {
    /// `samples[polarisation][time]`
    Samples(SharedSlice<Complex32>),
    /// The bytes of each of the recording's files.
    Pieces(Vec<Arc<Vec<u8>>>),
}

impl Recording {
    /// Makes a recording of one channel from complex samples in memory. A rising phase means a frequency above
    /// `center_hz`. Its name is `samples`.
    ///
    /// Fails unless the rate is from 1 Hz to 1 GHz and the centre from 0 to 10¹⁵ Hz. As in a file, a sample that
    /// is not finite counts as lost.
    pub fn from_samples(samples: Vec<Complex32>, sample_rate_hz: f64, center_hz: f64) -> Result<Self, Error> {
        let hints =
            Hints { sample_rate_hz: Some(sample_rate_hz), center_hz: Some(center_hz), ..Hints::default() };
        Self::from_polarisations(SharedSlice::new(samples), 1, &hints)
    }

    /// The same for `samples[polarisation][time]`, with one polarisation or two.
    pub(crate) fn from_polarisations(
        samples: SharedSlice<Complex32>,
        polarisations: usize,
        hints: &Hints,
    ) -> Result<Self, Error> {
        let path = Path::new(file::IN_MEMORY);
        refuse_format(hints)?;
        let mut recording = Self::single_channel(path, "samples in memory", IqFormat::Cf32.into());
        let polarisation_bytes = (size_of_val(&*samples) / polarisations) as u64;
        recording.append(0, polarisation_bytes);
        recording.polarisations = polarisations;
        recording.layout.polarisation_bits = 8 * polarisation_bytes;
        recording.settle_rate(hints).map_err(|error| error.in_file(path))?;
        let recording = recording.with_hints(hints)?;
        Ok(Self { stem: "samples".to_owned(), in_memory: Some(InMemory::Samples(samples)), ..recording })
    }

    /// Makes a recording of spectra in memory. Its name is `spectra`.
    pub(crate) fn from_spectra(spectra: Spectra, hints: &Hints) -> Result<Self, Error> {
        refuse_format(hints)?;
        let recording = Self::of_filterbank(Filterbank::in_memory(spectra)?, hints)?.with_hints(hints)?;
        Ok(Self { stem: "spectra".to_owned(), ..recording })
    }

    /// Makes a recording from consecutive pieces of headerless IQ, of the format that `hints` give. `name` is for messages.
    pub(crate) fn from_pieces(name: &Path, pieces: Vec<Arc<Vec<u8>>>, hints: &Hints) -> Result<Self, Error> {
        let format = hints.format.ok_or_else(|| Self::unrecognised(name, ""))?;
        let mut recording = Self::single_channel(name, "headerless IQ", format.into());
        for piece in &pieces {
            recording.append(0, piece.len() as u64);
        }
        for (file, extent) in recording.segments[0].extents.iter_mut().enumerate() {
            extent.file = file;
        }
        recording.settle_rate(hints).map_err(|error| error.in_file(name))?;
        let recording = recording.with_hints(hints)?;
        let files = vec![name.to_owned(); pieces.len().max(1)];
        Ok(Self { files, in_memory: Some(InMemory::Pieces(pieces)), ..recording })
    }

    pub(crate) fn is_in_memory(&self) -> bool {
        self.in_memory.is_some() || self.powers_in_memory().is_some()
    }

    pub(super) fn powers_in_memory(&self) -> Option<&[f32]> {
        self.spectra.as_ref()?.powers()
    }
}

fn refuse_format(hints: &Hints) -> Result<(), Error> {
    match hints.format {
        Some(_) => Err(Setting::Format.error("is only for a file").in_file(Path::new(file::IN_MEMORY))),
        None => Ok(()),
    }
}
