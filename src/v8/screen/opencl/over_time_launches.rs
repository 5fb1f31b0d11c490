//! The launches that search a batch's powers over time: for Gaussians, triplets and pulses.

use super::kernels::{self, Kernel};
use super::launches::{Grid, Launcher};
use super::layout::{self, SieveShape};
use super::memory::pulse_groups;
use super::parameters::{GaussianRules, Periods, SieveBiases, SieveLayout, SurvivorRange, Windows};
use crate::compute::opencl::arguments::Float2;
use crate::compute::opencl::buffer::Buffer;
use crate::error::Error;
use crate::formats::signal::Kind;
use crate::v8::plan::folds::Folds;
use crate::v8::screen::sieve::Sieve;

/// Folding a survivor again costs up to this many times what its column and period cost in the sieve.
const SURVIVOR_COST: f64 = 100.0;
/// Until the sieve has been timed, one run of `pulse` folds windows of this many samples in all.
const UNTIMED_FOLD_SAMPLES: usize = 1 << 25;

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

impl<'a> Launcher<'a> {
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

    fn typical_power(&self) -> f32 {
        match self.grid {
            Grid::Dense => self.setup.task.typical_power(self.length.length),
            Grid::Coarse => 1.0,
        }
    }

    fn windows(&self) -> Windows {
        Windows::new(self.length, self.typical_power())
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
