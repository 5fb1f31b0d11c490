//! Makes a recording of a filterbank file, so that spectra are opened, named and described as voltages are.

use super::{Hints, IqFormat, Recording, Segment};
use crate::error::{Error, InputError, Setting};
use crate::formats::spectra::Filterbank;

const ONLY_FOR_VOLTAGES: &str = "has no meaning for spectra, whose file gives the frequency of each bin";

impl Recording {
    pub(super) fn of_filterbank(filterbank: Filterbank, hints: &Hints) -> Result<Self, Error> {
        let path = &filterbank.path;
        if hints.sample_rate_hz.is_some() {
            return Err(Setting::SampleRate.error(ONLY_FOR_VOLTAGES).in_file(path));
        }
        for (is_given, field) in [(hints.mirrored, "mirrored"), (hints.high_bits_first, "high bits first")] {
            if is_given {
                return Err(InputError::new(field, ONLY_FOR_VOLTAGES).in_file(path));
            }
        }
        let without_samples = Self::single_channel(path, filterbank.format(), IqFormat::Cf32.into());
        Ok(Self {
            start_jd: filterbank.start_jd,
            segments: vec![Segment {
                center_hz: Some(filterbank.center_hz().max(0.0)),
                ..Segment::default()
            }],
            pointing: filterbank.pointing,
            origin: filterbank.origin.clone(),
            warnings: filterbank.warnings.clone(),
            spectra: Some(filterbank),
            ..without_samples
        })
    }

    /// Its spectra, if it has any, at the frequencies that follow from the centre that the caller may have given.
    pub(crate) fn filterbank(&self) -> Option<Filterbank> {
        let mut filterbank = self.spectra.clone()?;
        if let Some(center_hz) = self.hints.center_hz {
            filterbank.lowest_hz += center_hz - filterbank.center_hz();
        }
        Some(filterbank)
    }
}
