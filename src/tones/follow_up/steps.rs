//! The steps by which spectra grow longer, and the tracks that each tries. This is plain data.
//!
//! A step's spectra are padded to twice their length, so it has a *point* at every half of its own bins.

use super::series::SAMPLES_IN_SPECTRUM;
use super::shift::Shift;

/// Each step joins this many spectra of the one before.
pub(in crate::tones) const JOINED: usize = 4;
/// A third step would find no more, because a lead must stand out in the first stage anyway.
const MAX_STEPS: u32 = 2;
/// The points of a joined spectrum. They make a circle.
pub(in crate::tones) const POINTS: usize = 2 * JOINED * SAMPLES_IN_SPECTRUM;
/// The tracks of each shape lie side by side on this many points, which is a bin each way in the step before.
pub(in crate::tones) const STARTS: usize = 16;
/// The same bin limits their slopes, in half points.
const STEEPEST: i32 = STARTS as i32;
/// Neighbouring bulges are this many points apart.
const BULGE_POINTS: f64 = 2.0;
/// After the first step a bulge is known to within this many of the next step's.
const LATER_BULGES: i32 = 3;
/// No bulge of over this many bins is looked for.
const LARGEST_BULGE: f64 = 2.0;

/// There are none for under two joined spectra.
#[derive(Clone, Debug)]
pub(in crate::tones) struct Steps(pub Vec<Step>);

#[derive(Clone, Debug)]
pub(in crate::tones) struct Step {
    /// How many of the grid's spectra make one of its own.
    pub joined: usize,
    /// How many of its own there are. The last may be shorter.
    pub spectra: usize,
    /// How many bulges a whole search with its spectra would have to try.
    pub all_bulges: f64,
    /// Each has the mean of its first track.
    pub shapes: Vec<Shift>,
    /// `points[shape][spectrum]`: where a shape's first track is.
    pub points: Vec<u8>,
}

impl Steps {
    /// `bulge` is how many bins a track may bulge.
    pub fn new(spectra: usize, bulge: f64) -> Self {
        let lengths = (1..=MAX_STEPS).map(|step| JOINED.pow(step)).filter(|joined| spectra >= 2 * joined);
        Self(lengths.map(|joined| Step::new(spectra, joined, bulge.min(LARGEST_BULGE))).collect())
    }
}

impl Step {
    fn new(grid_spectra: usize, joined: usize, bulge: f64) -> Self {
        let spectra = grid_spectra.div_ceil(joined);
        let point_bins = 0.5 / joined as f64;
        let needed_bulges = (bulge / point_bins / BULGE_POINTS).round() as i32;
        let bulges = if joined == JOINED { needed_bulges } else { LATER_BULGES };
        let mut shapes = Vec::new();
        for bulge in -bulges..=bulges {
            shapes.extend((-STEEPEST..=STEEPEST).map(|slope| Shift {
                mean: -point_bins * (STARTS / 2) as f64,
                slope: point_bins * f64::from(slope) / 2.0,
                bulge: point_bins * f64::from(bulge) * BULGE_POINTS,
            }));
        }
        let point = |shape: &Shift, spectrum: usize| {
            let first = spectrum * joined;
            let end = grid_spectra.min(first + joined);
            let position = (first + end) as f64 / grid_spectra as f64 - 1.0;
            ((shape.at(position) / point_bins).round() as i64).rem_euclid(POINTS as i64) as u8
        };
        let points = shapes
            .iter()
            .flat_map(|shape| (0..spectra).map(move |spectrum| point(shape, spectrum)))
            .collect();
        Self { joined, spectra, all_bulges: f64::from(2 * needed_bulges + 1), shapes, points }
    }

    /// The shift of one of its tracks.
    pub fn shift(&self, shape: usize, start: usize) -> Shift {
        let shape = self.shapes[shape];
        Shift { mean: shape.mean + start as f64 * 0.5 / self.joined as f64, ..shape }
    }
}
