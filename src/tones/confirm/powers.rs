//! What confirming asks of a subband.

use std::ops::Range;

use fearless_simd::Level;

use super::means::Cap;
use crate::sky::Curve;
use crate::tones::follow_up::Series;
use crate::tones::grid::Grid;

/// The bins that a tone takes up on each side, under a Hann window.
pub(super) const LOBE_BINS: f64 = 2.0;

/// A subband's powers in time and frequency, as multiples of the noise's. A spectrum is a circle, so any bin will do.
pub(in crate::tones) trait Powers: Sync {
    fn grid(&self) -> &Grid;

    /// The instruction set that work on them may use.
    fn simd(&self) -> Level;

    /// The powers in a strip of one spectrum, with these polarisations added. So are all that were
    /// [averaged](Grid::averaged).
    fn strip(&self, spectrum: usize, polarisations: Range<usize>, strip: Strip) -> Vec<f32>;

    /// The [capped means](super::capped_means) of one strip over these spectra, if it has a quicker way to them than from each
    /// spectrum's strip.
    fn mean_strip(&self, _spectra: &[usize], _strip: Strip, _cap: Cap) -> Option<Vec<f32>> {
        None
    }

    /// Its samples along a curve whose span is whole spectra, over the [local](Noise::Local) noise. It is `None` if the spectra have no phases.
    fn series(&self, _curve: &Curve) -> Option<Series> {
        None
    }

    /// One bin's power over the typical noise, as the mean of the polarisations. It is measured under a window, which
    /// keeps a carrier to a few bins.
    fn in_bin(&self, spectrum: usize, bin: i64) -> f32;

    /// The power that a tone shows here if its true power is 1. That is less where samples were lost or turned down.
    fn exposure(&self, spectrum: usize, polarisation: usize, bin: f64) -> f64;

    /// The part of that which depends on the frequency alone. It is low where the noise has been turned down or made up.
    fn response(&self, bin: f64) -> f64;

    /// A gain that changes with time gives every tone sidebands, and so do spectra that were made with no window. This is the
    /// most power that they have at each number of bins from it or further, over its own. It is empty if there are none.
    fn false_sidebands(&self) -> &[f32];
}

/// Powers that can also be had a whole spectrum at a time.
pub(in crate::tones) trait Rows: Powers {
    /// [`Powers::in_bin`] for every bin.
    fn row(&self, spectrum: usize) -> Vec<f32>;
}

/// A strip in a form that gives the sum of any run of bins at once.
pub(super) struct RunningSums<const POINTS_PER_BIN: usize> {
    /// Each is the sum of the excesses of the points that lie whole bins below it.
    sums: Vec<f64>,
}

impl<const POINTS_PER_BIN: usize> RunningSums<POINTS_PER_BIN> {
    /// `noise` is the mean of a point that has no signal.
    pub fn new(points: &[f32], noise: f64) -> Self {
        let mut sums = Vec::with_capacity(points.len() + POINTS_PER_BIN);
        let mut totals = [0.0; POINTS_PER_BIN];
        sums.extend(totals);
        let (bins, rest) = points.as_chunks::<POINTS_PER_BIN>();
        for bin in bins {
            totals = std::array::from_fn(|point| totals[point] + (f64::from(bin[point]) - noise));
            sums.extend_from_slice(&totals);
        }
        sums.extend(rest.iter().zip(totals).map(|(&power, total)| total + (f64::from(power) - noise)));
        Self { sums }
    }

    pub fn points(&self) -> usize {
        self.sums.len() - POINTS_PER_BIN
    }

    /// How far this many bins are above the noise, from each point up, starting with the `lowest`.
    pub fn excesses_from(&self, lowest: usize, bins: usize) -> impl Iterator<Item = f64> {
        let from = |point: usize| self.sums.get(point..).unwrap_or_default();
        from(lowest + bins * POINTS_PER_BIN).iter().zip(from(lowest)).map(|(above, below)| above - below)
    }

    /// The same for `COUNT` neighbouring points. `None` beyond the strip's end.
    #[inline]
    pub fn excesses<const COUNT: usize>(&self, lowest: usize, bins: usize) -> Option<[f64; COUNT]> {
        let above = self.sums.get(lowest + bins * POINTS_PER_BIN..)?.first_chunk::<COUNT>()?;
        let below = self.sums[lowest..].first_chunk::<COUNT>()?;
        Some(std::array::from_fn(|point| above[point] - below[point]))
    }
}

/// Neighbouring *points* of a spectrum that has been dechirped and padded.
#[derive(Clone, Copy)]
pub(in crate::tones) struct Strip {
    /// The bins that a tone moves in one spectrum, if it is to be sharp.
    pub drift: f64,
    /// The bin at which such a tone starts the spectrum, if it is on the first point.
    pub lowest_bin: f64,
    pub points: usize,
    /// It is 1, 2, 4 or 8.
    pub points_per_bin: usize,
    pub noise: Noise,
    pub is_windowed: bool,
}

/// The noise that a power is measured against.
#[derive(Clone, Copy)]
pub(in crate::tones) enum Noise {
    /// That of the bins around it, as in a back end's map.
    Local,
    /// That of its spectrum as a whole, which a strong signal does not raise.
    Typical,
}

impl Strip {
    /// The strip whose middle point is a tone that passes `bin` half-way through the spectrum.
    pub fn about(bin: f64, drift: f64, bins_each_side: usize, points_per_bin: usize) -> Self {
        Self {
            drift,
            lowest_bin: bin - drift / 2.0 - bins_each_side as f64,
            points: 2 * bins_each_side * points_per_bin + 1,
            points_per_bin,
            noise: Noise::Typical,
            is_windowed: false,
        }
    }

    /// The same for a tone on a curve.
    pub fn along(curve: &Curve, spectrum: usize, bins_each_side: usize, points_per_bin: usize) -> Self {
        let time = spectrum as f64 + 0.5;
        Self::about(curve.at(time), curve.drift_at(time), bins_each_side, points_per_bin)
    }
}

/// One over the variance that noise gives a line's place in one spectrum, where it has this power in this many bins.
pub(super) fn weight_in_noise(grid: &Grid, power: f64, bins: usize) -> f64 {
    /// A pure tone reaches the Cramér–Rao bound, which is 2π²/3 times its power.
    const PURE: f64 = 6.58;
    let width = bins as f64;
    let in_bin = power.max(0.0) / width;
    grid.powers_in_bin() / grid.spread(bins) * PURE * in_bin * in_bin / (1.0 + in_bin) / width.powf(1.5)
}

/// The same with all else that moves it.
pub(super) fn place_weight(grid: &Grid, power: f64, bins: usize) -> f64 {
    let width = bins as f64;
    let terms = grid.powers_in_bin() / grid.spread(bins);
    let from_noise = weight_in_noise(grid, power, bins);
    // However strong a wide line is, its own speckle moves it. A narrow one is moved by the errors of interpolation, which
    // are far larger with no padding.
    let least_variance = match grid.ladder {
        Some(_) => (0.2 + 0.05 * width).powi(2),
        None if bins > 1 => width / 12.0 / terms,
        None => 0.012 * 0.012 / terms,
    };
    from_noise / (1.0 + from_noise * least_variance)
}
