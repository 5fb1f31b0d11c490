//! One thread of the CPU back end, and the order in which it runs the stages of a pair or of a coarse rate.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Simd, dispatch};

use super::candidate_buffer::CandidateBuffer;
use super::coarse_spectra::{self, BlockJob, CoarseSpectra, Precision};
use super::gaussian::GaussianFitter;
use super::long_spectra::{self, LongSpectra};
use super::over_time::{self, OverTime, OverTimeBuffers};
use super::pulse::FoldBuffers;
use super::short_spectra::{self, ShortSpectra};
use super::sift::{MOST_STRIPS, VectorSifter};
use super::spectrum_sink::SpectrumSink;
use super::strips::{Strip, Strips};
use crate::compute::cpu::dechirp::ChirpTables;
use crate::compute::cpu::fft::long::TiledSamples;
use crate::compute::cpu::fft::nearby::STRIPS_AT_ONCE;
use crate::compute::cpu::simd::{CacheLine, LANES, PortableOps, VectorOps};
use crate::compute::cpu::{CpuFeatures, StageTimer};
use crate::compute::profile::{Profile, Profiling};
use crate::compute::threads::CancelCheck;
use crate::error::Error;
use crate::formats::signal::Kind;
use crate::v8::screen::bounds::Tolerances;
use crate::v8::screen::coarse::{
    self, CoarsePass, CoarseScreener, DenseRequest, Margins, Member, Run, Searches,
};
use crate::v8::screen::{Floors, Screened, Screener, StageOutputs};
use crate::v8::task::Task;

/// In a range of this many pairs, each length's runs are long enough for their ends to cost little.
const COARSE_RANGE: usize = 2048;
/// A block's pairs are made in *tiles* of about this many rows of strips, so that the padded spectra that a tile
/// needs stay in the cache from one pair to the next.
const TILE_ROWS: usize = 1024;
/// The dense search looks for a cancel once in this many requests.
const REQUESTS_PER_CANCEL_CHECK: usize = 16;

/// Makes one screener for each thread. They share their tables, and each has its own buffers. Without `margins` they
/// search every pair densely.
pub(crate) fn screeners(
    task: &Task,
    features: CpuFeatures,
    threads: usize,
    margins: Option<Margins>,
) -> Vec<Box<dyn Screener + '_>> {
    dispatch!(features.simd, simd => workers(simd, features, task, threads, margins))
}

/// One thread's stages that use the widest vectors.
struct WideStages<'a> {
    long: Box<dyn LongSpectra>,
    coarse: Box<dyn CoarseSpectra + 'a>,
    over_time: OverTimeBuffers<'a>,
}

fn wide_stages<V: VectorOps>(ops: V, task: &Task, threads: usize) -> Vec<WideStages<'_>> {
    let samples = Arc::new(TiledSamples::new(ops, &task.samples));
    let long = long_spectra::for_threads(ops, task, &samples, threads);
    let coarse = coarse_spectra::for_threads(ops, task, &samples, threads);
    let for_thread = |(long, coarse)| {
        let over_time = OverTimeBuffers {
            fitter: task.plan.gaussian.as_ref().map(GaussianFitter::new),
            fold_buffers: FoldBuffers::new(Box::new(VectorSifter::new(ops))),
            bin_powers: Vec::new(),
        };
        WideStages { long, coarse, over_time }
    };
    long.into_iter().zip(coarse).map(for_thread).collect()
}

fn workers<S: Simd>(
    simd: S,
    features: CpuFeatures,
    task: &Task,
    threads: usize,
    margins: Option<Margins>,
) -> Vec<Box<dyn Screener + '_>> {
    let wide = match features {
        #[cfg(target_arch = "x86_64")]
        CpuFeatures { avx512: Some(ops), .. } => wide_stages(ops, task, threads),
        _ => wide_stages(PortableOps(simd), task, threads),
    };
    let worker = |(WideStages { long, coarse, over_time }, short)| -> Box<dyn Screener> {
        Box::new(Worker {
            task,
            simd,
            margins,
            chirp: ChirpTables::default(),
            long,
            short,
            coarse,
            strips: Strips::default(),
            rough_tile: Vec::new(),
            exact_tile: Vec::new(),
            over_time,
        })
    };
    wide.into_iter().zip(short_spectra::for_threads(task, threads)).map(worker).collect()
}

