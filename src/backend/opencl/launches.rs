//! The launches that take one batch of pairs through every stage, and the buffers between them.

use std::ops::Range;

use super::layout::{self, Cosine, Fft, SieveShape};
use super::queue::{Argument, Buffer, Queue};
use super::records::{self, Periods, Record, Rules, SURVIVOR_BYTES, Tally, Windows};
use super::session::{Route, Session, level_row};
use crate::backend::Floors;
use crate::backend::sieve::Sieve;
use crate::error::Error;
use crate::plan::LengthPlan;
use crate::plan::folds::Folds;
use crate::plan::gaussian::GaussianPlan;

/// The samples in a batch, over all its jobs, if memory allows.
const BATCH_SAMPLES: usize = 8 << 20;
/// The records that there is room for, until a single pair needs more.
const FIRST_CAPACITY: usize = 1 << 17;

/// A lane's memory on the device.
pub(super) struct Buffers {
    /// The most jobs in a batch.
    pub batch_jobs: usize,
    pub jobs: Buffer,
    pub power: Buffer,
    /// In turn: half-done FFTs and DCTs, summed curves, and windows rounded for the sieve.
    scratch: Buffer,
    /// In turn: the DCT's partial sums, and the windows' means.
    figures: Buffer,
    fold_sums: Buffer,
    pub survivors: Buffer,
    pub tally: Buffer,
    pub records: Buffer,
}

impl Buffers {
    pub fn new(session: &Session, lane_count: usize) -> Result<Self, Error> {
        let (plan, device) = (session.task.plan, session.device);
        let samples = plan.header.sample_count;
        let (power, mut scratch, mut figures, mut fold_sums) = (4 * samples, 8 * samples, 0, 0);
        for (length, route) in plan.lengths.iter().zip(&session.routes) {
            figures = figures.max(route.cosine.map_or(0, |cosine| 8 * length.spectra * cosine.parts()));
            if route.folding.is_some() {
                let windows = length.windows.count() * length.length;
                scratch = scratch.max(2 * windows * length.windows.length);
                figures = figures.max(4 * windows);
                fold_sums = fold_sums.max(4 * level_row(length) * pulse_groups(session));
            }
        }
        let limits = &device.limits;
        let fitting = (limits.buffer_bytes / scratch)
            .min(limits.memory_bytes / 2 / lane_count / (power + scratch + figures));
        if fitting == 0 {
            let need = (lane_count * (power + scratch + figures)) >> 19;
            return Err(Error::Device(format!(
                "this workunit needs {need} MiB on the device, {} MiB of it in one piece; try the CPU",
                scratch >> 20
            )));
        }
        let batch_jobs = fitting.min(BATCH_SAMPLES.div_ceil(samples)).min(plan.pairs.len()).min(1024);
        let buffer = |bytes| Buffer::new(&device.context, bytes);
        Ok(Self {
            batch_jobs,
            jobs: buffer(1 << 16)?,
            power: buffer(batch_jobs * power)?,
            scratch: buffer(batch_jobs * scratch)?,
            figures: buffer(batch_jobs * figures)?,
            fold_sums: buffer(fold_sums)?,
            survivors: buffer(FIRST_CAPACITY * SURVIVOR_BYTES)?,
            tally: buffer(size_of::<Tally>())?,
            records: buffer(FIRST_CAPACITY * size_of::<Record>())?,
        })
    }
}

fn pulse_groups(session: &Session) -> usize {
    4 * session.device.info.compute_units as usize
}

/// What a batch leaves in [`Buffers::power`]. A probe stops as soon as that is there.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keep {
    WhatIsSearched,
    Power,
    Lags,
}

/// Some jobs that share a length and its searches.
pub(super) struct Batch<'a> {
    session: &'a Session<'a>,
    buffers: &'a Buffers,
    queue: &'a mut Queue,
    length: &'a LengthPlan,
    route: &'a Route,
    folds: Option<&'a Folds>,
    floors: &'a Floors,
    first_job: u32,
    job_count: usize,
}

impl<'a> Batch<'a> {
    /// `pair` is any of the batch's pairs.
    pub fn new(
        session: &'a Session,
        buffers: &'a Buffers,
        queue: &'a mut Queue,
        pair: usize,
        jobs: Range<usize>,
        floors: &'a Floors,
    ) -> Self {
        let plan = session.task.plan;
        let (length, pair) = (plan.length_of(pair), &plan.pairs[pair]);
        let (route, folds) = (&session.routes[pair.length_index], length.folds_for(pair));
        Self {
            session,
            buffers,
            queue,
            length,
            route,
            folds,
            floors,
            first_job: jobs.start as u32,
            job_count: jobs.len(),
        }
    }

    pub fn launch(mut self, keep: Keep) -> Result<(), Error> {
        let (length, route) = (self.length, self.route);
        let in_windows = length.triplets || self.folds.is_some();
        self.transform(
            keep != Keep::WhatIsSearched || route.cosine.is_some() || length.gaussians || in_windows,
        )?;
        if let Some(cosine) = route.cosine.as_ref().filter(|_| keep != Keep::Power) {
            self.autocorrelate(cosine, keep == Keep::Lags)?;
        }
        if keep != Keep::WhatIsSearched {
            return Ok(());
        }
        if let Some((plan, beam)) = self.session.task.plan.gaussian.as_ref().zip(route.beam.as_ref()) {
            self.fit_gaussians(plan, beam)?;
        }
        match self.folds.zip(route.folding.as_ref()) {
            Some((folds, (shape, levels))) => self.fold(folds, shape, levels),
            None if length.triplets => self.scan(0.0, 1),
            None => Ok(()),
        }
    }

