//! Notes which masks met a workunit, because one that meets none is probably a slip.

use std::ops::RangeInclusive;

use super::Arguments;
use crate::SearchResult;
use crate::formats::survey::idle_mask_warning;
use crate::formats::workunit::header::Header;
use crate::v8::detect::locate::lowest_hz;

/// The masks that have met no workunit so far.
pub struct UnusedMasks(Vec<RangeInclusive<f64>>);

impl UnusedMasks {
    pub fn of(arguments: &Arguments) -> Self {
        Self(arguments.survey.mask.concat())
    }

    pub fn cross_off(&mut self, result: &SearchResult) {
        if !self.0.is_empty()
            && let Ok(Header { band, .. }) = Header::parse(&result.header)
        {
            let low_hz = lowest_hz(&band);
            self.0.retain(|mask| *mask.end() < low_hz || *mask.start() > low_hz + band.sample_rate_hz);
        }
    }

    pub fn warn(&self) {
        for mask in &self.0 {
            log::warn!("{}", idle_mask_warning(mask));
        }
    }
}
