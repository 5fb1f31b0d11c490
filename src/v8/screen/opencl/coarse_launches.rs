//! The launches that take one run of the coarse grid through every stage.

use std::ops::Range;

use super::kernels::{self, Kernel};
use super::launches::{Launcher, even_batches};
use super::layout::LagShape;
use super::memory::{coarse_batch_jobs, lag_slots};
use super::parameters::{LagRules, PaddedShape, SuspectRules};
use super::records::{CoarseJob, PairJob};
use crate::compute::opencl::buffer::Buffer;
use crate::compute::opencl::fft::FftPlan;
use crate::error::Error;
use crate::formats::signal::Kind;
use crate::v8::plan::Plan;
use crate::v8::screen::coarse::{LagRule, Margins, Run, STRONG_POWER, Searches, z_per_phase};
use crate::v8::strength::threshold;

/// How many points or lags each work-item of `refine` and `compare_lags` reads, and how many bins one of `nearby`
/// makes.
const VALUES_EACH: usize = 16;
const BINS_EACH: usize = 4;

/// The lists of jobs for some runs. Each run's coarse jobs follow those of the run before, and so do their members.
#[derive(Default)]
pub(super) struct CoarseJobs {
    pub jobs: Vec<CoarseJob>,
    /// Within a job, the members without the pulse search come first.
    pub members: Vec<PairJob>,
}

impl CoarseJobs {
    pub fn new(plan: &Plan, runs: &[Run]) -> Self {
        let mut all = Self::default();
        for block in runs.iter().flat_map(|run| &run.blocks) {
            let first = all.members.len();
            all.members.extend(block.members.iter().map(|member| PairJob {
                chirp_phase: plan.chirp_phase(member.pair),
                pair: member.pair as u32,
                first_spectrum: 0,
            }));
            all.members[first..].sort_by_key(|member| plan.pairs[member.pair as usize].pulses);
            all.jobs.push(CoarseJob {
                chirp_phase: block.chirp_phase,
                first_member: first as u32,
                member_count: block.members.len() as u32,
            });
        }
        all
    }
}

impl<'a> Launcher<'a> {
    /// Queues the search of a run, whose first job has this index in `all`.
    pub fn search_run(
        &mut self,
        run: &Run,
        first_job: usize,
        all: &CoarseJobs,
        margins: &Margins,
    ) -> Result<(), Error> {
        let jobs = first_job..first_job + run.blocks.len();
        let buffers = self.buffers;
        if run.searches == Searches::OverTime {
            return self.search_run_over_time(run, jobs, all, margins);
        }
        let lags = self.on_device.lags.filter(|_| run.searches == Searches::Autocorrs);
        for batch in even_batches(jobs, coarse_batch_jobs(buffers.batch_jobs)) {
            self.batch = batch.clone();
            self.transform_padded(&buffers.power, lags.is_some())?;
            self.refine(run, &buffers.power, margins)?;
            if let Some(lags) = &lags {
                self.bound_lags(lags)?;
                // Each job is compared with the one before it.
                self.batch = batch.start.max(first_job + 1)..batch.end;
                self.compare_lags(run, lags, margins)?;
            }
        }
        Ok(())
    }

    fn search_run_over_time(
        &mut self,
        run: &Run,
        jobs: Range<usize>,
        all: &CoarseJobs,
        margins: &Margins,
    ) -> Result<(), Error> {
        let searches = self.over_time();
        let buffers = self.buffers;
        let plan = &self.setup.task.plan;
        for job in jobs {
            self.batch = job..job + 1;
            self.transform_padded(&buffers.coarse, false)?;
            self.refine(run, &buffers.coarse, margins)?;
            let first = all.jobs[job].first_member as usize;
            let count = all.jobs[job].member_count as usize;
            let own_members = &all.members[first..][..count];
            let without_pulses =
                own_members.partition_point(|member| !plan.pairs[member.pair as usize].pulses);
            let middle = first + without_pulses;
            for (members, with_pulses) in [(first..middle, false), (middle..first + count, true)] {
                for batch in even_batches(members, buffers.rough_batch_jobs) {
                    self.filter(run, job, batch.clone())?;
                    self.batch = batch;
                    self.search_over_time(&searches, with_pulses)?;
                }
            }
        }
        Ok(())
    }

