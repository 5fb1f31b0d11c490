//! What one workunit needs on a device: its samples, its tables, and the kernels for each length.

use std::sync::Arc;

use rayon::prelude::*;

use super::lane::Lane;
use super::layout::{self, Cosine, Fft, SieveShape};
use super::memory;
use super::source::{Source, Writer};
use crate::compute::opencl::compiler::Built;
use crate::compute::opencl::limits::Limits;
use crate::compute::opencl::queue::Buffer;
use crate::compute::opencl::{Device, DeviceKind};
use crate::compute::threads::CancelCheck;
use crate::compute::threads::thread_pool;
use crate::error::Error;
use crate::v8::plan::LengthPlan;
use crate::v8::plan::folds::{Folds, SLICE_COUNTS};
use crate::v8::plan::gaussian::GaussianPlan;
use crate::v8::screen::Screener;
use crate::v8::task::Task;

/// While one lane waits or confirms, the other keeps the device busy. A third gains nothing.
const LANES: usize = 2;
/// From this many spectra in a point, a curve is summed down by a kernel of its own.
const SUM_DOWN_RUN: usize = 8;

pub(crate) struct Session<'a> {
    pub device: &'a Device,
    pub task: &'a Task,
    pub(super) samples: Buffer,
    /// In the order of the plan's lengths.
    pub(super) routes: Vec<Route>,
}

/// The way that the pairs of one length take through the device.
pub(super) struct Route {
    pub fft: Fft,
    pub spectrum_means: Buffer,
    /// Each kernel that this length uses.
    kernels: Vec<Arc<Built>>,
    pub cosine: Option<Cosine>,
    /// See `kernels/gaussian.cl`.
    pub beam: Option<Buffer>,
    /// The sieve's variant, and the levels as `kernels/pulse.cl` wants them.
    pub folding: Option<(SieveShape, Buffer)>,
}

impl Route {
    pub fn table_bytes(&self) -> usize {
        let levels = self.folding.as_ref().map(|(_, levels)| levels);
        [&self.spectrum_means].into_iter().chain(&self.beam).chain(levels).map(Buffer::bytes).sum()
    }

    pub fn kernel(&self, name: &str) -> Option<&Arc<Built>> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }
}

impl<'a> Session<'a> {
    /// Builds what is missing on up to `threads` threads.
    pub fn new(
        device: &'a Device,
        task: &'a Task,
        threads: usize,
        check_cancel: &CancelCheck,
    ) -> Result<Self, Error> {
        let lengths = &task.plan.lengths;
        let routes = thread_pool(threads)?.install(|| {
            let mut distinct: Vec<Source> =
                lengths.iter().flat_map(|length| sources(device, task, length)).collect();
            distinct.extend(ahead_of_need(device));
            distinct.sort_by(|a, b| a.label.cmp(&b.label));
            distinct.dedup_by(|a, b| a.label == b.label);
            distinct.par_iter().try_for_each(|source| {
                check_cancel().and_then(|()| device.compiler.build(&device.context, source)).map(drop)
            })?;
            (0..lengths.len())
                .into_par_iter()
                .map(|index| route(device, task, index))
                .collect::<Result<_, _>>()
        })?;
        Ok(Self { device, task, samples: Buffer::constant(&device.context, &task.samples)?, routes })
    }

    /// Which of the plan's lengths use a kernel that has not passed the known-answer test.
    pub fn unproven_lengths(&self) -> Vec<usize> {
        let is_unproven =
            |index: &usize| self.routes[*index].kernels.iter().any(|kernel| !kernel.is_proven());
        (0..self.routes.len()).filter(is_unproven).filter(|&index| self.is_used(index)).collect()
    }

    pub fn mark_proven(&self) {
        let used = self.routes.iter().enumerate().filter(|(index, _)| self.is_used(*index));
        used.flat_map(|(_, route)| &route.kernels).for_each(|kernel| kernel.mark_proven());
    }

    fn is_used(&self, length_index: usize) -> bool {
        self.task.plan.pairs.iter().any(|pair| pair.length_index == length_index)
    }

    /// One lane for each of up to `threads` threads, as far as memory allows.
    pub fn screeners(&self, threads: usize) -> Result<Vec<Box<dyn Screener + '_>>, Error> {
        let (count, batch_jobs) = memory::share_out(self, threads.min(LANES))?;
        (0..count).map(|_| Ok(Box::new(Lane::new(self, batch_jobs)?) as Box<dyn Screener>)).collect()
    }
}

