//! Follows up leads on a device, as far as their first step. Only the series that pass it come back.

use std::sync::Arc;

use fearless_simd::Level;
use half::f16;
use num_complex::Complex32;

use super::short_track::{ShortTrack, TAPS, series_scale};
use crate::compute::opencl::Device;
use crate::compute::opencl::arguments::{Arguments, Float2, kernels, shared_structs};
use crate::compute::opencl::buffer::{Buffer, Input, Output};
use crate::compute::opencl::compiler::CompiledKernel;
use crate::compute::opencl::fft::FftShape;
use crate::compute::opencl::limits::Limits;
use crate::compute::opencl::queue::Queue;
use crate::compute::opencl::source::{KernelSource, SourceBuilder, kernel_file};
use crate::error::Error;
use crate::tones::follow_up::{POINTS, SAMPLES_IN_SPECTRUM, STARTS, Series};
use crate::tones::geometry::Geometry;
use crate::tones::grid::SHORT_LENGTH;
use crate::tones::leads::LeadRules;
use crate::tones::stack::kernels::Word;
use crate::tones::stack::map::Lead;
use crate::tones::voltages::memory::leads_at_once;
use crate::tones::voltages::samples::Sample;
use crate::tones::voltages::store::Resident;
use crate::tones::watch::Watch;

const JOIN_THREADS: usize = 128;
/// The most joined spectra that a grid has.
const JOINED_ROWS: usize = 256;
/// A device's power of a series' best track is within this share of the host's.
const TOLERANCE: f64 = 0.01;

shared_structs! {
    /// A lead whose series is sent back.
    pub(super) struct Passed {
        pub lead: u32,
        pub power: f32,
    }
}

kernels! {
    pub(super) enum SeriesKernel<'a>;

    Gather = "tone_series" {
        page: Input<'a, Sample>,
        first_sample: u32,
        chunk_samples: u32,
        chunk_stride: u32,
        chunk_count: u32,
        run: u32,
        scales: Float2,
        length: u32,
        tracks: Input<'a, ShortTrack>,
        leads: u32,
        values: Output<'a, Complex32>,
    }
    Join = "tone_join" {
        values: Input<'a, Complex32>,
        leads: u32,
        polarisations: u32,
        length: u32,
        points: Input<'a, u8>,
        shapes: u32,
        least_power: f32,
        count: Output<'a, u32>,
        passed: Output<'a, Passed>,
        series: Output<'a, Complex32>,
    }
}

impl SeriesKernel {
    pub const ALL: [Self; 2] = [Self::Gather, Self::Join];

    fn source(self, limits: &Limits) -> KernelSource {
        let builder = match self {
            Self::Gather => {
                SourceBuilder::with_fft(self.name(), &FftShape::for_rows(SHORT_LENGTH, 1, limits), limits)
                    .define("TAPS", TAPS)
                    .code(kernel_file!("tones/tone_series.cl"))
            }
            Self::Join => SourceBuilder::new(self.name(), JOIN_THREADS.min(limits.group_threads), limits)
                .define("JOINED_ROWS", JOINED_ROWS)
                .define("ROW_POINTS", POINTS)
                .define("STARTS", STARTS)
                .code(kernel_file!("tones/tone_join.cl")),
        };
        builder.finish()
    }
}

/// It works in a stack's scratch buffers: the first holds all the series, and the second those that pass.
pub(super) struct DeviceSeries {
    geometry: Geometry,
    rules: LeadRules,
    simd: Level,
    kernels: Vec<Arc<CompiledKernel>>,
    /// Those of the first step.
    points: Buffer<u8>,
    tracks: Buffer<ShortTrack>,
    count: Buffer<u32>,
    passed: Buffer<Passed>,
}

impl DeviceSeries {
    /// The rules must have a step.
    pub fn new(device: &Device, geometry: Geometry, rules: &LeadRules, simd: Level) -> Result<Self, Error> {
        assert!(rules.steps[0].spectra <= JOINED_ROWS);
        let build = |kernel: &SeriesKernel| device.build(&kernel.source(&device.limits));
        Ok(Self {
            geometry,
            rules: rules.clone(),
            simd,
            kernels: SeriesKernel::ALL.iter().map(build).collect::<Result<_, _>>()?,
            points: Buffer::constant(device, &rules.steps[0].points)?,
            tracks: Buffer::new(device, leads_at_once(&geometry.grid))?,
            count: Buffer::new(device, 1)?,
            passed: Buffer::new(device, leads_at_once(&geometry.grid))?,
        })
    }

