//! One queue on the device with its buffers: takes a range of pairs, and brings back its candidates.

use std::ops::Range;

use super::launches::{Batch, Mailbox};
use super::memory::{FIRST_CAPACITY, Regions};
use super::records::{Job, MAX_LENGTHS, Record, SURVIVOR_BYTES, Tally};
use super::session::Session;
use crate::compute::opencl::pace::Pace;
use crate::compute::opencl::queue::{Buffer, Queue};
use crate::compute::profile::{Profile, Profiling};
use crate::compute::threads::CancelCheck;
use crate::error::Error;
use crate::v8::screen::{Candidate, Evidence, Floors, Screened, Screener, StageOutputs};

/// Each further run of a range doubles the room for its candidates, so a sound device needs far fewer.
const MAX_RUNS: usize = 16;

pub(super) struct Lane<'a> {
    session: &'a Session<'a>,
    queue: Queue,
    mailbox: Mailbox,
    regions: Regions,
    /// For each length, the survivors of one sieve to be ready for.
    expected_survivors: [usize; MAX_LENGTHS],
}

impl<'a> Lane<'a> {
    pub fn new(session: &'a Session, batch_jobs: usize) -> Result<Self, Error> {
        let device = session.device;
        let pace = Pace::new(device.options.max_launch_time, device.info.compute_units as usize);
        let buffer = |bytes| Buffer::new(&device.context, bytes);
        Ok(Self {
            session,
            queue: Queue::new(&device.context, pace)?,
            mailbox: Mailbox {
                jobs: buffer(1 << 17)?,
                tally: buffer(size_of::<Tally>())?,
                records: buffer(FIRST_CAPACITY * size_of::<Record>())?,
                survivors: buffer(FIRST_CAPACITY * SURVIVOR_BYTES)?,
            },
            regions: Regions::new(session, batch_jobs)?,
            expected_survivors: [0; MAX_LENGTHS],
        })
    }

    /// Sends the pairs to the device, sorted so that those with the same searches are together.
    fn post_jobs(&mut self, pairs: Range<usize>) -> Result<Vec<Job>, Error> {
        let plan = &self.session.task.plan;
        let mut jobs: Vec<Job> =
            pairs.map(|pair| Job { chirp: plan.chirp_phase(pair), pair: pair as u32, unused: 0 }).collect();
        jobs.sort_by_key(|job| self.searches_of(job));
        if self.mailbox.jobs.bytes() < size_of_val(&jobs[..]) {
            self.mailbox.jobs = Buffer::new(&self.session.device.context, 2 * size_of_val(&jobs[..]))?;
        }
        self.queue.write(&mut self.mailbox.jobs, &jobs)?;
        let capacity = (self.mailbox.records.bytes() / size_of::<Record>()) as u32;
        self.queue.write(&mut self.mailbox.tally, &[Tally { capacity, ..Tally::default() }])?;
        Ok(jobs)
    }

    fn searches_of(&self, job: &Job) -> (usize, bool) {
        let pair = &self.session.task.plan.pairs[job.pair as usize];
        (pair.length_index, pair.pulses)
    }

    /// Runs the pairs through the device. Also says whether every survivor of the sieve was folded.
    fn run(
        &mut self,
        pairs: Range<usize>,
        floors: &Floors,
        profile: &mut Profile,
    ) -> Result<(Tally, bool), Error> {
        let jobs = self.post_jobs(pairs)?;
        let alike: Vec<&[Job]> = jobs.chunk_by(|a, b| self.searches_of(a) == self.searches_of(b)).collect();
        let (mut first_job, mut folded) = (0, [None; MAX_LENGTHS]);
        self.queue.times_all = profile.is_on();
        for jobs in alike {
            let (length_index, _) = self.searches_of(&jobs[0]);
            let (pair, regions) = (jobs[0].pair as usize, &self.regions);
            let mut batch = Batch::new(self.session, &self.mailbox, regions, &mut self.queue, pair, floors);
            let covered =
                batch.search(first_job..first_job + jobs.len(), self.expected_survivors[length_index])?;
            folded[length_index] = covered.or(folded[length_index]);
            first_job += jobs.len();
        }
        self.queue.wait(profile)?;
        let tally: Tally = self.queue.read(&self.mailbox.tally, 1)?[0];
        if tally.capacity as usize != self.mailbox.records.bytes() / size_of::<Record>() {
            return Err(Error::WrongAnswer("the count of candidates was overwritten".to_owned()));
        }
        let mut all_folded = true;
        for ((expected, most), folded) in
            self.expected_survivors.iter_mut().zip(tally.most_survivors).zip(folded)
        {
            let Some(folded) = folded else { continue };
            all_folded &= most as usize <= folded;
            *expected = (2 * most as usize).max(*expected / 2);
        }
        Ok((tally, all_folded))
    }

