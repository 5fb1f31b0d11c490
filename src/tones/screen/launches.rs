//! A device's buffers for one grid, and the launches that fill them. A map is added up one *slice* of its words at a time.

use std::sync::Arc;

use super::kernels::{
    self, GROUP_ROWS, Kernel, LEVEL_THREADS, SEGMENTS, Shapes, TreeRow, WORD_THREADS, Word,
};
use super::{Width, row_length};
use crate::compute::opencl::Device;
use crate::compute::opencl::arguments::Arguments;
use crate::compute::opencl::buffer::Buffer;
use crate::compute::opencl::compiler::CompiledKernel;
use crate::compute::opencl::queue::Queue;
use crate::error::Error;
use crate::tones::cut::chunk_samples;
use crate::tones::cut::store::Resident;
use crate::tones::grid::Grid;
use crate::tones::samples::Sample;
use crate::tones::scores::Scores;

/// The most that one scratch buffer takes, unless it must take more.
const MAX_SCRATCH_BYTES: u64 = 256 << 20;
const WORD_BYTES: u64 = size_of::<Word>() as u64;

/// The sizes of the buffers, given the memory that a lane may take on a device.
pub(in crate::tones) struct Sizes {
    widths: Vec<Width>,
    scratch_words: usize,
    pub total_bytes: u64,
    pub largest_bytes: u64,
}

impl Sizes {
    pub fn new(grid: &Grid, device: &Device, budget_bytes: u64) -> Self {
        let widths = super::widths(grid, usize::MAX, SEGMENTS);
        let subband = (grid.polarisations
            * grid.samples().next_multiple_of(chunk_samples(grid))
            * size_of::<Sample>()) as u64;
        let map = (grid.spectra * row_length(&widths)) as u64 * WORD_BYTES;
        // The scratch space for slices of this many words, and for this many half-made spectra.
        let needed = |words: usize, spectra: usize| {
            let layers = widths.iter().flat_map(|width| &width.trees[0].layers);
            layers
                .map(|layer| layer.rows.len() * (words + layer.overhang))
                .fold(spectra * halfway_words(grid), usize::max)
        };
        let spare = (budget_bytes.saturating_sub(subband + map) / 4)
            .min(MAX_SCRATCH_BYTES)
            .min(device.limits.buffer_bytes as u64);
        let useful = needed(grid.cells(0) / SEGMENTS, grid.spectra);
        let scratch_words = useful.min((spare / WORD_BYTES) as usize).max(needed(WORD_THREADS, 1));
        let scratch = scratch_words as u64 * WORD_BYTES;
        Self {
            widths,
            scratch_words,
            total_bytes: subband + map + 2 * scratch,
            largest_bytes: subband.max(map).max(scratch),
        }
    }
}

/// The room that one spectrum takes between the two steps of its FFT, in all polarisations.
fn halfway_words(grid: &Grid) -> usize {
    grid.polarisations * grid.cells(0) * size_of::<u32>() / size_of::<Word>()
}

pub(super) struct Launcher {
    pub queue: Queue,
    pub kernels: Vec<Arc<CompiledKernel>>,
    pub fft_len: usize,
}

/// The buffers, and what they hold.
pub(super) struct Layout {
    pub grid: Grid,
    pub scores: Scores,
    shapes: Shapes,
    pub widths: Vec<Width>,
    /// For each width, the words in a slice, and where each layer's rows start in `tree_rows`.
    slices: Vec<(usize, Vec<usize>)>,
    spectra_at_once: usize,
    tree_rows: Buffer<TreeRow>,
    levels: Buffer<f32>,
    scales: Buffer<f32>,
    map: Buffer<Word>,
    /// These hold half-made spectra and plain powers, and later the layers in turn.
    scratch: [Buffer<Word>; 2],
}

impl Launcher {
    fn word_threads(&self) -> usize {
        self.kernels[Kernel::Stack as usize].threads
    }

    fn launch<A: Arguments<Kernel = Kernel>>(&mut self, grid: [usize; 2], arguments: A) -> Result<(), Error> {
        // SAFETY: the arguments' type names the kernel. `Layout::new` sizes each buffer for the grids and the offsets
        // that the other methods of `Layout` give, and nothing else launches.
        unsafe { self.queue.launch(&self.kernels[A::KERNEL as usize], self.fft_len, grid, &arguments) }
    }
}

impl Layout {
    pub fn new(device: &Device, grid: Grid, scores: &Scores, sizes: Sizes) -> Result<Self, Error> {
        let (Sizes { widths, scratch_words, .. }, mut tree_rows, mut slices) =
            (sizes, Vec::new(), Vec::new());
        for (width, Width { trees, .. }) in widths.iter().enumerate() {
            let layers = &trees[0].layers;
            let fitting = layers.iter().map(|layer| scratch_words / layer.rows.len() - layer.overhang);
            let slice = (1 << fitting.fold(usize::MAX, usize::min).ilog2()).min(grid.cells(width) / SEGMENTS);
            let (mut stride, mut firsts) = (row_length(&widths), Vec::new());
            for layer in layers {
                firsts.push(tree_rows.len());
                tree_rows.extend(layer.rows.iter().map(|terms| {
                    let start =
                        |at: usize| terms.get(at).map_or(0, |term| (term.row * stride + term.offset) as u32);
                    TreeRow { count: terms.len() as u32, terms: std::array::from_fn(start) }
                }));
                stride = slice + layer.overhang;
            }
            slices.push((slice, firsts));
        }
        let levels = || Buffer::new(device, grid.spectra * grid.polarisations * grid.level_count());
        Ok(Self {
            grid,
            scores: scores.clone(),
            shapes: Shapes::new(&grid, &device.limits),
            slices,
            spectra_at_once: scratch_words / halfway_words(&grid),
            tree_rows: Buffer::constant(device, &tree_rows)?,
            levels: levels()?,
            scales: levels()?,
            map: Buffer::new(device, grid.spectra * row_length(&widths))?,
            scratch: [Buffer::new(device, scratch_words)?, Buffer::new(device, scratch_words)?],
            widths,
        })
    }

