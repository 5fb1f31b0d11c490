//! One queue on a device, with its buffers. It takes a range of pairs, and brings back their candidates.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::coarse_launches::CoarseJobs;
use super::launches::{Grid, Launcher, Scope};
use super::memory::{Lists, WorkBuffers, coarse_batch_jobs};
use super::records::{ListCounts, MAX_LENGTHS, PairJob, Record};
use super::setup::Setup;
use crate::compute::opencl::buffer::Buffer;
use crate::compute::opencl::queue::Queue;
use crate::compute::profile::{Profile, Profiling};
use crate::compute::threads::CancelCheck;
use crate::error::Error;
use crate::v8::screen::coarse::{self, CoarsePass, CoarseScreener, DenseRequest, Margins, Run, Searches};
use crate::v8::screen::{Candidate, Evidence, Floors, Screened, Screener, StageOutputs};

/// How often a range is screened before the device is taken to be faulty. Each further attempt doubles the
/// room for candidates, so a sound device needs far fewer.
const MAX_ATTEMPTS: usize = 16;

pub(super) struct DeviceWorker<'a> {
    setup: &'a Setup<'a>,
    queue: Queue,
    lists: Lists,
    buffers: WorkBuffers,
    /// For each length, how many survivors of one run of the sieve to queue folding for.
    expected_survivors: [usize; MAX_LENGTHS],
    /// For each length, the fewest that folding has been queued for since the last wait.
    foldable: [Option<usize>; MAX_LENGTHS],
}

/// How a pass over the device ended.
struct PassOutcome {
    counts: ListCounts,
    /// The length of the longest list, which may be more than there was room for.
    longest: u32,
    /// Whether every survivor of the sieve was folded.
    is_folded: bool,
}

impl<'a> DeviceWorker<'a> {
    /// Makes a worker whose launches cover up to `batch_jobs` pairs each.
    pub fn new(setup: &'a Setup, batch_jobs: usize) -> Result<Self, Error> {
        Ok(Self {
            setup,
            queue: Queue::new(setup.device)?,
            lists: Lists::new(setup.device)?,
            buffers: WorkBuffers::new(setup, batch_jobs)?,
            expected_survivors: [0; MAX_LENGTHS],
            foldable: [None; MAX_LENGTHS],
        })
    }

    /// Sends jobs to the device, and empties its lists of candidates.
    fn send_jobs(&mut self, jobs: &[PairJob]) -> Result<(), Error> {
        send(self.setup, &self.queue, &mut self.lists.jobs, jobs)?;
        let counts = ListCounts { capacity: self.lists.records.capacity() as u32, ..ListCounts::zeroed() };
        self.queue.write(&mut self.lists.counts, &[counts])
    }

    /// Has `launch` queue kernels for one length, densely or on the coarse grid.
    ///
    /// # Safety
    ///
    /// The jobs that it launches must have been sent, and be of this length.
    unsafe fn launch(
        &mut self,
        length_index: usize,
        grid: Grid,
        floors: &Floors,
        launch: impl FnOnce(&mut Launcher) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let buffers = (&self.lists, &self.buffers);
        let expected = self.expected_survivors[length_index];
        // SAFETY: the buffers were made for this setup, and the capacity was sent with the jobs.
        let mut launcher = unsafe {
            Launcher::new(self.setup, buffers, &mut self.queue, length_index, grid, floors, expected)
        };
        launch(&mut launcher)?;
        if let Some(foldable) = launcher.foldable {
            let fewest = self.foldable[length_index].get_or_insert(foldable);
            *fewest = foldable.min(*fewest);
        }
        Ok(())
    }

    /// Waits for all that is queued, and reads the lengths of the lists.
    fn wait(&mut self, profile: &mut Profile) -> Result<PassOutcome, Error> {
        self.queue.wait(profile)?;
        let counts = self.queue.read(self.lists.counts.input(), 1)?[0];
        if counts.capacity as usize != self.lists.records.capacity() {
            return Err(Error::WrongAnswer("the count of candidates was overwritten".to_owned()));
        }
        if counts.cut_short != 0 {
            return Err(Error::Device(
                "the driver has ended a long loop early, so signals could be lost".to_owned(),
            ));
        }
        let mut is_folded = true;
        for (length_index, foldable) in std::mem::take(&mut self.foldable).into_iter().enumerate() {
            let Some(foldable) = foldable else { continue };
            let most = counts.most_survivors[length_index] as usize;
            is_folded &= most <= foldable;
            self.expected_survivors[length_index] = (2 * most).max(self.expected_survivors[length_index] / 2);
        }
        Ok(PassOutcome {
            counts,
            longest: counts.most_survivors.into_iter().fold(counts.records, u32::max),
            is_folded,
        })
    }

