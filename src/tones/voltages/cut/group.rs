//! A group of subbands whose filters have been designed, and its chunks.

use std::ops::Range;

use fearless_simd::Level;
use rayon::ThreadPool;
use rayon::prelude::*;

use super::notes::Learnt;
use crate::band::bank::Bank;
use crate::band::design::{Design, Purpose};
use crate::band::{REACH, selection};
use crate::compute::threads::Crew;
use crate::error::Error;
use crate::formats::recording::Segment;
use crate::formats::recording::reader::Reader;
use crate::tones::geometry::Geometry;
use crate::tones::plan::{Group, Plan};
use crate::tones::voltages::gains::Gains;
use crate::tones::watch::Watch;

/// A few such carriers fit in 16 bits. The search measures the noise again, so the bank's measure may be rough.
const PURPOSE: Purpose =
    Purpose { loudest_carrier: 3e4, most_probes: 64, removes_offset: false, ignores_sweeps: true };
/// Noise gives a block a bin of this many times its power once in 10⁷ blocks.
const STRONG_PEAK: f32 = 24.0;

pub(in crate::tones::voltages) struct Cut<'a> {
    pub(super) plan: &'a Plan,
    pub(super) group: &'a Group,
    pub(super) geometry: Geometry,
    /// The group's segment, up to the last sample that is wanted.
    segment: Segment,
    pub(super) simd: Level,
    pub(super) bank: Bank,
    /// One for each polarisation.
    pub designs: Vec<Design>,
}

/// One stretch of time of all the group's subbands, in one polarisation.
pub(super) struct Chunk {
    /// It is counted among those that are searched.
    pub polarisation: usize,
    /// A subband's samples, counted from the segment's start.
    pub span: Range<u64>,
    /// It chooses the made-up noise.
    pub seed: u64,
}

/// What the cutting has learnt of one subband.
pub(in crate::tones::voltages) struct CutSubband {
    /// One for each polarisation.
    pub gains: Vec<Gains>,
    /// It has no strong signal, and its noise is steady.
    pub is_quiet: bool,
    /// Its noise may be unsteady, and it has no strong signal that flattening that in time would give sidebands.
    pub may_flatten_for_pictures: bool,
    /// Its channel's samples have a steady mean.
    pub has_offset: bool,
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
        let bank = Bank::new(geometry.subbands, simd, Crew::default());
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

    /// `learnt` is what the filling of its store gave.
    pub fn subband(&self, learnt: &[Learnt], subband: usize) -> CutSubband {
        let activity = |learnt: &Learnt| learnt.activities[subband - self.group.subbands.start];
        let gains = |(design, learnt): (&Design, &Learnt)| {
            Gains::new(design.filter(subband), learnt.over_time.clone(), activity(learnt).moments.mean())
        };
        let is_steady = learnt.iter().all(|learnt| activity(learnt).moments.is_steady());
        let has_strong_signal = learnt.iter().any(|learnt| activity(learnt).peak > STRONG_PEAK);
        CutSubband {
            gains: self.designs.iter().zip(learnt).map(gains).collect(),
            is_quiet: is_steady && !has_strong_signal,
            may_flatten_for_pictures: !is_steady && !has_strong_signal,
            has_offset: self.designs.iter().any(|design| design.has_offset),
        }
    }

    pub(super) fn chunks_in_polarisation(&self) -> usize {
        self.geometry.grid.samples().div_ceil(self.geometry.chunk_samples())
    }

    /// Chunks are counted through all polarisations.
    pub(super) fn chunk(&self, index: usize) -> Chunk {
        let polarisation = index / self.chunks_in_polarisation();
        let length = self.geometry.chunk_samples();
        let earlier_samples = index % self.chunks_in_polarisation() * length;
        let count = length.min(self.geometry.grid.samples() - earlier_samples);
        let first = self.plan.integrations[self.group.integration].first + earlier_samples as u64;
        let seed = self.noise_seed(first, self.plan.polarisations[polarisation]);
        Chunk { polarisation, span: first..first + count as u64, seed }
    }

    /// The channel's sample at which a chunk's first block starts.
    pub(super) fn first_channel_sample(&self, index: usize) -> i64 {
        self.geometry.subbands.channel_sample(self.chunk(index).span.start as i64 - REACH as i64)
    }

    pub(super) fn reader(&self, polarisation: usize) -> Reader<'_> {
        Reader::new(
            &self.plan.recording,
            &self.segment,
            self.group.channel,
            self.plan.polarisations[polarisation],
        )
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