    fn candidates(&self, pairs: &Range<usize>, count: usize) -> Result<Vec<Candidate>, Error> {
        let plan = &self.session.task.plan;
        let candidate = |record: Record| {
            let pair = Some(record.pair as usize).filter(|pair| pairs.contains(pair))?;
            let fft = &self.session.routes[plan.pairs[pair].length_index].fft;
            let candidate = record.candidate(plan.length_of(pair), |column| fft.bin_at(column))?;
            plan.searches(pair, candidate.place.kind).then_some(candidate)
        };
        let candidates: Option<_> =
            self.queue.read(&self.mailbox.records, count)?.into_iter().map(candidate).collect();
        candidates.ok_or_else(|| Error::WrongAnswer("a candidate makes no sense".to_owned()))
    }
}

/// What the best of these pulses is sure to score, up to the score from which all are wanted.
fn assured_pulse_score(candidates: &[Candidate]) -> f32 {
    let score = |candidate: &Candidate| match candidate.evidence {
        Evidence::Folds { score, .. } => score.lower().min(1.0),
        _ => f32::MIN,
    };
    candidates.iter().map(score).fold(f32::MIN, f32::max)
}

impl Screener for Lane<'_> {
    fn screen(
        &mut self,
        pairs: Range<usize>,
        floors: &Floors,
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<Screened, Error> {
        let mut floors = *floors;
        for run in 0..MAX_RUNS {
            let (tally, all_folded) = self.run(pairs.clone(), &floors, profile)?;
            let wanted = tally.most_survivors.into_iter().fold(tally.records, u32::max) as usize;
            let all_fit = wanted <= tally.capacity as usize;
            if !all_fit && pairs.len() > 1 {
                return Ok(Screened::Flooded);
            }
            let candidates = self.candidates(&pairs, tally.records.min(tally.capacity) as usize)?;
            if all_fit && all_folded {
                return Ok(Screened::Candidates(candidates));
            }
            // Under the first floors nearly every period survives the sieve. The few that were folded give a
            // better floor, which is tried before more memory is.
            let assured = assured_pulse_score(&candidates);
            if !all_fit && (run > 0 || assured <= floors.pulse_score) {
                let (context, capacity) = (&self.session.device.context, 2 * wanted);
                self.mailbox.records = Buffer::new(context, capacity * size_of::<Record>())?;
                self.mailbox.survivors = Buffer::new(context, capacity * SURVIVOR_BYTES)?;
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
        let plan = &self.session.task.plan;
        let (length, length_index) = (plan.length_of(pair), plan.pairs[pair].length_index);
        self.post_jobs(pair..pair + 1)?;
        Batch::new(self.session, &self.mailbox, &self.regions, &mut self.queue, pair, &Floors::UNREACHABLE)
            .probe()?;
        self.queue.wait(&mut Profile::new(Profiling::Off))?;
        let mut power = vec![0.0; plan.header.sample_count];
        for (index, value) in self.queue.read(&self.regions.power, power.len())?.into_iter().enumerate() {
            let column = index % length.length;
            power[index - column + self.session.routes[length_index].fft.bin_at(column)] = value;
        }
        let lags = self
            .queue
            .read(&self.regions.scratch, if length.autocorr.is_some() { power.len() / 2 } else { 0 })?;
        Ok(StageOutputs { power, lags })
    }
}
