//! What confirming asks of a subband.

use crate::tones::grid::Grid;

/// A subband's powers in time and frequency, as multiples of the noise's. A spectrum is a circle, so any bin will do.
pub(in crate::tones) trait Powers: Sync {
    fn grid(&self) -> &Grid;

    /// The powers in a corridor, one spectrum after another, with the polarisations added.
    fn along(&self, corridor: Corridor) -> impl Iterator<Item = Vec<f32>>;

    /// One bin's power, as the mean of the polarisations. It is measured under a window, which keeps a carrier to a few
    /// bins.
    fn in_bin(&self, spectrum: usize, bin: i64, noise: Noise) -> f32;
}

/// The bins about a track, with its drift taken out. A tone is at the frequency that it has at a spectrum's start.
pub(in crate::tones) struct Corridor {
    /// The bins that the track moves in one spectrum.
    pub drift: f64,
    /// How many bins wide it is.
    pub bins: usize,
    /// How many *points* are wanted in each bin. It is a power of two.
    pub points_per_bin: usize,
    /// Its first point in each spectrum, counted from the subband's base.
    pub first_points: Vec<i64>,
    pub noise: Noise,
}

/// The noise that a power is measured against.
#[derive(Clone, Copy)]
pub(in crate::tones) enum Noise {
    /// That of the bins around it, as in a back end's map.
    Local,
    /// That of its spectrum as a whole, which a strong signal does not raise.
    Typical,
}
