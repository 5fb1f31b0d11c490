//! Turns a subband's excesses into cells, and has a back end stack them.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::flat::Flat;
use crate::compute::cpu::simd::{AlignedBuffer, CacheLine, LANES};
use crate::compute::noise::noise;
use crate::compute::opencl::Device;
use crate::compute::opencl::buffer::Buffer;
use crate::compute::opencl::queue::Queue;
use crate::error::Error;
use crate::tones::grid::{Grid, Ladder, MAX_RUNGS, TrackBlock};
use crate::tones::scores::{Scale, Scores};
use crate::tones::stack::cpu::{CpuStack, LayerBuffers};
use crate::tones::stack::cpu_rows::{compress, fill_row};
use crate::tones::stack::opencl::{DeviceStack, StackSizes};
use crate::tones::watch::Watch;

/// The most words in each of a device's two scratch buffers, unless they must have more.
const MAX_SCRATCH_WORDS: usize = 1 << 20;

/// One thread's means of screening.
pub(super) struct Screen {
    simd: Level,
    back_end: BackEnd,
}

enum BackEnd {
    Cpu(Box<OnCpu>),
    Device(Box<OnDevice>),
}

struct OnCpu {
    stack: CpuStack,
    buffers: LayerBuffers,
    /// One spectrum's cells on rung 0.
    cells: Vec<u16>,
    map: Vec<u16>,
}

struct OnDevice {
    stack: DeviceStack,
    queue: Queue,
    /// Every spectrum's cells on rung 0, here and on the device.
    cells: Vec<u16>,
    uploaded: Buffer<u16>,
    highest: Buffer<u32>,
}

impl Screen {
    /// With no device, the CPU stacks.
    pub fn new(grid: Grid, scores: &Scores, simd: Level, device: Option<&Device>) -> Result<Self, Error> {
        let back_end = match device {
            Some(device) => BackEnd::Device(Box::new(OnDevice::new(grid, scores, device)?)),
            None => {
                let stack = CpuStack::new(grid, scores, simd);
                let buffers = LayerBuffers::new(&stack.layout);
                let map = vec![0; grid.spectra * stack.layout.row_length()];
                BackEnd::Cpu(Box::new(OnCpu { stack, buffers, cells: vec![0; grid.length], map }))
            }
        };
        Ok(Self { simd, back_end })
    }

    pub fn is_device(&self) -> bool {
        matches!(self.back_end, BackEnd::Device(_))
    }

    /// Takes one spectrum's excesses, with the polarisations added. They are those of this grid's noise.
    pub fn put(&mut self, spectrum: usize, excesses: &[f32], grid: &Grid, scale: Scale) {
        let Self { simd, back_end } = self;
        let mean = (grid.powers_in_bin() as f32 - scale.floor) / scale.knee;
        let factor = grid.averaged() as f32 / scale.knee;
        let make_cells =
            |cells: &mut [u16]| dispatch!(*simd, simd => fill_cells(simd, excesses, mean, factor, cells));
        match back_end {
            BackEnd::Cpu(cpu) => {
                let OnCpu { stack, cells, map, .. } = &mut **cpu;
                let row_length = stack.layout.row_length();
                make_cells(cells);
                dispatch!(*simd, simd => fill_row(simd, &stack.layout, cells, 0, &mut map[spectrum * row_length..][..row_length]));
            }
            BackEnd::Device(device) => {
                make_cells(&mut device.cells[spectrum * grid.length..][..grid.length]);
            }
        }
    }

    /// The highest score of each of these blocks, once every spectrum has been put. They are in the grid's order.
    pub fn scores(
        &mut self,
        blocks: &[TrackBlock],
        scores: &Scores,
        watch: &Watch,
    ) -> Result<Vec<f32>, Error> {
        match &mut self.back_end {
            BackEnd::Cpu(cpu) => {
                Ok(watch
                    .time("stack", || cpu.stack.scores_of_map(&cpu.map, blocks, scores, &mut cpu.buffers)))
            }
            BackEnd::Device(device) => {
                let mut wanted = blocks.iter().peekable();
                let all = scores.grid.blocks(0).zip(device.scores(scores, watch)?);
                Ok(all
                    .filter(|(block, _)| wanted.next_if_eq(&block).is_some())
                    .map(|(_, score)| score)
                    .collect())
            }
        }
    }

