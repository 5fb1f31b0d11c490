//! The kernels and their arguments. Each kernel's file in `kernels/v8/` says what the arguments mean.

use num_complex::Complex32;

use super::parameters::{
    GaussianRules, LagRules, PaddedShape, Periods, SieveBiases, SieveLayout, SpikeRules, SurvivorRange,
    SuspectRules, TapDesign, Windows,
};
use super::records::{CoarseJob, LagSummary, ListCounts, PairJob, Record, Survivor};
use crate::compute::opencl::arguments::{Float2, kernels};
use crate::compute::opencl::buffer::{Input, Output};

kernels! {
    /// Version 8's kernels, in the order in which they run.
    pub(super) enum Kernel<'a>;

    /// Dechirp and padded FFT at a coarse rate, for lengths that fit in one work-group.
    PaddedSpectra = "padded_spectra" {
        jobs: Input<'a, CoarseJob>,
        first_job: u32,
        spectrum_count: u32,
        samples: Input<'a, Complex32>,
        means: Input<'a, f32>,
        padded: Output<'a, u32>,
    }

    /// Dechirp, and the first step of a longer padded FFT.
    PaddedColumns = "padded_columns" {
        jobs: Input<'a, CoarseJob>,
        first_job: u32,
        spectrum_count: u32,
        samples: Input<'a, Complex32>,
        means: Input<'a, f32>,
        halfway: Output<'a, u32>,
    }

    /// The second step of a longer padded FFT, and the first of the lags' bounds.
    PaddedRows = "padded_rows" {
        spectrum_count: u32,
        scratch: Output<'a, u32>,
        padded: Output<'a, u32>,
        with_lags: u32,
        lag_offset: u32,
    }

    /// Finds the suspects for spikes.
    Refine = "refine" {
        jobs: Input<'a, CoarseJob>,
        first_job: u32,
        members: Input<'a, PairJob>,
        shape: PaddedShape,
        padded: Input<'a, u32>,
        design: Input<'a, TapDesign>,
        rules: SuspectRules,
        first_slot: u32,
        slot_count: u32,
        summaries: Output<'a, LagSummary>,
        counts: Output<'a, ListCounts>,
        records: Output<'a, Record>,
    }

    /// The second step of the lags' bounds.
    LagColumns = "lag_columns" {
        spectrum_count: u32,
        scratch: Input<'a, u32>,
        lag_offset: u32,
        first_slot: u32,
        slot_count: u32,
        bounds: Output<'a, f32>,
        summaries: Output<'a, LagSummary>,
    }

    /// Finds the suspects for autocorrelations.
    CompareLags = "compare_lags" {
        jobs: Input<'a, CoarseJob>,
        first_job: u32,
        members: Input<'a, PairJob>,
        shape: PaddedShape,
        first_slot: u32,
        slot_count: u32,
        bounds: Input<'a, f32>,
        summaries: Input<'a, LagSummary>,
        rules: LagRules,
        counts: Output<'a, ListCounts>,
        records: Output<'a, Record>,
    }

    /// Makes the rough powers of a coarse rate's pairs, for the searches over time.
    Nearby = "nearby" {
        jobs: Input<'a, CoarseJob>,
        job: u32,
        members: Input<'a, PairJob>,
        first_member: u32,
        member_count: u32,
        shape: PaddedShape,
        halo: u32,
        padded: Input<'a, u32>,
        means: Input<'a, f32>,
        typical_power: f32,
        design: Input<'a, TapDesign>,
        tap_count: u32,
        power: Output<'a, u32>,
    }

    /// Dechirp, FFT, power and spikes, for lengths that fit in one work-group.
    Spectra = "spectra" {
        jobs: Input<'a, PairJob>,
        first_job: u32,
        spectrum_count: u32,
        samples: Input<'a, Complex32>,
        means: Input<'a, f32>,
        spike_rules: SpikeRules,
        keep_power: u32,
        power: Output<'a, f32>,
        counts: Output<'a, ListCounts>,
        records: Output<'a, Record>,
    }

    /// Dechirp, and the first step of a longer FFT.
    Columns = "columns" {
        jobs: Input<'a, PairJob>,
        first_job: u32,
        spectrum_count: u32,
        samples: Input<'a, Complex32>,
        halfway: Output<'a, Complex32>,
        highest_listed: Output<'a, u32>,
    }

    /// The second step of a longer FFT, then power and spikes.
    Rows = "rows" {
        jobs: Input<'a, PairJob>,
        first_job: u32,
        spectrum_count: u32,
        halfway: Input<'a, Complex32>,
        means: Input<'a, f32>,
        spike_rules: SpikeRules,
        keep_power: u32,
        power: Output<'a, f32>,
        counts: Output<'a, ListCounts>,
        records: Output<'a, Record>,
        highest_listed: Output<'a, u32>,
    }

    /// [`Rows`], followed by the first step of the autocorrelation's DCT.
    CosineRows = "cosine_rows" {
        jobs: Input<'a, PairJob>,
        first_job: u32,
        spectrum_count: u32,
        halfway: Input<'a, Complex32>,
        means: Input<'a, f32>,
        spike_rules: SpikeRules,
        keep_power: u32,
        power: Output<'a, f32>,
        counts: Output<'a, ListCounts>,
        records: Output<'a, Record>,
        highest_listed: Output<'a, u32>,
        cosine_halfway: Output<'a, Complex32>,
    }

    /// The second step of the DCT.
    CosineColumns = "cosine_columns" {
        spectrum_count: u32,
        halfway: Input<'a, Complex32>,
        partials: Output<'a, Float2>,
        keep_lags: u32,
        lags: Output<'a, f32>,
    }

    /// Finds each spectrum's highest lag.
    Autocorr = "autocorr" {
        jobs: Input<'a, PairJob>,
        first_job: u32,
        spectrum_count: u32,
        fft_length: u32,
        partials: Input<'a, Float2>,
        partial_count: u32,
        autocorr_floor: f32,
        counts: Output<'a, ListCounts>,
        records: Output<'a, Record>,
    }

    /// Sums each bin's powers down to the points of a curve.
    SumDown = "sum_down" {
        spectrum_count: u32,
        fft_length: u32,
        point_count: u32,
        power: Input<'a, f32>,
        sums: Output<'a, f32>,
    }

    /// Fits Gaussians to the curves.
    Gaussian = "gaussian" {
        jobs: Input<'a, PairJob>,
        first_job: u32,
        row_count: u32,
        fft_length: u32,
        power: Input<'a, f32>,
        global_beam: Input<'a, Float2>,
        rules: GaussianRules,
        counts: Output<'a, ListCounts>,
        records: Output<'a, Record>,
    }

    /// Finds each window's mean and its triplets, and rounds its samples for the sieve.
    Scan = "scan" {
        jobs: Input<'a, PairJob>,
        first_job: u32,
        windows: Windows,
        group_quads: u32,
        power: Input<'a, f32>,
        hot_power: f32,
        sieve_unit: f32,
        ceiling: f32,
        bundle: u32,
        means: Output<'a, f32>,
        rounded: Output<'a, u32>,
        counts: Output<'a, ListCounts>,
        records: Output<'a, Record>,
    }

    /// Folds in 16 bits, to rule out nearly every period.
    Sieve = "sieve" {
        windows: Windows,
        periods: Periods,
        biases: SieveBiases,
        layout: SieveLayout,
        rounded: Input<'a, u32>,
        survivors: Output<'a, Survivor>,
        counts: Output<'a, ListCounts>,
    }

    /// Folds the sieve's survivors in single precision.
    Pulse = "pulse" {
        jobs: Input<'a, PairJob>,
        first_job: u32,
        windows: Windows,
        periods: Periods,
        power: Input<'a, f32>,
        means: Input<'a, f32>,
        levels: Input<'a, f32>,
        fold_stride: u32,
        score_floor: f32,
        survivors: Input<'a, Survivor>,
        range: SurvivorRange,
        sums: Output<'a, f32>,
        counts: Output<'a, ListCounts>,
        records: Output<'a, Record>,
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::super::records::MAX_LENGTHS;
    use super::*;
    use crate::compute::opencl::arguments::DeviceType;
    use crate::compute::opencl::declarations::Declarations;
    use crate::v8::screen::sieve::MAX_FOLDS;

    #[test]
    fn every_kernel_declares_the_arguments_and_structs_that_the_host_passes() {
        let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/v8")).unwrap();
        let mut source: String =
            files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
        source.insert_str(0, include_str!("../../../../kernels/compute/taps.cl"));
        let signatures = Kernel::signatures();
        assert_eq!(source.matches("\nKERNEL ").count(), signatures.len(), "each kernel is declared once");
        let source = Declarations::new(
            &source,
            &[("MAX_LENGTHS", MAX_LENGTHS), ("3 * MAX_FOLDS", 3 * MAX_FOLDS), ("NODES", 6), ("TAPS", 8)],
        );
        let errors: Vec<_> =
            signatures.iter().filter_map(|kernel| source.check_kernel(kernel).err()).collect();
        assert!(errors.is_empty(), "{}", errors.join("\n"));
    }

    #[test]
    fn the_library_that_injects_faults_has_the_same_structs() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/faulty_opencl.c");
        let source = Declarations::new(&fs::read_to_string(path).unwrap(), &[]);
        source.check_type(&Record::describe()).unwrap();
        source.check_type(&ListCounts::describe()).unwrap();
    }
}
