//! What one workunit needs on a device: its samples, its tables, and the kernels for each length.

use std::sync::Arc;

use rayon::prelude::*;

use super::Device;
use super::compiler::Built;
use super::lane::Lane;
use super::layout::{self, Cosine, Fft, SieveShape};
use super::queue::Buffer;
use super::source::{Source, Writer};
use crate::backend::Screener;
use crate::error::Error;
use crate::plan::LengthPlan;
use crate::plan::folds::{Folds, SLICE_COUNTS};
use crate::plan::gaussian::GaussianPlan;
use crate::task::Task;

/// While one lane waits or confirms, the others keep the device busy.
const LANES: usize = 3;
/// From this many spectra in a point, a curve is summed down by a kernel of its own.
const SUM_DOWN_RUN: usize = 8;

pub(crate) struct Session<'a> {
    pub(super) device: &'a Device,
    pub(super) task: &'a Task<'a>,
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
    pub fn kernel(&self, name: &str) -> Option<&Arc<Built>> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }
}

impl<'a> Session<'a> {
    /// Builds what is missing on up to `threads` threads.
    pub fn new(device: &'a Device, task: &'a Task, threads: usize) -> Result<Self, Error> {
        let lengths = &task.plan.lengths;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let routes =
            pool.map_err(|error| Error::Device(format!("cannot start threads: {error}")))?.install(|| {
                let mut distinct: Vec<Source> =
                    lengths.iter().flat_map(|length| sources(device, task, length)).collect();
                distinct.sort_by(|a, b| a.label.cmp(&b.label));
                distinct.dedup_by(|a, b| a.label == b.label);
                distinct
                    .par_iter()
                    .try_for_each(|source| device.compiler.build(&device.context, source).map(drop))?;
                (0..lengths.len())
                    .into_par_iter()
                    .map(|index| route(device, task, index))
                    .collect::<Result<_, _>>()
            })?;
        Ok(Self { device, task, samples: Buffer::constant(&device.context, &task.samples)?, routes })
    }

    /// Kernels that share the device slow each other down, so a timed search has only one lane.
    pub fn screeners(&self, threads: usize, timed: bool) -> Result<Vec<Box<dyn Screener + '_>>, Error> {
        let count = if timed { 1 } else { threads.min(LANES) };
        (0..count).map(|_| Ok(Box::new(Lane::new(self, count, timed)?) as Box<dyn Screener>)).collect()
    }
}

fn sources(device: &Device, task: &Task, length: &LengthPlan) -> Vec<Source> {
    let (limits, writer) = (&device.limits, Writer(&device.limits));
    let (fft, threads) = (Fft::new(length.length, limits), layout::plain_threads(limits));
    let mut sources = match &fft {
        Fft::Single(shape) => vec![writer.spectra(shape)],
        Fft::Halves(columns, rows) => vec![writer.columns(columns, rows), writer.rows(columns, rows)],
    };
    if length.autocorr.is_some() {
        let cosine = Cosine::new(length.length, &fft, limits);
        sources.push(writer.cosine_rows(length.length, &cosine, fft.power_rows()));
        sources.extend([writer.cosine_columns(length.length, &cosine), writer.autocorr(threads)]);
    }
    if let Some(plan) = task.plan.gaussian.as_ref().filter(|_| length.gaussians) {
        sources.extend((length.spectra / plan.points >= SUM_DOWN_RUN).then(|| writer.sum_down(threads)));
        sources.push(writer.gaussian(plan.points, layout::gaussian_threads(plan.points, limits)));
    }
    if length.triplets || length.folds.is_some() {
        sources.push(writer.scan(threads));
    }
    if length.folds.is_some() {
        sources.extend([
            writer.sieve(&SieveShape::new(length.windows.length, limits)),
            writer.pulse(threads.min(64)),
        ]);
    }
    sources
}

fn route(device: &Device, task: &Task, length_index: usize) -> Result<Route, Error> {
    let (context, limits, length) = (&device.context, &device.limits, &task.plan.lengths[length_index]);
    let fft = Fft::new(length.length, limits);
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
        cosine: length.autocorr.map(|_| Cosine::new(length.length, &fft, limits)),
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
