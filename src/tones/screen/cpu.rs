//! The CPU back end. Its threads share the spectra of a few chirp rates, and then their blocks.

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::cpu_cells::{arrange, compress};
use super::cpu_stack::{DRIFTS_IN_TREE, Layers, Rows, highest_sum};
use super::{Screen, Source, Width, row_length, score};
use crate::compute::cpu::dechirp::{ChirpTables, ROW_LENGTH};
use crate::compute::cpu::fft::long::TiledSamples;
use crate::compute::cpu::fft::padded::{self, Input, PaddedBuffers, PaddedFft, Row};
use crate::compute::cpu::fft::padded_fixed;
use crate::compute::cpu::simd::{AlignedBuffer, ComplexVector, PortableOps, VectorOps, vectorized};
use crate::compute::cpu::{CpuFeatures, StageTimer};
use crate::error::Error;
use crate::tones::grid::{BLOCK_CELLS, Block, Grid};
use crate::tones::memory::Needs;
use crate::tones::samples::Sample;
use crate::tones::scores::Scores;
use crate::tones::spectra::{Transformer, each_spectrum};
use crate::tones::watch::Watch;

/// The grid's length must be one of [`padded::LENGTHS`].
pub(in crate::tones) fn screen(features: CpuFeatures, grid: Grid, scores: &Scores) -> Box<dyn Screen> {
    #[cfg(target_arch = "x86_64")]
    if let Some(ops) = features.avx512 {
        return CpuScreen::boxed(ops, features.simd, grid, scores);
    }
    dispatch!(features.simd, simd => CpuScreen::boxed(PortableOps(simd), features.simd, grid, scores))
}

struct CpuScreen<V: VectorOps> {
    tables: Tables<V>,
    /// `maps[spectrum][chirp rate][cell of the row]`
    maps: Vec<u16>,
}

/// What all threads share.
struct Tables<V: VectorOps> {
    ops: V,
    simd: Level,
    grid: Grid,
    scores: Scores,
    widths: Vec<Width>,
    fft: PaddedFft<V>,
}

/// One thread's buffers for making rows.
struct RowMaker<V: VectorOps> {
    /// One spectrum's samples, for each polarisation.
    tiles: Vec<TiledSamples<V>>,
    padded: PaddedBuffers<V>,
    powers: Box<Row<V::Floats>>,
    points: Vec<ComplexVector<V>>,
    /// The scaled powers of the first polarisation: `[row group][column]`.
    first: Vec<V::Floats>,
    /// One row group's scaled powers, with the polarisations added.
    sums: AlignedBuffer<f32>,
    /// The cells of the padded spectrum, as the row groups give them and in order.
    grouped: Vec<u16>,
    cells: Vec<u16>,
}

/// One spectrum's noise in one polarisation.
struct Noise {
    /// What each run's powers are multiplied by, to give them over the knee.
    scales: Vec<f32>,
    /// The mean of all its bins.
    mean: f32,
}

impl<V: VectorOps> CpuScreen<V> {
    fn boxed(ops: V, simd: Level, grid: Grid, scores: &Scores) -> Box<dyn Screen> {
        let (widths, fft) = (super::widths(&grid, DRIFTS_IN_TREE, 1), PaddedFft::new(ops, grid.length));
        Box::new(Self {
            tables: Tables { ops, simd, grid, scores: scores.clone(), widths, fft },
            maps: Vec::new(),
        })
    }
}

impl<V: VectorOps> Screen for CpuScreen<V> {
    fn scores(&mut self, source: Source, rates: &[i32], watch: &Watch) -> Result<Vec<f32>, Error> {
        let Source::Host(samples) = source else { unreachable!("only a device keeps samples on a device") };
        let (Self { tables, maps }, mut found) = (self, Vec::new());
        let (grid, row_length) = (&tables.grid, row_length(&tables.widths));
        let noise = each_spectrum(
            grid,
            samples.par_chunks(grid.length),
            "levels",
            watch,
            |transformer: &mut Transformer, samples| {
                let (levels, mean) = transformer.levels_and_mean(samples);
                Noise {
                    scales: levels.iter().map(|level| (level * tables.scores.knee).recip()).collect(),
                    mean,
                }
            },
        )?;
        for rates in rates.chunks(Needs::of(grid).rates_at_once()) {
            let stride = rates.len() * row_length;
            maps.resize(maps.len().max(grid.spectra * stride), 0);
            let maps = &mut maps[..grid.spectra * stride];
            tables.fill_maps(samples, &noise, rates, maps, watch)?;
            found.extend(tables.stack(Rows { cells: maps, stride }, rates, watch)?);
        }
        Ok(found)
    }
}

