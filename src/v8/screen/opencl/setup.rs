//! What a workunit's workers share on a device: its samples, and the kernels and tables of each FFT length.

use std::collections::BTreeMap;
use std::sync::Arc;

use num_complex::Complex32;
use rayon::prelude::*;

use super::kernels::Kernel;
use super::layout::{self, COARSE_LENGTHS, DctShape, LagShape};
use super::parameters::TapDesign;
use super::source::Sources;
use crate::compute::opencl::arguments::Float2;
use crate::compute::opencl::buffer::Buffer;
use crate::compute::opencl::compiler::CompiledKernel;
use crate::compute::opencl::fft::FftPlan;
use crate::compute::opencl::source::KernelSource;
use crate::compute::opencl::{Device, DeviceKind};
use crate::compute::threads::{CancelCheck, thread_pool};
use crate::error::Error;
use crate::v8::plan::LengthPlan;
use crate::v8::plan::folds::{Folds, SLICE_COUNTS};
use crate::v8::plan::gaussian::GaussianPlan;
use crate::v8::screen::coarse::Margins;
use crate::v8::task::Task;

/// A length with fewer pairs than this has no use for the coarse grid.
const MIN_COARSE_PAIRS: usize = 24;

/// The sources of one length's kernels.
struct LengthSources {
    dense: Vec<(Kernel, KernelSource)>,
    /// Those of the coarse grid. There are none if the length does not use it.
    coarse: Vec<(Kernel, KernelSource)>,
}

pub(super) type Kernels = BTreeMap<Kernel, Arc<CompiledKernel>>;

/// The read-only part of a search on a device.
pub(super) struct Setup<'a> {
    pub device: &'a Device,
    pub task: &'a Task,
    pub samples: Buffer<Complex32>,
    /// `None` if every pair is searched densely.
    pub margins: Option<Margins>,
    /// The table for filters of 6 taps, which do for a [near](crate::v8::screen::coarse::Run::is_near) run.
    pub near_tap_design: Buffer<TapDesign>,
    /// The table for filters of 8 taps.
    pub tap_design: Buffer<TapDesign>,
    /// One for each of the plan's lengths, in the same order.
    pub lengths: Vec<LengthSetup>,
}

/// The kernels and tables of one FFT length.
pub(super) struct LengthSetup {
    pub fft: FftPlan,
    /// Present if the length has the autocorrelation search.
    pub dct: Option<DctShape>,
    pub kernels: Kernels,
    /// Those of the coarse grid. There are none if the length does not use it.
    pub coarse_kernels: Kernels,
    /// Present if the length has the autocorrelation search, and uses the grid.
    pub lags: Option<LagShape>,
    pub spectrum_means: Buffer<f32>,
    /// The [`beam_table`], if the length has the Gaussian search.
    pub beam: Option<Buffer<Float2>>,
    /// The [`level_table`], if the length has the pulse search.
    pub levels: Option<Buffer<f32>>,
}

impl<'a> Setup<'a> {
    /// Compiles the missing kernels on up to `threads` threads, and copies the samples and tables.
    pub fn new(
        device: &'a Device,
        task: &'a Task,
        threads: usize,
        margins: Option<Margins>,
        check_cancel: &CancelCheck,
    ) -> Result<Self, Error> {
        let plan = &task.plan;
        let mut pair_counts = vec![0; plan.lengths.len()];
        for pair in &plan.pairs {
            pair_counts[pair.length_index] += 1;
        }
        let sources_of = |(length, &pairs): (&LengthPlan, &usize)| {
            let sources = Sources { limits: &device.limits };
            let has_use = COARSE_LENGTHS.contains(&length.length) && pairs >= MIN_COARSE_PAIRS;
            let coarse = match margins {
                Some(margins) if has_use => sources.for_coarse_grid(plan, length, &margins),
                _ => Vec::new(),
            };
            LengthSources { dense: sources.for_length(plan, length), coarse }
        };
        let sources: Vec<LengthSources> = plan.lengths.iter().zip(&pair_counts).map(sources_of).collect();
        let lengths = thread_pool(threads)?.install(|| {
            compile_all(device, &sources, check_cancel)?;
            let indices = (0..task.plan.lengths.len()).into_par_iter();
            indices
                .map(|index| LengthSetup::new(device, task, index, &sources[index]))
                .collect::<Result<_, _>>()
        })?;
        let near_tap_design = Buffer::constant(device, &[TapDesign::new::<6>()])?;
        let tap_design = Buffer::constant(device, &[TapDesign::new::<8>()])?;
        Ok(Self {
            device,
            task,
            samples: Buffer::constant(device, &task.samples)?,
            margins,
            near_tap_design,
            tap_design,
            lengths,
        })
    }

