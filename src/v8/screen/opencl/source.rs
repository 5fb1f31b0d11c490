//! Which kernels an FFT length needs, and the constants and files that each is made of.
//!
//! Nearly all that varies between workunits is passed as arguments and not as constants, so that workunits
//! share compiled kernels.

use super::kernels::Kernel;
use super::layout::{self, BANKS, DctShape, OVERRUN, SieveShape};
use super::records::{MAX_LENGTHS, RecordKind};
use crate::compute::opencl::fft::{FftPlan, FftShape};
use crate::compute::opencl::limits::Limits;
use crate::compute::opencl::source::{KernelSource, SourceBuilder, kernel_file};
use crate::v8::plan::folds::SLICE_COUNTS;
use crate::v8::plan::gaussian::GaussianPlan;
use crate::v8::plan::{LengthPlan, Plan};
use crate::v8::screen::bounds::{BASE_TOLERANCE, MAX_TOLERANCE, SPREAD_TOLERANCE};
use crate::v8::screen::bounds::{CHISQR_GAIN, CHISQR_TOLERANCE};
use crate::v8::screen::sieve::{CAP, MAX_FOLDS};

/// From this many spectra in each point of a curve, `sum_down` adds them up before `gaussian` runs.
const SUM_DOWN_SPECTRA: usize = 8;

/// Writes the kernels' sources for a device with these limits.
pub(super) struct Sources<'a>(pub &'a Limits);