/// The buffers that one thread keeps from pair to pair.
struct Worker<'a, S: Simd> {
    task: &'a Task,
    simd: S,
    margins: Option<Margins>,
    chirp: ChirpTables,
    long: Box<dyn LongSpectra>,
    short: ShortSpectra,
    coarse: Box<dyn CoarseSpectra + 'a>,
    strips: Strips,
    /// The strips of a tile, with rough powers.
    rough_tile: Vec<CacheLine>,
    /// The few of those strips that have been made again with exact powers.
    exact_tile: Vec<CacheLine>,
    over_time: OverTimeBuffers<'a>,
}

impl<S: Simd> Screener for Worker<'_, S> {
    fn screen(
        &mut self,
        pairs: Range<usize>,
        floors: &Floors,
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<Screened, Error> {
        let task = self.task;
        coarse::screen(self, &task.plan, pairs, floors, check_cancel, profile)
    }

    fn stage_outputs(&mut self, pair: usize) -> Result<StageOutputs, Error> {
        let length = self.task.plan.length_of(pair);
        let mut timer = StageTimer::start(&Profile::new(Profiling::Off));
        let mut candidates = CandidateBuffer { pair, list: &mut Vec::new() };
        let lag_count = if length.autocorr.is_some() { length.spectra * length.length / 2 } else { 0 };
        let mut lags = vec![0.0; lag_count];
        self.make_spectra(
            &Floors::UNREACHABLE,
            0..length.spectra,
            true,
            &mut lags,
            &mut candidates,
            &mut timer,
        );
        Ok(StageOutputs { power: self.strips.unpack(), lags })
    }

    fn least_range(&self) -> usize {
        let has_grid = self.margins.is_some()
            && (0..self.task.plan.lengths.len()).any(|index| self.supports(index, Searches::Autocorrs));
        // Longer workunits have slower pairs, and a range should not take more than seconds.
        if has_grid { COARSE_RANGE / self.task.samples.len().div_ceil(1 << 20) } else { 1 }
    }

    fn coarse(&mut self) -> Option<&mut dyn CoarseScreener> {
        Some(self)
    }
}

