//! The power beside a line, on average over the spectra. It is raised in the *skirt* of a carrier that is modulated or
//! unsteady, and where the noise is uneven.

use std::ops::Range;

use super::line::Line;
use crate::tones::spectra::{Spectra, Spectrum};

/// A bin with this many times the noise's power surely holds a signal.
pub(super) const HOT: f32 = 15.0;
/// The bins that a tone takes up on each side, under a Hann window.
pub(super) const LOBE_BINS: i64 = 2;

/// The bins that a line itself takes up in a spectrum.
pub(super) fn core(line: Line, spectrum: usize) -> Range<i64> {
    let (middle, half) = (line.at(spectrum as f64 + 0.5), (line.slope.abs() + line.width) / 2.0);
    (middle - half).round() as i64 - LOBE_BINS..(middle + half).round() as i64 + LOBE_BINS + 1
}

/// One side of a line.
pub(super) struct Flank<'a> {
    spectra: &'a Spectra,
    line: Line,
    is_above: bool,
    /// The mean power at each distance from the core, as far as it has been needed.
    means: Vec<f32>,
}

impl<'a> Flank<'a> {
    /// The lower flank and the upper.
    pub fn both(spectra: &'a Spectra, line: Line) -> [Self; 2] {
        [false, true].map(|is_above| Self { spectra, line, is_above, means: Vec::new() })
    }

    /// The power from this many bins away on, if it is surely more than the noise's.
    pub fn raised_power(&mut self, from: usize) -> Option<f32> {
        let Self { spectra, line, is_above, .. } = *self;
        let (count, run) = (spectra.grid.spectra, self.run());
        let power = |spectrum: usize, away: i64| {
            let bin = if is_above {
                core(line, spectrum).end + away
            } else {
                core(line, spectrum).start - 1 - away
            };
            spectra.windowed_power(spectrum, bin, Spectrum::level).min(HOT)
        };
        let mean =
            |away: usize| (0..count).map(|spectrum| power(spectrum, away as i64)).sum::<f32>() / count as f32;
        self.means.extend((self.means.len()..from + run).map(mean));
        let median = *self.means[from..][..run].to_vec().select_nth_unstable_by(run / 2, f32::total_cmp).1;
        // This is three standard deviations of the median.
        let margin = 1.3 / ((count * spectra.grid.polarisations) as f32).sqrt();
        (median > 1.0 + margin.max(0.08)).then_some(median)
    }

    /// For how many bins the power stays raised.
    pub fn skirt_bins(mut self) -> i64 {
        let (run, starts) = (self.run(), (0..self.spectra.grid.length / 4).step_by(4));
        starts
            .take_while(|&from| self.raised_power(from).is_some())
            .last()
            .map_or(0, |from| (from + run) as i64)
    }

    /// A median of this many bins ignores a tone that runs alongside.
    fn run(&self) -> usize {
        16 + 2 * self.line.slope.abs() as usize
    }
}
