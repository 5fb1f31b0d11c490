//! A device's buffers for cutting, and the launches that cut one chunk in them.

use std::sync::Arc;

use bytemuck::Zeroable;
use num_complex::Complex32;
use rayon::prelude::*;

use super::group::Cut;
use super::kernels::{self, BlockNotes, CutKernel, Fill, RADICES, SubbandFilter};
use crate::band::losses::{self, LossSigns};
use crate::band::{BLOCK, HOP};
use crate::compute::noise::QuickNoise;
use crate::compute::opencl::Device;
use crate::compute::opencl::arguments::Arguments;
use crate::compute::opencl::buffer::Buffer;
use crate::compute::opencl::compiler::CompiledKernel;
use crate::compute::opencl::queue::Queue;
use crate::error::Error;
use crate::formats::recording::reader::ByteCode;
use crate::tones::geometry::Geometry;
use crate::tones::voltages::store::Store;

/// The notes of this many chunks are read back together. Each has its own *slot* until then.
pub(super) const SLOTS: usize = 32;

/// The sizes of what a chunk is made from, in the channel's samples.
#[derive(Clone, Copy)]
pub(in crate::tones::voltages) struct Sizes {
    pub(super) blocks: usize,
    block: usize,
    /// From one block's start to the next's.
    hop: usize,
    /// All of its blocks together.
    pub(super) samples: usize,
    subbands: usize,
}

pub(super) struct Launches {
    pub queue: Queue,
    pub sizes: Sizes,
    kernels: Vec<Arc<CompiledKernel>>,
    /// A chunk's time in all polarisations, if it comes as the recording's own bytes.
    pub bytes: Buffer<u8>,
    /// One polarisation of that.
    pub samples: Buffer<Complex32>,
    /// These hold the passes of the blocks' FFTs in turn.
    blocks: [Buffer<Complex32>; 2],
    /// `signs[slot][block]`
    pub signs: Buffer<LossSigns>,
    /// `notes[slot][block][subband of the group]`
    pub notes: Buffer<BlockNotes>,
}

/// One polarisation's design, on a device.
pub(super) struct DeviceDesign {
    filters: Buffer<SubbandFilter>,
    gains: Buffer<f32>,
    fills: Buffer<Fill>,
    /// It is present if the device decodes.
    code: Option<(ByteCode, Buffer<f32>)>,
}

impl Sizes {
    /// `None` if the cutting would take over a quarter of the memory that a worker has on a device.
    pub fn within(geometry: &Geometry, device: &Device, budget_bytes: u64) -> Option<Self> {
        let blocks = geometry.chunk_samples() / HOP;
        let block = geometry.subbands.block_length();
        let hop = block / 4 * (4 * HOP / BLOCK);
        let sizes = Self {
            blocks,
            block,
            hop,
            samples: block + (blocks - 1) * hop,
            subbands: geometry.subbands.count,
        };
        let fits_buffers = blocks * block * size_of::<Complex32>() <= device.limits.buffer_bytes;
        (fits_buffers && 4 * sizes.device_bytes() <= budget_bytes).then_some(sizes)
    }

    pub fn device_bytes(&self) -> u64 {
        let of_samples = self.samples * (ByteCode::MOST_TIME_BYTES + size_of::<Complex32>());
        let of_blocks = 2 * self.blocks * self.block * size_of::<Complex32>();
        let of_designs = 2 * self.subbands * BLOCK * (size_of::<f32>() + size_of::<Fill>());
        (of_samples + of_blocks + of_designs + SLOTS * self.blocks * self.subbands * size_of::<BlockNotes>())
            as u64
    }
}

impl DeviceDesign {
    pub fn new(device: &Device, cut: &Cut, polarisation: usize) -> Result<Self, Error> {
        let subbands = &cut.geometry.subbands;
        let mut filters = Vec::new();
        let mut gains = Vec::new();
        // OpenCL has no empty buffers.
        let mut fills = vec![Fill::zeroed()];
        for subband in cut.group.subbands.clone() {
            let filter = cut.designs[polarisation].filter(subband);
            filters.push(SubbandFilter {
                number: subband as u32,
                first_bin: subbands.first_bin(subband).rem_euclid(subbands.block_length() as i64) as u32,
                first_fill: fills.len() as u32,
                fills: filter.fill.len() as u32,
                recorded_share: filter.recorded_share,
            });
            gains.extend(&filter.gains);
            fills.extend(filter.fill.iter().map(|&(bin, amplitude)| Fill { bin: bin as u32, amplitude }));
        }
        let with_levels =
            |code: ByteCode| Buffer::constant(device, &code.levels).map(|levels| (code, levels));
        Ok(Self {
            filters: Buffer::constant(device, &filters)?,
            gains: Buffer::constant(device, &gains)?,
            fills: Buffer::constant(device, &fills)?,
            code: cut.reader(polarisation).byte_code().map(with_levels).transpose()?,
        })
    }
}

