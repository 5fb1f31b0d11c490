//! Takes a channel through the filter bank, on all threads, and stores a group of its subbands.
//!
//! Time is cut into *chunks*, each of which one thread makes. Their size follows from the grid alone, so the samples
//! do not depend on the threads, the group or the shard.

mod inject;
pub(super) mod store;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::channel;

use fearless_simd::{Level, dispatch};
use rayon::ThreadPool;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::grid::Grid;
use super::memory::Needs;
use super::plan::{Part, Plan};
use super::samples::{Sample, round_all};
use super::watch::Watch;
use crate::band::bank::Bank;
use crate::band::design::{Design, Purpose};
use crate::band::{HOP, REACH, selection};
use crate::error::Error;
use crate::formats::recording::reader::Reader;
use inject::BlockPosition;

/// A few such carriers fit in 16 bits. The search measures the noise again, so the bank's measure may be rough.
const PURPOSE: Purpose = Purpose { loudest_carrier: 3e4, most_probes: 64, blanks_bursts: true };

/// The samples of one subband in a chunk. A chunk of a wide channel is shorter, to keep it near 10 MiB.
pub(super) fn chunk_samples(grid: &Grid) -> usize {
    HOP * (2048 / grid.subbands.count).clamp(1, 16)
}

/// What had to be done to the samples of one polarisation. `lost` counts the channel's, and the others the subbands'.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Repairs {
    pub lost: u64,
    pub blanked: u64,
    pub clipped: u64,
}

/// A group of subbands whose filters have been designed.
pub(super) struct Cut<'a> {
    plan: &'a Plan<'a>,
    group: &'a Part,
    bank: Bank,
    /// One for each polarisation.
    pub designs: Vec<Design>,
}

/// One thread's buffers, and the chunk that it made last.
struct Cutter {
    bank: Bank,
    /// `samples[subband][sample]`
    samples: Vec<Sample>,
    checksums: Vec<u32>,
    repairs: Repairs,
}

impl<'a> Cut<'a> {
    pub fn design(plan: &'a Plan, group: &'a Part, pool: &ThreadPool, watch: &Watch) -> Result<Self, Error> {
        let (span, grid) = (&plan.spans[group.span], plan.grid(group));
        let mut bank = Bank::new(grid.subbands, fearless_simd::Level::new());
        bank.has_helper = false;
        let samples = span.first..span.first + grid.samples() as u64;
        // How losses are faded depends on all the filters, so they must be the same for every group.
        let recorded = selection::subbands(&grid.subbands, group.center_hz, None);
        let design = |&polarisation: &usize| {
            let reader = Reader::new(plan.recording, span.segment, group.channel, polarisation);
            watch.time("design", || {
                bank.clone().design(reader, &samples, recorded.clone(), PURPOSE, &|| watch.check())
            })
        };
        let designs = pool.install(|| plan.polarisations.par_iter().map(design).collect::<Result<_, _>>())?;
        Ok(Self { plan, group, bank, designs })
    }

    /// Cuts every chunk, and gives it to `put` as [`store::Store::put`] takes it. That counts as `progress` of the whole
    /// search.
    pub fn fill(
        &self,
        mut put: impl FnMut(usize, &[Sample], &[u32]) -> Result<(), Error>,
        pool: &ThreadPool,
        watch: &Watch,
        progress: f64,
    ) -> Result<Vec<Repairs>, Error> {
        let grid = self.plan.grid(self.group);
        let (chunk_samples, count) = (chunk_samples(&grid), self.group.subbands.len());
        let chunks = grid.samples().div_ceil(chunk_samples);
        let (total, (sender, finished)) = (grid.polarisations * chunks, channel());
        let mut repairs = vec![Repairs::default(); grid.polarisations];
        // A chunk is queued only when a cutter is free, so another lane's jobs never wait long for a thread.
        pool.in_place_scope(|scope| {
            let start = |mut cutter: Cutter, index: usize| {
                let sender = sender.clone();
                scope.spawn(move |_| {
                    let make =
                        || watch.time("cut", || self.make_chunk(&mut cutter, index / chunks, index % chunks));
                    // Even a panic must be sent, or the lane would wait for ever.
                    let made = catch_unwind(AssertUnwindSafe(make));
                    sender.send((made, cutter, index)).ok();
                });
            };
            let cutters = Needs::of(&grid).cutters(pool.current_num_threads()).min(total);
            for index in 0..cutters {
                let (samples, checksums) = (vec![Sample::default(); count * chunk_samples], vec![0; count]);
                let bank = self.bank.clone();
                start(Cutter { bank, samples, checksums, repairs: Repairs::default() }, index);
            }
            for next in cutters..cutters + total {
                let (made, cutter, index) = finished.recv().expect("this thread holds a sender");
                made.unwrap_or_else(|panic| resume_unwind(panic))?;
                watch.time("store", || put(index, &cutter.samples, &cutter.checksums))?;
                repairs[index / chunks].add(cutter.repairs);
                watch.advance(progress / total as f64)?;
                if next < total {
                    start(cutter, next);
                }
            }
            Ok(repairs)
        })
    }

    /// `polarisation` is an index into the chosen ones.
    fn make_chunk(&self, cutter: &mut Cutter, polarisation: usize, chunk: usize) -> Result<(), Error> {
        let (Self { plan, group, .. }, design) = (self, &self.designs[polarisation]);
        let (span, polarisation) = (&plan.spans[group.span], plan.polarisations[polarisation]);
        let (subbands, length, rate_hz) =
            (span.grid.subbands, chunk_samples(&span.grid), span.grid.subbands.rate_hz());
        let first = span.first + (chunk * length) as u64;
        let samples = first..(first + length as u64).min(span.first + span.grid.samples() as u64);
        // Made-up noise must differ from one place to the next, or it would give the same false hits in each.
        let start_jd = plan.recording.start_jd.unwrap_or(0.0);
        let place = [
            start_jd.to_bits(),
            span.segment.offset_s.to_bits(),
            group.center_hz.to_bits(),
            first,
            polarisation as u64,
        ];
        let seed = place.into_iter().fold(0u64, |seed, part| seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ part);
        let reader = Reader::new(plan.recording, span.segment, group.channel, polarisation);
        let Cutter { bank, samples: out, checksums, repairs } = cutter;
        let mut pass = bank.start(reader, design, samples.clone(), group.subbands.clone(), seed)?;
        checksums.fill(0);
        *repairs = Repairs::default();
        for done in (0..samples.count()).step_by(HOP) {
            let time_s = span.segment.offset_s + ((first + done as u64) as f64 - REACH as f64) / rate_hz;
            pass.next_block(|index, mut block| {
                let subband = group.subbands.start + index;
                let position =
                    BlockPosition { base_hz: group.center_hz + subbands.base_hz(subband), rate_hz, time_s };
                for tone in &plan.options.injections {
                    inject::add(tone, position, design.filter(subband), &mut block);
                }
                let out = &mut out[index * length + done..][..block.new.len()];
                let (sum, clipped) =
                    dispatch!(Level::new(), simd => round_all(simd, &block.samples[block.new], out));
                (checksums[index], repairs.clipped) =
                    (checksums[index].wrapping_add(sum), repairs.clipped + clipped);
            })?;
        }
        (repairs.lost, repairs.blanked) = (pass.lost_samples, pass.blanked_samples);
        Ok(())
    }
}

impl Repairs {
    pub fn add(&mut self, other: Self) {
        self.lost += other.lost;
        self.blanked += other.blanked;
        self.clipped += other.clipped;
    }
}