    /// The device memory that the samples and tables take.
    pub fn bytes(&self) -> usize {
        self.samples.bytes() + self.lengths.iter().map(LengthSetup::bytes).sum::<usize>()
    }
}

impl LengthSetup {
    pub fn all_kernels(&self) -> impl Iterator<Item = &Arc<CompiledKernel>> {
        self.kernels.values().chain(self.coarse_kernels.values())
    }

    fn new(
        device: &Device,
        task: &Task,
        length_index: usize,
        LengthSources { dense, coarse }: &LengthSources,
    ) -> Result<Self, Error> {
        let length = &task.plan.lengths[length_index];
        let (fft, dct) = layout::transforms(length, &device.limits);
        let build = |sources: &[(Kernel, KernelSource)]| {
            sources
                .iter()
                .map(|(kernel, source)| Ok((*kernel, device.build(source)?)))
                .collect::<Result<Kernels, Error>>()
        };
        let beam = task.plan.gaussian.as_ref().filter(|_| length.gaussians).map(beam_table);
        let levels = length.folds.as_ref().map(|folds| level_table(folds, layout::fold_stride(length)));
        let has_coarse_lags = dct.is_some() && !coarse.is_empty();
        Ok(Self {
            fft,
            dct,
            kernels: build(dense)?,
            coarse_kernels: build(coarse)?,
            lags: if has_coarse_lags { LagShape::after(&fft, &device.limits) } else { None },
            spectrum_means: Buffer::constant(device, &task.spectrum_means[length_index])?,
            beam: beam.map(|table| Buffer::constant(device, &table)).transpose()?,
            levels: levels.map(|table| Buffer::constant(device, &table)).transpose()?,
        })
    }

    fn bytes(&self) -> usize {
        self.spectrum_means.bytes()
            + self.beam.as_ref().map_or(0, Buffer::bytes)
            + self.levels.as_ref().map_or(0, Buffer::bytes)
    }
}

/// Compiles each distinct kernel of a plan once, in parallel.
///
/// A GPU with a cache also compiles the kernels that other real workunits use. A later workunit then waits
/// for no kernel but the `gaussian` of a new beam width.
fn compile_all(device: &Device, needed: &[LengthSources], check_cancel: &CancelCheck) -> Result<(), Error> {
    let all = needed.iter().flat_map(|length| length.dense.iter().chain(&length.coarse));
    let mut distinct: Vec<_> = all.map(|(_, source)| source.clone()).collect();
    if device.info.kind == DeviceKind::Gpu && device.options.cache.is_some() {
        distinct.extend(Sources { limits: &device.limits }.occasional());
    }
    distinct.sort_by(|a, b| a.label.cmp(&b.label));
    distinct.dedup_by(|a, b| a.label == b.label);
    distinct.par_iter().try_for_each(|source| {
        check_cancel()?;
        device.build(source)?;
        Ok(())
    })
}

/// The beam's weights and their square roots, centred on element `plan.points`, for `kernels/v8/gaussian.cl`.
fn beam_table(plan: &GaussianPlan) -> Vec<Float2> {
    let weight = |index: usize| plan.weights.get(index.abs_diff(plan.points)).copied().unwrap_or(0.0);
    (0..2 * plan.points).map(|index| Float2(weight(index), weight(index).sqrt())).collect()
}

/// The level of every fold, as `table[slices - 3][(stride >> halving) + fold length]`, for
/// `kernels/v8/pulse.cl`.
fn level_table(folds: &Folds, stride: usize) -> Vec<f32> {
    let mut table = vec![0.0; SLICE_COUNTS.len() * 2 * stride];
    for (slices, table) in SLICE_COUNTS.into_iter().zip(table.chunks_mut(2 * stride)) {
        for halving in 0..=folds.halvings {
            table[stride >> halving..][folds.fold_lengths(slices, halving)]
                .copy_from_slice(folds.levels(slices, halving));
        }
    }
    table
}
