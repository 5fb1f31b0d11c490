//! The launches that make a map's cells from a subband's samples, on a device.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::kernels::{self, CellKernel, FftSteps, LEVEL_THREADS};
use crate::compute::opencl::Device;
use crate::compute::opencl::arguments::Arguments;
use crate::compute::opencl::buffer::Buffer;
use crate::compute::opencl::compiler::CompiledKernel;
use crate::compute::opencl::queue::Queue;
use crate::error::Error;
use crate::tones::geometry::Geometry;
use crate::tones::grid::Grid;
use crate::tones::stack::kernels::Word;
use crate::tones::stack::opencl::DeviceStack;
use crate::tones::voltages::store::Resident;

/// It works in a stack's buffers: the first scratch buffer holds half-made spectra, and the second plain powers.
pub(super) struct DeviceCells {
    geometry: Geometry,
    knee: f32,
    steps: FftSteps,
    kernels: Vec<Arc<CompiledKernel>>,
    /// Both are `[spectrum][polarisation][run]`.
    levels: Buffer<f32>,
    scales: Buffer<f32>,
}

/// The room that one spectrum takes between the two steps of its FFT, in all polarisations.
pub(super) fn halfway_words(grid: &Grid) -> usize {
    grid.polarisations * grid.cells(0) * size_of::<u32>() / size_of::<Word>()
}

impl DeviceCells {
    /// It builds its kernels on the current pool's threads.
    pub fn new(device: &Device, geometry: Geometry, knee: f32) -> Result<Self, Error> {
        let grid = &geometry.grid;
        let runs = grid.spectra * grid.polarisations * grid.level_count();
        let build = |kernel: &CellKernel| device.build(&kernel.source(&geometry, &device.limits));
        Ok(Self {
            geometry,
            knee,
            steps: FftSteps::new(grid, &device.limits),
            levels: Buffer::new(device, runs)?,
            scales: Buffer::new(device, runs)?,
            kernels: CellKernel::ALL.par_iter().map(build).collect::<Result<_, _>>()?,
        })
    }

    /// This must come before the maps of a subband.
    pub fn measure_noise(
        &self,
        queue: &mut Queue,
        subband: Resident,
        stack: &DeviceStack,
    ) -> Result<(), Error> {
        let grid = &self.geometry.grid;
        let FftSteps { columns, rows } = self.steps;
        let [halfway, powers] = &stack.scratch;
        for spectra in self.batches(halfway) {
            self.transform_columns(queue, subband, 0, spectra.clone(), halfway)?;
            let jobs = spectra.len() * grid.polarisations;
            let finish = kernels::Powers { halfway: halfway.input().cast(), powers: powers.output().cast() };
            self.launch(queue, [columns.length / 2 / rows.batch, jobs], finish)?;
            let levels = kernels::Levels {
                powers: powers.input().cast(),
                first_job: (spectra.start * grid.polarisations) as u32,
                levels: self.levels.output(),
            };
            self.launch(queue, [grid.level_count(), jobs], levels)?;
        }
        let scales =
            kernels::Scales { levels: self.levels.input(), knee: self.knee, scales: self.scales.output() };
        self.launch(
            queue,
            [grid.level_count().div_ceil(LEVEL_THREADS), grid.spectra * grid.polarisations],
            scales,
        )
    }

    /// Fills in the cells of width 0 of the stack's map.
    pub fn make_map(
        &self,
        queue: &mut Queue,
        subband: Resident,
        rate: i32,
        stack: &DeviceStack,
    ) -> Result<(), Error> {
        let grid = &self.geometry.grid;
        let FftSteps { columns, rows } = self.steps;
        let halfway = &stack.scratch[0];
        for spectra in self.batches(halfway) {
            self.transform_columns(queue, subband, rate, spectra.clone(), halfway)?;
            let cells = kernels::Cells {
                halfway: halfway.input().cast(),
                scales: self.scales.input(),
                first_spectrum: spectra.start as u32,
                shear: grid.shear(rate, 1) as u32,
                lead: grid.reach(0) as u32,
                length: stack.layout.sections[0].length as u32,
                row_length: stack.layout.row_length() as u32,
                map: stack.map.output(),
            };
            self.launch(queue, [columns.length / rows.batch, spectra.len()], cells)?;
        }
        Ok(())
    }

    /// The spectra, in runs that fit in a scratch buffer.
    fn batches(&self, scratch: &Buffer<Word>) -> impl Iterator<Item = Range<usize>> + use<> {
        let spectra = self.geometry.grid.spectra;
        let at_once = scratch.capacity() / halfway_words(&self.geometry.grid);
        (0..spectra).step_by(at_once).map(move |first| first..spectra.min(first + at_once))
    }

    /// The first step of these spectra's FFTs.
    fn transform_columns(
        &self,
        queue: &mut Queue,
        subband: Resident,
        rate: i32,
        spectra: Range<usize>,
        halfway: &Buffer<Word>,
    ) -> Result<(), Error> {
        let grid = &self.geometry.grid;
        let columns = kernels::Columns {
            page: subband.page.input(),
            first_sample: subband.first as u32,
            chunk_stride: subband.stride as u32,
            chunk_count: grid.samples().div_ceil(self.geometry.chunk_samples()) as u32,
            first_spectrum: spectra.start as u32,
            chirp: grid.chirp_phase(rate),
            halfway: halfway.output().cast(),
        };
        let groups = [self.steps.rows.length / self.steps.columns.batch, spectra.len() * grid.polarisations];
        self.launch(queue, groups, columns)
    }

    fn launch<A>(&self, queue: &mut Queue, groups: [usize; 2], arguments: A) -> Result<(), Error>
    where
        A: Arguments<Kernel = CellKernel>,
    {
        // SAFETY: the arguments' type names the kernel. The levels, the stack's map and the subband are all sized for
        // this geometry, and `batches` keeps each launch within the scratch buffers.
        unsafe {
            queue.launch(&self.kernels[A::KERNEL as usize], self.geometry.grid.length, groups, &arguments)
        }
    }
}