    /// Runs these requests through the device once. Jobs with the same searches go together.
    fn run_densely(
        &mut self,
        requests: &[DenseRequest],
        floors: &Floors,
        profile: &mut Profile,
    ) -> Result<PassOutcome, Error> {
        let plan = &self.setup.task.plan;
        let length_index = |request: &DenseRequest| plan.pairs[request.pair].length_index;
        let scope = |request: &DenseRequest| match request.spectrum {
            Some(_) => Scope::OneSpectrum,
            None if plan.pairs[request.pair].pulses => Scope::WithPulses,
            None => Scope::WithoutPulses,
        };
        let searches = |request: &DenseRequest| (length_index(request), scope(request));
        let job = |request: &DenseRequest| PairJob {
            chirp_phase: plan.chirp_phase(request.pair),
            pair: request.pair as u32,
            first_spectrum: request.spectrum.unwrap_or(0) as u32,
        };
        let mut requests = requests.to_vec();
        let mut first = 0;
        requests.sort_by_key(searches);
        self.send_jobs(&requests.iter().map(job).collect::<Vec<_>>())?;
        self.queue.times_all = profile.is_on();
        for alike in requests.chunk_by(|a, b| searches(a) == searches(b)) {
            let length_index = length_index(&alike[0]);
            let scope = scope(&alike[0]);
            let jobs = first..first + alike.len();
            // SAFETY: these jobs have just been sent.
            unsafe {
                self.launch(length_index, Grid::Dense, floors, |launcher| launcher.search(jobs, scope))
            }?;
            first += alike.len();
        }
        self.wait(profile)
    }

    fn run_coarsely(
        &mut self,
        runs: &[Run],
        floors: &Floors,
        profile: &mut Profile,
    ) -> Result<PassOutcome, Error> {
        let all = CoarseJobs::new(&self.setup.task.plan, runs);
        let margins = self.setup.margins.unwrap_or(Margins::USUAL);
        let mut first = 0;
        send(self.setup, &self.queue, &mut self.lists.coarse_jobs, &all.jobs)?;
        self.send_jobs(&all.members)?;
        self.queue.times_all = profile.is_on();
        for run in runs {
            // SAFETY: the run's jobs and their members have just been sent.
            unsafe {
                self.launch(run.length_index, Grid::Coarse, floors, |launcher| {
                    launcher.search_run(run, first, &all, &margins)
                })
            }?;
            first += run.blocks.len();
        }
        self.wait(profile)
    }

    fn records(&self, counts: &ListCounts) -> Result<Vec<Record>, Error> {
        self.queue.read(self.lists.records.input(), counts.records.min(counts.capacity) as usize)
    }

    /// Checks that a record is a candidate which one of these pairs could have. Rough powers are in the order of
    /// their bins.
    fn candidate(&self, record: &Record, pairs: &Range<usize>, grid: Grid) -> Result<Candidate, Error> {
        let plan = &self.setup.task.plan;
        let pair = record.pair as usize;
        if !pairs.contains(&pair) {
            return Err(invalid_candidate());
        }
        let fft = &self.setup.lengths[plan.pairs[pair].length_index].fft;
        let bin_at = |column| match grid {
            Grid::Dense => fft.bin_at(column),
            Grid::Coarse => column,
        };
        match record.candidate(plan.length_of(pair), bin_at) {
            Some(candidate) if plan.searches(pair, candidate.place.kind) => Ok(candidate),
            _ => Err(invalid_candidate()),
        }
    }
}

fn invalid_candidate() -> Error {
    Error::WrongAnswer("a candidate makes no sense".to_owned())
}

/// Copies a list to the device, into a larger buffer if it needs one.
fn send<T: Pod>(setup: &Setup, queue: &Queue, buffer: &mut Buffer<T>, list: &[T]) -> Result<(), Error> {
    if buffer.capacity() < list.len() {
        *buffer = Buffer::new(setup.device, 2 * list.len())?;
    }
    queue.write(buffer, list)
}

/// The range from the least of some pairs to the greatest.
fn span_of(pairs: impl Iterator<Item = usize> + Clone) -> Range<usize> {
    pairs.clone().min().unwrap_or(0)..pairs.max().map_or(0, |last| last + 1)
}

/// The score that the best pulse among these candidates is sure to reach. It is capped at 1, as every pulse
/// from there up must be listed.
fn assured_pulse_score(candidates: &[Candidate]) -> f32 {
    let score = |candidate: &Candidate| match candidate.evidence {
        Evidence::Folds { score, .. } => score.lower().min(1.0),
        _ => f32::MIN,
    };
    candidates.iter().map(score).fold(f32::MIN, f32::max)
}

