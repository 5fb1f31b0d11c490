//! The OpenCL back end.

use fearless_simd::Level;
use rayon::ThreadPool;

use super::interface::{SampleSource, Screen};
use super::opencl_cells::{DeviceCells, halfway_words};
use super::opencl_series::DeviceSeries;
use crate::compute::opencl::Device;
use crate::compute::opencl::buffer::Buffer;
use crate::compute::opencl::queue::Queue;
use crate::error::Error;
use crate::tones::follow_up::Series;
use crate::tones::geometry::Geometry;
use crate::tones::scores::Scores;
use crate::tones::stack::kernels::Word;
use crate::tones::stack::map::{Lead, Stacked};
use crate::tones::stack::opencl::{DeviceStack, StackSizes};
use crate::tones::voltages::samples::Sample;
use crate::tones::voltages::store::Resident;
use crate::tones::watch::Watch;

/// The scores of this many chirp rates are read back together.
const RATES_AT_ONCE: usize = 16;
/// The most that one scratch buffer takes, unless it must take more.
const MAX_SCRATCH_BYTES: u64 = 256 << 20;
const WORD_BYTES: u64 = size_of::<Word>() as u64;

/// The sizes of the buffers, given the memory that a worker may take on a device.
pub(in crate::tones::voltages) struct Sizes {
    stack: StackSizes,
    scratch_words: usize,
    pub total_bytes: u64,
    largest_bytes: u64,
}

struct DeviceScreen<'a> {
    device: &'a Device,
    geometry: Geometry,
    scores: Scores,
    queue: Queue,
    cells: DeviceCells,
    stack: DeviceStack,
    /// It is present if the grid has leads.
    series: Option<DeviceSeries>,
    /// For a subband that comes from the host.
    uploaded: Option<Buffer<Sample>>,
    /// `highest[chirp rate][part][block]`
    highest: Buffer<u32>,
}

impl Sizes {
    pub fn new(geometry: &Geometry, device: &Device, budget_bytes: u64) -> Self {
        let grid = &geometry.grid;
        let stack = StackSizes::new(*grid);
        let subband_bytes = (grid.polarisations * geometry.stored_samples() * size_of::<Sample>()) as u64;
        let map_bytes = stack.map_words() as u64 * WORD_BYTES;
        let spare_bytes = budget_bytes.saturating_sub(subband_bytes + map_bytes);
        let allowed_bytes = (spare_bytes / 4).min(MAX_SCRATCH_BYTES).min(device.limits.buffer_bytes as u64);
        // A scratch buffer holds half-made spectra, and later a layer of the stack.
        let least_words = stack.least_scratch_words().max(halfway_words(grid));
        let useful_words = stack.useful_scratch_words().max(grid.spectra * halfway_words(grid));
        let scratch_words = useful_words.min((allowed_bytes / WORD_BYTES) as usize).max(least_words);
        let scratch_bytes = scratch_words as u64 * WORD_BYTES;
        Self {
            stack,
            scratch_words,
            total_bytes: subband_bytes + map_bytes + 2 * scratch_bytes,
            largest_bytes: subband_bytes.max(map_bytes).max(scratch_bytes),
        }
    }

    fn check(&self, device: &Device, budget_bytes: u64) -> Result<(), Error> {
        // Only a limit that the caller has set is binding.
        let is_binding = device.options.max_memory_bytes.is_some();
        let most_bytes = if is_binding { budget_bytes } else { device.limits.memory_bytes as u64 };
        if self.total_bytes <= most_bytes && self.largest_bytes <= device.limits.buffer_bytes as u64 {
            return Ok(());
        }
        Err(Error::Device(format!(
            "this search needs {} MiB on the device, {} of them in one buffer, but may take {} and {}",
            self.total_bytes >> 20,
            self.largest_bytes >> 20,
            most_bytes >> 20,
            device.limits.buffer_bytes >> 20
        )))
    }
}

