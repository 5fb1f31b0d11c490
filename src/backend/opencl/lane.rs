//! One queue on the device with its buffers: takes a range of pairs, and brings back its candidates.

use std::ops::Range;

use super::launches::{Batch, Buffers, Keep};
use super::queue::{Buffer, Queue};
use super::records::{Job, Record, SURVIVOR_BYTES, Tally};
use super::session::Session;
use crate::backend::{Candidate, Floors, Probe, Screened, Screener};
use crate::error::Error;
use crate::profile::{Profile, Profiling};

pub(super) struct Lane<'a> {
    session: &'a Session<'a>,
    queue: Queue,
    buffers: Buffers,
}

impl<'a> Lane<'a> {
    /// One of `lane_count` lanes, which share the device's memory.
    pub fn new(session: &'a Session, lane_count: usize, timed: bool) -> Result<Self, Error> {
        let queue = Queue::new(&session.device.context, timed)?;
        Ok(Self { session, queue, buffers: Buffers::new(session, lane_count)? })
    }

    /// Runs the pairs through the device, in batches that share a length and its searches.
    fn run(
        &mut self,
        pairs: Range<usize>,
        floors: &Floors,
        keep: Keep,
        profile: &mut Profile,
    ) -> Result<Tally, Error> {
        let plan = self.session.task.plan;
        let kind_of =
            |job: &Job| (plan.pairs[job.pair as usize].length_index, plan.pairs[job.pair as usize].pulses);
        let mut jobs: Vec<Job> =
            pairs.map(|pair| Job { chirp: plan.chirp_phase(pair), pair: pair as u32, unused: 0 }).collect();
        jobs.sort_by_key(kind_of);
        if self.buffers.jobs.bytes() < size_of_val(&jobs[..]) {
            self.buffers.jobs = Buffer::new(&self.session.device.context, 2 * size_of_val(&jobs[..]))?;
        }
        self.queue.write(&mut self.buffers.jobs, &jobs)?;
        let capacity = (self.buffers.records.bytes() / size_of::<Record>()) as u32;
        self.queue.write(&mut self.buffers.tally, &[Tally { capacity, ..Tally::default() }])?;
        let mut first_job = 0;
        for jobs in jobs
            .chunk_by(|a, b| kind_of(a) == kind_of(b))
            .flat_map(|alike| alike.chunks(self.buffers.batch_jobs))
        {
            let (session, buffers, pair) = (self.session, &self.buffers, jobs[0].pair as usize);
            Batch::new(session, buffers, &mut self.queue, pair, first_job..first_job + jobs.len(), floors)
                .launch(keep)?;
            first_job += jobs.len();
        }
        self.queue.wait(profile)?;
        Ok(self.queue.read(&self.buffers.tally, 1)?[0])
    }

    fn candidates(&self, pairs: &Range<usize>, count: usize) -> Result<Vec<Candidate>, Error> {
        let plan = self.session.task.plan;
        let candidate = |record: Record| {
            let pair = Some(record.pair as usize).filter(|pair| pairs.contains(pair))?;
            let fft = &self.session.routes[plan.pairs[pair].length_index].fft;
            record.candidate(plan.length_of(pair), |column| fft.bin_at(column))
        };
        let candidates: Option<_> =
            self.queue.read(&self.buffers.records, count)?.into_iter().map(candidate).collect();
        candidates
            .ok_or_else(|| Error::Device("the device named a place that it was not searching".to_owned()))
    }
}

impl Screener for Lane<'_> {
    fn screen(
        &mut self,
        pairs: Range<usize>,
        floors: &Floors,
        profile: &mut Profile,
    ) -> Result<Screened, Error> {
        loop {
            let tally = self.run(pairs.clone(), floors, Keep::WhatIsSearched, profile)?;
            let wanted = tally.records.max(tally.most_survivors) as usize;
            if wanted <= tally.capacity as usize {
                return Ok(Screened::Candidates(self.candidates(&pairs, tally.records as usize)?));
            } else if pairs.len() > 1 {
                return Ok(Screened::Flooded);
            }
            let (context, capacity) = (&self.session.device.context, 2 * wanted);
            self.buffers.records = Buffer::new(context, capacity * size_of::<Record>())?;
            self.buffers.survivors = Buffer::new(context, capacity * SURVIVOR_BYTES)?;
        }
    }

    fn probe(&mut self, pair: usize) -> Result<Probe, Error> {
        let plan = self.session.task.plan;
        let (length, sample_count) = (plan.length_of(pair), plan.header.sample_count);
        let fft = self.session.routes[plan.pairs[pair].length_index].fft;
        let mut untimed = Profile::new(Profiling::Off);
        self.run(pair..pair + 1, &Floors::UNREACHABLE, Keep::Power, &mut untimed)?;
        let mut power = vec![0.0; sample_count];
        for (index, value) in self.queue.read(&self.buffers.power, sample_count)?.into_iter().enumerate() {
            let column = index % length.length;
            power[index - column + fft.bin_at(column)] = value;
        }
        let lag_count = if length.autocorr.is_some() { sample_count / 2 } else { 0 };
        if lag_count > 0 {
            self.run(pair..pair + 1, &Floors::UNREACHABLE, Keep::Lags, &mut untimed)?;
        }
        Ok(Probe { power, lags: self.queue.read(&self.buffers.power, lag_count)? })
    }
}