fn transforms(length: &LengthPlan, limits: &Limits) -> (Fft, Option<Cosine>) {
    let fft = Fft::new(length.length, length.autocorr.is_some(), limits);
    (fft, length.autocorr.and_then(|_| Cosine::after(&fft, limits)))
}

fn sources(device: &Device, task: &Task, length: &LengthPlan) -> Vec<Source> {
    let (limits, writer) = (&device.limits, Writer(&device.limits));
    let threads = layout::plain_threads(limits);
    let mut sources = match &transforms(length, limits) {
        (Fft::Single(shape), _) => vec![writer.spectra(shape)],
        (Fft::Halves(columns, rows), None) => vec![writer.columns(columns, rows), writer.rows(columns, rows)],
        (Fft::Halves(columns, rows), Some(cosine)) => vec![
            writer.columns(columns, rows),
            writer.cosine_rows(columns, rows),
            writer.cosine_columns(cosine),
            writer.autocorr(threads),
        ],
    };
    if let Some(plan) = task.plan.gaussian.as_ref().filter(|_| length.gaussians) {
        sources.extend((length.spectra / plan.points >= SUM_DOWN_RUN).then(|| writer.sum_down(threads)));
        sources.push(writer.gaussian(plan, layout::gaussian_threads(plan.points, limits)));
    }
    if length.triplets || length.folds.is_some() {
        sources.push(writer.scan(threads));
    }
    if length.folds.is_some() {
        sources
            .extend([writer.sieve(&SieveShape::new(length.windows.length, limits)), writer.pulse(threads)]);
    }
    sources
}

/// The kernels that only some real workunits use. A GPU builds them with its first, so that a later
/// one waits for none but the `gaussian` of a new beam width.
fn ahead_of_need(device: &Device) -> Vec<Source> {
    let (limits, writer) = (&device.limits, Writer(&device.limits));
    if device.info.kind != DeviceKind::Gpu || device.options.cache.is_none() {
        return Vec::new();
    }
    let windows = (4..16).map(|bits| 1 << bits);
    let sieves = windows.map(|window| writer.sieve(&SieveShape::new(window, limits)));
    sieves.chain([writer.sum_down(layout::plain_threads(limits))]).collect()
}

fn route(device: &Device, task: &Task, length_index: usize) -> Result<Route, Error> {
    let (context, limits, length) = (&device.context, &device.limits, &task.plan.lengths[length_index]);
    let (fft, cosine) = transforms(length, limits);
    let build = |source: Source| device.compiler.build(context, &source);
    let gaussian = task.plan.gaussian.as_ref().filter(|_| length.gaussians);
    let folding = |folds| {
        let levels = Buffer::constant(context, &level_table(folds, level_row(length)))?;
        Ok((SieveShape::new(length.windows.length, limits), levels))
    };
    Ok(Route {
        fft,
        spectrum_means: Buffer::constant(context, &task.spectrum_means[length_index])?,
        kernels: sources(device, task, length).into_iter().map(build).collect::<Result<_, _>>()?,
        cosine,
        beam: gaussian.map(|plan| Buffer::constant(context, &beam_table(plan))).transpose()?,
        folding: length.folds.as_ref().map(folding).transpose()?,
    })
}

fn beam_table(plan: &GaussianPlan) -> Vec<[f32; 2]> {
    let weight = |place: usize| plan.weights.get(place.abs_diff(plan.points)).copied().unwrap_or(0.0);
    (0..2 * plan.points).map(|place| [weight(place), weight(place).sqrt()]).collect()
}

/// A power of two above the longest fold.
pub(super) fn level_row(length: &LengthPlan) -> usize {
    (length.windows.length / 3 + 1).next_power_of_two()
}

fn level_table(folds: &Folds, row: usize) -> Vec<f32> {
    let mut table = vec![0.0; SLICE_COUNTS.len() * 2 * row];
    for (slices, table) in SLICE_COUNTS.into_iter().zip(table.chunks_mut(2 * row)) {
        for halving in 0..=folds.halvings {
            table[row >> halving..][folds.fold_lengths(slices, halving)]
                .copy_from_slice(folds.levels(slices, halving));
        }
    }
    table
}