    /// The same for all blocks of a subband.
    pub fn scores_of(&mut self, flat: &Flat, scores: &Scores, watch: &Watch) -> Result<Vec<f32>, Error> {
        watch.time("cells", || {
            let mut room = Vec::new();
            for spectrum in 0..flat.grid.spectra {
                self.put(spectrum, flat.total(spectrum, &mut room), &flat.grid, scores.scale);
            }
        });
        self.scores(&Vec::from_iter(flat.grid.blocks(0)), scores, watch)
    }
}

#[simd]
fn fill_cells<S: Simd>(simd: S, excesses: &[f32], mean: f32, factor: f32, cells: &mut [u16]) {
    /// So few stay in the nearest cache.
    const RUN_BINS: usize = 1024;
    let mut room = [CacheLine::default(); RUN_BINS / LANES];
    for (excesses, cells) in excesses.chunks(RUN_BINS).zip(cells.chunks_mut(RUN_BINS)) {
        let scaled: &mut [f32] = &mut bytemuck::cast_slice_mut(&mut room)[..excesses.len()];
        for (scaled, excess) in scaled.iter_mut().zip(excesses) {
            let power = mean + factor * excess;
            *scaled = if power > 0.0 { power } else { 0.0 };
        }
        compress(simd, scaled, cells);
    }
}

impl OnDevice {
    fn new(grid: Grid, scores: &Scores, device: &Device) -> Result<Self, Error> {
        let sizes = StackSizes::new(grid);
        let scratch_words =
            sizes.useful_scratch_words().min(MAX_SCRATCH_WORDS).max(sizes.least_scratch_words());
        let stack = DeviceStack::new(device, sizes, scores, scratch_words)?;
        let cells = vec![0; grid.spectra * grid.length];
        Ok(Self {
            queue: Queue::new(device)?,
            uploaded: Buffer::new(device, cells.len())?,
            highest: Buffer::new(device, stack.sums_in_map())?,
            stack,
            cells,
        })
    }

    fn scores(&mut self, scores: &Scores, watch: &Watch) -> Result<Vec<f32>, Error> {
        let Self { stack, queue, cells, uploaded, highest } = self;
        let sums = stack.sums_in_map();
        queue.times_all = watch.profiled(|profile| profile.is_on());
        queue.write(highest, &vec![0; sums])?;
        watch.time("upload", || queue.write(uploaded, cells))?;
        stack.pack(queue, uploaded)?;
        stack.stack(queue, highest, 0)?;
        watch.profiled(|profile| queue.wait(profile))?;
        Ok(stack.stacked(&queue.read(highest.input(), sums)?, 0, scores)?.scores)
    }
}

/// Fails unless a device gives the very scores that the CPU does, on a small ladder of noise with a few carriers in it.
pub(in crate::tones) fn check_device(device: &Device, simd: Level) -> Result<(), Error> {
    let ladder = Ladder {
        bin_hz: 1.0,
        rows_in_spectrum: 1,
        widest_line: 8,
        averaged: 100.0,
        spreads: [1.0; MAX_RUNGS],
    };
    let grid = Grid {
        spectrum_s: 100.0,
        length: 1024,
        spectra: 8,
        polarisations: 1,
        fastest_rate: 0,
        reach_cells: 80,
        bulge_bins: 0.0,
        widths: 4,
        ladder: Some(ladder),
    };
    let mut excesses: AlignedBuffer<f32> =
        noise(1).take(grid.spectra * grid.length).map(|noise| 0.14 * noise.re as f32).collect();
    excesses.iter_mut().step_by(1031).for_each(|excess| *excess = 1e4);
    let flat = Flat { grid, excesses, weights: Vec::new(), bands: Vec::new(), simd };
    let scores = Scores::new(grid, 1e6, 0.1);
    let on = |device| Screen::new(grid, &scores, simd, device)?.scores_of(&flat, &scores, &Watch::silent());
    match on(None)?.into_iter().zip(on(Some(device))?).find(|(right, own)| right != own) {
        Some((right, own)) => {
            Err(Error::WrongAnswer(format!("a block of a ladder has a score of {right:.2}, not {own:.2}")))
        }
        None => Ok(()),
    }
}
