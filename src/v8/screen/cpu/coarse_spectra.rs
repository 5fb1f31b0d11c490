//! Makes the padded spectra of one coarse rate, finds the suspects for spikes and autocorrelations in them, and makes
//! the powers of the rate's pairs.
//!
//! The worker holds this as a trait object, so that it can use wider vectors than its other stages.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use num_complex::Complex32;

use super::coarse_lags::LagSearch;
use super::coarse_spikes::SpikeSearch;
use crate::compute::cpu::StageTimer;
use crate::compute::cpu::dechirp::{ChirpTables, ROW_LENGTH};
use crate::compute::cpu::fft::lag_bounds::{self, LagTables};
use crate::compute::cpu::fft::long::TiledSamples;
use crate::compute::cpu::fft::nearby::{PaddedSpectra, WholeTaps};
use crate::compute::cpu::fft::padded::{self, Input, PaddedBuffers, PaddedFft, Row};
use crate::compute::cpu::fft::padded_fixed;
use crate::compute::cpu::simd::{CacheLine, ComplexVector, VectorOps, vectorized};
use crate::compute::taps::{TapDesigner, Taps};
use crate::v8::screen::Floors;
use crate::v8::screen::coarse::{CoarsePass, Margins, Run, STRONG_POWER, Searches};
use crate::v8::task::Task;

/// One block of a run, and what is wanted of it.
#[derive(Clone, Copy)]
pub(super) struct BlockJob<'a> {
    pub run: &'a Run,
    pub block: usize,
    pub floors: &'a Floors,
    pub margins: &'a Margins,
}

/// How exact the powers of a block's pair are to be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Precision {
    Rough,
    /// As exact as the dense search's.
    Exact,
}

/// One thread's means of working on the coarse grid, whichever instruction set it uses.
pub(super) trait CoarseSpectra: Send {
    /// Transforms a block, and adds its suspects for peaks to `pass`. The blocks of a run must come in order. Returns
    /// whether the powers of its pairs can now be trusted to [`Self::fill`].
    fn transform(&mut self, job: BlockJob, pass: &mut CoarsePass, timer: &mut StageTimer) -> bool;

    /// Fills `powers` for one member of the latest block, as [`PaddedSpectra::filter`] does.
    fn fill(
        &mut self,
        job: BlockJob,
        member: usize,
        precision: Precision,
        first_strip: usize,
        powers: &mut [CacheLine],
    );
}

/// Whether a length is one that the padded transforms support for these searches.
pub(super) fn supports(length: usize, searches: Searches) -> bool {
    padded::LENGTHS.contains(&length) && (searches != Searches::Autocorrs || length >= lag_bounds::MIN_LENGTH)
}

/// Makes one [`CoarseSpectra`] for each thread. Tables and buffers are made when they are first needed.
pub(super) fn for_threads<'a, V: VectorOps>(
    ops: V,
    task: &'a Task,
    samples: &Arc<TiledSamples<V>>,
    threads: usize,
) -> Vec<Box<dyn CoarseSpectra + 'a>> {
    let tables = Arc::new(Tables {
        samples: Arc::clone(samples),
        ffts: task.plan.lengths.iter().map(|_| OnceLock::new()).collect(),
        lags: OnceLock::new(),
        near_designer: TapDesigner::new(),
        designer: TapDesigner::new(),
        exact_designer: TapDesigner::new(),
    });
    let zero = ComplexVector::splat(ops, Complex32::ZERO);
    let for_thread = |_| -> Box<dyn CoarseSpectra> {
        Box::new(ThreadState {
            ops,
            task,
            tables: Arc::clone(&tables),
            chirp: ChirpTables::default(),
            buffers: PaddedBuffers::new(),
            powers: [[zero.re; ROW_LENGTH]; 2],
            points: [zero; ROW_LENGTH],
            spikes: SpikeSearch::default(),
            lags: LagSearch::new(),
            spectra: PaddedSpectra::new(),
            near_filters: Filters::default(),
            filters: Filters::default(),
            exact_member: None,
            exact_taps: Vec::new(),
        })
    };
    (0..threads).map(for_thread).collect()
}

