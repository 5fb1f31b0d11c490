//! The structures that the host and the kernels share. Each has its twin in `kernels/`.

use bytemuck::{Pod, Zeroable};

use crate::formats::signal::Kind;
use crate::v8::plan::LengthPlan;
use crate::v8::plan::folds::Folds;
use crate::v8::plan::gaussian::GaussianPlan;
use crate::v8::screen::sieve::{MAX_FOLDS, Sieve};
use crate::v8::screen::{Candidate, Estimate, Evidence, Floors, Place};

/// The values of [`Record::kind`], in order, under their names in the kernels.
pub(super) const RECORD_KINDS: [&str; 6] = ["SPIKE", "AUTOCORR", "OPENING", "FIT", "TRIPLET", "FOLDS"];
pub(super) const SURVIVOR_BYTES: usize = 16;
/// The powers of two from 8 to 2²⁰.
pub(super) const MAX_LENGTHS: usize = 18;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Job {
    pub chirp: u64,
    pub pair: u32,
    pub unused: u32,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Tally {
    pub capacity: u32,
    pub records: u32,
    pub survivors: u32,
    pub most_survivors: [u32; MAX_LENGTHS],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Record {
    figures: [[f32; 2]; 2],
    kind: u32,
    pub pair: u32,
    place: u32,
    window: u32,
    extra: u32,
    peak: u32,
}

impl Record {
    /// `None` if the record names no place of this length, or has no usable figure. `bin_at` gives the bin in a column.
    pub fn candidate(&self, length: &LengthPlan, bin_at: impl Fn(usize) -> usize) -> Option<Candidate> {
        let [first, second] = self.figures.map(|[value, error]| Estimate { value, error });
        let (kind, evidence) = match *RECORD_KINDS.get(self.kind as usize)? {
            "SPIKE" => (Kind::Spike, Evidence::Peak(first)),
            "AUTOCORR" => (Kind::Autocorr, Evidence::Peak(first)),
            "OPENING" => (Kind::Gaussian, Evidence::FirstFit),
            "FIT" => {
                (Kind::Gaussian, Evidence::Fit { chisqr: first, null_chisqr: second, tall: self.extra != 0 })
            }
            "TRIPLET" => (Kind::Triplet, Evidence::Peak(first)),
            _ => (Kind::Pulse, Evidence::Folds { period: self.extra as usize, score: first, excess: second }),
        };
        let (index, window) = (self.place as usize, self.window as usize);
        let index = match kind {
            Kind::Spike | Kind::Autocorr => (index < length.spectra).then_some(index)?,
            _ => (1..length.length).contains(&index).then(|| bin_at(index))?,
        };
        let is_in_plan = match kind {
            Kind::Pulse => {
                self.extra < length.folds.as_ref()?.period_count() as u32 && window < length.windows.count()
            }
            Kind::Triplet => length.triplets && window < length.windows.count(),
            _ => window == 0,
        };
        let peak = if kind == Kind::Spike { bin_at(self.peak as usize) } else { self.peak as usize };
        let is_usable = |figure: Estimate| figure.upper().is_finite() && figure.error >= 0.0;
        (is_in_plan && is_usable(first) && is_usable(second)).then_some(Candidate {
            place: Place { pair: self.pair as usize, kind, index, window },
            evidence,
            peak,
        })
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Rules {
    counts: [u32; 4],
    numbers: [f32; 8],
}

impl Rules {
    pub fn new(plan: &GaussianPlan, length: &LengthPlan, floors: &Floors, typical_power: f32) -> Self {
        let (first, last) = plan.centers.clone().into_inner();
        let counts = [first, last, length.spectra / plan.points, floors.wants_first_fit.into()];
        let &GaussianPlan { gain, power_thresh, peak_thresh, chisqr_thresh, .. } = plan;
        let gate = plan.gate_for(floors.gaussian_contrast, length.spectra / plan.points);
        Self {
            counts: counts.map(|count| count as u32),
            numbers: [
                gain,
                power_thresh,
                gate,
                peak_thresh,
                chisqr_thresh,
                floors.gaussian_null_chisqr,
                floors.gaussian_contrast,
                typical_power,
            ],
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Windows {
    counts: [u32; 5],
    typical_power: f32,
}

impl Windows {
    pub fn new(length: &LengthPlan, typical_power: f32) -> Self {
        let windows = &length.windows;
        let counts = [length.length, length.spectra, windows.length, windows.advance, windows.count()];
        Self { counts: counts.map(|count| count as u32), typical_power }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Periods {
    counts: [u32; 3],
    longest_spans: [u32; 3],
    halvings: u32,
}

impl Periods {
    pub fn new(folds: &Folds) -> Self {
        Self {
            counts: folds.spans.each_ref().map(|spans| spans.len() as u32),
            longest_spans: folds.spans.each_ref().map(|spans| spans.end as u32 - 1),
            halvings: folds.halvings as u32,
        }
    }
}

/// For both halves of a word, what carries a sum into the top bit when it reaches its limit.
pub(super) fn biases(sieve: &Sieve) -> [[u32; MAX_FOLDS]; 3] {
    sieve.limits.map(|limits| limits.map(|limit| (0x8000 - u32::from(limit)) * 0x0001_0001))
}
