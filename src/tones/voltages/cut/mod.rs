//! Takes a channel through the filter bank, on all threads, and gives a group of its subbands.
//!
//! Time is cut into *chunks*, each of which one thread makes. Their size follows from the geometry alone, so the samples
//! do not depend on the threads, the group or the shard.

mod inject;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::channel;

use fearless_simd::{Level, dispatch};
use rayon::ThreadPool;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::geometry::Geometry;
use super::memory::Needs;
use super::plan::{Group, Plan};
use super::samples::{Chunk, Sample, round_all};
use crate::band::bank::Bank;
use crate::band::design::{Design, Purpose};
use crate::band::{HOP, REACH, selection};
use crate::error::Error;
use crate::formats::recording::reader::Reader;
use crate::tones::watch::Watch;
use inject::BlockPosition;

/// A few such carriers fit in 16 bits. The search measures the noise again, so the bank's measure may be rough.
const PURPOSE: Purpose = Purpose { loudest_carrier: 3e4, most_probes: 64, blanks_bursts: true };

/// What had to be done to the samples of one polarisation. `lost` counts the channel's, and the others the subbands'.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Repairs {
    pub lost: u64,
    pub blanked: u64,
    pub clipped: u64,
}

/// A group of subbands whose filters have been designed.
pub(super) struct Cut<'a> {
    plan: &'a Plan,
    group: &'a Group,
    geometry: Geometry,
    simd: Level,
    bank: Bank,
    /// One for each polarisation.
    pub designs: Vec<Design>,
}

/// One thread's buffers, and the chunk that it made last.
struct Cutter {
    bank: Bank,
    chunk: Chunk,
    repairs: Repairs,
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
        let design = |&polarisation: &usize| {
            let reader = Reader::new(&plan.recording, plan.segment(group), group.channel, polarisation);
            watch.time("design", || {
                bank.clone().design(reader, &samples, recorded.clone(), PURPOSE, &|| watch.check())
            })
        };
        let designs = pool.install(|| plan.polarisations.par_iter().map(design).collect::<Result<_, _>>())?;
        Ok(Self { plan, group, geometry, simd, bank, designs })
    }

    /// Cuts every chunk, and gives each to `put`, in any order. That counts as `progress` of the whole search. Gives the
    /// repairs of each polarisation.
    pub fn fill(
        &self,
        mut put: impl FnMut(&Chunk) -> Result<(), Error>,
        pool: &ThreadPool,
        watch: &Watch,
        progress: f64,
    ) -> Result<Vec<Repairs>, Error> {
        let polarisations = self.geometry.grid.polarisations;
        let total = polarisations * self.chunks_in_polarisation();
        let cutters = Needs::of(&self.geometry).cutters(pool.current_num_threads()).min(total);
        let (sender, finished) = channel();
        let mut repairs = vec![Repairs::default(); polarisations];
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
                repairs[cutter.chunk.index / self.chunks_in_polarisation()].add(cutter.repairs);
                watch.advance(progress / total as f64)?;
                if next < total {
                    start(cutter, next);
                }
            }
            Ok(repairs)
        })
    }

    fn chunks_in_polarisation(&self) -> usize {
        self.geometry.grid.samples().div_ceil(self.geometry.chunk_samples())
    }

    fn new_cutter(&self) -> Cutter {
        let subbands = self.group.subbands.len();
        let samples = vec![Sample::default(); subbands * self.geometry.chunk_samples()];
        let chunk = Chunk { index: 0, samples, checksums: vec![0; subbands] };
        Cutter { bank: self.bank.clone(), chunk, repairs: Repairs::default() }
    }

    /// Makes the chunk whose index the cutter has.
    fn make_chunk(&self, cutter: &mut Cutter) -> Result<(), Error> {
        let Self { plan, group, geometry, .. } = self;
        let Cutter { bank, chunk, repairs } = cutter;
        let chosen = chunk.index / self.chunks_in_polarisation();
        let design = &self.designs[chosen];
        let polarisation = plan.polarisations[chosen];

        let length = geometry.chunk_samples();
        let earlier_samples = chunk.index % self.chunks_in_polarisation() * length;
        let count = length.min(geometry.grid.samples() - earlier_samples);
        let first = plan.integrations[group.integration].first + earlier_samples as u64;
        let segment = plan.segment(group);
        let reader = Reader::new(&plan.recording, segment, group.channel, polarisation);
        let seed = self.noise_seed(first, polarisation);
        let mut pass =
            bank.start(reader, design, first..first + count as u64, group.subbands.clone(), seed)?;

        chunk.checksums.fill(0);
        let mut clipped = 0;
        let rate_hz = geometry.subbands.rate_hz();
        for done in (0..count).step_by(HOP) {
            let time_s = segment.offset_s + ((first + done as u64) as f64 - REACH as f64) / rate_hz;
            pass.next_block(|index, mut block| {
                let subband = group.subbands.start + index;
                let base_hz = group.center_hz + geometry.subbands.base_hz(subband);
                for tone in &plan.options.injections {
                    inject::add(
                        tone,
                        BlockPosition { base_hz, rate_hz, time_s },
                        design.filter(subband),
                        &mut block,
                    );
                }
                let out = &mut chunk.samples[index * length + done..][..block.new.len()];
                let rounded = dispatch!(self.simd, simd => round_all(simd, &block.samples[block.new], out));
                chunk.checksums[index] = chunk.checksums[index].wrapping_add(rounded.checksum);
                clipped += rounded.clipped;
            })?;
        }
        *repairs = Repairs { lost: pass.lost_samples, blanked: pass.blanked_samples, clipped };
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

impl Repairs {
    pub fn add(&mut self, other: Self) {
        self.lost += other.lost;
        self.blanked += other.blanked;
        self.clipped += other.clipped;
    }
}