impl<V: VectorOps> Tables<V> {
    /// A gap after each row group's cells keeps the groups in different cache sets.
    const GROUP_STRIDE: usize = ROW_LENGTH * V::LANES + 32;

    /// Puts a spectrum's cells in order.
    fn sort(&self, RowMaker { grouped, cells, .. }: &mut RowMaker<V>) {
        let rows = self.fft.rows();
        for (position, &column) in self.fft.columns().iter().enumerate() {
            let pieces = cells[usize::from(column) * rows..][..rows].chunks_exact_mut(V::LANES);
            for (piece, group) in pieces.zip(grouped.chunks_exact(Self::GROUP_STRIDE)) {
                piece.copy_from_slice(&group[position * V::LANES..][..V::LANES]);
            }
        }
    }

    fn fill_maps(
        &self,
        samples: &[Sample],
        noise: &[Noise],
        rates: &[i32],
        maps: &mut [u16],
        watch: &Watch,
    ) -> Result<(), Error> {
        let (grid, ops, row_length) = (&self.grid, self.ops, row_length(&self.widths));
        let mut chirps: Vec<ChirpTables> = rates.iter().map(|_| ChirpTables::default()).collect();
        chirps
            .iter_mut()
            .zip(rates)
            .for_each(|(chirp, &rate)| chirp.set(grid.chirp_phase(rate), grid.length));
        let make_rows =
            |maker: &mut RowMaker<V>, spectrum: usize, rows: &mut [u16], timer: &mut StageTimer| {
                let index = |polarisation: usize| polarisation * grid.spectra + spectrum;
                for (polarisation, tiles) in maker.tiles.iter_mut().enumerate() {
                    let samples = &samples[index(polarisation) * grid.length..][..grid.length];
                    vectorized!(ops, tiles.set_to_conjugates(ops, bytemuck::cast_slice(samples)));
                }
                timer.end("load");
                for ((row, chirp), &rate) in rows.chunks_mut(row_length).zip(&chirps).zip(rates) {
                    for polarisation in 0..grid.polarisations {
                        // Only a strong carrier needs floats.
                        let noise = &noise[index(polarisation)];
                        if !self.transform::<true>(maker, chirp, polarisation, noise, timer) {
                            self.transform::<false>(maker, chirp, polarisation, noise, timer);
                        }
                    }
                    self.sort(maker);
                    let (cells, shear) = (&maker.cells, grid.shear(rate, spectrum));
                    dispatch!(self.simd, simd => arrange(simd, grid, &self.widths, cells, shear, row));
                    timer.end("widen");
                }
            };
        let rows = maps.par_chunks_mut(rates.len() * row_length).enumerate();
        rows.try_for_each_init(
            || RowMaker::new(ops, grid),
            |maker, (spectrum, rows)| {
                watch.time_stages(|timer| make_rows(maker, spectrum, rows, timer));
                watch.check()
            },
        )
    }