    fn shape(&self) -> PaddedShape {
        PaddedShape {
            fft_length: self.length.length as u32,
            spectrum_count: self.length.spectra as u32,
            row_count: if let FftPlan::TwoStep { columns, .. } = self.on_device.fft {
                columns.length as u32
            } else {
                1
            },
            z_per_phase: z_per_phase(self.length.length) as f32,
        }
    }

    /// Where in `scratch` the first step of the lags' bounds goes, in words: after a whole batch of half-done FFTs.
    fn lag_offset(&self) -> u32 {
        (coarse_batch_jobs(self.buffers.batch_jobs) * 2 * self.sample_count()) as u32
    }

    /// The number of slots in the ring of bounds.
    fn slot_count(&self) -> u32 {
        lag_slots(self.buffers.batch_jobs) as u32
    }

    /// The slot of the batch's first job in that ring.
    fn first_slot(&self) -> u32 {
        (self.batch.start % lag_slots(self.buffers.batch_jobs)) as u32
    }

    /// Queues the dechirp and the padded FFT. `padded` must hold two words for each sample of each job.
    fn transform_padded<T: bytemuck::Pod>(
        &mut self,
        padded: &'a Buffer<T>,
        with_lags: bool,
    ) -> Result<(), Error> {
        assert!(padded.bytes() >= self.batch.len() * 8 * self.sample_count());
        let jobs = self.lists.coarse_jobs.input();
        let first_job = self.batch.start as u32;
        let spectrum_count = self.length.spectra as u32;
        let samples = self.setup.samples.input();
        let means = self.on_device.spectrum_means.input();
        let padded = padded.output().cast();
        match self.on_device.fft {
            FftPlan::Single(shape) => {
                let arguments =
                    kernels::PaddedSpectra { jobs, first_job, spectrum_count, samples, means, padded };
                // SAFETY: at these lengths a work-group is one transform, so the groups cover the samples twice.
                unsafe { self.launch(2 * self.sample_count() / shape.points, arguments) }
            }
            FftPlan::TwoStep { columns, rows } => {
                let scratch = || self.buffers.scratch.output().cast();
                let first = kernels::PaddedColumns {
                    jobs,
                    first_job,
                    spectrum_count,
                    samples,
                    means,
                    halfway: scratch(),
                };
                let second = kernels::PaddedRows {
                    spectrum_count,
                    scratch: scratch(),
                    padded,
                    with_lags: with_lags.into(),
                    lag_offset: self.lag_offset(),
                };
                // SAFETY: the work-groups cover the samples twice, and then each row once. `scratch` holds four words
                // for each sample of each coarse job: two for the half-done FFTs, and two for the lags.
                unsafe {
                    self.launch(2 * self.sample_count() / columns.points, first)?;
                    self.launch(self.sample_count() / rows.points, second)
                }
            }
        }
    }

    fn refine<T: bytemuck::Pod>(
        &mut self,
        run: &Run,
        padded: &'a Buffer<T>,
        margins: &Margins,
    ) -> Result<(), Error> {
        let floor = if self.length.spikes { self.floors.spike_power } else { f32::INFINITY };
        let arguments = kernels::Refine {
            jobs: self.lists.coarse_jobs.input(),
            first_job: self.batch.start as u32,
            members: self.lists.jobs.input(),
            shape: self.shape(),
            padded: padded.input().cast(),
            design: self.setup.tap_design.input(),
            rules: SuspectRules {
                point_level: margins.point_level(floor),
                bin_level: margins.bin_share * floor,
                strong_level: STRONG_POWER,
                point_share: margins.point_share,
                spacing: run.spacing as f32,
            },
            first_slot: self.first_slot(),
            slot_count: if run.searches == Searches::Autocorrs { self.slot_count() } else { 0 },
            summaries: self.buffers.lag_summaries.output(),
            counts: self.lists.counts.output(),
            records: self.lists.records.output(),
        };
        // SAFETY: the kernel reads what `transform_padded` wrote, and no job has more members than it has room for.
        // At the autocorrelation's length, `lag_summaries` has an entry for each spectrum of each slot.
        unsafe { self.launch(2 * self.sample_count() / VALUES_EACH, arguments) }
    }

