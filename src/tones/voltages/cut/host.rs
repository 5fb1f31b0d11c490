//! Cuts a chunk on one of the host's threads.

use fearless_simd::dispatch;

use super::group::Cut;
use super::notes::{Activity, Notes};
use crate::band::HOP;
use crate::band::bank::Bank;
use crate::error::Error;
use crate::tones::voltages::samples::{Sample, round_all};
use crate::tones::voltages::steadiness::{GROUP, Moments, group_powers};

/// One thread's buffers.
pub(super) struct HostCutter {
    bank: Bank,
    /// The chunk that it made last: `samples[subband][sample]`.
    pub samples: Vec<Sample>,
}

impl HostCutter {
    pub fn new(cut: &Cut) -> Self {
        let samples = vec![Sample::default(); cut.group.subbands.len() * cut.geometry.chunk_samples()];
        Self { bank: cut.bank.clone(), samples }
    }

    pub fn make(&mut self, cut: &Cut, index: usize) -> Result<Notes, Error> {
        let Self { bank, samples } = self;
        let chunk = cut.chunk(index);
        let count = chunk.span.clone().count();
        let design = &cut.designs[chunk.polarisation];
        let subbands = cut.group.subbands.clone();
        let mut notes = Notes::blank(subbands.len(), count);
        let mut pass =
            bank.start(cut.reader(chunk.polarisation), design, chunk.span, subbands, chunk.seed)?;
        for done in (0..count).step_by(HOP) {
            pass.next_block(|subband, block| {
                if let Some(power_left) = block.power_left.filter(|_| subband == 0) {
                    let groups = power_left[block.new.clone()].chunks(GROUP);
                    for (amplitude, left) in notes.amplitudes[done / GROUP..].iter_mut().zip(groups) {
                        *amplitude = left.iter().map(|left| left.sqrt()).sum::<f32>() / GROUP as f32;
                    }
                }
                let out = &mut samples[subband * cut.geometry.chunk_samples() + done..][..block.new.len()];
                let rounded = dispatch!(cut.simd, simd => round_all(simd, &block.samples[block.new], out));
                let activity =
                    Activity { moments: Moments::of(&group_powers(cut.simd, out)), peak: block.peak };
                notes.add_block(subband, activity, rounded.checksum, rounded.clipped);
            })?;
        }
        notes.repairs.lost = pass.lost_samples;
        Ok(notes)
    }
}
