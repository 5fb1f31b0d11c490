//! Cuts a chunk on one of the host's threads.

use fearless_simd::{Level, dispatch};

use super::group::Cut;
use super::notes::{Activity, Notes};
use crate::band::bank::Bank;
use crate::band::output::SubbandBlock;
use crate::band::pass::Pass;
use crate::band::steadiness::{GROUP, Moments};
use crate::error::Error;
use crate::tones::voltages::samples::{Sample, group_powers, round_all};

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
        let reader = cut.reader(chunk.polarisation);
        let mut pass = Pass::new(bank, reader, design, chunk.span, subbands, chunk.seed);
        let rows = samples.chunks_mut(cut.geometry.chunk_samples());
        let mut sinks: Vec<Sink> = rows.map(|samples| Sink { samples, ..Sink::default() }).collect();
        let mut amplitudes = std::mem::take(&mut notes.amplitudes);
        sinks[0].amplitudes = Some(&mut amplitudes);
        let simd = cut.simd;
        while pass.advance(&mut sinks, |sink, block| sink.take(simd, block))? > 0 {}
        for (subband, sink) in sinks.iter().enumerate() {
            notes.add_block(subband, sink.activity, sink.checksum, sink.clipped);
        }
        notes.amplitudes = amplitudes;
        notes.repairs.lost = pass.lost_samples;
        Ok(notes)
    }
}

/// Where one subband's blocks go, and what has been seen in them.
#[derive(Default)]
struct Sink<'a> {
    samples: &'a mut [Sample],
    /// Losses are the same in all subbands, so only one notes [what they have left](Notes::amplitudes).
    amplitudes: Option<&'a mut [f32]>,
    done: usize,
    activity: Activity,
    checksum: u32,
    clipped: u64,
}

impl Sink<'_> {
    fn take(&mut self, simd: Level, block: SubbandBlock) {
        if let Some((amplitudes, power_left)) = self.amplitudes.as_mut().zip(block.power_left) {
            let groups = power_left[block.new.clone()].chunks(GROUP);
            for (amplitude, left) in amplitudes[self.done / GROUP..].iter_mut().zip(groups) {
                *amplitude = left.iter().map(|left| left.sqrt()).sum::<f32>() / GROUP as f32;
            }
        }
        let out = &mut self.samples[self.done..][..block.new.len()];
        let rounded = dispatch!(simd, simd => round_all(simd, &block.samples[block.new], out));
        self.activity.add(Activity { moments: Moments::of(&group_powers(simd, out)), peak: block.peak });
        self.checksum = self.checksum.wrapping_add(rounded.checksum);
        self.clipped += rounded.clipped;
        self.done += out.len();
    }
}
