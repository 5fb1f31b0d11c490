//! The OpenCL back end. For each chirp rate it makes the map, and then adds it up one *slice* of its cells at a time.

use std::sync::Arc;

use rayon::ThreadPool;
use rayon::prelude::*;

use super::kernels::{self, GROUP_ROWS, Kernel, LEVEL_THREADS, Shapes, TreeRow};
use super::{Screen, Source, Width, row_length, score};
use crate::compute::opencl::Device;
use crate::compute::opencl::arguments::Arguments;
use crate::compute::opencl::buffer::Buffer;
use crate::compute::opencl::compiler::CompiledKernel;
use crate::compute::opencl::queue::Queue;
use crate::error::Error;
use crate::tones::cut::chunk_samples;
use crate::tones::cut::store::Resident;
use crate::tones::grid::{BLOCK_CELLS, Grid};
use crate::tones::memory::Needs;
use crate::tones::samples::Sample;
use crate::tones::scores::Scores;
use crate::tones::tree::RADIX;
use crate::tones::watch::Watch;

/// The most that one scratch buffer takes.
const MAX_SCRATCH_BYTES: u64 = 256 << 20;
/// The scores of this many chirp rates are read back together.
const RATES_AT_ONCE: usize = 16;

/// How a screen's scratch space is sized, given the memory that its lane may take on a device.
pub(in crate::tones) struct Sizes {
    /// The size of each of the two scratch buffers.
    scratch_bytes: u64,
    pub total_bytes: u64,
}

impl Sizes {
    pub fn new(grid: &Grid, device: &Device, budget_bytes: u64) -> Self {
        let needs = Needs::of(grid);
        let fixed = needs.subband + needs.map;
        let most = MAX_SCRATCH_BYTES.min(device.limits.buffer_bytes as u64);
        // The least is one padded spectrum in each polarisation, and one block of a layer's rows.
        let least = (grid.polarisations * grid.cells(0) * 4)
            .max(4 * (grid.reach(0) + grid.spectra) * 8 * BLOCK_CELLS);
        let scratch_bytes =
            (budget_bytes.saturating_sub(fixed) / 4).min(most).min(4 * needs.map).max(least as u64);
        Self { scratch_bytes, total_bytes: fixed + 2 * scratch_bytes }
    }
}

struct DeviceScreen<'a> {
    device: &'a Device,
    launcher: Launcher,
    layout: Layout,
    /// For a subband that comes from the host.
    uploaded: Option<Buffer<Sample>>,
    highest: Buffer<u32>,
}

struct Launcher {
    queue: Queue,
    kernels: Vec<Arc<CompiledKernel>>,
    fft_len: usize,
}

/// The buffers, and what they hold.
struct Layout {
    grid: Grid,
    scores: Scores,
    shapes: Shapes,
    widths: Vec<Width>,
    /// For each width, the cells in a slice, and where each layer's rows start in `tree_rows`.
    slices: Vec<(usize, Vec<usize>)>,
    spectra_at_once: usize,
    tree_rows: Buffer<TreeRow>,
    levels: Buffer<f32>,
    scales: Buffer<f32>,
    map: Buffer<u16>,
    /// These hold half-made spectra and plain powers, and later the layers in turn.
    scratch: [Buffer<u16>; 2],
}

/// The grid's length must be one that the CPU back end has too.
pub(in crate::tones) fn screen<'a>(
    device: &'a Device,
    grid: Grid,
    scores: &Scores,
    budget_bytes: u64,
    pool: &ThreadPool,
) -> Result<Box<dyn Screen + 'a>, Error> {
    let (sizes, needs) = (Sizes::new(&grid, device, budget_bytes), Needs::of(&grid));
    // A subband's size is rounded up to whole chunks, and a map's to whole blocks.
    let largest = needs.subband.max(needs.map) * 21 / 20;
    if sizes.total_bytes > budget_bytes || largest > device.limits.buffer_bytes as u64 {
        return Err(Error::Device(format!(
            "this search needs {} MiB on the device, {} of them in one buffer, but may take {} and {}",
            sizes.total_bytes >> 20,
            largest >> 20,
            budget_bytes >> 20,
            device.limits.buffer_bytes >> 20
        )));
    }
    let layout = Layout::new(device, grid, scores, sizes.scratch_bytes as usize / size_of::<u16>())?;
    let narrow_length = layout.widths[0].length;
    let build = |kernel: &Kernel| device.build(&kernel.source(&grid, narrow_length, &device.limits));
    let kernels = pool.install(|| Kernel::ALL.par_iter().map(build).collect::<Result<_, _>>())?;
    let launcher = Launcher { queue: Queue::new(device)?, kernels, fft_len: grid.length };
    let highest = Buffer::new(device, RATES_AT_ONCE * grid.blocks(0).count())?;
    Ok(Box::new(DeviceScreen { device, launcher, layout, uploaded: None, highest }))
}