    /// Makes one polarisation's padded spectrum. After the last one, the cells are ready. Returns whether it is sure
    /// that nothing has overflowed.
    fn transform<const IS_FIXED: bool>(
        &self,
        maker: &mut RowMaker<V>,
        chirp: &ChirpTables,
        polarisation: usize,
        noise: &Noise,
        timer: &mut StageTimer,
    ) -> bool {
        let (
            Self { ops, fft, grid, .. },
            RowMaker { tiles, padded, powers, points, first, sums, grouped, .. },
        ) = (self, maker);
        let (ops, points) = (*ops, &mut points.as_chunks_mut().0[0]);
        let input = Input { samples: &tiles[polarisation], chirp, spectrum: 0, mean: noise.mean };
        let mut is_sure = true;
        if IS_FIXED {
            is_sure = vectorized!(ops, padded_fixed::column_sweep(ops, fft, input, padded));
        } else {
            vectorized!(ops, padded::column_sweep(ops, fft, input, padded));
        }
        timer.end("columns");
        let scale = |&column: &u16| noise.scales[usize::from(column) * noise.scales.len() / ROW_LENGTH];
        let scales: Vec<f32> = fft.columns().iter().map(scale).collect();
        for (group, first) in first.as_chunks_mut::<ROW_LENGTH>().0.iter_mut().enumerate() {
            if !IS_FIXED {
                vectorized!(ops, padded::row_sweep(ops, fft, group, padded, powers, points));
            } else if !is_sure || !vectorized!(ops, padded_fixed::row_sweep(ops, fft, group, padded, powers))
            {
                return false;
            }
            timer.end("rows");
            let sums = sums.prefix(ROW_LENGTH * V::LANES);
            if polarisation + 1 < grid.polarisations {
                vectorized!(ops, {
                    for ((first, &power), &scale) in first.iter_mut().zip(&**powers).zip(&scales) {
                        *first = power * ops.splat(scale);
                    }
                });
            } else {
                vectorized!(ops, {
                    for ((sums, &first), (&power, &scale)) in
                        sums.chunks_exact_mut(V::LANES).zip(&*first).zip(powers.iter().zip(&scales))
                    {
                        V::store(V::mul_add(power, ops.splat(scale), first), sums);
                    }
                });
                let cells = &mut grouped[group * Self::GROUP_STRIDE..][..sums.len()];
                dispatch!(self.simd, simd => compress(simd, sums, cells));
            }
            timer.end("cells");
        }
        is_sure
    }

    fn stack(&self, maps: Rows, rates: &[i32], watch: &Watch) -> Result<Vec<f32>, Error> {
        let (grid, row_length) = (&self.grid, row_length(&self.widths));
        let blocks: Vec<(usize, Block)> = rates
            .iter()
            .enumerate()
            .flat_map(|(map, &rate)| grid.blocks(rate).map(move |block| (map, block)))
            .collect();
        let stack = |layers: &mut Layers, &(map, Block { width, index, .. }): &(usize, Block)| {
            let Width { trees, start, .. } = &self.widths[width];
            let map = Rows { cells: &maps.cells[map * row_length + start + index * BLOCK_CELLS..], ..maps };
            let cells = grid.block_cells(width);
            let highest = |tree| dispatch!(self.simd, simd => highest_sum(simd, tree, map, cells, layers));
            let sums = trees.iter().map(highest);
            score(&self.scores, grid, width, &trees[0], sums.max().unwrap_or(0).into())
        };
        let batches = blocks.par_chunks(16).map_init(
            || Layers::new(self.widths.iter().flat_map(|width| &width.trees), BLOCK_CELLS),
            |layers, blocks| {
                watch.check()?;
                Ok(watch.time("stack", || Vec::from_iter(blocks.iter().map(|block| stack(layers, block)))))
            },
        );
        Ok(batches.collect::<Result<Vec<_>, Error>>()?.concat())
    }
}

impl<V: VectorOps> RowMaker<V> {
    fn new(ops: V, grid: &Grid) -> Self {
        let zero = ops.splat(0.0);
        Self {
            tiles: (0..grid.polarisations).map(|_| TiledSamples::zeros(ops, grid.length)).collect(),
            padded: PaddedBuffers::new(),
            powers: Box::new([zero; ROW_LENGTH]),
            points: vec![ComplexVector { re: zero, im: zero }; ROW_LENGTH],
            first: vec![zero; grid.cells(0) / V::LANES],
            sums: AlignedBuffer::new(ROW_LENGTH * V::LANES),
            grouped: vec![0; grid.cells(0) / (ROW_LENGTH * V::LANES) * Tables::<V>::GROUP_STRIDE],
            cells: vec![0; grid.cells(0)],
        }
    }
}
