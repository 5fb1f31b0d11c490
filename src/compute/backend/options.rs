//! How a search is to be run. None of this changes what it finds in the pairs that it covers.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use crate::compute::cpu::InstructionSet;
use crate::compute::opencl::OpenClOptions;
use crate::compute::profile::Profiling;

/// Which processor does the bulk of the search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// The best GPU, and [`Self::Cpu`] if there is none or it keeps failing.
    #[default]
    Auto,
    /// Our own SIMD code.
    Cpu,
    /// The best GPU, and otherwise any OpenCL device.
    OpenCl,
}

/// Where and how often a search saves its state.
///
/// A search goes on from the file if that is whole and belongs to it, whatever back end wrote it. The
/// file is left in place at the end: remove it once the result is safe.
#[derive(Clone, Debug)]
pub struct Checkpoints {
    /// The file, which is replaced in one step each time.
    pub path: PathBuf,
    /// The least time between two checkpoints.
    pub period: Duration,
}

/// How a search is to be run. Start from the default and change what you need.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Which processor does the bulk of the search.
    pub backend: Backend,
    /// The most threads to use. The default is one for each core. No more than twice the cores are used, or 16
    /// on a small machine.
    pub threads: Option<NonZeroUsize>,
    /// Hold our own SIMD code to these instructions. By default it takes the widest.
    pub(crate) instruction_set: Option<InstructionSet>,
    /// Stop a workunit's search after this many pairs, and mark the result as partial.
    pub max_pairs: Option<usize>,
    /// Transform every chirp rate of a workunit, and not a coarse grid of them first. This is slower, and finds the same.
    pub dense: bool,
    /// Whether to save the state of a search, of either kind, as it goes.
    pub checkpoints: Option<Checkpoints>,
    /// Where a tone search may keep subbands that do not fit in memory, in a file of up to 32 GiB. Without it, a long
    /// recording is read more often.
    pub temporary_folder: Option<PathBuf>,
    /// How much to record about where the time goes.
    pub(crate) profiling: Profiling,
    /// The options that matter only on an OpenCL device.
    pub opencl: OpenClOptions,
}
