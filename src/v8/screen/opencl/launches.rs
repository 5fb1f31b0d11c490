//! The launches that take pairs of one FFT length through every stage.

use std::ops::Range;

use num_complex::Complex32;

use super::kernels::{self, Kernel};
use super::layout::{self, DctShape, SieveShape};
use super::memory::{Lists, WorkBuffers, pulse_groups};
use super::parameters::{
    GaussianRules, Periods, SieveBiases, SieveLayout, SpikeRules, SurvivorRange, Windows,
};
use super::setup::{Kernels, LengthSetup, Setup};
use crate::compute::opencl::arguments::{Arguments, Float2};
use crate::compute::opencl::buffer::{Buffer, Input, Output};
use crate::compute::opencl::fft::{FftPlan, FftShape};
use crate::compute::opencl::queue::Queue;
use crate::error::Error;
use crate::formats::signal::Kind;
use crate::v8::plan::LengthPlan;
use crate::v8::plan::folds::Folds;
use crate::v8::screen::Floors;
use crate::v8::screen::sieve::Sieve;

/// Folding a survivor again costs up to this many times what its column and period cost in the sieve.
const SURVIVOR_COST: f64 = 100.0;
/// Until the sieve has been timed, one run of `pulse` folds windows of this many samples in all.
const UNTIMED_FOLD_SAMPLES: usize = 1 << 25;

/// Some devices allow no more than this in a grid's second dimension.
const MAX_GRID_JOBS: usize = 65535;

/// How much of a pair a job of the dense search covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Scope {
    OneSpectrum,
    WithoutPulses,
    WithPulses,
}

/// Cuts jobs into as few batches of up to `most` as there can be, of about the same size.
pub(super) fn even_batches(jobs: Range<usize>, most: usize) -> impl Iterator<Item = Range<usize>> {
    let size = jobs.len().div_ceil(jobs.len().div_ceil(most).max(1)).max(1);
    jobs.clone().step_by(size).map(move |first| first..jobs.end.min(first + size))
}

/// Queues the kernels for jobs that have the same FFT length and the same searches.
pub(super) struct Launcher<'a> {
    pub setup: &'a Setup<'a>,
    pub lists: &'a Lists,
    pub buffers: &'a WorkBuffers,
    queue: &'a mut Queue,
    length_index: usize,
    pub length: &'a LengthPlan,
    pub on_device: &'a LengthSetup,
    pub floors: &'a Floors,
    grid: Grid,
    /// The spectra in each job: all of a pair's, or one.
    spectra: usize,
    /// Whether the powers are written to memory, for a later stage to read.
    keeps_power: bool,
    /// The jobs that the next launches are for. There are never more than the work buffers hold.
    pub batch: Range<usize>,
    /// The host does not wait to learn how many periods survive the sieve. It queues folding for at least this many
    /// in each batch.
    expected_survivors: usize,
    /// The fewest survivors that folding has been queued for in any batch, once there has been one with pulses.
    pub foldable: Option<usize>,
}

/// The searches over time that the floors call for, with what their kernels need.
pub(super) struct OverTime<'a> {
    gaussians: Option<GaussianSearch<'a>>,
    pulses: Option<PulseSearch<'a>>,
}

struct GaussianSearch<'a> {
    /// The points in a curve.
    points: usize,
    rules: GaussianRules,
    beam: &'a Buffer<Float2>,
}

struct PulseSearch<'a> {
    folds: &'a Folds,
    sieve: Sieve,
    levels: &'a Buffer<f32>,
}

/// The chirp rates at which jobs are transformed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Grid {
    /// Each pair's own.
    Dense,
    /// The coarse grid's, whose powers are rough and in units of the typical power.
    Coarse,
}

impl<'a> Launcher<'a> {
    /// # Safety
    ///
    /// `buffers` must have been made for `setup`. The capacity in `lists.counts` must be no more than the lists of
    /// records and survivors hold. Every job that this is asked to launch must be in `lists`, and of this length.
    pub unsafe fn new(
        setup: &'a Setup,
        (lists, buffers): (&'a Lists, &'a WorkBuffers),
        queue: &'a mut Queue,
        length_index: usize,
        grid: Grid,
        floors: &'a Floors,
        expected_survivors: usize,
    ) -> Self {
        let length = &setup.task.plan.lengths[length_index];
        let on_device = &setup.lengths[length_index];
        Self {
            setup,
            lists,
            buffers,
            queue,
            length_index,
            length,
            on_device,
            floors,
            grid,
            spectra: length.spectra,
            keeps_power: length.is_searched_over_time(),
            batch: 0..1,
            expected_survivors,
            foldable: None,
        }
    }

