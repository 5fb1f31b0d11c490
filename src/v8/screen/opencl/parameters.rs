//! The structures that kernels take by value: parts of the plan and the floors, in 32-bit fields.

use bytemuck::Zeroable;
use num_complex::Complex32;

use crate::compute::complex::single;
use crate::compute::opencl::arguments::shared_structs;
use crate::compute::taps::TapDesigner;
use crate::v8::plan::LengthPlan;
use crate::v8::plan::folds::Folds;
use crate::v8::plan::gaussian::GaussianPlan;
use crate::v8::screen::Floors;
use crate::v8::screen::sieve::{MAX_FOLDS, Sieve};

shared_structs! {
    /// Which bins are listed as spikes.
    pub(super) struct SpikeRules {
        pub floor: f32,
        /// Whether to list every bin that may reach the floor, and not only the highest.
        pub wants_every_bin: u32,
    }

    /// The thresholds and floors of the Gaussian search at one FFT length.
    pub(super) struct GaussianRules {
        /// The first and the last point at which a fit is centred.
        first_center: u32,
        last_center: u32,
        spectra_per_point: u32,
        /// Whether to list every bin that has a point over `power_thresh`.
        wants_first_fit: u32,
        /// One over the sum of the beam's weights within its half width.
        gain: f32,
        /// A curve is fitted only if it has a point this many times its mean.
        power_thresh: f32,
        /// The lowest peak, in units of the background, with which a fit can reach the floors.
        gate: f32,
        /// The lowest peak that is reported.
        peak_thresh: f32,
        /// The highest χ² that a fit may have.
        chisqr_thresh: f32,
        null_chisqr_floor: f32,
        /// The floor for √`null_chisqr` − √`chisqr`.
        contrast_floor: f32,
        /// The mean power of all bins, from which a bin's tolerance follows.
        typical_power: f32,
        /// See [`GaussianPlan::near_loss`].
        near_loss: f32,
    }

    /// The size and layout of one length's padded spectra.
    pub(super) struct PaddedShape {
        pub fft_length: u32,
        pub spectrum_count: u32,
        /// The rows of the FFT's matrix, or 1 if the FFT takes a single step.
        pub row_count: u32,
        pub z_per_phase: f32,
    }

    /// The levels of the search for spikes on the coarse grid, in means of the spectrum.
    pub(super) struct SuspectRules {
        pub point_level: f32,
        pub bin_level: f32,
        pub strong_level: f32,
        pub point_share: f32,
        /// From one coarse rate to the next, in z.
        pub spacing: f32,
    }

    /// The two [`LagRule`](crate::v8::screen::coarse::LagRule)s, and what else the search for autocorrelations on
    /// the coarse grid needs.
    pub(super) struct LagRules {
        pub floors: [f32; 2],
        pub angle_shares: [f32; 2],
        pub lag_share: f32,
        pub spacing: f32,
        /// The columns in a spectrum's bounds.
        pub column_count: u32,
    }

    /// The table of a [`TapDesigner`]. That of a shorter filter is padded with zeros.
    pub(super) struct TapDesign {
        nodes: [f32; 6],
        fit: [[[Complex32; 8]; 2]; 6],
    }

    /// The overlapping windows of one FFT length, in which triplets and pulses are sought.
    pub(super) struct Windows {
        fft_length: u32,
        spectrum_count: u32,
        /// The spectra in a window.
        length: u32,
        /// The spectra from the start of one window to the start of the next.
        advance: u32,
        count: u32,
        /// The mean power of all bins, from which a bin's tolerance follows.
        typical_power: f32,
    }

    /// The periods at which a window is folded. Each array is for 3, 4 and 5 slices.
    pub(super) struct Periods {
        counts: [u32; 3],
        longest_spans: [u32; 3],
        halvings: u32,
    }

    /// The sieve's limits, as numbers to add to a word of two 16-bit sums. Each carries a sum into its top
    /// bit just when the sum reaches the limit.
    pub(super) struct SieveBiases {
        /// `of[(slices - 3) * MAX_FOLDS + halving]`. Mesa refuses an argument with an array of arrays.
        of: [u32; 3 * MAX_FOLDS],
    }

    /// How the sieve cuts one length's windows into bundles. A bundle is one window of several neighbouring
    /// words, and a word holds two columns.
    pub(super) struct SieveLayout {
        /// The words side by side in a bundle.
        pub width: u32,
        /// The distance from one word's samples to the next one's, in local memory.
        pub stride: u32,
        /// The work-groups that share a bundle.
        pub groups: u32,
    }

    /// The survivors that one run of the `pulse` kernel folds.
    pub(super) struct SurvivorRange {
        pub first: u32,
        pub end: u32,
        /// The work-groups that share them.
        pub group_count: u32,
        /// The FFT length's index in the plan.
        pub length_index: u32,
    }
}

impl GaussianRules {
    pub fn new(plan: &GaussianPlan, length: &LengthPlan, floors: &Floors, typical_power: f32) -> Self {
        let spectra_per_point = length.spectra / plan.points;
        let gate = plan.gate_for(floors.gaussian_contrast, spectra_per_point);
        Self {
            first_center: *plan.centers.start() as u32,
            last_center: *plan.centers.end() as u32,
            spectra_per_point: spectra_per_point as u32,
            wants_first_fit: floors.wants_first_fit.into(),
            gain: plan.gain,
            power_thresh: plan.power_thresh,
            gate,
            near_loss: plan.near_loss(gate),
            peak_thresh: plan.peak_thresh,
            chisqr_thresh: plan.chisqr_thresh,
            null_chisqr_floor: floors.gaussian_null_chisqr,
            contrast_floor: floors.gaussian_contrast,
            typical_power,
        }
    }
}

impl TapDesign {
    pub fn new<const COUNT: usize>() -> Self {
        let designer = TapDesigner::<COUNT>::new();
        let mut design = Self::zeroed();
        for (node, (&u, fit)) in designer.nodes.iter().zip(&designer.fit).enumerate() {
            design.nodes[node] = u as f32;
            for (own, fit) in design.fit[node].iter_mut().zip(fit) {
                own[(8 - COUNT) / 2..][..COUNT].copy_from_slice(&fit.map(single));
            }
        }
        design
    }
}

impl Windows {
    pub fn new(length: &LengthPlan, typical_power: f32) -> Self {
        Self {
            fft_length: length.length as u32,
            spectrum_count: length.spectra as u32,
            length: length.windows.length as u32,
            advance: length.windows.advance as u32,
            count: length.windows.count() as u32,
            typical_power,
        }
    }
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

impl SieveBiases {
    pub fn new(sieve: &Sieve) -> Self {
        let limits = sieve.limits.as_flattened();
        let in_both_halves = |bias: u32| bias * 0x0001_0001;
        Self { of: std::array::from_fn(|at| in_both_halves(0x8000 - u32::from(limits[at]))) }
    }
}

impl SieveLayout {
    /// The columns side by side in a bundle.
    pub fn bundle_columns(&self) -> usize {
        2 * self.width as usize
    }
}
