//! Makes a pair's spectra with the long FFT, and their autocorrelations with the long DCT.
//!
//! The worker holds these as a trait object, so that they can use wider vectors than its other stages.

use std::sync::Arc;

use num_complex::Complex32;

use super::spectrum_sink::SpectrumSink;
use crate::compute::cpu::StageTimer;
use crate::compute::cpu::dechirp::{ChirpTables, ROW_LENGTH};
use crate::compute::cpu::fft::long::{self, LongFft, LongFftBuffers, TiledSamples};
use crate::compute::cpu::fft::long_dct::{self, LongDct, LongDctBuffer};
use crate::compute::cpu::fft::{RowGroupBins, RowGroupPowers};
use crate::compute::cpu::simd::{ComplexVector, VectorOps, vectorized};
use crate::v8::plan::LengthPlan;
use crate::v8::task::Task;

/// One thread's means of making long spectra, whichever instruction set it uses.
pub(super) trait LongSpectra: Send {
    /// Makes the spectra of a pair that `sink` wants, and passes them to it. `length_index` is an index into the plan's
    /// lengths, and that length must pass [`is_long`].
    fn make(
        &mut self,
        length_index: usize,
        chirp: &ChirpTables,
        sink: &mut SpectrumSink,
        timer: &mut StageTimer,
    );
}

/// Whether the long transforms support everything that this FFT length needs.
pub(super) fn is_long(plan: &LengthPlan) -> bool {
    let supported = if plan.autocorr.is_some() { long_dct::LENGTHS } else { long::LENGTHS };
    supported.contains(&plan.length)
}

/// Makes one [`LongSpectra`] for each thread.
pub(super) fn for_threads<V: VectorOps>(
    ops: V,
    task: &Task,
    samples: &Arc<TiledSamples<V>>,
    threads: usize,
) -> Vec<Box<dyn LongSpectra>> {
    let lengths = || task.plan.lengths.iter();
    let autocorr = lengths().find(|plan| plan.autocorr.is_some() && is_long(plan));
    let tables = Arc::new(Tables {
        samples: Arc::clone(samples),
        ffts: lengths().map(|plan| is_long(plan).then(|| LongFft::new(ops, plan.length))).collect(),
        dct: autocorr.map(|plan| LongDct::new(ops, plan.length)),
    });
    let longest = lengths().map(|plan| plan.length).max().unwrap_or(0);
    let for_thread = |_| -> Box<dyn LongSpectra> {
        Box::new(ThreadState {
            ops,
            tables: Arc::clone(&tables),
            fft_buffers: LongFftBuffers::new(ops, longest),
            powers: [[ComplexVector::splat(ops, Complex32::ZERO); ROW_LENGTH / 2]; 2],
            dct_buffer: LongDctBuffer::new(ops, tables.dct.as_ref()),
        })
    };
    (0..threads).map(for_thread).collect()
}

/// The samples and tables that all threads share.
struct Tables<V: VectorOps> {
    samples: Arc<TiledSamples<V>>,
    /// One entry for each of the plan's lengths, which is `None` for a short one.
    ffts: Vec<Option<LongFft<V>>>,
    /// Present if the autocorrelation search is at a long length.
    dct: Option<LongDct<V>>,
}

/// One thread's buffers, and its handle on the shared tables.
struct ThreadState<V: VectorOps> {
    ops: V,
    tables: Arc<Tables<V>>,
    fft_buffers: LongFftBuffers<V>,
    /// The powers of a row group in the first half of the rows, and of the opposite group in the second.
    powers: [RowGroupPowers<V>; 2],
    dct_buffer: LongDctBuffer<V>,
}

impl<V: VectorOps> LongSpectra for ThreadState<V> {
    fn make(
        &mut self,
        length_index: usize,
        chirp: &ChirpTables,
        sink: &mut SpectrumSink,
        timer: &mut StageTimer,
    ) {
        let &mut Self { ops, ref tables, ref mut fft_buffers, ref mut powers, ref mut dct_buffer } = self;
        let fft = tables.ffts[length_index].as_ref().expect("the length is long");
        let dct = tables.dct.as_ref().filter(|_| sink.wants_autocorr());
        let rows = fft.rows();
        let groups = fft.rows() / V::LANES;
        for spectrum in sink.spectra.clone() {
            vectorized!(
                ops,
                long::column_sweep(ops, fft, &tables.samples, chirp, spectrum * rows, fft_buffers)
            );
            timer.end("columns");
            let mut spike = None;
            // Row groups are taken from both ends inwards, because the DCT needs opposite groups together.
            for step in 0..groups {
                let depth = step / 2;
                let end = step % 2;
                let group = if end == 0 { depth } else { groups - 1 - depth };
                vectorized!(ops, long::row_sweep(ops, fft, group, fft_buffers, &mut powers[end]));
                timer.end("rows");
                let bins = RowGroupBins { powers: &powers[end], first_bin: group * V::LANES, bin_step: rows };
                let top = vectorized!(ops, bins.highest_without_dc());
                if sink.may_be_spike(spectrum, top) && sink.wants_every_spike {
                    vectorized!(ops, sink.push_spikes(spectrum, bins.iter()));
                } else if sink.may_be_spike(spectrum, top) && spike.is_none_or(|(best, _)| top > best) {
                    spike = Some((top, vectorized!(ops, bins.bin_of_highest(top))));
                }
                timer.end("spike");
                if let Some(strips) = &mut sink.strips {
                    vectorized!(ops, {
                        let (out, stride) = strips.strided(bins.first_bin, bins.bin_step, spectrum);
                        bins.store(out, stride)
                    });
                    timer.end("strips");
                }
                if let Some(dct) = dct
                    && end == 1
                {
                    vectorized!(ops, long_dct::first_sweep(ops, dct, fft, depth, powers, dct_buffer));
                    timer.end("autocorr");
                }
            }
            if let Some((power, bin)) = spike {
                sink.push_spike(spectrum, power, bin);
            }
            if let Some(dct) = dct {
                let finish_dct =
                    |lags: &mut _| vectorized!(ops, long_dct::second_sweep(ops, dct, fft, dct_buffer, lags));
                sink.screen_autocorr(spectrum, finish_dct);
                timer.end("autocorr");
            }
        }
    }
}