impl Sources<'_> {
    /// The kernels that one FFT length of a plan uses.
    pub fn for_length(&self, plan: &Plan, length: &LengthPlan) -> Vec<(Kernel, KernelSource)> {
        let mut sources = match &layout::transforms(length, self.0) {
            (FftPlan::Single(shape), _) => vec![(Kernel::Spectra, self.spectra(shape))],
            (FftPlan::TwoStep { columns, rows }, None) => {
                vec![(Kernel::Columns, self.columns(columns, rows)), (Kernel::Rows, self.rows(columns, rows))]
            }
            (FftPlan::TwoStep { columns, rows }, Some(dct)) => vec![
                (Kernel::Columns, self.columns(columns, rows)),
                (Kernel::CosineRows, self.cosine_rows(columns, rows)),
                (Kernel::CosineColumns, self.cosine_columns(dct)),
                (Kernel::Autocorr, self.autocorr()),
            ],
        };
        if let Some(gaussian) = plan.gaussian.as_ref().filter(|_| length.gaussians) {
            if length.spectra / gaussian.points >= SUM_DOWN_SPECTRA {
                sources.push((Kernel::SumDown, self.sum_down()));
            }
            sources.push((Kernel::Gaussian, self.gaussian(gaussian)));
        }
        if length.triplets || length.folds.is_some() {
            sources.push((Kernel::Scan, self.scan()));
        }
        if length.folds.is_some() {
            sources.push((Kernel::Sieve, self.sieve(length.windows.length)));
            sources.push((Kernel::Pulse, self.pulse()));
        }
        sources
    }

    /// The kernels that some real workunits use and others do not, apart from the variants of `gaussian`.
    pub fn occasional(&self) -> Vec<KernelSource> {
        (4..16).map(|bits| self.sieve(1 << bits)).chain([self.sum_down()]).collect()
    }

    fn spectra(&self, shape: &FftShape) -> KernelSource {
        self.start_with_fft(Kernel::Spectra, shape, shape.length)
            .code(kernel_file!("compute/dechirp.cl"))
            .code(kernel_file!("v8/spike.cl"))
            .code(kernel_file!("v8/spectra.cl"))
            .finish()
    }

    fn columns(&self, columns: &FftShape, rows: &FftShape) -> KernelSource {
        self.start_with_fft(Kernel::Columns, columns, columns.length * rows.length)
            .define("ROW_LENGTH", rows.length)
            .code(kernel_file!("compute/dechirp.cl"))
            .code(kernel_file!("v8/columns.cl"))
            .finish()
    }

    fn rows(&self, columns: &FftShape, rows: &FftShape) -> KernelSource {
        self.start_with_fft(Kernel::Rows, rows, columns.length * rows.length)
            .define("ROWS", columns.length)
            .code(kernel_file!("v8/spike.cl"))
            .code(kernel_file!("v8/rows.cl"))
            .finish()
    }

    fn cosine_rows(&self, columns: &FftShape, rows: &FftShape) -> KernelSource {
        self.start_with_fft(Kernel::CosineRows, rows, columns.length * rows.length)
            .define("ROWS", columns.length)
            .code(kernel_file!("v8/spike.cl"))
            .code(kernel_file!("v8/cosine_rows.cl"))
            .finish()
    }

    fn cosine_columns(&self, DctShape { columns, row_length }: &DctShape) -> KernelSource {
        self.start_with_fft(Kernel::CosineColumns, columns, columns.length * row_length)
            .define("ROW_LENGTH", *row_length)
            .code(kernel_file!("v8/cosine_columns.cl"))
            .finish()
    }

    fn autocorr(&self) -> KernelSource {
        self.start(Kernel::Autocorr, layout::default_threads(self.0))
            .code(kernel_file!("v8/autocorr.cl"))
            .finish()
    }

    fn sum_down(&self) -> KernelSource {
        self.start(Kernel::SumDown, layout::default_threads(self.0))
            .code(kernel_file!("v8/sum_down.cl"))
            .finish()
    }

    fn gaussian(&self, plan: &GaussianPlan) -> KernelSource {
        self.start(Kernel::Gaussian, layout::gaussian_threads(plan.points, self.0))
            .variant(plan.half_width)
            .define("CURVE_POINTS", plan.points)
            .define("HALF_WIDTH", plan.half_width)
            .define_float("CHISQR_TOLERANCE", CHISQR_TOLERANCE)
            .define_float("CHISQR_GAIN", CHISQR_GAIN)
            .code(kernel_file!("v8/gaussian.cl"))
            .finish()
    }

    fn scan(&self) -> KernelSource {
        self.start(Kernel::Scan, layout::default_threads(self.0))
            .define_float("SIEVE_CAP", CAP.into())
            .code(kernel_file!("v8/windows.cl"))
            .code(kernel_file!("v8/triplet.cl"))
            .code(kernel_file!("v8/scan.cl"))
            .finish()
    }

    /// The variant of the sieve for windows of `window` samples.
    fn sieve(&self, window: usize) -> KernelSource {
        let SieveShape { local_words, threads } = SieveShape::new(window, self.0);
        let most_halvings = (local_words / 16).checked_ilog2().map_or(MAX_FOLDS - 1, |bits| bits as usize);
        let sift = |slices: usize| kernel_file!("v8/sift.cl").replace("SLICES", &slices.to_string());
        self.start(Kernel::Sieve, threads)
            .variant(format!("{threads}x{local_words}"))
            .define("LOCAL_WORDS", local_words)
            .define("MAX_FOLDS", MAX_FOLDS)
            .define("MOST_HALVINGS", most_halvings)
            .define("BANKS", BANKS)
            .define("OVERRUN", OVERRUN)
            .code(kernel_file!("v8/windows.cl"))
            .code(kernel_file!("v8/sieve.cl"))
            .code(&SLICE_COUNTS.map(sift).concat())
            .finish()
    }

    fn pulse(&self) -> KernelSource {
        self.start(Kernel::Pulse, layout::default_threads(self.0))
            .code(kernel_file!("v8/windows.cl"))
            .code(kernel_file!("v8/pulse.cl"))
            .finish()
    }

    fn start(&self, kernel: Kernel, threads: usize) -> SourceBuilder {
        with_candidates(SourceBuilder::new(kernel.name(), threads, self.0))
    }

    /// `fft_length` is the length of the whole FFT, of which `shape` may be one step.
    fn start_with_fft(&self, kernel: Kernel, shape: &FftShape, fft_length: usize) -> SourceBuilder {
        with_candidates(SourceBuilder::with_fft(kernel.name(), shape, self.0).variant(fft_length))
    }
}

/// Adds `candidates.cl` and the constants that it expects.
fn with_candidates(source: SourceBuilder) -> SourceBuilder {
    RecordKind::ALL
        .into_iter()
        .fold(source, |source, kind| source.define(kind.constant(), kind as usize))
        .define("MAX_LENGTHS", MAX_LENGTHS)
        .define_float("BASE_TOLERANCE", BASE_TOLERANCE)
        .define_float("SPREAD_TOLERANCE", SPREAD_TOLERANCE)
        .define_float("MAX_TOLERANCE", MAX_TOLERANCE)
        .code(kernel_file!("v8/candidates.cl"))
}