    fn bound_lags(&mut self, lags: &LagShape) -> Result<(), Error> {
        let arguments = kernels::LagColumns {
            spectrum_count: self.length.spectra as u32,
            scratch: self.buffers.scratch.input().cast(),
            lag_offset: self.lag_offset(),
            first_slot: self.first_slot(),
            slot_count: self.slot_count(),
            bounds: self.buffers.coarse.output().cast(),
            summaries: self.buffers.lag_summaries.output(),
        };
        let items = self.length.spectra * lags.column_count() * lags.columns.length / lags.columns.points;
        // SAFETY: the kernel reads what `padded_rows` wrote, and `coarse` holds the bounds of every slot.
        unsafe { self.launch(items, arguments) }
    }

    fn compare_lags(&mut self, run: &Run, lags: &LagShape, margins: &Margins) -> Result<(), Error> {
        let rules =
            LagRule::both(self.floors, threshold(&self.setup.task.plan.header, Kind::Autocorr) as f32);
        let threads = self.threads(Kernel::CompareLags);
        let arguments = kernels::CompareLags {
            jobs: self.lists.coarse_jobs.input(),
            first_job: self.batch.start as u32,
            members: self.lists.jobs.input(),
            shape: self.shape(),
            first_slot: self.first_slot(),
            slot_count: self.slot_count(),
            bounds: self.buffers.coarse.input().cast(),
            summaries: self.buffers.lag_summaries.input(),
            rules: LagRules {
                floors: rules.map(|rule| rule.floor),
                angle_shares: rules.map(|rule| rule.angle_share),
                lag_share: margins.lag_share,
                spacing: run.spacing as f32,
                column_count: lags.column_count() as u32,
            },
            counts: self.lists.counts.output(),
            records: self.lists.records.output(),
        };
        let groups = self.length.spectra * lags.bounds().div_ceil(VALUES_EACH * threads);
        // SAFETY: the kernel reads the slots of each job and of the one before it, which is in the same run.
        // Work-items past the last bound read that one again.
        unsafe { self.launch(groups * threads, arguments) }
    }

    /// Queues the making of the rough powers of some members of one job.
    fn filter(&mut self, run: &Run, job: usize, members: Range<usize>) -> Result<(), Error> {
        let design = if run.is_near() { &self.setup.near_tap_design } else { &self.setup.tap_design };
        let arguments = kernels::Nearby {
            jobs: self.lists.coarse_jobs.input(),
            job: job as u32,
            members: self.lists.jobs.input(),
            first_member: members.start as u32,
            member_count: members.len() as u32,
            shape: self.shape(),
            halo: run.halo(self.length.spectra) as u32,
            padded: self.buffers.coarse.input().cast(),
            means: self.on_device.spectrum_means.input(),
            typical_power: self.setup.task.typical_power(self.length.length).max(f32::MIN_POSITIVE),
            design: design.input(),
            tap_count: if run.is_near() { 6 } else { 8 },
            power: self.buffers.power.output().cast(),
        };
        // The kernel goes through the members itself.
        self.batch = job..job + 1;
        // SAFETY: the work-groups cover the bins exactly, and `power` holds a half for each bin of each member. The
        // grid keeps the halo and the members within what the kernel has room for.
        unsafe { self.launch(self.sample_count() / BINS_EACH, arguments) }
    }
}
