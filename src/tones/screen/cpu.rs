//! The CPU back end. Its threads share the spectra of a few chirp rates, and then their blocks.

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::cpu_stack::{DRIFTS_IN_TREE, Layers, Rows, highest_sum};
use super::{Screen, Source, Width, row_length, score};
use crate::compute::cpu::dechirp::{ChirpTables, ROW_LENGTH};
use crate::compute::cpu::fft::long::TiledSamples;
use crate::compute::cpu::fft::padded::{self, Input, PaddedBuffers, PaddedFft, Row};
use crate::compute::cpu::fft::padded_fixed;
use crate::compute::cpu::simd::{ComplexVector, PortableOps, VectorOps, vectorized};
use crate::compute::cpu::{CpuFeatures, StageTimer};
use crate::error::Error;
use crate::tones::grid::{BLOCK_CELLS, Block, Grid};
use crate::tones::memory::Needs;
use crate::tones::samples::Sample;
use crate::tones::scores::{Scores, to_cell};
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
    /// The cells of the padded spectrum: `[column][row]`, with a gap after each column.
    cells: Vec<u16>,
}

/// One spectrum's noise in one polarisation.
struct Noise {
    /// What each run's powers are multiplied by, to give them over the knee.
    scales: Vec<f32>,
    /// The mean of all its bins.
    mean: f32,
}

/// The gap keeps the columns in different cache sets.
const COLUMN_GAP: usize = 32;

impl<V: VectorOps> CpuScreen<V> {
    fn boxed(ops: V, simd: Level, grid: Grid, scores: &Scores) -> Box<dyn Screen> {
        let (widths, fft) = (super::widths(&grid, DRIFTS_IN_TREE), PaddedFft::new(ops, grid.length));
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
                    vectorized!(ops, self.arrange(&maker.cells, grid.shear(rate, spectrum), row));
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
        let (Self { ops, fft, grid, .. }, RowMaker { tiles, padded, powers, points, first, cells }) =
            (self, maker);
        let (ops, rows, points) = (*ops, fft.rows(), &mut points.as_chunks_mut().0[0]);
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
            vectorized!(ops, {
                let columns = powers.iter().zip(&scales).zip(first).zip(fft.columns());
                for (((&power, &scale), first), &column) in columns {
                    if polarisation + 1 < grid.polarisations {
                        *first = power * ops.splat(scale);
                        continue;
                    }
                    let sums = V::to_array(V::mul_add(power, ops.splat(scale), *first));
                    let cells = &mut cells[usize::from(column) * (rows + COLUMN_GAP) + group * V::LANES..]
                        [..V::LANES];
                    cells.iter_mut().zip(sums).for_each(|(cell, sum)| *cell = to_cell(sum));
                }
            });
            timer.end("cells");
        }
        is_sure
    }

    /// Makes a map's row from a padded spectrum's cells, so that its column 0 is the spectrum's cell `shear`.
    #[inline(always)]
    fn arrange(&self, cells: &[u16], shear: i64, row: &mut [u16]) {
        let (grid, rows) = (&self.grid, self.fft.rows());
        let (mut cell, mut rest) = (shear - grid.reach(0) as i64, &mut row[..self.widths[0].length]);
        while !rest.is_empty() {
            let at = cell.rem_euclid(grid.cells(0) as i64) as usize;
            let (piece, later) = rest.split_at_mut(rest.len().min(rows - at % rows));
            piece.copy_from_slice(&cells[at + at / rows * COLUMN_GAP..][..piece.len()]);
            (cell, rest) = (cell + piece.len() as i64, later);
        }
        for (width, pair) in (1..).zip(self.widths.windows(2)) {
            let (narrow, wide) = row.split_at_mut(pair[1].start);
            let (narrow, lead, count) =
                (&narrow[pair[0].start + grid.reach(width - 1)..], grid.reach(width), grid.cells(width));
            let (wide, pairs) = (&mut wide[..pair[1].length], narrow[..2 * count].as_chunks::<2>().0);
            for ((wide, low), high) in wide[lead..].iter_mut().zip(pairs).zip(&pairs[1..]) {
                *wide = (low[0] + high[0]).div_ceil(2);
            }
            wide[lead + count - 1] = (pairs[count - 1][0] + pairs[0][0]).div_ceil(2);
            (0..lead).rev().for_each(|at| wide[at] = wide[at + count]);
            (lead + count..wide.len()).for_each(|at| wide[at] = wide[at - count]);
        }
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
            let sums = trees.iter().map(|tree| dispatch!(self.simd, simd => highest_sum(simd, tree, map, grid.block_cells(width), layers)));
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
            cells: vec![0; grid.cells(0) + ROW_LENGTH * COLUMN_GAP],
        }
    }
}