/// The grid must have fast transforms.
pub(in crate::tones::voltages) fn screen<'a>(
    device: &'a Device,
    geometry: Geometry,
    scores: &Scores,
    budget_bytes: u64,
    simd: Level,
    pool: &ThreadPool,
) -> Result<Box<dyn Screen + 'a>, Error> {
    let sizes = Sizes::new(&geometry, device, budget_bytes);
    sizes.check(device, budget_bytes)?;
    let series = || scores.lead_score.map(|_| DeviceSeries::new(device, geometry, &scores.leads, simd));
    let stack = || DeviceStack::new(device, sizes.stack, scores, sizes.scratch_words);
    let (cells, (stack, series)) =
        pool.join(|| DeviceCells::new(device, geometry, scores.scale.knee), || rayon::join(stack, series));
    let stack = stack?;
    Ok(Box::new(DeviceScreen {
        device,
        geometry,
        scores: scores.clone(),
        cells: cells?,
        series: series.transpose()?,
        queue: Queue::new(device)?,
        uploaded: None,
        highest: Buffer::new(device, RATES_AT_ONCE * stack.sums_in_map())?,
        stack,
    }))
}

impl DeviceScreen<'_> {
    /// Copies a subband to a page of its own.
    fn upload(&mut self, samples: &[Sample]) -> Result<Buffer<Sample>, Error> {
        let grid = &self.geometry.grid;
        let stored_samples = self.geometry.stored_samples();
        let mut page = match self.uploaded.take() {
            Some(page) => page,
            None => Buffer::new(self.device, grid.polarisations * stored_samples)?,
        };
        for (polarisation, samples) in samples.chunks(grid.samples()).enumerate() {
            self.queue.write_at(&mut page, polarisation * stored_samples, samples)?;
        }
        Ok(page)
    }

    /// Runs `work` on a subband, which is uploaded first if it is the host's.
    fn with_resident<T>(
        &mut self,
        source: SampleSource,
        watch: &Watch,
        work: impl FnOnce(&mut Self, Resident) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.queue.times_all = watch.profiled(|profile| profile.is_on());
        match source {
            SampleSource::Device(subband) => work(self, subband),
            SampleSource::Host(samples) => {
                let page = watch.time("upload", || self.upload(samples))?;
                let outcome =
                    work(self, Resident { page: &page, first: 0, stride: self.geometry.chunk_samples() });
                self.uploaded = Some(page);
                outcome
            }
        }
    }

    fn stack_resident(&mut self, subband: Resident, rates: &[i32], watch: &Watch) -> Result<Stacked, Error> {
        let Self { queue, cells, stack, highest, .. } = self;
        let sums = stack.sums_in_map();
        let mut stacked = Stacked::default();
        for (batch, rates) in rates.chunks(RATES_AT_ONCE).enumerate() {
            queue.write(highest, &vec![0; rates.len() * sums])?;
            if batch == 0 {
                cells.measure_noise(queue, subband, stack)?;
            }
            for (index, &rate) in rates.iter().enumerate() {
                watch.check()?;
                cells.make_map(queue, subband, rate, stack)?;
                stack.stack(queue, highest, index * sums)?;
            }
            watch.profiled(|profile| queue.wait(profile))?;
            let integers = queue.read(highest.input(), rates.len() * sums)?;
            for (of_map, &rate) in integers.chunks(sums).zip(rates) {
                stacked.append(stack.stacked(of_map, rate, &self.scores)?);
            }
        }
        Ok(stacked)
    }
}

impl Screen for DeviceScreen<'_> {
    fn stack(&mut self, source: SampleSource, rates: &[i32], watch: &Watch) -> Result<Stacked, Error> {
        self.with_resident(source, watch, |screen, subband| screen.stack_resident(subband, rates, watch))
    }

    fn follow_up(
        &mut self,
        source: SampleSource,
        levels: &[f64],
        leads: &[Lead],
        watch: &Watch,
    ) -> Result<Vec<Series>, Error> {
        self.with_resident(source, watch, |Self { series, queue, stack, .. }, subband| match series {
            Some(series) => series.follow_up(queue, subband, levels, leads, &stack.scratch, watch),
            None => Ok(Vec::new()),
        })
    }
}
