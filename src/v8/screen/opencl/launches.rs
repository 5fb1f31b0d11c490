//! The launches that take pairs of one length through every stage.

use std::ops::Range;

use super::layout::{self, Cosine, Fft, SieveLayout, SieveShape};
use super::memory::{Regions, pulse_groups};
use super::records::{self, Periods, Rules, Windows};
use super::session::{Route, Session, level_row};
use crate::compute::opencl::queue::{Argument, Buffer, Queue};
use crate::error::Error;
use crate::formats::signal::Kind;
use crate::v8::plan::LengthPlan;
use crate::v8::plan::folds::Folds;
use crate::v8::screen::Floors;
use crate::v8::screen::sieve::Sieve;

/// Folding a survivor again costs up to this many times what its column and period cost in the sieve.
const SURVIVOR_COST: f64 = 100.0;

/// The buffers through which a lane's host and kernels talk.
pub(super) struct Mailbox {
    pub jobs: Buffer,
    pub tally: Buffer,
    pub records: Buffer,
    pub survivors: Buffer,
}

/// Jobs that share a length and its searches.
pub(super) struct Batch<'a> {
    session: &'a Session<'a>,
    mailbox: &'a Mailbox,
    regions: &'a Regions,
    queue: &'a mut Queue,
    length_index: usize,
    length: &'a LengthPlan,
    route: &'a Route,
    folds: Option<&'a Folds>,
    floors: &'a Floors,
    keeps_power: bool,
    /// Those that the next launches are for.
    jobs: Range<usize>,
}

impl<'a> Batch<'a> {
    /// `pair` is any of the batch's pairs.
    pub fn new(
        session: &'a Session,
        mailbox: &'a Mailbox,
        regions: &'a Regions,
        queue: &'a mut Queue,
        pair: usize,
        floors: &'a Floors,
    ) -> Self {
        let plan = &session.task.plan;
        let (length, pair) = (plan.length_of(pair), &plan.pairs[pair]);
        let (length_index, folds) =
            (pair.length_index, length.folds_for(pair).filter(|_| floors.wants(Kind::Pulse)));
        let route = &session.routes[length_index];
        Self {
            session,
            mailbox,
            regions,
            queue,
            length_index,
            length,
            route,
            folds,
            floors,
            keeps_power: length.is_searched_over_time(),
            jobs: 0..1,
        }
    }

    /// Launches every search, for as many of the jobs at a time as the regions hold. If they are
    /// folded, it gives how many survivors of each sieve were provided for: at least `expected_survivors`.
    pub fn search(&mut self, jobs: Range<usize>, expected_survivors: usize) -> Result<Option<usize>, Error> {
        let (task, length, route) = (self.session.task, self.length, self.route);
        let gaussians = task
            .plan
            .gaussian
            .as_ref()
            .zip(route.beam.as_ref())
            .filter(|_| self.floors.wants(Kind::Gaussian));
        let gaussians = gaussians.map(|(plan, beam)| {
            (plan.points, Rules::new(plan, length, self.floors, task.typical_power(length.length)), beam)
        });
        let folding = self.folds.zip(route.folding.as_ref());
        let folding = folding.map(|(folds, (shape, levels))| {
            (folds, Sieve::new(folds, self.floors.pulse_score), shape, levels)
        });
        let step = jobs.len().div_ceil(jobs.len().div_ceil(self.regions.jobs));
        let mut folded = None;
        for first in jobs.clone().step_by(step) {
            self.jobs = first..jobs.end.min(first + step);
            self.transform()?;
            if let Some(cosine) = &route.cosine {
                self.autocorrelate(cosine, false)?;
            }
            if let Some((points, rules, beam)) = &gaussians {
                self.fit_gaussians(*points, rules, beam)?;
            }
            if let Some((folds, sieve, shape, levels)) = &folding {
                let quota = self.sift(folds, sieve, shape)?;
                folded = Some(self.fold_survivors(folds, levels, quota, expected_survivors)?);
            } else if length.triplets {
                self.scan(0.0, 2)?;
            }
        }
        Ok(folded)
    }

