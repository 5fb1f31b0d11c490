//! Powers in which other signals do not show.
//!
//! A line that is clear at its middle may yet be tried at a width or a place that reaches a stronger one. It must not gain by that.

use std::ops::Range;

use super::means::Cap;
use super::notch::{Notch, Obstacles};
use super::powers::{LOBE_BINS, Powers, Strip};
use crate::tones::grid::Grid;

pub(super) struct Unobstructed<'a, P> {
    pub powers: &'a P,
    pub obstacles: &'a Obstacles<'a>,
    /// The spectra of the powers are this many times shorter than those of the obstacles.
    pub shortening: usize,
}

impl<'a, P: Powers> Unobstructed<'a, P> {
    /// The powers are on the obstacles' own grid.
    pub fn new(powers: &'a P, obstacles: &'a Obstacles) -> Self {
        Self { powers, obstacles, shortening: 1 }
    }

    pub fn grid(&self) -> &Grid {
        self.powers.grid()
    }

    /// A [strip](Powers::strip) that has the level of noise in the notches of the signals that are still there.
    pub fn strip(&self, spectrum: usize, polarisations: Range<usize>, strip: Strip) -> Vec<f32> {
        let noise = (self.grid().averaged() * polarisations.len() as f64) as f32;
        let mut points = self.powers.strip(spectrum, polarisations, strip);
        let first_bin = strip.lowest_bin + strip.drift / 2.0;
        let point_of = |edge: i64| {
            let bin = (edge as f64 - 0.5) / self.shortening as f64;
            (((bin - first_bin) * strip.points_per_bin as f64).ceil() as usize).min(strip.points)
        };
        for bins in self.obstacles.present.iter().flat_map(|notch| &notch.bins[spectrum / self.shortening]) {
            points[point_of(bins.start)..point_of(bins.end)].fill(noise);
        }
        points
    }

    /// A [mean strip](Powers::mean_strip), unless another signal moves in it. One that stays in its place is left there.
    pub fn mean_strip(&self, spectra: &[usize], strip: Strip, cap: Cap) -> Option<Vec<f32>> {
        let half = (strip.points / strip.points_per_bin / 2) as f64;
        let middle = strip.lowest_bin + half;
        let moves_in_it = |notch: &Notch| {
            let distances = || spectra.iter().map(|&spectrum| notch.distance(spectrum, middle));
            let nearest = distances().fold(f64::INFINITY, f64::min);
            nearest < half && distances().any(|distance| distance > nearest + 2.0 * LOBE_BINS)
        };
        if self.obstacles.present.iter().any(moves_in_it) {
            return None;
        }
        self.powers.mean_strip(spectra, strip, cap)
    }

    /// Whether a line of this power can be measured at this time and bin.
    pub fn is_clear(&self, time: f64, bin: f64, power: f64) -> bool {
        let scale = self.shortening as f64;
        self.obstacles.is_clear((time / scale) as usize, bin * scale, power, self.shortening)
    }
}
