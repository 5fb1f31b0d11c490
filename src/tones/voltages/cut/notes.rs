//! What the cutting sees of the samples as it makes them.

use std::sync::Arc;

use crate::band::steadiness::{GROUP, Moments};
use crate::tones::tally::Repairs;
use crate::tones::voltages::gains::TimeGain;

/// What the cutting has learnt of one polarisation.
pub(in crate::tones::voltages) struct Learnt {
    pub repairs: Repairs,
    /// What is left of a tone where samples were lost.
    pub(super) over_time: Arc<TimeGain>,
    /// One for each of the group's subbands.
    pub(super) activities: Vec<Activity>,
}

/// What was seen in some time of one polarisation.
#[derive(Clone)]
pub(super) struct Notes {
    pub repairs: Repairs,
    /// What losses have left of each group of samples.
    pub amplitudes: Vec<f32>,
    /// Both have one for each of the group's subbands.
    pub activities: Vec<Activity>,
    pub checksums: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Activity {
    pub moments: Moments,
    /// The power of the strongest bin of any block, over that of the noise.
    pub peak: f32,
}

impl Notes {
    /// Those of this many samples, before any has been made.
    pub fn blank(subbands: usize, samples: usize) -> Self {
        Self {
            repairs: Repairs::default(),
            amplitudes: vec![1.0; samples / GROUP],
            activities: vec![Activity::default(); subbands],
            checksums: vec![0; subbands],
        }
    }

    /// Takes in some time of one subband.
    pub fn add_block(&mut self, subband: usize, activity: Activity, checksum: u32, clipped: u64) {
        self.activities[subband].add(activity);
        self.checksums[subband] = self.checksums[subband].wrapping_add(checksum);
        self.repairs.clipped += clipped;
    }

    /// Takes in the notes of the chunk that starts at this sample.
    pub fn add_chunk(&mut self, first: usize, chunk: &Self) {
        self.repairs.add(chunk.repairs);
        self.amplitudes[first / GROUP..][..chunk.amplitudes.len()].copy_from_slice(&chunk.amplitudes);
        for (subband, (&activity, &checksum)) in chunk.activities.iter().zip(&chunk.checksums).enumerate() {
            self.add_block(subband, activity, checksum, 0);
        }
    }
}

impl Activity {
    pub fn add(&mut self, other: Self) {
        self.moments.add(other.moments);
        self.peak = self.peak.max(other.peak);
    }

    /// Whether only rounding can part the two.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_near = |own: f64, others: f64| (own - others).abs() <= 0.01 * own.max(others).max(1.0);
        is_near(self.peak.into(), other.peak.into())
            && is_near(self.moments.mean(), other.moments.mean())
            && is_near(self.moments.mean_square(), other.moments.mean_square())
    }
}