    /// Leaves the first job's powers in their region, and its lags in the scratch region.
    pub fn probe(&mut self) -> Result<(), Error> {
        self.keeps_power = true;
        self.transform()?;
        self.route.cosine.map_or(Ok(()), |cosine| self.autocorrelate(&cosine, true))
    }

    /// Launches a kernel with one work-item for each of `items`, in each job.
    fn run(&mut self, name: &str, items: usize, arguments: &[&dyn Argument]) -> Result<(), Error> {
        let kernel = self.route.kernel(name).expect("a route has the kernels of all its searches");
        self.queue.launch(
            kernel,
            self.length.length,
            [items.div_ceil(kernel.threads), self.jobs.len()],
            arguments,
        )
    }

    fn threads(&self, name: &str) -> usize {
        self.route.kernel(name).map_or(0, |kernel| kernel.threads)
    }

    fn cosine_halfway(&self) -> &'a Buffer {
        if self.keeps_power { &self.regions.beside_power } else { &self.regions.power }
    }

    fn first_job(&self) -> u32 {
        self.jobs.start as u32
    }

    fn transform(&mut self) -> Result<(), Error> {
        let (Mailbox { jobs, tally, records, .. }, Regions { power, scratch, figures, .. }) =
            (self.mailbox, self.regions);
        let (samples, means) = (&self.session.samples, &self.route.spectrum_means);
        let (first, spectra, keep) =
            (self.first_job(), self.length.spectra as u32, u32::from(self.keeps_power));
        let floor = if self.length.spikes { self.floors.spike_power } else { f32::INFINITY };
        let sample_count = self.length.spectra * self.length.length;
        let (name, points, input) = match self.route.fft {
            Fft::Single(shape) => ("spectra", shape.points, samples),
            Fft::Halves(columns, rows) => {
                self.run(
                    "columns",
                    sample_count / columns.points,
                    &[jobs, &first, &spectra, samples, scratch, figures],
                )?;
                ("rows", rows.points, scratch)
            }
        };
        let mut arguments: Vec<&dyn Argument> =
            vec![jobs, &first, &spectra, input, means, &floor, &keep, power, tally, records];
        if name == "rows" {
            arguments.push(figures);
        }
        if self.route.cosine.is_none() {
            return self.run(name, sample_count / points, &arguments);
        }
        arguments.push(self.cosine_halfway());
        self.run("cosine_rows", sample_count / points / 2, &arguments)
    }

    fn autocorrelate(&mut self, cosine: &Cosine, keep_lags: bool) -> Result<(), Error> {
        let (Mailbox { jobs, tally, records, .. }, Regions { scratch, figures, .. }) =
            (self.mailbox, self.regions);
        let (count, keep) = (self.length.spectra, u32::from(keep_lags));
        let [spectra, length, parts] = [count, self.length.length, cosine.parts()].map(|count| count as u32);
        self.run(
            "cosine_columns",
            count * cosine.parts(),
            &[&spectra, self.cosine_halfway(), figures, &keep, scratch],
        )?;
        let (items, first, floor) =
            (count * self.threads("autocorr"), self.first_job(), self.floors.autocorr_power);
        self.run(
            "autocorr",
            items,
            &[jobs, &first, &spectra, &length, figures, &parts, &floor, tally, records],
        )
    }

    fn fit_gaussians(&mut self, point_count: usize, rules: &Rules, beam: &Buffer) -> Result<(), Error> {
        let (Mailbox { jobs, tally, records, .. }, Regions { power, scratch, .. }) =
            (self.mailbox, self.regions);
        let (first, columns) = (self.first_job(), self.length.length);
        let [spectra, length, points] = [self.length.spectra, columns, point_count].map(|count| count as u32);
        let (input, rows) = if self.route.kernel("sum_down").is_some() {
            self.run("sum_down", point_count * columns, &[&spectra, &length, &points, power, scratch])?;
            (scratch, points)
        } else {
            (power, spectra)
        };
        self.run("gaussian", columns, &[jobs, &first, &rows, &length, input, beam, rules, tally, records])
    }

    fn windows(&self) -> Windows {
        Windows::new(self.length, self.session.task.typical_power(self.length.length))
    }

    /// `bundle` is how many columns the sieve wants side by side.
    fn scan(&mut self, unit: f32, bundle: usize) -> Result<(), Error> {
        let (Mailbox { jobs, tally, records, .. }, Regions { power, scratch, figures, .. }) =
            (self.mailbox, self.regions);
        let (length, first, windows) = (self.length, self.first_job(), self.windows());
        let width = layout::scan_width(length.windows.length, length.length, &self.session.device.limits);
        let items = length.windows.count() * (length.length / 4 / width) * self.threads("scan");
        let hot = if length.triplets { self.floors.triplet_power } else { f32::INFINITY };
        let (width, bundle, ceiling) = (width as u32, bundle as u32, self.floors.pulse_ceiling);
        self.run(
            "scan",
            items,
            &[
                jobs, &first, &windows, &width, power, &hot, &unit, &ceiling, &bundle, figures, scratch,
                tally, records,
            ],
        )
    }

    /// Launches the sieve, and gives how many of its survivors one launch may fold.
    fn sift(&mut self, folds: &Folds, sieve: &Sieve, shape: &SieveShape) -> Result<usize, Error> {
        let (Mailbox { tally, survivors, .. }, length) = (self.mailbox, self.length);
        let SieveLayout { row, stride, groups } = shape.layout(length.windows.length, length.length);
        let bundle = 2 * row;
        self.scan(sieve.unit, bundle)?;

        let items = length.windows.count() * (length.length / bundle) * groups * shape.threads;
        let (windows, periods, biases) = (self.windows(), Periods::new(folds), records::biases(sieve));
        let sizes = [row, stride, groups].map(|size| size as u32);
        self.run(
            "sieve",
            items,
            &[&windows, &periods, &biases, &sizes, &self.regions.scratch, survivors, tally],
        )?;

        let group_work = (folds.period_count() * bundle) as f64 / groups as f64;
        let measured = self.queue.pace.groups_in_time(("sieve", length.length));
        let quota = measured.map_or((1 << 25) / length.windows.length, |groups| {
            (groups * group_work / SURVIVOR_COST) as usize
        });
        Ok(quota.clamp(pulse_groups(self.session), u32::MAX as usize / 4))
    }

    /// Folds survivors in launches of `quota`, and gives how many that provides for.
    fn fold_survivors(
        &mut self,
        folds: &Folds,
        levels: &Buffer,
        quota: usize,
        expected: usize,
    ) -> Result<usize, Error> {
        let (Mailbox { jobs, tally, records, survivors }, Regions { power, figures, fold_sums, .. }) =
            (self.mailbox, self.regions);
        let (first, windows, periods) = (self.first_job(), self.windows(), Periods::new(folds));
        let (groups, row, floor) =
            (pulse_groups(self.session), level_row(self.length) as u32, self.floors.pulse_score);
        let provided = expected.max(1).next_multiple_of(quota);
        // Survivors name their own jobs, so these launches have one for all.
        self.jobs.end = self.jobs.start + 1;
        for start in (0..provided).step_by(quota) {
            let share = [start, start + quota, groups, self.length_index].map(|count| count as u32);
            let arguments: [&dyn Argument; 14] = [
                jobs, &first, &windows, &periods, power, figures, levels, &row, &floor, survivors, &share,
                fold_sums, tally, records,
            ];
            self.run("pulse", groups * self.threads("pulse"), &arguments)?;
        }
        Ok(provided)
    }
}
