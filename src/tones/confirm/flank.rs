//! The power beside a line, on average over the spectra. It is raised in the *skirt* of a carrier that is modulated or
//! unsteady, and where the noise is uneven.

use super::line::Line;
use super::powers::{Noise, Powers};
use crate::compute::statistics::median;

/// A bin with this many times the noise's power surely holds a signal.
pub(super) const HOT: f32 = 15.0;
/// However many spectra there are, a flank is raised only if it is this share above the noise.
const LEAST_RISE: f32 = 0.08;

#[derive(Clone, Copy)]
enum Side {
    Below,
    Above,
}

/// One side of a line.
pub(super) struct Flank<'a, P> {
    powers: &'a P,
    line: Line,
    side: Side,
    /// The mean power at each distance from the line's core, as far as it has been needed.
    means: Vec<f32>,
}

impl<'a, P: Powers> Flank<'a, P> {
    /// The lower flank and the upper.
    pub fn both(powers: &'a P, line: Line) -> [Self; 2] {
        [Side::Below, Side::Above].map(|side| Self { powers, line, side, means: Vec::new() })
    }

    /// The power from this many bins away on, if it is surely more than the noise's.
    pub fn raised_power(&mut self, from: usize) -> Option<f32> {
        let run = self.run();
        for away in self.means.len()..from + run {
            self.means.push(self.mean_power(away as i64));
        }
        let power = median(&mut self.means[from..][..run].to_vec());
        let grid = self.powers.grid();
        // This is three standard deviations of the median.
        let margin = 1.3 / ((grid.spectra * grid.polarisations) as f32).sqrt();
        (power > 1.0 + margin.max(LEAST_RISE)).then_some(power)
    }

    /// For how many bins the power stays raised.
    pub fn skirt_bins(mut self) -> i64 {
        let mut bins = 0;
        for from in (0..self.powers.grid().length / 4).step_by(4) {
            if self.raised_power(from).is_none() {
                break;
            }
            bins = from + self.run();
        }
        bins as i64
    }

    fn mean_power(&self, away: i64) -> f32 {
        let power = |spectrum: usize| {
            let core = self.line.core(spectrum);
            let bin = match self.side {
                Side::Below => core.start - 1 - away,
                Side::Above => core.end + away,
            };
            self.powers.in_bin(spectrum, bin, Noise::Local).min(HOT)
        };
        let spectra = self.powers.grid().spectra;
        (0..spectra).map(power).sum::<f32>() / spectra as f32
    }

    /// A median of this many bins ignores a tone that runs alongside.
    fn run(&self) -> usize {
        16 + 2 * self.line.track.drift.abs() as usize
    }
}