/// What all threads share.
struct Tables<V: VectorOps> {
    samples: Arc<TiledSamples<V>>,
    /// One for each of the plan's lengths.
    ffts: Vec<OnceLock<PaddedFft<V>>>,
    lags: OnceLock<LagTables<V>>,
    /// These design the rough filters of a [near](Run::is_near) run, those of any other, and the exact filters.
    near_designer: TapDesigner<6>,
    designer: TapDesigner<8>,
    exact_designer: TapDesigner<16>,
}

struct ThreadState<'a, V: VectorOps> {
    ops: V,
    task: &'a Task,
    tables: Arc<Tables<V>>,
    chirp: ChirpTables,
    buffers: PaddedBuffers<V>,
    /// The powers of an even row group and of the odd one after it, and the points of the latest.
    powers: [Row<V::Floats>; 2],
    points: Row<ComplexVector<V>>,
    spikes: SpikeSearch,
    lags: LagSearch<V>,
    spectra: PaddedSpectra<V>,
    /// A block has one kind or the other.
    near_filters: Filters<6>,
    filters: Filters<8>,
    /// The member whose exact filters were made last.
    exact_member: Option<usize>,
    /// Its filters, one for each spectrum.
    exact_taps: Vec<Taps<16>>,
}

/// The rough filters of the latest block, `[member][spectrum]`.
#[derive(Default)]
struct Filters<const COUNT: usize> {
    taps: Vec<Taps<COUNT>>,
    /// The same in integers, if those are quicker.
    whole: Vec<WholeTaps<COUNT>>,
}

impl<const COUNT: usize> Filters<COUNT> {
    #[inline(always)]
    fn design<V: VectorOps>(
        &mut self,
        designer: &TapDesigner<COUNT>,
        BlockJob { run, block, .. }: BlockJob,
        spectra: usize,
    ) {
        self.taps.clear();
        self.whole.clear();
        for member in &run.blocks[block].members {
            for spectrum in 0..spectra {
                let taps = designer.taps(member.z, spectrum);
                if V::HAS_QUICK_DOT && run.searches == Searches::OverTime {
                    self.whole.push((&taps).into());
                }
                self.taps.push(taps);
            }
        }
    }

    fn apply<V: VectorOps>(
        &self,
        ops: V,
        own: Range<usize>,
        spectra: &PaddedSpectra<V>,
        first_strip: usize,
        powers: &mut [CacheLine],
    ) {
        if V::HAS_QUICK_DOT {
            vectorized!(ops, spectra.filter_whole(ops, &self.whole[own], first_strip, powers));
        } else {
            vectorized!(ops, spectra.filter(ops, &self.taps[own], first_strip, powers));
        }
    }
}

impl<V: VectorOps> CoarseSpectra for ThreadState<'_, V> {
    fn transform(&mut self, job: BlockJob, pass: &mut CoarsePass, timer: &mut StageTimer) -> bool {
        let plan = &self.task.plan;
        let BlockJob { run, block, .. } = job;
        let length = &plan.lengths[run.length_index];
        self.chirp.set(run.blocks[block].chirp_phase, plan.header.sample_count);
        self.exact_member = None;
        if run.is_near() {
            vectorized!(
                self.ops,
                self.near_filters.design::<V>(&self.tables.near_designer, job, length.spectra)
            );
        } else {
            vectorized!(self.ops, self.filters.design::<V>(&self.tables.designer, job, length.spectra));
        }
        timer.end("taps");
        if run.searches == Searches::OverTime {
            let limits = self.task.spectrum_means[run.length_index].iter().map(|mean| STRONG_POWER * mean);
            self.spectra.reshape(length.length, run.halo(length.spectra), limits);
        }
        for spectrum in 0..length.spectra {
            if !self.transform_spectrum(job, spectrum, pass, timer) {
                pass.distrusted.extend(run.distrusted(block, spectrum));
                if run.searches == Searches::OverTime {
                    return false;
                }
            }
        }
        true
    }

    fn fill(
        &mut self,
        job: BlockJob,
        member: usize,
        precision: Precision,
        first_strip: usize,
        powers: &mut [CacheLine],
    ) {
        let ops = self.ops;
        let count = self.task.plan.lengths[job.run.length_index].spectra;
        let own = member * count..(member + 1) * count;
        if precision == Precision::Exact {
            if self.exact_member != Some(member) {
                let z = job.run.blocks[job.block].members[member].z;
                self.exact_taps =
                    (0..count).map(|spectrum| self.tables.exact_designer.taps(z, spectrum)).collect();
                self.exact_member = Some(member);
            }
            vectorized!(ops, self.spectra.filter(ops, &self.exact_taps, first_strip, powers));
        } else if job.run.is_near() {
            self.near_filters.apply(ops, own, &self.spectra, first_strip, powers);
        } else {
            self.filters.apply(ops, own, &self.spectra, first_strip, powers);
        }
    }
}