impl CoarseScreener for DeviceWorker<'_> {
    fn margins(&self) -> Option<Margins> {
        self.setup.margins
    }

    fn supports(&self, length_index: usize, _: Searches) -> bool {
        coarse_batch_jobs(self.buffers.batch_jobs) > 0
            && !self.setup.lengths[length_index].coarse_kernels.is_empty()
    }

    fn screen_coarsely(
        &mut self,
        runs: &[Run],
        floors: &Floors,
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<CoarsePass, Error> {
        let mut outcome = self.run_coarsely(runs, floors, profile)?;
        if !outcome.is_folded && outcome.longest <= outcome.counts.capacity {
            check_cancel()?;
            outcome = self.run_coarsely(runs, floors, profile)?;
        }
        let pairs = runs
            .iter()
            .flat_map(|run| &run.blocks)
            .flat_map(|block| &block.members)
            .map(|member| member.pair);
        if !outcome.is_folded || outcome.longest > outcome.counts.capacity {
            return Ok(CoarsePass {
                distrusted: pairs.map(DenseRequest::whole).collect(),
                ..CoarsePass::default()
            });
        }
        let blocks: Vec<(&Run, usize)> =
            runs.iter().flat_map(|run| (0..run.blocks.len()).map(move |block| (run, block))).collect();
        let span = span_of(pairs);
        let mut pass = CoarsePass::default();
        let mut strong = Vec::new();
        for record in self.records(&outcome.counts)? {
            match record.strong_spectrum() {
                Some(place) => strong.push(place),
                None => pass.suspects.push(self.candidate(&record, &span, Grid::Coarse)?),
            }
        }
        strong.sort_unstable();
        strong.dedup();
        for (job, spectrum) in strong {
            let Some(&(run, block)) = blocks.get(job) else { return Err(invalid_candidate()) };
            if spectrum >= self.setup.task.plan.lengths[run.length_index].spectra {
                return Err(invalid_candidate());
            }
            pass.distrusted.extend(run.distrusted(block, spectrum));
        }
        Ok(pass)
    }

    fn screen_densely(
        &mut self,
        requests: &[DenseRequest],
        floors: &Floors,
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<Screened, Error> {
        let mut floors = *floors;
        let pairs = span_of(requests.iter().map(|request| request.pair));
        if requests.is_empty() {
            return Ok(Screened::Candidates(Vec::new()));
        }
        for attempt in 0..MAX_ATTEMPTS {
            let PassOutcome { counts, longest, is_folded } = self.run_densely(requests, &floors, profile)?;
            let all_fit = longest <= counts.capacity;
            if !all_fit && pairs.len() > 1 {
                return Ok(Screened::Flooded);
            }
            let candidates: Vec<Candidate> = self
                .records(&counts)?
                .iter()
                .map(|record| self.candidate(record, &pairs, Grid::Dense))
                .collect::<Result<_, _>>()?;
            if all_fit && is_folded {
                return Ok(Screened::Candidates(candidates));
            }
            // Under a search's first floors nearly every period survives the sieve. The few that were folded
            // give a higher floor, which is tried before more memory is.
            let assured = assured_pulse_score(&candidates);
            if !all_fit && (attempt > 0 || assured <= floors.pulse_score) {
                self.lists.grow(self.setup.device, 2 * longest as usize)?;
            }
            floors.pulse_score = floors.pulse_score.max(assured);
            log::debug!("pairs {pairs:?} brought more than expected, and are screened again");
            check_cancel()?;
        }
        Err(Error::WrongAnswer(format!(
            "pairs {pairs:?} bring more candidates each time that they are screened"
        )))
    }
}

impl Screener for DeviceWorker<'_> {
    fn screen(
        &mut self,
        pairs: Range<usize>,
        floors: &Floors,
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<Screened, Error> {
        let task = self.setup.task;
        coarse::screen(self, &task.plan, pairs, floors, check_cancel, profile)
    }

    fn stage_outputs(&mut self, pair: usize) -> Result<StageOutputs, Error> {
        let setup = self.setup;
        let plan = &self.setup.task.plan;
        let length_index = plan.pairs[pair].length_index;
        self.send_jobs(&[PairJob {
            chirp_phase: plan.chirp_phase(pair),
            pair: pair as u32,
            first_spectrum: 0,
        }])?;
        // SAFETY: the one job has just been sent.
        unsafe {
            self.launch(length_index, Grid::Dense, &Floors::UNREACHABLE, |launcher| {
                launcher.keep_stage_outputs()
            })
        }?;
        self.queue.wait(&mut Profile::new(Profiling::Off))?;

        let length = plan.length_of(pair);
        let fft = &setup.lengths[length_index].fft;
        let mut power = vec![0.0; plan.header.sample_count];
        let by_column = self.queue.read(self.buffers.power.input(), power.len())?;
        for (index, value) in by_column.into_iter().enumerate() {
            let column = index % length.length;
            power[index - column + fft.bin_at(column)] = value;
        }
        let lag_count = if length.autocorr.is_some() { power.len() / 2 } else { 0 };
        Ok(StageOutputs { power, lags: self.queue.read(self.buffers.scratch.input().cast(), lag_count)? })
    }

    fn coarse(&mut self) -> Option<&mut dyn CoarseScreener> {
        Some(self)
    }
}
