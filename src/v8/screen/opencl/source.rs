//! Which kernels an FFT length needs, and the constants and files that each is made of.
//!
//! Nearly all that varies between workunits is passed as arguments and not as constants, so that workunits
//! share compiled kernels.

use super::kernels::Kernel;
use super::layout::{self, BANKS, DctShape, LagShape, OVERRUN, SieveShape};
use super::records::{MAX_LENGTHS, RecordKind};
use crate::compute::opencl::fft::{FftPlan, FftShape};
use crate::compute::opencl::limits::Limits;
use crate::compute::opencl::source::{KernelSource, SourceBuilder, kernel_file};
use crate::v8::plan::gaussian::GaussianPlan;
use crate::v8::plan::{LengthPlan, Plan};
use crate::v8::screen::bounds::{CHISQR_GAIN, CHISQR_TOLERANCE, Tolerances};
use crate::v8::screen::coarse::{MAX_HALO, MAX_MEMBERS, Margins};
use crate::v8::screen::sieve::{CAP, MAX_FOLDS};

/// From this many spectra in each point of a curve, `sum_down` adds them up before `gaussian` runs.
const SUM_DOWN_SPECTRA: usize = 8;

/// The numbers of slices, each with the length of a run, for which `sieve.cl` needs a copy of `sift.cl`.
const SIFT_SHAPES: [(usize, usize); 5] = [(3, 5), (3, 6), (4, 4), (5, 3), (5, 4)];

/// What the first step of the lags' bounds is divided by, to keep it within the range of halves.
const LAG_DIVISOR: usize = 16;

/// Writes the kernels' sources for a device with these limits.
pub(super) struct Sources<'a> {
    pub limits: &'a Limits,
}