    /// Queues the dense search of these jobs, in batches of as many as the work buffers hold.
    pub fn search(&mut self, jobs: Range<usize>, scope: Scope) -> Result<(), Error> {
        if scope == Scope::OneSpectrum {
            self.spectra = 1;
            self.keeps_power = false;
        }
        let most = self.buffers.batch_jobs * self.length.spectra / self.spectra;
        let over_time = self.over_time();
        for batch in even_batches(jobs, most.min(MAX_GRID_JOBS)) {
            self.batch = batch;
            self.transform()?;
            if let Some(dct) = &self.on_device.dct {
                self.autocorrelate(dct, false)?;
            }
            if scope != Scope::OneSpectrum {
                self.search_over_time(&over_time, scope == Scope::WithPulses)?;
            }
        }
        Ok(())
    }

    pub fn over_time(&self) -> OverTime<'a> {
        OverTime { gaussians: self.gaussian_search(), pulses: self.pulse_search() }
    }

    fn gaussian_search(&self) -> Option<GaussianSearch<'a>> {
        if !self.floors.wants(Kind::Gaussian) {
            return None;
        }
        let plan = self.setup.task.plan.gaussian.as_ref()?;
        let beam = self.on_device.beam.as_ref()?;
        let rules = GaussianRules::new(plan, self.length, self.floors, self.typical_power());
        Some(GaussianSearch { points: plan.points, rules, beam })
    }

    fn pulse_search(&self) -> Option<PulseSearch<'a>> {
        if !self.floors.wants(Kind::Pulse) {
            return None;
        }
        let folds = self.length.folds.as_ref()?;
        let levels = self.on_device.levels.as_ref()?;
        Some(PulseSearch { folds, sieve: Sieve::new(folds, self.floors.pulse_score), levels })
    }

    /// Queues the searches of the batch's powers.
    pub fn search_over_time(&mut self, searches: &OverTime, with_pulses: bool) -> Result<(), Error> {
        if let Some(GaussianSearch { points, rules, beam }) = searches.gaussians {
            self.fit_gaussians(points, rules, beam)?;
        }
        if with_pulses && let Some(PulseSearch { folds, sieve, levels }) = &searches.pulses {
            let layout = self.sift(folds, sieve)?;
            let per_run = self.survivors_per_run(folds, &layout);
            let foldable = self.fold_survivors(folds, levels, per_run, self.expected_survivors)?;
            self.foldable = Some(foldable.min(self.foldable.unwrap_or(foldable)));
        } else if self.length.triplets {
            self.scan(0.0, 2)?;
        }
        Ok(())
    }

    /// Queues only the transforms of the first job. They leave its powers in the power buffer, and its lags
    /// in the scratch buffer.
    pub fn keep_stage_outputs(&mut self) -> Result<(), Error> {
        self.keeps_power = true;
        self.transform()?;
        if let Some(dct) = &self.on_device.dct {
            self.autocorrelate(dct, true)?;
        }
        Ok(())
    }

    /// Queues the kernel that takes these arguments, with at least `items` work-items for each job of the
    /// batch.
    ///
    /// # Safety
    ///
    /// The buffers must hold all that the kernel touches in those work-items. For the lists, the caller of
    /// [`Self::new`] has vouched for that.
    pub unsafe fn launch<A: Arguments<Kernel = Kernel>>(
        &mut self,
        items: usize,
        arguments: A,
    ) -> Result<(), Error> {
        let kernel = &self.kernels()[&A::KERNEL];
        let grid = [items.div_ceil(kernel.threads), self.batch.len()];
        // SAFETY: the arguments' type has chosen the kernel, and the caller vouches for the buffers.
        unsafe { self.queue.launch(kernel, self.length.length, grid, &arguments) }
    }

    fn kernels(&self) -> &'a Kernels {
        match self.grid {
            Grid::Dense => &self.on_device.kernels,
            Grid::Coarse => &self.on_device.coarse_kernels,
        }
    }

    fn typical_power(&self) -> f32 {
        match self.grid {
            Grid::Dense => self.setup.task.typical_power(self.length.length),
            Grid::Coarse => 1.0,
        }
    }

    pub fn threads(&self, kernel: Kernel) -> usize {
        self.kernels()[&kernel].threads
    }

    pub fn sample_count(&self) -> usize {
        self.spectra * self.length.length
    }

    fn spike_rules(&self) -> SpikeRules {
        let floor = if self.length.spikes { self.floors.spike_power } else { f32::INFINITY };
        SpikeRules { floor, wants_every_bin: self.floors.wants_every_spike.into() }
    }

    fn windows(&self) -> Windows {
        Windows::new(self.length, self.typical_power())
    }

    /// Where the half-done DCTs go: into the power buffer, unless the powers need that.
    fn dct_halfway(&self) -> (Output<'a, Complex32>, Input<'a, Complex32>) {
        let WorkBuffers { power, dct_halfway, .. } = self.buffers;
        if self.keeps_power {
            (dct_halfway.output(), dct_halfway.input())
        } else {
            (power.output().cast(), power.input().cast())
        }
    }

    /// Queues the dechirp, the FFT and the spike search.
    fn transform(&mut self) -> Result<(), Error> {
        match &self.on_device.fft {
            FftPlan::Single(shape) => self.spectra(shape),
            FftPlan::TwoStep { columns, rows } => {
                self.columns(columns)?;
                if self.on_device.dct.is_some() { self.cosine_rows(rows) } else { self.rows(rows) }
            }
        }
    }

    fn spectra(&mut self, shape: &FftShape) -> Result<(), Error> {
        let arguments = kernels::Spectra {
            jobs: self.lists.jobs.input(),
            first_job: self.batch.start as u32,
            spectrum_count: self.spectra as u32,
            samples: self.setup.samples.input(),
            means: self.on_device.spectrum_means.input(),
            spike_rules: self.spike_rules(),
            keep_power: self.keeps_power.into(),
            power: self.buffers.power.output(),
            counts: self.lists.counts.output(),
            records: self.lists.records.output(),
        };
        // SAFETY: `power` has a value for each sample of each job. Work-items past the last spectrum read
        // that one again, and write nothing.
        unsafe { self.launch(self.sample_count() / shape.points, arguments) }
    }

    fn columns(&mut self, shape: &FftShape) -> Result<(), Error> {
        let arguments = kernels::Columns {
            jobs: self.lists.jobs.input(),
            first_job: self.batch.start as u32,
            spectrum_count: self.spectra as u32,
            samples: self.setup.samples.input(),
            halfway: self.buffers.scratch.output().cast(),
            highest_listed: self.buffers.summaries.output().cast(),
        };
        // SAFETY: the work-groups cover the samples exactly. For each job, `scratch` holds a complex value
        // for each sample, and `summaries` a word for each spectrum.
        unsafe { self.launch(self.sample_count() / shape.points, arguments) }
    }

    fn rows(&mut self, shape: &FftShape) -> Result<(), Error> {
        let arguments = kernels::Rows {
            jobs: self.lists.jobs.input(),
            first_job: self.batch.start as u32,
            spectrum_count: self.spectra as u32,
            halfway: self.buffers.scratch.input().cast(),
            means: self.on_device.spectrum_means.input(),
            spike_rules: self.spike_rules(),
            keep_power: self.keeps_power.into(),
            power: self.buffers.power.output(),
            counts: self.lists.counts.output(),
            records: self.lists.records.output(),
            highest_listed: self.buffers.summaries.output().cast(),
        };
        // SAFETY: the kernel touches what `columns` wrote, and one value of `power` for each sample of each
        // job.
        unsafe { self.launch(self.sample_count() / shape.points, arguments) }
    }

    fn cosine_rows(&mut self, shape: &FftShape) -> Result<(), Error> {
        let arguments = kernels::CosineRows {
            jobs: self.lists.jobs.input(),
            first_job: self.batch.start as u32,
            spectrum_count: self.spectra as u32,
            halfway: self.buffers.scratch.input().cast(),
            means: self.on_device.spectrum_means.input(),
            spike_rules: self.spike_rules(),
            keep_power: self.keeps_power.into(),
            power: self.buffers.power.output(),
            counts: self.lists.counts.output(),
            records: self.lists.records.output(),
            highest_listed: self.buffers.summaries.output().cast(),
            cosine_halfway: self.dct_halfway().0,
        };
        // SAFETY: as for `rows`. The half-done DCTs take as many bytes as the powers. `dct_halfway` has those
        // for a whole batch if the length is searched over time, and otherwise for the one job whose stage
        // outputs are kept.
        unsafe { self.launch(self.sample_count() / shape.points / 2, arguments) }
    }

    /// Queues the second step of the DCT, and the search for each spectrum's highest lag.
    fn autocorrelate(&mut self, dct: &DctShape, keep_lags: bool) -> Result<(), Error> {
        let spectra = self.spectra;
        let arguments = kernels::CosineColumns {
            spectrum_count: spectra as u32,
            halfway: self.dct_halfway().1,
            partials: self.buffers.summaries.output().cast(),
            keep_lags: keep_lags.into(),
            lags: self.buffers.scratch.output().cast(),
        };
        // SAFETY: the kernel reads what `cosine_rows` wrote. `summaries` holds a partial sum for each
        // work-item, and the lags take a quarter of what `scratch` has for half-done FFTs.
        unsafe { self.launch(spectra * dct.partials(), arguments) }?;
        let arguments = kernels::Autocorr {
            jobs: self.lists.jobs.input(),
            first_job: self.batch.start as u32,
            spectrum_count: spectra as u32,
            fft_length: self.length.length as u32,
            partials: self.buffers.summaries.input().cast(),
            partial_count: dct.partials() as u32,
            autocorr_floor: self.floors.autocorr_power,
            counts: self.lists.counts.output(),
            records: self.lists.records.output(),
        };
        // SAFETY: each work-group reads the partial sums that one spectrum has just left.
        unsafe { self.launch(spectra * self.threads(Kernel::Autocorr), arguments) }
    }

    fn fit_gaussians(
        &mut self,
        points: usize,
        rules: GaussianRules,
        beam: &Buffer<Float2>,
    ) -> Result<(), Error> {
        let sums_down = self.kernels().contains_key(&Kernel::SumDown);
        let row_count = if sums_down { points } else { self.length.spectra };
        let power = if sums_down {
            let arguments = kernels::SumDown {
                spectrum_count: self.length.spectra as u32,
                fft_length: self.length.length as u32,
                point_count: points as u32,
                power: self.buffers.power.input(),
                sums: self.buffers.scratch.output().cast(),
            };
            // SAFETY: there are fewer sums than samples, and work-items past the last sum do nothing.
            unsafe { self.launch(points * self.length.length, arguments) }?;
            self.buffers.scratch.input().cast()
        } else {
            self.buffers.power.input()
        };
        let arguments = kernels::Gaussian {
            jobs: self.lists.jobs.input(),
            first_job: self.batch.start as u32,
            row_count: row_count as u32,
            fft_length: self.length.length as u32,
            power,
            global_beam: beam.input(),
            rules,
            counts: self.lists.counts.output(),
            records: self.lists.records.output(),
        };
        // SAFETY: `power` has `row_count` rows for each job, and work-items past the last column read that
        // one again. The kernel and the beam's table were made for the same number of points.
        unsafe { self.launch(self.length.length, arguments) }
    }

    /// Queues the triplet search. Unless `sieve_unit` is 0, the kernel also rounds the windows for the sieve,
    /// with `bundle` columns side by side. That is only for a length that has the pulse search.
    fn scan(&mut self, sieve_unit: f32, bundle: usize) -> Result<(), Error> {
        let length = self.length;
        let quads = layout::scan_quads(length.windows.length, length.length, &self.setup.device.limits);
        let arguments = kernels::Scan {
            jobs: self.lists.jobs.input(),
            first_job: self.batch.start as u32,
            windows: self.windows(),
            group_quads: quads as u32,
            power: self.buffers.power.input(),
            hot_power: if length.triplets { self.floors.triplet_power } else { f32::INFINITY },
            sieve_unit,
            ceiling: self.floors.pulse_ceiling,
            bundle: bundle as u32,
            means: self.buffers.summaries.output().cast(),
            rounded: self.buffers.scratch.output().cast(),
            counts: self.lists.counts.output(),
            records: self.lists.records.output(),
        };
        let groups = length.windows.count() * (length.length / 4 / quads);
        // SAFETY: every window lies within the powers. At a length with the pulse search, `summaries` holds
        // the mean of each window of each column, and `scratch` their rounded samples.
        unsafe { self.launch(groups * self.threads(Kernel::Scan), arguments) }
    }

    /// Queues the scan and then the sieve, and returns how the sieve's work is laid out.
    fn sift(&mut self, folds: &Folds, sieve: &Sieve) -> Result<SieveLayout, Error> {
        let length = self.length;
        let shape = SieveShape::new(length.windows.length, &self.setup.device.limits);
        let layout = shape.layout(length.windows.length, length.length);
        self.scan(sieve.unit, layout.bundle_columns())?;
        let arguments = kernels::Sieve {
            windows: self.windows(),
            periods: Periods::new(folds),
            biases: SieveBiases::new(sieve),
            layout,
            rounded: self.buffers.scratch.input().cast(),
            survivors: self.lists.survivors.output(),
            counts: self.lists.counts.output(),
        };
        let bundles = length.windows.count() * (length.length / layout.bundle_columns());
        // SAFETY: the kernel reads what `scan` wrote and up to `OVERRUN` words more, which `scratch` has room
        // for. It was compiled for this shape, so a bundle of this layout fits in its local memory.
        unsafe { self.launch(bundles * layout.groups as usize * shape.threads, arguments) }?;
        Ok(layout)
    }

    /// How many survivors one run of `pulse` can fold and still be short, going by the sieve's measured
    /// speed.
    fn survivors_per_run(&self, folds: &Folds, layout: &SieveLayout) -> usize {
        let periods_per_group =
            (folds.period_count() * layout.bundle_columns()) as f64 / f64::from(layout.groups);
        let groups = self.queue.groups_per_launch(&self.kernels()[&Kernel::Sieve], self.length.length);
        let survivors = match groups {
            Some(groups) => (groups * periods_per_group / SURVIVOR_COST) as usize,
            None => UNTIMED_FOLD_SAMPLES / self.length.windows.length,
        };
        let groups = pulse_groups(self.setup.device);
        let cuts_loops = self.setup.device.limits.cuts_loops;
        // A survivor of the longest usual window takes about a thousand turns of a work-item's loops.
        let most = if cuts_loops { 32 * groups } else { u32::MAX as usize / 4 };
        survivors.clamp(groups, most)
    }

    /// Queues enough runs of `pulse` for `expected` survivors, and returns how many those runs can fold.
    fn fold_survivors(
        &mut self,
        folds: &Folds,
        levels: &Buffer<f32>,
        per_run: usize,
        expected: usize,
    ) -> Result<usize, Error> {
        let groups = pulse_groups(self.setup.device);
        let foldable = expected.max(1).next_multiple_of(per_run);
        // Each survivor says which job it belongs to, so the grid has a single job for the whole batch.
        self.batch.end = self.batch.start + 1;
        for first in (0..foldable).step_by(per_run) {
            let arguments = kernels::Pulse {
                jobs: self.lists.jobs.input(),
                first_job: self.batch.start as u32,
                windows: self.windows(),
                periods: Periods::new(folds),
                power: self.buffers.power.input(),
                means: self.buffers.summaries.input().cast(),
                levels: levels.input(),
                fold_stride: layout::fold_stride(self.length) as u32,
                score_floor: self.floors.pulse_score,
                survivors: self.lists.survivors.input(),
                range: SurvivorRange {
                    first: first as u32,
                    end: (first + per_run) as u32,
                    group_count: groups as u32,
                    length_index: self.length_index as u32,
                },
                sums: self.buffers.fold_sums.output(),
                counts: self.lists.counts.output(),
                records: self.lists.records.output(),
            };
            // SAFETY: the survivors are those that the sieve has just listed in this batch. `fold_sums` has a
            // fold for each work-group, and `levels` was laid out with the same stride.
            unsafe { self.launch(groups * self.threads(Kernel::Pulse), arguments) }?;
        }
        Ok(foldable)
    }
}
