//! Puts each kernel's source together: constants, the files of `kernels/`, and a generated FFT.

use super::layout::{BANKS, Cosine, OVERRUN, Shape, SieveShape};
use super::records::{MAX_LENGTHS, RECORD_KINDS};
use crate::compute::opencl::codelet;
use crate::compute::opencl::limits::Limits;
use crate::v8::plan::folds::SLICE_COUNTS;
use crate::v8::plan::gaussian::GaussianPlan;
use crate::v8::screen::bounds::{BASE_TOLERANCE, MAX_TOLERANCE, SPREAD_TOLERANCE};
use crate::v8::screen::bounds::{CHISQR_GAIN, CHISQR_TOLERANCE};
use crate::v8::screen::sieve::{CAP, MAX_FOLDS};

/// A file of `kernels/`, marked so that compiler messages name it.
macro_rules! kernel_file {
    ($name:literal) => {
        concat!("\n#line 1 \"", $name, "\"\n", include_str!(concat!("../../../../kernels/", $name)))
    };
}

/// One kernel, with everything that its code depends on. Nearly all that varies between workunits is
/// passed as arguments instead, so that they share compiled kernels.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    /// The kernel function.
    pub name: &'static str,
    /// Tells the variants of a kernel apart in file names.
    pub label: String,
    pub threads: usize,
    pub text: String,
}

/// Writes sources for one device.
pub(super) struct Writer<'a>(pub &'a Limits);

impl Writer<'_> {
    pub fn spectra(&self, shape: &Shape) -> Source {
        let files = [kernel_file!("dechirp.cl"), kernel_file!("spike.cl"), kernel_file!("spectra.cl")];
        self.transforming("spectra", shape.length, shape, &[], &files)
    }

    pub fn columns(&self, columns: &Shape, rows: &Shape) -> Source {
        let files = [kernel_file!("dechirp.cl"), kernel_file!("columns.cl")];
        self.transforming(
            "columns",
            columns.length * rows.length,
            columns,
            &[("ROW_LENGTH", rows.length)],
            &files,
        )
    }

    pub fn rows(&self, columns: &Shape, rows: &Shape) -> Source {
        let files = [kernel_file!("spike.cl"), kernel_file!("rows.cl")];
        self.transforming("rows", columns.length * rows.length, rows, &[("ROWS", columns.length)], &files)
    }

    pub fn cosine_rows(&self, columns: &Shape, rows: &Shape) -> Source {
        let files = [kernel_file!("spike.cl"), kernel_file!("cosine_rows.cl")];
        self.transforming(
            "cosine_rows",
            columns.length * rows.length,
            rows,
            &[("ROWS", columns.length)],
            &files,
        )
    }

    pub fn cosine_columns(&self, Cosine { columns, row_length }: &Cosine) -> Source {
        let files = [kernel_file!("cosine_columns.cl")];
        self.transforming(
            "cosine_columns",
            columns.length * row_length,
            columns,
            &[("ROW_LENGTH", *row_length)],
            &files,
        )
    }

    pub fn autocorr(&self, threads: usize) -> Source {
        self.assemble("autocorr", "", threads, &[], &[kernel_file!("autocorr.cl")])
    }

    pub fn sum_down(&self, threads: usize) -> Source {
        self.assemble("sum_down", "", threads, &[], &[kernel_file!("sum_down.cl")])
    }

    pub fn gaussian(&self, plan: &GaussianPlan, threads: usize) -> Source {
        let constants = [("CURVE_POINTS", plan.points), ("HALF_WIDTH", plan.half_width)];
        let variant = format!("_{}", plan.half_width);
        self.assemble("gaussian", &variant, threads, &constants, &[kernel_file!("gaussian.cl")])
    }

    pub fn scan(&self, threads: usize) -> Source {
        let files = [kernel_file!("windows.cl"), kernel_file!("triplet.cl"), kernel_file!("scan.cl")];
        self.assemble("scan", "", threads, &[], &files)
    }

    pub fn sieve(&self, shape: &SieveShape) -> Source {
        let most_halvings =
            (shape.local_words / 16).checked_ilog2().map_or(MAX_FOLDS - 1, |bits| bits as usize);
        let constants = [
            ("LOCAL_WORDS", shape.local_words),
            ("MAX_FOLDS", MAX_FOLDS),
            ("MOST_HALVINGS", most_halvings),
            ("BANKS", BANKS),
            ("OVERRUN", OVERRUN),
        ];
        let sifts = SLICE_COUNTS.map(|slices| kernel_file!("sift.cl").replace("SLICES", &slices.to_string()));
        let files = [kernel_file!("windows.cl"), kernel_file!("sieve.cl"), &sifts.concat()];
        let variant = format!("_{}x{}", shape.threads, shape.local_words);
        self.assemble("sieve", &variant, shape.threads, &constants, &files)
    }

    pub fn pulse(&self, threads: usize) -> Source {
        self.assemble("pulse", "", threads, &[], &[kernel_file!("windows.cl"), kernel_file!("pulse.cl")])
    }

    fn transforming(
        &self,
        name: &'static str,
        whole_length: usize,
        shape: &Shape,
        constants: &[(&str, usize)],
        files: &[&str],
    ) -> Source {
        let own = [
            ("LENGTH", shape.length),
            ("POINTS", shape.points),
            ("BATCH", shape.batch),
            ("ACROSS", shape.across.into()),
            ("SPLIT_EXCHANGE", shape.split_exchange.into()),
        ];
        let generated = format!("\n#line 1 \"generated\"\n{}", codelet::transform(shape));
        let files = [&[kernel_file!("fft.cl"), &generated], files].concat();
        self.assemble(name, &format!("_{whole_length}"), shape.threads(), &[&own, constants].concat(), &files)
    }

    fn assemble(
        &self,
        name: &'static str,
        variant: &str,
        threads: usize,
        constants: &[(&str, usize)],
        files: &[&str],
    ) -> Source {
        let shared =
            [("THREADS", threads), ("MAX_LENGTHS", MAX_LENGTHS), ("NATIVE_MATH", self.0.native_math.into())];
        let kinds = RECORD_KINDS.into_iter().zip(0..);
        let counts = constants.iter().copied().chain(shared).chain(kinds);
        let numbers = [
            ("BASE_TOLERANCE", BASE_TOLERANCE),
            ("SPREAD_TOLERANCE", SPREAD_TOLERANCE),
            ("MAX_TOLERANCE", MAX_TOLERANCE),
            ("CHISQR_TOLERANCE", CHISQR_TOLERANCE),
            ("CHISQR_GAIN", CHISQR_GAIN),
            ("SIEVE_CAP", CAP.into()),
        ];
        let mut text: String = counts.map(|(name, count)| format!("#define {name} {count}\n")).collect();
        text.extend(numbers.map(|(name, number)| format!("#define {name} {number:?}f\n")));
        text.extend([kernel_file!("common.cl")].iter().chain(files).copied());
        Source { name, label: format!("{name}{variant}"), threads, text }
    }
}
