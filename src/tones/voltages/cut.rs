//! Takes a channel through the filter bank, on all threads, and gives a group of its subbands.
//!
//! Time is cut into *chunks*, each of which one thread makes. Their size follows from the geometry alone, so the samples
//! do not depend on the threads, the group or the shard.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::mpsc::channel;

use fearless_simd::{Level, dispatch};
use rayon::ThreadPool;
use rayon::prelude::*;

use super::gains::{Gains, TimeGain};
use super::memory::Needs;
use super::samples::{Chunk, Sample, round_all};
use super::steadiness::{GROUP, Moments, group_powers};
use crate::band::bank::Bank;
use crate::band::design::{Design, Purpose};
use crate::band::{HOP, selection};
use crate::error::Error;
use crate::formats::recording::Segment;
use crate::formats::recording::reader::Reader;
use crate::tones::geometry::Geometry;
use crate::tones::plan::{Group, Plan};
use crate::tones::tally::Repairs;
use crate::tones::watch::Watch;

/// A few such carriers fit in 16 bits. The search measures the noise again, so the bank's measure may be rough.
const PURPOSE: Purpose =
    Purpose { loudest_carrier: 3e4, most_probes: 64, removes_offset: false, ignores_sweeps: true };
/// Noise gives a block a bin of this many times its power once in 10⁷ blocks.
const STRONG_PEAK: f32 = 24.0;

/// A group of subbands whose filters have been designed.
pub(super) struct Cut<'a> {
    plan: &'a Plan,
    group: &'a Group,
    geometry: Geometry,
    /// The group's segment, up to the last sample that is wanted.
    segment: Segment,
    simd: Level,
    bank: Bank,
    /// One for each polarisation.
    pub designs: Vec<Design>,
}

/// What the cutting has learnt of one polarisation.
pub(super) struct Learnt {
    pub repairs: Repairs,
    /// What is left of a tone where samples were lost.
    over_time: Arc<TimeGain>,
    /// One for each of the group's subbands.
    activities: Vec<Activity>,
}

/// What the cutting has learnt of one subband.
pub(super) struct CutSubband {
    /// One for each polarisation.
    pub gains: Vec<Gains>,
    /// It has no strong signal, and its noise is steady.
    pub is_quiet: bool,
    pub has_strong_signal: bool,
    /// Its channel's samples have a steady mean.
    pub has_offset: bool,
}

#[derive(Clone, Copy, Default)]
struct Activity {
    moments: Moments,
    has_peak: bool,
}

/// What was seen in one chunk.
#[derive(Clone, Default)]
struct ChunkNotes {
    repairs: Repairs,
    /// What losses have left of each group of samples.
    amplitudes: Vec<f32>,
    activities: Vec<Activity>,
}

/// One thread's buffers, and the chunk that it made last.
struct Cutter {
    bank: Bank,
    chunk: Chunk,
    notes: ChunkNotes,
}

impl<'a> Cut<'a> {
    pub fn design(
        plan: &'a Plan,
        group: &'a Group,
        simd: Level,
        pool: &ThreadPool,
        watch: &Watch,
    ) -> Result<Self, Error> {
        let geometry = plan.geometry(group);
        let mut bank = Bank::new(geometry.subbands, simd);
        bank.has_helper = false;
        let first = plan.integrations[group.integration].first;
        let samples = first..first + geometry.grid.samples() as u64;
        // How losses are faded depends on all the filters, so they must be the same for every group.
        let recorded = selection::subbands(&geometry.subbands, group.center_hz, None);
        let segment = plan.wanted_segment(group);
        let design = |&polarisation: &usize| {
            let reader = Reader::new(&plan.recording, &segment, group.channel, polarisation);
            watch.time("design", || {
                bank.clone().design(reader, &samples, recorded.clone(), PURPOSE, &|| watch.check())
            })
        };
        let designs = pool.install(|| plan.polarisations.par_iter().map(design).collect::<Result<_, _>>())?;
        Ok(Self { plan, group, geometry, segment, simd, bank, designs })
    }

    /// Cuts every chunk, and gives each to `put`, in any order. That counts as `progress` of the whole search. Gives what it
    /// has learnt of each polarisation.
    pub fn fill(
        &self,
        mut put: impl FnMut(&Chunk) -> Result<(), Error>,
        pool: &ThreadPool,
        watch: &Watch,
        progress: f64,
    ) -> Result<Vec<Learnt>, Error> {
        let polarisations = self.geometry.grid.polarisations;
        let total = polarisations * self.chunks_in_polarisation();
        let cutters = Needs::of(&self.geometry).cutters(pool.current_num_threads()).min(total);
        let (sender, finished) = channel();
        let mut learning = vec![self.blank_notes(self.geometry.grid.samples()); polarisations];
        // A chunk is queued only when a cutter is free, so another worker's jobs never wait long for a thread.
        pool.in_place_scope(|scope| {
            let start = |mut cutter: Cutter, index: usize| {
                let sender = sender.clone();
                cutter.chunk.index = index;
                scope.spawn(move |_| {
                    let make = || watch.time("cut", || self.make_chunk(&mut cutter));
                    // Even a panic must be sent, or the worker would wait for ever.
                    let outcome = catch_unwind(AssertUnwindSafe(make));
                    sender.send((cutter, outcome)).ok();
                });
            };
            for index in 0..cutters {
                start(self.new_cutter(), index);
            }
            for next in cutters..cutters + total {
                let (cutter, outcome) = finished.recv().expect("this thread holds a sender");
                outcome.unwrap_or_else(|panic| resume_unwind(panic))?;
                watch.time("store", || put(&cutter.chunk))?;
                let chunks = self.chunks_in_polarisation();
                let first = cutter.chunk.index % chunks * self.geometry.chunk_samples();
                learning[cutter.chunk.index / chunks].add(first, &cutter.notes);
                watch.advance(progress / total as f64)?;
                if next < total {
                    start(cutter, next);
                }
            }
            Ok::<(), Error>(())
        })?;
        let recorded = self.plan.integrations[self.group.integration].recorded;
        let learnt = |ChunkNotes { repairs, amplitudes, activities }| Learnt {
            repairs,
            over_time: Arc::new(TimeGain::new(&self.geometry.grid, amplitudes, recorded)),
            activities,
        };
        Ok(learning.into_iter().map(learnt).collect())
    }