    /// Runs the first step for each batch of spectra, and then `finish` with the batch's first spectrum and its size.
    fn transform(
        &self,
        launcher: &mut Launcher,
        subband: Resident,
        rate: i32,
        finish: impl Fn(&mut Launcher, usize, usize) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Self { grid, shapes, .. } = self;
        for first in (0..grid.spectra).step_by(self.spectra_at_once) {
            let count = self.spectra_at_once.min(grid.spectra - first);
            let columns = kernels::Columns {
                page: subband.page.input(),
                first_sample: subband.first as u32,
                chunk_stride: subband.stride as u32,
                chunk_count: grid.samples().div_ceil(chunk_samples(grid)) as u32,
                first_spectrum: first as u32,
                chirp: grid.chirp_phase(rate),
                halfway: self.scratch[0].output().cast(),
            };
            launcher
                .launch([shapes.rows.length / shapes.columns.batch, count * grid.polarisations], columns)?;
            finish(launcher, first, count)?;
        }
        Ok(())
    }

    pub fn measure_noise(&self, launcher: &mut Launcher, subband: Resident) -> Result<(), Error> {
        let Self { grid, shapes, scratch: [halfway, powers], .. } = self;
        self.transform(launcher, subband, 0, |launcher, first, count| {
            let (jobs, first_job) = (count * grid.polarisations, (first * grid.polarisations) as u32);
            let rows = kernels::Powers { halfway: halfway.input().cast(), powers: powers.output().cast() };
            launcher.launch([shapes.columns.length / 2 / shapes.rows.batch, jobs], rows)?;
            let levels =
                kernels::Levels { powers: powers.input().cast(), first_job, levels: self.levels.output() };
            launcher.launch([grid.level_count(), jobs], levels)
        })?;
        let scales = kernels::Scales {
            levels: self.levels.input(),
            knee: self.scores.knee,
            scales: self.scales.output(),
        };
        launcher
            .launch([grid.level_count().div_ceil(LEVEL_THREADS), grid.spectra * grid.polarisations], scales)
    }

    pub fn make_map(&self, launcher: &mut Launcher, subband: Resident, rate: i32) -> Result<(), Error> {
        let (Self { grid, shapes, widths, .. }, row_length) = (self, row_length(&self.widths) as u32);
        self.transform(launcher, subband, rate, |launcher, first, count| {
            let cells = kernels::Cells {
                halfway: self.scratch[0].input().cast(),
                scales: self.scales.input(),
                first_spectrum: first as u32,
                shear: grid.shear(rate, 1) as u32,
                lead: grid.reach(0) as u32,
                length: widths[0].length as u32,
                row_length,
                map: self.map.output(),
            };
            launcher.launch([shapes.columns.length / shapes.rows.batch, count], cells)
        })?;
        (1..grid.widths).try_for_each(|width| {
            let widen = kernels::Widen {
                narrow: (widths[width - 1].start + grid.reach(width - 1)) as u32,
                wide: widths[width].start as u32,
                words: (grid.cells(width) / SEGMENTS) as u32,
                lead: grid.reach(width) as u32,
                length: widths[width].length as u32,
                row_length,
                map: self.map.output(),
            };
            launcher.launch([widths[width].length.div_ceil(launcher.word_threads()), grid.spectra], widen)
        })
    }

    /// Adds the map up, and leaves its blocks' highest sums from `first_block` on.
    pub fn stack(
        &self,
        launcher: &mut Launcher,
        highest: &Buffer<u32>,
        mut first_block: usize,
    ) -> Result<(), Error> {
        for (width, (Width { trees, start, .. }, (slice, firsts))) in
            self.widths.iter().zip(&self.slices).enumerate()
        {
            let words = self.grid.cells(width) / SEGMENTS;
            for first_word in (0..words).step_by(*slice) {
                let (mut below, mut start) = (&self.map, (start + first_word) as u32);
                for (depth, (layer, &first_row)) in trees[0].layers.iter().zip(firsts).enumerate() {
                    let (rows, first_row, row_count) =
                        (self.tree_rows.input(), first_row as u32, layer.rows.len() as u32);
                    let (above, length) = (&self.scratch[depth % 2], slice + layer.overhang);
                    let (grid, length) = (
                        [layer.rows.len().div_ceil(GROUP_ROWS), length.div_ceil(launcher.word_threads())],
                        length as u32,
                    );
                    if depth + 1 < firsts.len() {
                        let (below, shift, above) = (below.input(), layer.shift, above.output());
                        launcher.launch(
                            grid,
                            kernels::Stack { rows, first_row, row_count, below, start, shift, length, above },
                        )?;
                    } else {
                        let (below, first_block, highest) =
                            (below.input(), first_block as u32, highest.output());
                        let (first_word, words) = (first_word as u32, words as u32);
                        launcher.launch(
                            grid,
                            kernels::Top {
                                rows,
                                first_row,
                                row_count,
                                below,
                                start,
                                length,
                                first_word,
                                words,
                                first_block,
                                highest,
                            },
                        )?;
                    }
                    (below, start) = (above, 0);
                }
            }
            first_block += self.grid.block_count(width);
        }
        Ok(())
    }
}
