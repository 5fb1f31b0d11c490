//! Puts a kernel's source together from constants, files of `kernels/`, and a generated FFT.

use std::fmt::Display;

use super::codelet;
use super::fft::FftShape;
use super::limits::Limits;

/// The text of a file under `kernels/`, marked so that the compiler's messages name it.
macro_rules! kernel_file {
    ($path:literal) => {
        concat!(
            "\n#line 1 \"",
            $path,
            "\"\n",
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $path))
        )
    };
}
pub(crate) use kernel_file;

/// One kernel, with everything that its code depends on.
#[derive(Clone, Debug)]
pub(crate) struct KernelSource {
    /// The kernel function, which is also its stage in a profile.
    pub name: &'static str,
    /// The name with a suffix that tells the kernel's variants apart. Cached and dumped files are named by
    /// it.
    pub label: String,
    /// The work-items in each work-group.
    pub threads: usize,
    pub text: String,
}

/// Builds a [`KernelSource`]. All constants come first, then `kernels/compute/common.cl`, and then the rest
/// of the code in the order in which it was added.
pub(crate) struct SourceBuilder {
    name: &'static str,
    label: String,
    threads: usize,
    constants: String,
    code: String,
}

impl SourceBuilder {
    /// Starts the kernel `name`, with `threads` work-items in each work-group.
    pub fn new(name: &'static str, threads: usize, limits: &Limits) -> Self {
        Self { name, label: name.to_owned(), threads, constants: String::new(), code: String::new() }
            .define("THREADS", threads)
            .define("NATIVE_MATH", limits.native_math.into())
            .define("CUTS_LOOPS", limits.cuts_loops.into())
            .code(kernel_file!("compute/common.cl"))
    }

    /// Starts a kernel that can call `transform` for FFTs of this shape. See `kernels/compute/fft.cl`.
    pub fn with_fft(name: &'static str, shape: &FftShape, limits: &Limits) -> Self {
        Self::new(name, shape.threads(), limits)
            .define("LENGTH", shape.length)
            .define("POINTS", shape.points)
            .define("BATCH", shape.batch)
            .define("INTERLEAVED", shape.interleaved.into())
            .define("SPLIT_EXCHANGE", shape.split_exchange.into())
            .code(kernel_file!("compute/fft.cl"))
            .code(&format!("\n#line 1 \"generated\"\n{}", codelet::transform(shape)))
    }

    /// Adds butterflies and twiddles of these radices, for a kernel that makes its own passes.
    pub fn with_butterflies(self, radices: &[usize]) -> Self {
        self.define("LARGEST_RADIX", radices.iter().copied().fold(0, usize::max))
            .code(&format!("\n#line 1 \"generated\"\n{}", codelet::butterflies(radices)))
    }

    /// Adds a suffix to the label. Sources that differ must have different labels.
    pub fn variant(mut self, suffix: impl Display) -> Self {
        self.label += &format!("_{suffix}");
        self
    }

    pub fn define(mut self, name: &str, value: usize) -> Self {
        self.constants += &format!("#define {name} {value}\n");
        self
    }

    pub fn define_float(mut self, name: &str, value: f32) -> Self {
        self.constants += &format!("#define {name} {value:?}f\n");
        self
    }

    /// Appends OpenCL C, usually a [`kernel_file`].
    pub fn code(mut self, code: &str) -> Self {
        self.code += code;
        self
    }

    pub fn finish(self) -> KernelSource {
        let Self { name, label, threads, constants, code } = self;
        KernelSource { name, label, threads, text: constants + &code }
    }
}
