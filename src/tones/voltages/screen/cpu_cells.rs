//! Makes the cells of one dechirped, padded spectrum, in vectors.

use fearless_simd::{Level, dispatch};

use crate::compute::cpu::StageTimer;
use crate::compute::cpu::dechirp::{ChirpTables, ROW_LENGTH};
use crate::compute::cpu::fft::long::TiledSamples;
use crate::compute::cpu::fft::padded::{self, Input, PaddedBuffers, PaddedFft, Row};
use crate::compute::cpu::fft::padded_fixed;
use crate::compute::cpu::simd::{AlignedBuffer, ComplexVector, VectorOps, vectorized};
use crate::tones::grid::Grid;
use crate::tones::stack::cpu_rows::compress;
use crate::tones::voltages::samples::Sample;

/// One spectrum's noise in one polarisation.
pub(super) struct SpectrumNoise {
    /// What each run's powers are multiplied by, to give them over the knee.
    pub scales: Vec<f32>,
    /// The mean of all its bins.
    pub mean: f32,
}

/// One thread's buffers. The FFT gives a spectrum in *row groups*, each of which has a row in every lane.
pub(super) struct CellMaker<'a, V: VectorOps> {
    ops: V,
    simd: Level,
    fft: &'a PaddedFft<V>,
    grid: &'a Grid,
    /// One spectrum's samples, for each polarisation.
    tiles: Vec<TiledSamples<V>>,
    padded: PaddedBuffers<V>,
    /// One row group's powers.
    powers: Box<Row<V::Floats>>,
    points: Vec<ComplexVector<V>>,
    /// The scaled powers of the first polarisation: `[row group][column]`.
    first: Vec<V::Floats>,
    /// One row group's scaled powers, with the polarisations added.
    sums: AlignedBuffer<f32>,
    /// The cells as the row groups give them.
    grouped: Vec<u16>,
    /// The cells in order.
    cells: Vec<u16>,
}

impl<'a, V: VectorOps> CellMaker<'a, V> {
    /// A gap after each row group's cells keeps the groups in different cache sets.
    const GROUP_STRIDE: usize = ROW_LENGTH * V::LANES + 32;

    pub fn new(ops: V, simd: Level, fft: &'a PaddedFft<V>, grid: &'a Grid) -> Self {
        let zero = ops.splat(0.0);
        Self {
            ops,
            simd,
            fft,
            grid,
            tiles: (0..grid.polarisations).map(|_| TiledSamples::zeros(ops, grid.length)).collect(),
            padded: PaddedBuffers::new(),
            powers: Box::new([zero; ROW_LENGTH]),
            points: vec![ComplexVector { re: zero, im: zero }; ROW_LENGTH],
            first: vec![zero; grid.cells(0) / V::LANES],
            sums: AlignedBuffer::new(ROW_LENGTH * V::LANES),
            grouped: vec![0; grid.cells(0) / (ROW_LENGTH * V::LANES) * Self::GROUP_STRIDE],
            cells: vec![0; grid.cells(0)],
        }
    }

    /// Takes in one spectrum of a subband's samples.
    pub fn load(&mut self, samples: &[Sample], spectrum: usize) {
        let Self { ops, grid, .. } = *self;
        for (tiles, samples) in self.tiles.iter_mut().zip(samples.chunks(grid.samples())) {
            let samples = &samples[spectrum * grid.length..][..grid.length];
            vectorized!(ops, tiles.set_to_conjugates(ops, bytemuck::cast_slice(samples)));
        }
    }

    /// That spectrum's cells at one chirp rate. `noise` gives its noise in each polarisation.
    pub fn cells<'n>(
        &mut self,
        chirp: &ChirpTables,
        noise: impl Iterator<Item = &'n SpectrumNoise>,
        timer: &mut StageTimer,
    ) -> &[u16] {
        for (polarisation, noise) in noise.enumerate() {
            // Only a strong carrier needs floats.
            if !self.transform::<true>(chirp, polarisation, noise, timer) {
                self.transform::<false>(chirp, polarisation, noise, timer);
            }
        }
        self.put_in_order();
        &self.cells
    }

    /// Makes one polarisation's padded spectrum. After the last one, the cells are ready. Returns whether it is sure
    /// that nothing has overflowed.
    fn transform<const IS_FIXED: bool>(
        &mut self,
        chirp: &ChirpTables,
        polarisation: usize,
        noise: &SpectrumNoise,
        timer: &mut StageTimer,
    ) -> bool {
        let Self { ops, simd, fft, grid, .. } = *self;
        let Self { tiles, padded, powers, points, first, sums, grouped, .. } = self;
        let points = &mut points.as_chunks_mut().0[0];
        let input = Input { samples: &tiles[polarisation], chirp, spectrum: 0, mean: noise.mean };
        let mut is_sure = true;
        if IS_FIXED {
            is_sure = vectorized!(ops, padded_fixed::column_sweep(ops, fft, input, padded));
        } else {
            vectorized!(ops, padded::column_sweep(ops, fft, input, padded));
        }
        timer.end("columns");
        if !is_sure {
            return false;
        }
        let scale = |&column: &u16| noise.scales[usize::from(column) * noise.scales.len() / ROW_LENGTH];
        let scales: Vec<f32> = fft.columns().iter().map(scale).collect();
        for (group, first) in first.as_chunks_mut::<ROW_LENGTH>().0.iter_mut().enumerate() {
            if !IS_FIXED {
                vectorized!(ops, padded::row_sweep(ops, fft, group, padded, powers, points));
            } else if !vectorized!(ops, padded_fixed::row_sweep(ops, fft, group, padded, powers)) {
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
                dispatch!(simd, simd => compress(simd, sums, cells));
            }
            timer.end("cells");
        }
        true
    }

    fn put_in_order(&mut self) {
        let rows = self.fft.rows();
        for (position, &column) in self.fft.columns().iter().enumerate() {
            let pieces = self.cells[usize::from(column) * rows..][..rows].chunks_exact_mut(V::LANES);
            for (piece, group) in pieces.zip(self.grouped.chunks_exact(Self::GROUP_STRIDE)) {
                piece.copy_from_slice(&group[position * V::LANES..][..V::LANES]);
            }
        }
    }
}