impl Sources<'_> {
    /// The kernels that one FFT length of a plan uses.
    pub fn for_length(&self, plan: &Plan, length: &LengthPlan) -> Vec<(Kernel, KernelSource)> {
        let mut sources = match &layout::transforms(length, self.limits) {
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
        if let Some(gaussian) = &plan.gaussian
            && length.gaussians
            && length.spectra / gaussian.points >= SUM_DOWN_SPECTRA
        {
            sources.push((Kernel::SumDown, self.sum_down()));
        }
        sources.extend(self.over_time(plan, length, None));
        sources
    }

    /// The kernels that one FFT length uses on the coarse grid.
    pub fn for_coarse_grid(
        &self,
        plan: &Plan,
        length: &LengthPlan,
        margins: &Margins,
    ) -> Vec<(Kernel, KernelSource)> {
        let fft = layout::transforms(length, self.limits).0;
        let mut sources = match &fft {
            FftPlan::Single(shape) => vec![(Kernel::PaddedSpectra, self.padded_spectra(shape))],
            FftPlan::TwoStep { columns, rows } => vec![
                (Kernel::PaddedColumns, self.padded_columns(columns, rows)),
                (Kernel::PaddedRows, self.padded_rows(columns, rows, length.autocorr.is_some())),
            ],
        };
        sources.push((Kernel::Refine, self.on_coarse_grid(Kernel::Refine, kernel_file!("v8/refine.cl"))));
        if length.autocorr.is_some()
            && let Some(lags) = LagShape::after(&fft, self.limits)
        {
            sources.push((Kernel::LagColumns, self.lag_columns(&lags)));
            sources.push((
                Kernel::CompareLags,
                self.on_coarse_grid(Kernel::CompareLags, kernel_file!("v8/compare_lags.cl")),
            ));
        }
        if length.is_searched_over_time() {
            sources.push((Kernel::Nearby, self.on_coarse_grid(Kernel::Nearby, kernel_file!("v8/nearby.cl"))));
        }
        sources.extend(self.over_time(plan, length, Some(margins)));
        sources
    }

    /// The kernels of a length's searches over time. With `margins`, they read the coarse grid's rough powers.
    fn over_time(
        &self,
        plan: &Plan,
        length: &LengthPlan,
        margins: Option<&Margins>,
    ) -> Vec<(Kernel, KernelSource)> {
        let in_curves = margins.map(|margins| margins.in_curves);
        let in_windows = margins.map(|margins| margins.in_windows);
        let mut sources = Vec::new();
        if let Some(gaussian) = &plan.gaussian
            && length.gaussians
        {
            sources.push((Kernel::Gaussian, self.gaussian(gaussian, in_curves)));
        }
        if length.triplets || length.folds.is_some() {
            sources.push((Kernel::Scan, self.scan(in_windows)));
        }
        if length.folds.is_some() {
            sources.push((Kernel::Sieve, self.sieve(length.windows.length)));
            sources.push((Kernel::Pulse, self.pulse(in_windows)));
        }
        sources
    }

    /// The kernels that some real workunits use and others do not, apart from the variants of `gaussian`.
    pub fn occasional(&self) -> Vec<KernelSource> {
        (4..16).map(|bits| self.sieve(1 << bits)).chain([self.sum_down()]).collect()
    }

    fn padded_spectra(&self, shape: &FftShape) -> KernelSource {
        self.start_with_fft(Kernel::PaddedSpectra, shape, shape.length)
            .code(kernel_file!("compute/dechirp.cl"))
            .code(kernel_file!("v8/coarse.cl"))
            .code(kernel_file!("v8/padded_spectra.cl"))
            .finish()
    }

    fn padded_columns(&self, columns: &FftShape, rows: &FftShape) -> KernelSource {
        self.start_with_fft(Kernel::PaddedColumns, columns, columns.length * rows.length)
            .define("ROW_LENGTH", rows.length)
            .code(kernel_file!("compute/dechirp.cl"))
            .code(kernel_file!("v8/coarse.cl"))
            .code(kernel_file!("v8/padded_columns.cl"))
            .finish()
    }

    fn padded_rows(&self, columns: &FftShape, rows: &FftShape, has_lags: bool) -> KernelSource {
        self.start_with_fft(Kernel::PaddedRows, rows, columns.length * rows.length)
            .variant(u8::from(has_lags))
            .define("ROWS", columns.length)
            .define("HAS_LAGS", has_lags.into())
            .define("LAG_DIVISOR", LAG_DIVISOR)
            .code(kernel_file!("v8/padded_rows.cl"))
            .finish()
    }

    fn lag_columns(&self, LagShape { columns, row_length }: &LagShape) -> KernelSource {
        self.start_with_fft(Kernel::LagColumns, columns, columns.length * row_length)
            .define("ROW_LENGTH", *row_length)
            .define("LAG_DIVISOR", LAG_DIVISOR)
            .code(kernel_file!("v8/coarse.cl"))
            .code(kernel_file!("v8/lag_columns.cl"))
            .finish()
    }

    /// A kernel of the coarse grid that is the same at every length.
    fn on_coarse_grid(&self, kernel: Kernel, code: &str) -> KernelSource {
        self.start(kernel, layout::default_threads(self.limits))
            .define("MAX_MEMBERS", MAX_MEMBERS)
            .define("MAX_HALO", MAX_HALO)
            .code(kernel_file!("compute/taps.cl"))
            .code(kernel_file!("v8/coarse.cl"))
            .code(code)
            .finish()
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
        self.start(Kernel::Autocorr, layout::default_threads(self.limits))
            .code(kernel_file!("v8/autocorr.cl"))
            .finish()
    }

    fn sum_down(&self) -> KernelSource {
        self.start(Kernel::SumDown, layout::default_threads(self.limits))
            .code(kernel_file!("v8/sum_down.cl"))
            .finish()
    }

    fn gaussian(&self, plan: &GaussianPlan, rough: Option<Tolerances>) -> KernelSource {
        let threads = layout::gaussian_threads(plan.points, self.limits);
        self.start_over_time(Kernel::Gaussian, threads, rough)
            .variant(plan.half_width)
            .define("CURVE_POINTS", plan.points)
            .define("HALF_WIDTH", plan.half_width)
            .define_float("CHISQR_TOLERANCE", CHISQR_TOLERANCE)
            .define_float("CHISQR_GAIN", CHISQR_GAIN)
            .code(kernel_file!("v8/gaussian.cl"))
            .finish()
    }

    fn scan(&self, rough: Option<Tolerances>) -> KernelSource {
        self.start_over_time(Kernel::Scan, layout::default_threads(self.limits), rough)
            .define_float("SIEVE_CAP", CAP.into())
            .code(kernel_file!("v8/windows.cl"))
            .code(kernel_file!("v8/triplet.cl"))
            .code(kernel_file!("v8/scan.cl"))
            .finish()
    }

    /// The variant of the sieve for windows of `window` samples.
    fn sieve(&self, window: usize) -> KernelSource {
        let SieveShape { local_words, threads } = SieveShape::new(window, self.limits);
        let most_halvings = (local_words / 16).checked_ilog2().map_or(MAX_FOLDS - 1, |bits| bits as usize);
        let sift = |(slices, run): (usize, usize)| {
            kernel_file!("v8/sift.cl").replace("SLICES", &slices.to_string()).replace("RUN", &run.to_string())
        };
        self.start(Kernel::Sieve, threads)
            .variant(format!("{threads}x{local_words}"))
            .define("LOCAL_WORDS", local_words)
            .define("MAX_FOLDS", MAX_FOLDS)
            .define("MOST_HALVINGS", most_halvings)
            .define("BANKS", BANKS)
            .define("OVERRUN", OVERRUN)
            .code(kernel_file!("v8/windows.cl"))
            .code(kernel_file!("v8/sieve.cl"))
            .code(&SIFT_SHAPES.map(sift).concat())
            .finish()
    }

    fn pulse(&self, rough: Option<Tolerances>) -> KernelSource {
        self.start_over_time(Kernel::Pulse, layout::default_threads(self.limits), rough)
            .code(kernel_file!("v8/windows.cl"))
            .code(kernel_file!("v8/pulse.cl"))
            .finish()
    }

    fn start(&self, kernel: Kernel, threads: usize) -> SourceBuilder {
        with_candidates(SourceBuilder::new(kernel.name(), threads, self.limits), None)
    }

    /// Starts a kernel that reads powers over time. `rough` is as in [`with_candidates`].
    fn start_over_time(&self, kernel: Kernel, threads: usize, rough: Option<Tolerances>) -> SourceBuilder {
        with_candidates(SourceBuilder::new(kernel.name(), threads, self.limits), rough)
    }

    /// `fft_length` is the length of the whole FFT, of which `shape` may be one step.
    fn start_with_fft(&self, kernel: Kernel, shape: &FftShape, fft_length: usize) -> SourceBuilder {
        with_candidates(SourceBuilder::with_fft(kernel.name(), shape, self.limits).variant(fft_length), None)
    }
}

/// Adds `candidates.cl` and the constants that it expects. `rough` has the tolerances of a kernel that reads the
/// coarse grid's powers.
fn with_candidates(mut source: SourceBuilder, rough: Option<Tolerances>) -> SourceBuilder {
    if rough.is_some() {
        source = source.variant("rough");
    }
    for kind in RecordKind::ALL {
        source = source.define(kind.constant(), kind as usize);
    }
    let tolerances = rough.unwrap_or(Tolerances::DENSE);
    source
        .define("MAX_LENGTHS", MAX_LENGTHS)
        .define("ROUGH", rough.is_some().into())
        .define_float("BASE_TOLERANCE", tolerances.base)
        .define_float("SPREAD_TOLERANCE", tolerances.spread)
        .define_float("MAX_TOLERANCE", tolerances.most)
        .code(kernel_file!("v8/candidates.cl"))
}