impl<S: Simd> CoarseScreener for Worker<'_, S> {
    fn margins(&self) -> Option<Margins> {
        self.margins
    }

    fn supports(&self, length_index: usize, searches: Searches) -> bool {
        coarse_spectra::supports(self.task.plan.lengths[length_index].length, searches)
    }

    fn screen_coarsely(
        &mut self,
        runs: &[Run],
        floors: &Floors,
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<CoarsePass, Error> {
        let plan = &self.task.plan;
        let margins = self.margins.unwrap_or(Margins::USUAL);
        let mut pass = CoarsePass::default();
        for run in runs {
            let length = &plan.lengths[run.length_index];
            let mut searches = OverTime::new(plan, length, floors, self.margins, check_cancel);
            for block in 0..run.blocks.len() {
                check_cancel()?;
                let job = BlockJob { run, block, floors, margins: &margins };
                let mut timer = StageTimer::start(profile);
                if self.coarse.transform(job, &mut pass, &mut timer) && run.searches == Searches::OverTime {
                    self.screen_block_over_time(job, &mut searches, &mut pass, &mut timer)?;
                }
                timer.record(length.length, profile);
            }
        }
        Ok(pass)
    }

    fn screen_densely(
        &mut self,
        requests: &[DenseRequest],
        floors: &Floors,
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<Screened, Error> {
        let plan = &self.task.plan;
        let mut listed = Vec::new();
        for (index, &DenseRequest { pair, spectrum }) in requests.iter().enumerate() {
            if (index + 1) % REQUESTS_PER_CANCEL_CHECK == 0 {
                check_cancel()?;
            }
            let length = plan.length_of(pair);
            let mut timer = StageTimer::start(profile);
            let mut candidates = CandidateBuffer { pair, list: &mut listed };
            let wanted = |kind| floors.wants(kind) && plan.searches(pair, kind);
            let over_time =
                spectrum.is_none() && [Kind::Gaussian, Kind::Triplet, Kind::Pulse].into_iter().any(wanted);
            let spectra = spectrum.map_or(0..length.spectra, |only| only..only + 1);
            self.make_spectra(floors, spectra, over_time, &mut [], &mut candidates, &mut timer);
            if over_time {
                let mut searches = OverTime::new(plan, length, floors, self.margins, check_cancel);
                let typical_power = self.task.typical_power(length.length);
                let strip = |(index, rows)| Strip {
                    rows,
                    first_bin: index * LANES,
                    bin_step: 1,
                    tolerances: Tolerances::DENSE,
                    typical_power,
                };
                let all_strips: Vec<Strip> = self.strips.iter().enumerate().map(strip).collect();
                for strips in all_strips.chunks(MOST_STRIPS) {
                    over_time::screen(
                        self.simd,
                        &mut searches,
                        &mut self.over_time,
                        strips,
                        Tolerances::DENSE,
                        &mut candidates,
                        &mut timer,
                    )?;
                }
            }
            timer.record(length.length, profile);
        }
        Ok(Screened::Candidates(listed))
    }
}

impl<S: Simd> Worker<'_, S> {
    /// Makes these spectra of a pair, and screens them for spikes and autocorrelations. If `fill_strips` is
    /// set, their powers are kept in `self.strips`. `lags` is as in [`SpectrumSink`].
    fn make_spectra(
        &mut self,
        floors: &Floors,
        spectra: Range<usize>,
        fill_strips: bool,
        lags: &mut [f32],
        candidates: &mut CandidateBuffer,
        timer: &mut StageTimer,
    ) {
        let plan = &self.task.plan;
        let pair = candidates.pair;
        let index = plan.pairs[pair].length_index;
        let length = plan.length_of(pair);
        self.chirp.set(plan.chirp_phase(pair), (spectra.end * length.length).min(plan.header.sample_count));
        if fill_strips {
            self.strips.reshape(length);
        }
        let floor = |kind, floor| if length.searches(kind) { floor } else { f32::INFINITY };
        let mut sink = SpectrumSink {
            spike_floor: floor(Kind::Spike, floors.spike_power),
            autocorr_floor: floor(Kind::Autocorr, floors.autocorr_power),
            wants_every_spike: floors.wants_every_spike,
            candidates,
            fft_length: length.length,
            spectra,
            means: &self.task.spectrum_means[index],
            strips: fill_strips.then_some(&mut self.strips),
            lags,
        };
        if long_spectra::is_long(length) {
            self.long.make(index, &self.chirp, &mut sink, timer);
        } else {
            short_spectra::make(self.simd, &mut self.short, index, &self.chirp, &mut sink, timer);
        }
    }

    /// Screens the rough powers of a block's pairs. Strips with a suspect are made and screened again, exactly.
    fn screen_block_over_time(
        &mut self,
        job: BlockJob,
        searches: &mut OverTime,
        pass: &mut CoarsePass,
        timer: &mut StageTimer,
    ) -> Result<(), Error> {
        let length = &self.task.plan.lengths[job.run.length_index];
        let strips = length.length / LANES;
        let stride = length.spectra + 1;
        let tile_strips = (TILE_ROWS / length.spectra).next_power_of_two().clamp(STRIPS_AT_ONCE, 16);
        let rough = &mut self.rough_tile;
        let exact = &mut self.exact_tile;
        rough.resize(tile_strips * stride, CacheLine::default());
        exact.resize(STRIPS_AT_ONCE * stride, CacheLine::default());
        let typical_power = self.task.typical_power(length.length);
        for first_strip in (0..strips).step_by(tile_strips) {
            for (member, &Member { pair, .. }) in job.run.blocks[job.block].members.iter().enumerate() {
                self.coarse.fill(job, member, Precision::Rough, first_strip, rough);
                timer.end("filter");
                let firsts = (first_strip..).step_by(STRIPS_AT_ONCE);
                for (first, rows) in firsts.zip(rough.chunks(STRIPS_AT_ONCE * stride)) {
                    let before = pass.suspects.len();
                    let suspects = &mut CandidateBuffer { pair, list: &mut pass.suspects };
                    let four = Strip::of_tile(rows, first, strips, job.margins.in_windows, typical_power);
                    over_time::screen(
                        self.simd,
                        searches,
                        &mut self.over_time,
                        &four,
                        job.margins.in_curves,
                        suspects,
                        timer,
                    )?;
                    if pass.suspects.len() == before {
                        continue;
                    }
                    self.coarse.fill(job, member, Precision::Exact, first, exact);
                    timer.end("exact_filter");
                    let four = Strip::of_tile(exact, first, strips, Tolerances::DENSE, typical_power);
                    let candidates =
                        &mut CandidateBuffer { pair, list: pass.candidates.get_or_insert_default() };
                    over_time::screen(
                        self.simd,
                        searches,
                        &mut self.over_time,
                        &four,
                        Tolerances::DENSE,
                        candidates,
                        timer,
                    )?;
                }
            }
        }
        Ok(())
    }
}
