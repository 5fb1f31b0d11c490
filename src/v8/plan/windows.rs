//! The stretches of time in which triplets and pulses are sought, each about as long as a source takes to
//! cross the beam.

use std::ops::Range;

use crate::error::InputError;
use crate::formats::workunit::header::Header;

/// Overlapping windows over the spectra of one FFT length. The last is moved back to fit:
///
/// ```text
/// spectra  0 ............................ M
///          [ window 0 ]
///                [ window 1 ]
///                      [ window 2 ]
///                            [ window 3 ]
///                             [ window 4 ]
/// ```
#[derive(Clone, Copy, Debug)]
pub(crate) struct Windows {
    /// How many spectra each window holds.
    pub length: usize,
    /// How many spectra lie between the starts of neighbouring windows.
    pub advance: usize,
    /// How many spectra there are in all.
    pub spectra: usize,
}

impl Windows {
    pub fn new(header: &Header, fft_length: usize) -> Self {
        let single = |value: f64| f64::from(value as f32);
        let spectra = header.sample_count / fft_length;
        let duration_s = single(header.duration_s());
        let beams_per_s = single(single(header.angle_range_degrees / duration_s) / header.beam_width_degrees);
        let per_beam = if beams_per_s * duration_s < header.pulse.beams {
            spectra as f64
        } else {
            (spectra as f64 / duration_s) / beams_per_s
        };
        let length = spectra.min((per_beam * header.pulse.beams + 0.5) as usize);
        let overlap = (per_beam * header.window_overlap + 0.5) as usize;
        Self { length, advance: length.saturating_sub(overlap), spectra }
    }

    /// Refuses windows that overlap so much that they never advance.
    pub(super) fn check(&self, fft_length: usize) -> Result<(), InputError> {
        if self.advance == 0 {
            let cause = format!("is so large that the windows of FFT length {fft_length} never advance");
            return Err(InputError::new("analysis_cfg/pot_overlap_factor", cause));
        }
        Ok(())
    }

    pub fn count(&self) -> usize {
        (self.spectra - self.length).div_ceil(self.advance) + 1
    }

    /// The spectra in one window.
    pub fn span(&self, window: usize) -> Range<usize> {
        let start = (window * self.advance).min(self.spectra - self.length);
        start..start + self.length
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_window_is_moved_back_and_never_repeated() {
        let starts = |spectra| {
            let windows = Windows { length: 10, advance: 5, spectra };
            (0..windows.count()).map(|window| windows.span(window).start).collect::<Vec<_>>()
        };
        assert_eq!(starts(10), [0]);
        assert_eq!(starts(20), [0, 5, 10]);
        assert_eq!(starts(22), [0, 5, 10, 12]);
    }
}
