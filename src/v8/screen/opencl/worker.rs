//! One queue on a device, with its buffers. It takes a range of pairs, and brings back their candidates.

use std::ops::Range;

use bytemuck::Zeroable;

use super::launches::Launcher;
use super::memory::{Lists, WorkBuffers};
use super::records::{ListCounts, MAX_LENGTHS, PairJob, Record};
use super::setup::Setup;
use crate::compute::opencl::buffer::Buffer;
use crate::compute::opencl::queue::Queue;
use crate::compute::profile::{Profile, Profiling};
use crate::compute::threads::CancelCheck;
use crate::error::Error;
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
        })
    }

    /// Sends a job for each pair to the device, and empties its lists of candidates. The jobs are sorted so
    /// that those with the same searches are together.
    fn send_jobs(&mut self, pairs: Range<usize>) -> Result<Vec<PairJob>, Error> {
        let plan = &self.setup.task.plan;
        let job = |pair| PairJob { chirp_phase: plan.chirp_phase(pair), pair: pair as u32, padding: 0 };
        let mut jobs: Vec<PairJob> = pairs.map(job).collect();
        jobs.sort_by_key(|job| self.searches_of(job));
        if self.lists.jobs.capacity() < jobs.len() {
            self.lists.jobs = Buffer::new(self.setup.device, 2 * jobs.len())?;
        }
        self.queue.write(&mut self.lists.jobs, &jobs)?;
        let counts = ListCounts { capacity: self.lists.records.capacity() as u32, ..ListCounts::zeroed() };
        self.queue.write(&mut self.lists.counts, &[counts])?;
        Ok(jobs)
    }

    /// What decides a job's searches: the index of its length, and whether it is searched for pulses.
    fn searches_of(&self, job: &PairJob) -> (usize, bool) {
        let pair = &self.setup.task.plan.pairs[job.pair as usize];
        (pair.length_index, pair.pulses)
    }

    /// Runs the pairs through the device once. Returns the lengths of its lists, and whether every survivor
    /// of the sieve was folded.
    fn run(
        &mut self,
        pairs: Range<usize>,
        floors: &Floors,
        profile: &mut Profile,
    ) -> Result<(ListCounts, bool), Error> {
        let jobs = self.send_jobs(pairs)?;
        let groups: Vec<&[PairJob]> =
            jobs.chunk_by(|a, b| self.searches_of(a) == self.searches_of(b)).collect();
        let (mut first_job, mut foldable) = (0, [None; MAX_LENGTHS]);
        self.queue.times_all = profile.is_on();
        for alike in groups {
            let (length_index, _) = self.searches_of(&alike[0]);
            let (range, pair) = (first_job..first_job + alike.len(), alike[0].pair as usize);
            let Self { setup, lists, buffers, queue, expected_survivors } = self;
            // SAFETY: the buffers were made for this setup, and `send_jobs` has sent these jobs and the
            // capacity.
            let launcher = unsafe { Launcher::new(setup, lists, buffers, queue, range, pair, floors) };
            foldable[length_index] =
                launcher.search(expected_survivors[length_index])?.or(foldable[length_index]);
            first_job += alike.len();
        }
        self.queue.wait(profile)?;
        let counts = self.queue.read(self.lists.counts.input(), 1)?[0];
        if counts.capacity as usize != self.lists.records.capacity() {
            return Err(Error::WrongAnswer("the count of candidates was overwritten".to_owned()));
        }
        let mut all_folded = true;
        for (length_index, foldable) in foldable.into_iter().enumerate() {
            let Some(foldable) = foldable else { continue };
            let most = counts.most_survivors[length_index] as usize;
            all_folded &= most <= foldable;
            self.expected_survivors[length_index] = (2 * most).max(self.expected_survivors[length_index] / 2);
        }
        Ok((counts, all_folded))
    }

    /// Reads the first `count` records, and checks that each is a candidate which these pairs could have.
    fn candidates(&self, pairs: &Range<usize>, count: usize) -> Result<Vec<Candidate>, Error> {
        let plan = &self.setup.task.plan;
        let candidate = |record: Record| {
            let pair = Some(record.pair as usize).filter(|pair| pairs.contains(pair))?;
            let fft = &self.setup.lengths[plan.pairs[pair].length_index].fft;
            let candidate = record.candidate(plan.length_of(pair), |column| fft.bin_at(column))?;
            plan.searches(pair, candidate.place.kind).then_some(candidate)
        };
        let candidates: Option<_> =
            self.queue.read(self.lists.records.input(), count)?.into_iter().map(candidate).collect();
        candidates.ok_or_else(|| Error::WrongAnswer("a candidate makes no sense".to_owned()))
    }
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

impl Screener for DeviceWorker<'_> {
    fn screen(
        &mut self,
        pairs: Range<usize>,
        floors: &Floors,
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<Screened, Error> {
        let mut floors = *floors;
        for attempt in 0..MAX_ATTEMPTS {
            let (counts, all_folded) = self.run(pairs.clone(), &floors, profile)?;
            let longest_list = counts.most_survivors.into_iter().fold(counts.records, u32::max);
            let all_fit = longest_list <= counts.capacity;
            if !all_fit && pairs.len() > 1 {
                return Ok(Screened::Flooded);
            }
            let candidates = self.candidates(&pairs, counts.records.min(counts.capacity) as usize)?;
            if all_fit && all_folded {
                return Ok(Screened::Candidates(candidates));
            }
            // Under a search's first floors nearly every period survives the sieve. The few that were folded
            // give a higher floor, which is tried before more memory is.
            let assured = assured_pulse_score(&candidates);
            if !all_fit && (attempt > 0 || assured <= floors.pulse_score) {
                self.lists.grow(self.setup.device, 2 * longest_list as usize)?;
            }
            floors.pulse_score = floors.pulse_score.max(assured);
            log::debug!("pairs {pairs:?} brought more than expected, and are screened again");
            check_cancel()?;
        }
        Err(Error::WrongAnswer(format!(
            "pairs {pairs:?} bring more candidates each time that they are screened"
        )))
    }

    fn stage_outputs(&mut self, pair: usize) -> Result<StageOutputs, Error> {
        self.send_jobs(pair..pair + 1)?;
        let Self { setup, lists, buffers, queue, .. } = self;
        // SAFETY: the buffers were made for this setup, and `send_jobs` has sent one job and the capacity.
        let launcher =
            unsafe { Launcher::new(setup, lists, buffers, queue, 0..1, pair, &Floors::UNREACHABLE) };
        launcher.keep_stage_outputs()?;
        queue.wait(&mut Profile::new(Profiling::Off))?;

        let plan = &setup.task.plan;
        let (length, fft) = (plan.length_of(pair), &setup.lengths[plan.pairs[pair].length_index].fft);
        let mut power = vec![0.0; plan.header.sample_count];
        for (index, value) in queue.read(buffers.power.input(), power.len())?.into_iter().enumerate() {
            let column = index % length.length;
            power[index - column + fft.bin_at(column)] = value;
        }
        let lag_count = if length.autocorr.is_some() { power.len() / 2 } else { 0 };
        Ok(StageOutputs { power, lags: queue.read(buffers.scratch.input().cast(), lag_count)? })
    }
}