    /// Launches a kernel with one work-item for each of `items`, in each job.
    fn run(&mut self, name: &str, items: usize, arguments: &[&dyn Argument]) -> Result<(), Error> {
        let kernel = self.route.kernel(name).expect("a route has the kernels of all its searches");
        self.queue.launch(
            kernel,
            self.length.length,
            [items.div_ceil(kernel.threads), self.job_count],
            arguments,
        )
    }

    fn threads(&self, name: &str) -> usize {
        self.route.kernel(name).map_or(0, |kernel| kernel.threads)
    }

    fn transform(&mut self, keep_power: bool) -> Result<(), Error> {
        let Buffers { jobs, power, scratch, tally, records, .. } = self.buffers;
        let (samples, means) = (&self.session.samples, &self.route.spectrum_means);
        let (first, spectra, keep) = (self.first_job, self.length.spectra as u32, u32::from(keep_power));
        let floor = if self.length.spikes { self.floors.spike_power } else { f32::INFINITY };
        let sample_count = self.length.spectra * self.length.length;
        match self.route.fft {
            Fft::Single(shape) => self.run(
                "spectra",
                sample_count / shape.points,
                &[jobs, &first, &spectra, samples, means, &floor, &keep, power, tally, records],
            ),
            Fft::Halves(columns, rows) => {
                self.run(
                    "columns",
                    sample_count / columns.points,
                    &[jobs, &first, &spectra, samples, scratch],
                )?;
                self.run(
                    "rows",
                    sample_count / rows.points,
                    &[jobs, &first, &spectra, scratch, means, &floor, &keep, power, tally, records],
                )
            }
        }
    }

    fn autocorrelate(&mut self, cosine: &Cosine, keep_lags: bool) -> Result<(), Error> {
        let Buffers { jobs, power, scratch, figures, tally, records, .. } = self.buffers;
        let (count, length) = (self.length.spectra, self.length.length);
        let (first, spectra, floor) = (self.first_job, count as u32, self.floors.autocorr_power);
        self.run("cosine_rows", count * length / 2 / cosine.rows.points, &[&spectra, power, scratch])?;
        self.run(
            "cosine_columns",
            count * cosine.parts(),
            &[&spectra, scratch, figures, &u32::from(keep_lags), power],
        )?;
        let (length, parts) = (length as u32, cosine.parts() as u32);
        self.run(
            "autocorr",
            count * self.threads("autocorr"),
            &[jobs, &first, &spectra, &length, figures, &parts, &floor, tally, records],
        )
    }

    fn fit_gaussians(&mut self, plan: &GaussianPlan, beam: &Buffer) -> Result<(), Error> {
        let Buffers { jobs, power, scratch, tally, records, .. } = self.buffers;
        let (first, columns) = (self.first_job, self.length.length);
        let (spectra, length, points) = (self.length.spectra as u32, columns as u32, plan.points as u32);
        let (input, rows) = if self.route.kernel("sum_down").is_some() {
            self.run("sum_down", plan.points * columns, &[&spectra, &length, &points, power, scratch])?;
            (scratch, points)
        } else {
            (power, spectra)
        };
        let rules = Rules::new(plan, self.length, self.floors, self.session.task.typical_power(columns));
        self.run("gaussian", columns, &[jobs, &first, &rows, &length, input, beam, &rules, tally, records])
    }

    fn windows(&self) -> Windows {
        Windows::new(self.length, self.session.task.typical_power(self.length.length))
    }

    /// `bundle` is how many columns the sieve wants side by side.
    fn scan(&mut self, sieve_unit: f32, bundle: usize) -> Result<(), Error> {
        let Buffers { jobs, power, scratch, figures, tally, records, .. } = self.buffers;
        let (length, first, windows) = (self.length, self.first_job, self.windows());
        let width = layout::scan_width(length.windows.length, length.length, &self.session.device.limits);
        let items = length.windows.count() * (length.length / width) * self.threads("scan");
        let hot_power = if length.triplets { self.floors.triplet_power } else { f32::INFINITY };
        let (width, bundle) = (width as u32, bundle as u32);
        self.run(
            "scan",
            items,
            &[
                jobs,
                &first,
                &windows,
                &width,
                power,
                &hot_power,
                &sieve_unit,
                &bundle,
                figures,
                scratch,
                tally,
                records,
            ],
        )
    }

    fn fold(&mut self, folds: &Folds, shape: &SieveShape, levels: &Buffer) -> Result<(), Error> {
        let Buffers { jobs, power, scratch, figures, fold_sums, survivors, tally, records, .. } =
            self.buffers;
        let (length, first, floor) = (self.length, self.first_job, self.floors.pulse_score);
        let (windows, periods, sieve) = (self.windows(), Periods::new(folds), Sieve::new(folds, floor));
        let row = shape.row(length.windows.length, length.length);
        let bundle = 2 * shape.words * row;
        self.scan(sieve.unit, bundle)?;

        let groups = (folds.period_count() * row).div_ceil(shape.threads).max(1);
        let items = length.windows.count() * (length.length / bundle) * groups * shape.threads;
        let (biases, row, groups) = (records::biases(&sieve), row as u32, groups as u32);
        self.run("sieve", items, &[&windows, &periods, &biases, &row, &groups, scratch, survivors, tally])?;

        // Survivors name their own jobs, so this launch has one for all.
        self.job_count = 1;
        let (items, level_row) =
            (pulse_groups(self.session) * self.threads("pulse"), level_row(length) as u32);
        self.run(
            "pulse",
            items,
            &[
                jobs, &first, &windows, &periods, power, figures, levels, &level_row, &floor, survivors,
                fold_sums, tally, records,
            ],
        )
    }
}