impl<V: VectorOps> ThreadState<'_, V> {
    /// Returns whether the spectrum is free of signals too strong for the margins, or for fixed point.
    fn transform_spectrum(
        &mut self,
        job: BlockJob,
        spectrum: usize,
        pass: &mut CoarsePass,
        timer: &mut StageTimer,
    ) -> bool {
        let &mut Self {
            ops,
            task,
            ref tables,
            ref chirp,
            ref mut buffers,
            ref mut powers,
            ref mut points,
            ref mut spikes,
            ..
        } = self;
        let length = &task.plan.lengths[job.run.length_index];
        let mean = task.spectrum_means[job.run.length_index][spectrum];
        let fft = tables.ffts[job.run.length_index].get_or_init(|| PaddedFft::new(ops, length.length));
        let lag_tables = (job.run.searches == Searches::Autocorrs)
            .then(|| (tables.lags.get_or_init(|| LagTables::new(ops, length.length)), fft));
        let spike_floor = if length.spikes { job.floors.spike_power } else { f32::INFINITY };
        spikes.start(spike_floor, job.margins, mean);
        let input = Input { samples: &tables.samples, chirp, spectrum, mean };
        let mut is_trusted = true;
        let is_over_time = job.run.searches == Searches::OverTime;
        if is_over_time {
            vectorized!(ops, padded::column_sweep(ops, fft, input, buffers));
        } else {
            is_trusted &= vectorized!(ops, padded_fixed::column_sweep(ops, fft, input, buffers));
        }
        timer.end("padded_columns");
        for group in 0..fft.rows() / V::LANES {
            let own_powers = &mut powers[group % 2];
            if is_over_time {
                vectorized!(ops, padded::row_sweep(ops, fft, group, buffers, own_powers, points));
                vectorized!(ops, self.spectra.store(ops, spectrum, group, points));
            } else {
                is_trusted &= vectorized!(ops, padded_fixed::row_sweep(ops, fft, group, buffers, own_powers));
            }
            if is_trusted {
                vectorized!(ops, spikes.note_points(ops, fft, group, own_powers));
            }
            timer.end("padded_rows");
            if let Some(tables) = lag_tables
                && group % 2 == 1
            {
                is_trusted &= self.lags.first_sweep(ops, tables, (group - 1, powers), mean, buffers);
                timer.end("lags");
            }
        }
        if is_over_time {
            vectorized!(ops, self.spectra.fill_halos(spectrum));
        }
        is_trusted &= !spikes.has_strong_point;
        let members = &job.run.blocks[job.block].members;
        if is_trusted {
            let suspects = &mut pass.suspects;
            if job.run.is_near() {
                let taps = &self.near_filters.taps;
                vectorized!(ops, spikes.refine(ops, (fft, buffers), members, taps, spectrum, suspects));
            } else {
                let taps = &self.filters.taps;
                vectorized!(ops, spikes.refine(ops, (fft, buffers), members, taps, spectrum, suspects));
            }
            timer.end("refine");
        }
        if let Some(tables) = lag_tables {
            is_trusted =
                self.lags.finish(ops, tables, (task, job, spectrum), buffers, is_trusted, &mut pass.suspects);
            timer.end("lags");
        }
        is_trusted
    }
}