    /// The series of those leads that pass the first step. A few others are among them, so that there is always one to check.
    pub fn follow_up(
        &mut self,
        queue: &mut Queue,
        subband: Resident,
        levels: &[f64],
        leads: &[Lead],
        scratch: &[Buffer<Word>; 2],
        watch: &Watch,
    ) -> Result<Vec<Series>, Error> {
        let grid = self.geometry.grid;
        let values_in_series = grid.polarisations * grid.spectra * SAMPLES_IN_SPECTRUM;
        let fitting = scratch[0].bytes() / (values_in_series * size_of::<Complex32>());
        let mut all = Vec::new();
        for leads in leads.chunks(fitting.min(leads_at_once(&grid))) {
            self.launch_all(queue, subband, levels, leads, scratch)?;
            watch.profiled(|profile| queue.wait(profile))?;
            let count = queue.read(self.count.input(), 1)?[0] as usize;
            if !(1..=leads.len()).contains(&count) {
                return Err(Error::WrongAnswer(format!("{count} of {} leads have gained", leads.len())));
            }
            let passed = queue.read(self.passed.input(), count)?;
            let values: Vec<Complex32> = queue.read(scratch[1].input().cast(), count * values_in_series)?;
            let mut in_order: Vec<_> = passed.into_iter().zip(values.chunks(values_in_series)).collect();
            in_order.sort_by_key(|(passed, _)| passed.lead);
            for (passed, values) in in_order {
                all.push(watch.time("join", || self.checked(leads, passed, values))?);
            }
        }
        Ok(all)
    }

    fn launch_all(
        &mut self,
        queue: &mut Queue,
        subband: Resident,
        levels: &[f64],
        leads: &[Lead],
        [all, passing]: &[Buffer<Word>; 2],
    ) -> Result<(), Error> {
        let grid = self.geometry.grid;
        let length = grid.spectra * SAMPLES_IN_SPECTRUM;
        queue
            .write(&mut self.tracks, &Vec::from_iter(leads.iter().map(|lead| ShortTrack::of(lead, &grid))))?;
        queue.write(&mut self.count, &[0])?;
        let gather = Gather {
            page: subband.page.input(),
            first_sample: subband.first as u32,
            chunk_samples: self.geometry.chunk_samples() as u32,
            chunk_stride: subband.stride as u32,
            chunk_count: grid.samples().div_ceil(self.geometry.chunk_samples()) as u32,
            run: (grid.length / SAMPLES_IN_SPECTRUM) as u32,
            scales: Float2(series_scale(&grid, levels[0]), series_scale(&grid, levels[levels.len() - 1])),
            length: length as u32,
            tracks: self.tracks.input(),
            leads: leads.len() as u32,
            values: all.output().cast(),
        };
        self.launch(queue, [length, grid.polarisations], gather)?;
        let join = Join {
            values: all.input().cast(),
            leads: leads.len() as u32,
            polarisations: grid.polarisations as u32,
            length: length as u32,
            points: self.points.input(),
            shapes: self.rules.steps[0].shapes.len() as u32,
            least_power: self.rules.least_power as f32,
            count: self.count.output(),
            passed: self.passed.output(),
            series: passing.output().cast(),
        };
        self.launch(queue, [leads.len(), 1], join)
    }

    /// Fails unless the host's first step makes the same of a series.
    fn checked(
        &self,
        leads: &[Lead],
        Passed { lead, power }: Passed,
        values: &[Complex32],
    ) -> Result<Series, Error> {
        let lead =
            leads.get(lead as usize).ok_or_else(|| Error::WrongAnswer("a series has no lead".to_owned()))?;
        let series =
            Series { curve: lead.curve(&self.geometry.grid), values: values.to_vec(), simd: self.simd };
        let right = self.rules.first_power(&series);
        let may_be_clipped = right.min(power.into()) >= f16::MAX.to_f64();
        if (f64::from(power) - right).abs() <= TOLERANCE * right || may_be_clipped {
            return Ok(series);
        }
        Err(Error::WrongAnswer(format!("a lead has a power of {right:.1} in longer spectra, not {power:.1}")))
    }

    fn launch<A>(&self, queue: &mut Queue, groups: [usize; 2], arguments: A) -> Result<(), Error>
    where
        A: Arguments<Kernel = SeriesKernel>,
    {
        // SAFETY: the arguments' type names the kernel. The subband and the points are those of this geometry, and
        // `follow_up` takes no more leads at once than every buffer has room for.
        unsafe {
            queue.launch(&self.kernels[A::KERNEL as usize], self.geometry.grid.length, groups, &arguments)
        }
    }
}