impl Screen for DeviceScreen<'_> {
    fn scores(&mut self, source: Source, rates: &[i32], watch: &Watch) -> Result<Vec<f32>, Error> {
        let Self { device, launcher, layout, uploaded, highest } = self;
        let (grid, blocks) = (&layout.grid, layout.grid.blocks(0).count());
        let subband = match source {
            Source::Device(subband) => subband,
            Source::Host(samples) => {
                let stride = chunk_samples(grid);
                let each = grid.samples().next_multiple_of(stride);
                let page =
                    uploaded.take().map_or_else(|| Buffer::new(device, grid.polarisations * each), Ok)?;
                let (page, mut parts) = (uploaded.insert(page), samples.chunks(grid.samples()).enumerate());
                watch.time("upload", || {
                    parts.try_for_each(|(at, part)| launcher.queue.write_at(page, at * each, part))
                })?;
                Resident { page, first: 0, stride }
            }
        };
        let mut scores = Vec::new();
        launcher.queue.times_all = watch.profiled(|profile| profile.is_on());
        for (index, rates) in rates.chunks(RATES_AT_ONCE).enumerate() {
            launcher.queue.write(highest, &vec![0; rates.len() * blocks])?;
            if index == 0 {
                layout.measure_noise(launcher, subband)?;
            }
            for (index, &rate) in rates.iter().enumerate() {
                watch.check()?;
                layout.make_map(launcher, subband, rate)?;
                layout.stack(launcher, highest, index * blocks)?;
            }
            watch.profiled(|profile| launcher.queue.wait(profile))?;
            let integers = launcher.queue.read(highest.input(), rates.len() * blocks)?;
            for (block, integer) in rates.iter().flat_map(|&rate| grid.blocks(rate)).zip(integers) {
                scores.push(score(
                    &layout.scores,
                    grid,
                    block.width,
                    &layout.widths[block.width].trees[0],
                    integer,
                ));
            }
        }
        Ok(scores)
    }
}

impl Launcher {
    fn launch<A: Arguments<Kernel = Kernel>>(&mut self, grid: [usize; 2], arguments: A) -> Result<(), Error> {
        // SAFETY: the arguments' type names the kernel. `Layout::new` sizes each buffer for the grids and the offsets
        // that the other methods of `Layout` give, and nothing else launches.
        unsafe { self.queue.launch(&self.kernels[A::KERNEL as usize], self.fft_len, grid, &arguments) }
    }
}

impl Layout {
    /// Each scratch buffer has room for `scratch_cells`.
    fn new(device: &Device, grid: Grid, scores: &Scores, scratch_cells: usize) -> Result<Self, Error> {
        let (widths, mut tree_rows, mut slices) = (super::widths(&grid, usize::MAX), Vec::new(), Vec::new());
        let mut room = scratch_cells;
        for (width, Width { trees, .. }) in widths.iter().enumerate() {
            let layers = &trees[0].layers;
            let fitting =
                layers.iter().map(|layer| (scratch_cells / layer.rows.len()).saturating_sub(layer.overhang));
            let slice =
                (1 << fitting.fold(usize::MAX, usize::min).max(BLOCK_CELLS).ilog2()).min(grid.cells(width));
            let (mut stride, mut firsts) = (row_length(&widths), Vec::new());
            for layer in layers {
                firsts.push(tree_rows.len());
                tree_rows.extend(layer.rows.iter().map(|terms| {
                    let start =
                        |at: usize| terms.get(at).map_or(0, |term| (term.row * stride + term.offset) as u32);
                    TreeRow { count: terms.len() as u32, terms: std::array::from_fn::<_, RADIX, _>(start) }
                }));
                stride = slice + layer.overhang;
                room = room.max(layer.rows.len() * stride);
            }
            slices.push((slice, firsts));
        }
        let levels = || Buffer::new(device, grid.spectra * grid.polarisations * grid.level_count());
        // A work-group's loads may run up to a block past the end of the last row.
        let cells = |count: usize| Buffer::new(device, count + BLOCK_CELLS);
        Ok(Self {
            grid,
            scores: scores.clone(),
            shapes: Shapes::new(&grid, &device.limits),
            slices,
            spectra_at_once: scratch_cells / (2 * grid.polarisations * grid.cells(0)),
            tree_rows: Buffer::constant(device, &tree_rows)?,
            levels: levels()?,
            scales: levels()?,
            map: cells(grid.spectra * row_length(&widths))?,
            scratch: [cells(room)?, cells(room)?],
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

    fn measure_noise(&self, launcher: &mut Launcher, subband: Resident) -> Result<(), Error> {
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

    fn make_map(&self, launcher: &mut Launcher, subband: Resident, rate: i32) -> Result<(), Error> {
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
                cells: grid.cells(width) as u32,
                lead: grid.reach(width) as u32,
                length: widths[width].length as u32,
                row_length,
                map: self.map.output(),
            };
            launcher.launch([widths[width].length.div_ceil(BLOCK_CELLS), grid.spectra], widen)
        })
    }

    /// Adds the map up, and leaves its blocks' highest sums from `first_block` on.
    fn stack(
        &self,
        launcher: &mut Launcher,
        highest: &Buffer<u32>,
        mut first_block: usize,
    ) -> Result<(), Error> {
        for (width, (Width { trees, start, .. }, (slice, firsts))) in
            self.widths.iter().zip(&self.slices).enumerate()
        {
            for first_cell in (0..self.grid.cells(width)).step_by(*slice) {
                let (mut below, mut start) = (&self.map, (start + first_cell) as u32);
                for (depth, (layer, &first_row)) in trees[0].layers.iter().zip(firsts).enumerate() {
                    let (rows, first_row, row_count) =
                        (self.tree_rows.input(), first_row as u32, layer.rows.len() as u32);
                    let (above, length) = (&self.scratch[depth % 2], slice + layer.overhang);
                    let (grid, length) = (
                        [layer.rows.len().div_ceil(GROUP_ROWS), length.div_ceil(BLOCK_CELLS)],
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
                        launcher.launch(
                            grid,
                            kernels::Top {
                                rows,
                                first_row,
                                row_count,
                                below,
                                start,
                                length,
                                first_block,
                                highest,
                            },
                        )?;
                    }
                    (below, start) = (above, 0);
                }
                first_block += slice.div_ceil(BLOCK_CELLS);
            }
        }
        Ok(())
    }
}
