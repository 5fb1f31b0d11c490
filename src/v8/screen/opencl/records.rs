//! The lists that the host and the kernels exchange: jobs go in, and records of candidates come out.
//! `kernels/v8/candidates.cl` has the kernels' side.

use bytemuck::{Pod, Zeroable};

use crate::compute::opencl::arguments::{built_in_types, shared_structs};
use crate::formats::signal::Kind;
use crate::v8::plan::LengthPlan;
use crate::v8::screen::{Candidate, Estimate, Evidence, Place};

/// The most FFT lengths that a plan can have: the powers of two from 8 to 2²⁰.
pub(super) const MAX_LENGTHS: usize = 18;

shared_structs! {
    /// The pair that one job screens.
    pub(super) struct PairJob {
        /// The phase at sample n is this × n², in 2⁻⁶⁴ turn.
        pub chirp_phase: u64,
        pub pair: u32,
        /// 0, unless the job is for a single spectrum.
        pub first_spectrum: u32,
    }

    /// One coarse rate. Its members are a range of the list of [`PairJob`]s.
    pub(super) struct CoarseJob {
        pub chirp_phase: u64,
        pub first_member: u32,
        pub member_count: u32,
    }

    /// What the bounds on one spectrum's lags come with. Only kernels read these.
    pub(super) struct LagSummary {
        wrapping: f32,
        sum: u32,
    }

    /// The lengths of the lists that kernels append to. They count on past the capacity, which shows a flood.
    pub(super) struct ListCounts {
        /// The room in the list of records, and also in the list of survivors.
        pub capacity: u32,
        pub records: u32,
        /// The survivors from the sieve's latest run.
        pub survivors: u32,
        /// Not 0 if the driver has ended a kernel's loops early.
        pub cut_short: u32,
        /// For each FFT length, the most survivors from any one run of the sieve.
        pub most_survivors: [u32; MAX_LENGTHS],
    }

    /// A period that the sieve could not rule out in one window of one column. Only kernels read these.
    pub(super) struct Survivor {
        job: u32,
        window: u32,
        column: u32,
        period: u32,
    }

    /// A candidate as a kernel lists it. [`Record::evidence`] says what each kind keeps in the fields.
    pub(super) struct Record {
        estimate: DeviceEstimate,
        second_estimate: DeviceEstimate,
        /// A [`RecordKind`].
        kind: u32,
        pub pair: u32,
        /// The spectrum of a spike or an autocorrelation, and otherwise the column.
        index: u32,
        window: u32,
        detail: u32,
        /// A spike's column, or a fit's centre.
        peak: u32,
    }
}

/// An [`Estimate`] as the kernels store it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct DeviceEstimate {
    value: f32,
    error: f32,
}

built_in_types!(DeviceEstimate = "Estimate");

impl DeviceEstimate {
    /// Returns `None` if a number is not finite or the error is negative, which only a faulty device gives.
    fn checked(self) -> Option<Estimate> {
        let estimate = Estimate { value: self.value, error: self.error };
        (estimate.upper().is_finite() && estimate.error >= 0.0).then_some(estimate)
    }
}

/// What a [`Record`] is evidence of. `tests/cli/faults.rs` relies on these numbers.
#[derive(Clone, Copy, Debug)]
pub(super) enum RecordKind {
    Spike = 0,
    Autocorr = 1,
    FirstFit = 2,
    Fit = 3,
    Triplet = 4,
    Folds = 5,
    /// Not a candidate, but a spectrum of a coarse job in which the margins cannot be trusted.
    Strong = 6,
}

impl RecordKind {
    pub const ALL: [Self; 7] =
        [Self::Spike, Self::Autocorr, Self::FirstFit, Self::Fit, Self::Triplet, Self::Folds, Self::Strong];

    /// The constant that stands for this kind in the kernels.
    pub fn constant(self) -> &'static str {
        match self {
            Self::Spike => "SPIKE",
            Self::Autocorr => "AUTOCORR",
            Self::FirstFit => "FIRST_FIT",
            Self::Fit => "FIT",
            Self::Triplet => "TRIPLET",
            Self::Folds => "FOLDS",
            Self::Strong => "STRONG",
        }
    }
}

impl Record {
    /// The coarse job and the spectrum, if this is a [`RecordKind::Strong`].
    pub fn strong_spectrum(&self) -> Option<(usize, usize)> {
        (self.kind == RecordKind::Strong as u32).then_some((self.pair as usize, self.index as usize))
    }

    /// Checks the record and converts it. Returns `None` if its place is not one of this length, or if its
    /// evidence is unusable. `bin_at` gives the bin that a column holds.
    pub fn candidate(&self, length: &LengthPlan, bin_at: impl Fn(usize) -> usize) -> Option<Candidate> {
        let (kind, evidence) = self.evidence()?;
        let index = self.index as usize;
        let window = self.window as usize;
        // Column 0 holds bin 0, which is never searched.
        let searched_bin = |column: usize| (1..length.length).contains(&column).then(|| bin_at(column));
        let index = match kind {
            Kind::Spike | Kind::Autocorr if index < length.spectra => index,
            Kind::Spike | Kind::Autocorr => return None,
            _ => searched_bin(index)?,
        };
        let is_in_plan = match (kind, evidence) {
            (_, Evidence::Folds { period, .. }) => {
                period < length.folds.as_ref()?.period_count() && window < length.windows.count()
            }
            (Kind::Triplet, _) => length.triplets && window < length.windows.count(),
            _ => window == 0,
        };
        let peak = if kind == Kind::Spike { searched_bin(self.peak as usize)? } else { self.peak as usize };
        let place = Place { pair: self.pair as usize, kind, index, window };
        is_in_plan.then_some(Candidate { place, evidence, peak })
    }

    /// Reads the fields whose meaning depends on the kind of record.
    fn evidence(&self) -> Option<(Kind, Evidence)> {
        let estimate = self.estimate.checked()?;
        let second_estimate = self.second_estimate.checked()?;
        Some(match RecordKind::ALL.into_iter().find(|&kind| kind as u32 == self.kind)? {
            RecordKind::Spike => (Kind::Spike, Evidence::Peak(estimate)),
            RecordKind::Autocorr => (Kind::Autocorr, Evidence::Peak(estimate)),
            RecordKind::FirstFit => (Kind::Gaussian, Evidence::FirstFit),
            RecordKind::Fit => {
                let tall = self.detail != 0;
                (Kind::Gaussian, Evidence::Fit { chisqr: estimate, null_chisqr: second_estimate, tall })
            }
            RecordKind::Strong => return None,
            RecordKind::Triplet => (Kind::Triplet, Evidence::Peak(estimate)),
            RecordKind::Folds => {
                let period = self.detail as usize;
                (Kind::Pulse, Evidence::Folds { period, score: estimate, excess: second_estimate })
            }
        })
    }
}