    /// `learnt` is what [`Self::fill`] gave.
    pub fn subband(&self, learnt: &[Learnt], subband: usize) -> CutSubband {
        let activity = |learnt: &Learnt| learnt.activities[subband - self.group.subbands.start];
        let gains = |(design, learnt): (&Design, &Learnt)| {
            Gains::new(design.filter(subband), learnt.over_time.clone(), activity(learnt).moments.mean())
        };
        CutSubband {
            gains: self.designs.iter().zip(learnt).map(gains).collect(),
            is_quiet: learnt
                .iter()
                .map(activity)
                .all(|activity| !activity.has_peak && activity.moments.is_steady()),
            has_strong_signal: learnt.iter().any(|learnt| activity(learnt).has_peak),
            has_offset: self.designs.iter().any(|design| design.has_offset),
        }
    }

    fn blank_notes(&self, samples: usize) -> ChunkNotes {
        let activities = vec![Activity::default(); self.group.subbands.len()];
        ChunkNotes { repairs: Repairs::default(), amplitudes: vec![1.0; samples / GROUP], activities }
    }

    fn chunks_in_polarisation(&self) -> usize {
        self.geometry.grid.samples().div_ceil(self.geometry.chunk_samples())
    }

    fn new_cutter(&self) -> Cutter {
        let subbands = self.group.subbands.len();
        let samples = vec![Sample::default(); subbands * self.geometry.chunk_samples()];
        let chunk = Chunk { index: 0, samples, checksums: vec![0; subbands] };
        Cutter { bank: self.bank.clone(), chunk, notes: ChunkNotes::default() }
    }

    /// Makes the chunk whose index the cutter has.
    fn make_chunk(&self, cutter: &mut Cutter) -> Result<(), Error> {
        let Self { plan, group, geometry, .. } = self;
        let Cutter { bank, chunk, notes } = cutter;
        let chosen = chunk.index / self.chunks_in_polarisation();
        let design = &self.designs[chosen];
        let polarisation = plan.polarisations[chosen];

        let length = geometry.chunk_samples();
        let earlier_samples = chunk.index % self.chunks_in_polarisation() * length;
        let count = length.min(geometry.grid.samples() - earlier_samples);
        let first = plan.integrations[group.integration].first + earlier_samples as u64;
        let reader = Reader::new(&plan.recording, &self.segment, group.channel, polarisation);
        let seed = self.noise_seed(first, polarisation);
        let mut pass =
            bank.start(reader, design, first..first + count as u64, group.subbands.clone(), seed)?;

        chunk.checksums.fill(0);
        *notes = self.blank_notes(count);
        for done in (0..count).step_by(HOP) {
            pass.next_block(|index, block| {
                if let Some(power_left) = block.power_left.filter(|_| index == 0) {
                    let groups = power_left[block.new.clone()].chunks(GROUP);
                    for (amplitude, left) in notes.amplitudes[done / GROUP..].iter_mut().zip(groups) {
                        *amplitude = left.iter().map(|left| left.sqrt()).sum::<f32>() / GROUP as f32;
                    }
                }
                let out = &mut chunk.samples[index * length + done..][..block.new.len()];
                let rounded = dispatch!(self.simd, simd => round_all(simd, &block.samples[block.new], out));
                chunk.checksums[index] = chunk.checksums[index].wrapping_add(rounded.checksum);
                notes.repairs.clipped += rounded.clipped;
                let activity = &mut notes.activities[index];
                activity.moments.add(Moments::of(&group_powers(self.simd, out)));
                activity.has_peak |= block.peak > STRONG_PEAK;
            })?;
        }
        notes.repairs.lost = pass.lost_samples;
        Ok(())
    }

    /// Made-up noise must differ from one place to the next, or it would give the same false hits in each.
    fn noise_seed(&self, first_sample: u64, polarisation: usize) -> u64 {
        let place = [
            self.plan.recording.start_jd.unwrap_or(0.0).to_bits(),
            self.plan.segment(self.group).offset_s.to_bits(),
            self.group.center_hz.to_bits(),
            first_sample,
            polarisation as u64,
        ];
        place.into_iter().fold(0u64, |seed, value| seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ value)
    }
}

impl ChunkNotes {
    /// Takes in the notes of the chunk that starts at this sample.
    fn add(&mut self, first: usize, chunk: &Self) {
        self.repairs.add(chunk.repairs);
        self.amplitudes[first / GROUP..][..chunk.amplitudes.len()].copy_from_slice(&chunk.amplitudes);
        for (activity, other) in self.activities.iter_mut().zip(&chunk.activities) {
            activity.moments.add(other.moments);
            activity.has_peak |= other.has_peak;
        }
    }
}
