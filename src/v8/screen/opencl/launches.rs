//! The launcher, and its launches of the dense transforms. Those of the [searches over time](super::over_time_launches) and
//! of the [coarse grid](super::coarse_launches) are apart.

use std::ops::Range;

use num_complex::Complex32;

use super::kernels::{self, Kernel};
use super::layout::DctShape;
use super::memory::{Lists, WorkBuffers};
use super::parameters::SpikeRules;
use super::setup::{Kernels, LengthSetup, Setup};
use crate::compute::opencl::arguments::Arguments;
use crate::compute::opencl::buffer::{Input, Output};
use crate::compute::opencl::fft::{FftPlan, FftShape};
use crate::compute::opencl::queue::Queue;
use crate::error::Error;
use crate::v8::plan::LengthPlan;
use crate::v8::screen::Floors;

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
    pub queue: &'a mut Queue,
    pub length_index: usize,
    pub length: &'a LengthPlan,
    pub on_device: &'a LengthSetup,
    pub floors: &'a Floors,
    pub grid: Grid,
    /// The spectra in each job: all of a pair's, or one.
    spectra: usize,
    /// Whether the powers are written to memory, for a later stage to read.
    keeps_power: bool,
    /// The jobs that the next launches are for. There are never more than the work buffers hold.
    pub batch: Range<usize>,
    /// The host does not wait to learn how many periods survive the sieve. It queues folding for at least this many
    /// in each batch.
    pub expected_survivors: usize,
    /// The fewest survivors that folding has been queued for in any batch, once there has been one with pulses.
    pub foldable: Option<usize>,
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

    pub fn kernels(&self) -> &'a Kernels {
        match self.grid {
            Grid::Dense => &self.on_device.kernels,
            Grid::Coarse => &self.on_device.coarse_kernels,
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
}