impl Launches {
    /// It builds its kernels on the current pool's threads.
    pub fn new(device: &Device, sizes: Sizes) -> Result<Self, Error> {
        let build = |kernel: &CutKernel| device.build(&kernel.source(&device.limits));
        let points = sizes.blocks * sizes.block;
        Ok(Self {
            queue: Queue::new(device)?,
            sizes,
            kernels: CutKernel::ALL.par_iter().map(build).collect::<Result<_, _>>()?,
            bytes: Buffer::new(device, sizes.samples * ByteCode::MOST_TIME_BYTES)?,
            samples: Buffer::new(device, sizes.samples)?,
            blocks: [Buffer::new(device, points)?, Buffer::new(device, points)?],
            signs: Buffer::new(device, SLOTS * sizes.blocks)?,
            notes: Buffer::new(device, SLOTS * sizes.blocks * sizes.subbands)?,
        })
    }

    /// Cuts the chunk whose bytes or samples have been uploaded. The store is on this device, and is the cut's.
    pub fn cut(
        &mut self,
        cut: &Cut,
        index: usize,
        design: &DeviceDesign,
        store: &Store,
        slot: usize,
    ) -> Result<(), Error> {
        let Self { queue, sizes, kernels, bytes, samples, blocks, signs, notes } = self;
        let mut launcher = Launcher { queue, kernels, block: sizes.block };
        let chunk = cut.chunk(index);
        let on_host = &cut.designs[chunk.polarisation];
        let length = sizes.block as u32;
        if let Some((code, levels)) = &design.code {
            let decode = kernels::Decode {
                bytes: bytes.input(),
                time_bytes: code.time_bytes as u32,
                real_byte: code.part_bytes[0] as u32,
                imaginary_byte: code.part_bytes[1] as u32,
                levels: levels.input(),
                count: sizes.samples as u32,
                samples: samples.output(),
            };
            launcher.for_items(sizes.samples, 1, decode)?;
        }
        let inspect = kernels::Inspect {
            samples: samples.input(),
            length,
            hop: sizes.hop as u32,
            stuck_run: on_host.cleaning.rules.stuck_run as u32,
            full_scale: on_host.cleaning.rules.full_scale,
            first_block: (slot * sizes.blocks) as u32,
            signs: signs.output(),
        };
        launcher.for_items(sizes.block / losses::GROUP, sizes.blocks, inspect)?;

        let mut points = &*samples;
        let mut done = 1;
        for out in blocks.iter().cycle() {
            let Some(radix) = RADICES.into_iter().find(|&radix| (sizes.block / done).is_multiple_of(radix))
            else {
                break;
            };
            let pass = kernels::Pass {
                points: points.input(),
                stride: if done == 1 { sizes.hop as u32 } else { length },
                offset: on_host.cleaning.offset,
                length,
                radix: radix as u32,
                done: done as u32,
                step: u64::MAX / (done * radix) as u64,
                out: out.output(),
            };
            launcher.for_items(sizes.block / radix, sizes.blocks, pass)?;
            points = out;
            done *= radix;
        }

        let count = cut.group.subbands.len();
        for (subbands, place) in store.pages(count) {
            let make = kernels::Subbands {
                spectra: points.input(),
                length,
                scale: on_host.scale,
                filters: design.filters.input(),
                gains: design.gains.input(),
                fills: design.fills.input(),
                key: QuickNoise::key(chunk.seed),
                first_subband: subbands.start as u32,
                group_subbands: count as u32,
                first_sample: (index * place.stride) as u32,
                chunk_samples: cut.geometry.chunk_samples() as u32,
                first_note: (slot * sizes.blocks * count) as u32,
                page: place.page.output().cast(),
                notes: notes.output(),
            };
            launcher.for_groups([subbands.len(), sizes.blocks], make)?;
        }
        Ok(())
    }
}

struct Launcher<'a> {
    queue: &'a mut Queue,
    kernels: &'a [Arc<CompiledKernel>],
    block: usize,
}

impl Launcher<'_> {
    fn for_items<A: Arguments<Kernel = CutKernel>>(
        &mut self,
        items: usize,
        jobs: usize,
        arguments: A,
    ) -> Result<(), Error> {
        self.for_groups([items.div_ceil(self.kernels[A::KERNEL as usize].threads), jobs], arguments)
    }

    fn for_groups<A: Arguments<Kernel = CutKernel>>(
        &mut self,
        groups: [usize; 2],
        arguments: A,
    ) -> Result<(), Error> {
        // SAFETY: the arguments' type names the kernel. The buffers are all sized for one geometry, and the design and the
        // store for one group of it. A slot is under `SLOTS`.
        unsafe { self.queue.launch(&self.kernels[A::KERNEL as usize], self.block, groups, &arguments) }
    }
}
