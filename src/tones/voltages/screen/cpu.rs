//! The CPU back end. Its threads share the spectra of a few chirp rates, and then their blocks.

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::cpu_cells::{CellMaker, SpectrumNoise};
use super::cpu_series::CpuSeries;
use super::interface::{SampleSource, Screen};
use crate::compute::cpu::dechirp::ChirpTables;
use crate::compute::cpu::fft::padded::PaddedFft;
use crate::compute::cpu::simd::{PortableOps, VectorOps};
use crate::compute::cpu::{CpuFeatures, StageTimer, large_buffer};
use crate::error::Error;
use crate::tones::follow_up::Series;
use crate::tones::grid::Grid;
use crate::tones::scores::Scores;
use crate::tones::stack::cpu::CpuStack;
use crate::tones::stack::cpu_rows::fill_row;
use crate::tones::stack::map::{Lead, Stacked};
use crate::tones::voltages::memory::rates_at_once;
use crate::tones::voltages::samples::Sample;
use crate::tones::voltages::spectra::Transformer;
use crate::tones::watch::Watch;

/// The grid must have fast transforms.
pub(in crate::tones::voltages) fn screen(
    features: CpuFeatures,
    grid: Grid,
    scores: &Scores,
) -> Box<dyn Screen> {
    #[cfg(target_arch = "x86_64")]
    if let Some(ops) = features.avx512 {
        return CpuScreen::boxed(ops, features.simd, grid, scores);
    }
    dispatch!(features.simd, simd => CpuScreen::boxed(PortableOps(simd), features.simd, grid, scores))
}

struct CpuScreen<V: VectorOps> {
    ops: V,
    fft: PaddedFft<V>,
    stack: CpuStack,
    series: CpuSeries,
    /// `maps[spectrum][chirp rate][cell of the row]`
    maps: Vec<u16>,
}

impl<V: VectorOps> CpuScreen<V> {
    fn boxed(ops: V, simd: Level, grid: Grid, scores: &Scores) -> Box<dyn Screen> {
        let fft = PaddedFft::new(ops, grid.length);
        Box::new(Self {
            ops,
            fft,
            stack: CpuStack::new(grid, scores, simd),
            series: CpuSeries::new(grid, simd),
            maps: Vec::new(),
        })
    }

    /// `noise` is `[polarisation][spectrum]`, as the samples are.
    fn fill_maps(
        &mut self,
        samples: &[Sample],
        noise: &[SpectrumNoise],
        rates: &[i32],
        watch: &Watch,
    ) -> Result<(), Error> {
        let Self { ops, fft, stack, maps, .. } = self;
        let CpuStack { layout, simd, .. } = &*stack;
        let grid = &layout.grid;
        let mut chirps = Vec::new();
        for &rate in rates {
            let mut chirp = ChirpTables::default();
            chirp.set(grid.chirp_phase(rate), grid.length);
            chirps.push(chirp);
        }
        let row_length = layout.row_length();
        let make_rows =
            |maker: &mut CellMaker<V>, spectrum: usize, rows: &mut [u16], timer: &mut StageTimer| {
                maker.load(samples, spectrum);
                timer.end("load");
                for ((row, chirp), &rate) in rows.chunks_mut(row_length).zip(&chirps).zip(rates) {
                    let noise = noise.iter().skip(spectrum).step_by(grid.spectra);
                    let cells = maker.cells(chirp, noise, timer);
                    dispatch!(*simd, simd => fill_row(simd, layout, cells, grid.shear(rate, spectrum), row));
                    timer.end("widen");
                }
            };
        let stride = rates.len() * row_length;
        if maps.is_empty() {
            *maps = large_buffer(grid.spectra * rates_at_once(grid) * row_length);
        }
        maps[..grid.spectra * stride].par_chunks_mut(stride).enumerate().try_for_each_init(
            || CellMaker::new(*ops, *simd, fft, grid),
            |maker, (spectrum, rows)| {
                watch.time_stages(|timer| make_rows(maker, spectrum, rows, timer));
                watch.check()
            },
        )
    }
}

impl<V: VectorOps> Screen for CpuScreen<V> {
    fn stack(&mut self, source: SampleSource, rates: &[i32], watch: &Watch) -> Result<Stacked, Error> {
        let samples = source.on_host();
        let noise = measure_noise(&self.stack, samples, watch)?;
        let mut stacked = Stacked::default();
        for rates in rates.chunks(rates_at_once(&self.stack.layout.grid)) {
            self.fill_maps(samples, &noise, rates, watch)?;
            stacked.append(self.stack.block_scores(&self.maps, rates, watch)?);
        }
        Ok(stacked)
    }

    fn follow_up(
        &mut self,
        source: SampleSource,
        levels: &[f64],
        leads: &[Lead],
        watch: &Watch,
    ) -> Result<Vec<Series>, Error> {
        self.series.follow_up(source.on_host(), levels, leads, &self.stack.scores.leads, watch)
    }
}

fn measure_noise(stack: &CpuStack, samples: &[Sample], watch: &Watch) -> Result<Vec<SpectrumNoise>, Error> {
    let grid = &stack.layout.grid;
    let measure = |transformer: &mut Transformer, samples: &[Sample]| {
        let levels = transformer.levels_of(samples);
        let scales = levels.iter().map(|level| (level * stack.scores.scale.knee).recip()).collect();
        SpectrumNoise { scales, mean: transformer.meter.mean_power() }
    };
    watch.map_stage("levels", samples.par_chunks(grid.length), Transformer::new(grid, stack.simd), measure)
}
