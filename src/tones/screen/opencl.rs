//! The OpenCL back end.

use rayon::ThreadPool;
use rayon::prelude::*;

use super::kernels::Kernel;
pub(in crate::tones) use super::launches::Sizes;
use super::launches::{Launcher, Layout};
use super::{Screen, Source, score};
use crate::compute::opencl::Device;
use crate::compute::opencl::buffer::Buffer;
use crate::compute::opencl::queue::Queue;
use crate::error::Error;
use crate::tones::cut::chunk_samples;
use crate::tones::cut::store::Resident;
use crate::tones::grid::Grid;
use crate::tones::samples::Sample;
use crate::tones::scores::Scores;
use crate::tones::watch::Watch;

/// The scores of this many chirp rates are read back together.
const RATES_AT_ONCE: usize = 16;

struct DeviceScreen<'a> {
    device: &'a Device,
    launcher: Launcher,
    layout: Layout,
    /// For a subband that comes from the host.
    uploaded: Option<Buffer<Sample>>,
    highest: Buffer<u32>,
}

/// The grid's length must be one that the CPU back end has too.
pub(in crate::tones) fn screen<'a>(
    device: &'a Device,
    grid: Grid,
    scores: &Scores,
    budget_bytes: u64,
    pool: &ThreadPool,
) -> Result<Box<dyn Screen + 'a>, Error> {
    let sizes = Sizes::new(&grid, device, budget_bytes);
    // Only a limit that the caller has set is binding.
    let budget_bytes =
        device.options.max_memory_bytes.map_or(device.limits.memory_bytes as u64, |_| budget_bytes);
    if sizes.total_bytes > budget_bytes || sizes.largest_bytes > device.limits.buffer_bytes as u64 {
        return Err(Error::Device(format!(
            "this search needs {} MiB on the device, {} of them in one buffer, but may take {} and {}",
            sizes.total_bytes >> 20,
            sizes.largest_bytes >> 20,
            budget_bytes >> 20,
            device.limits.buffer_bytes >> 20
        )));
    }
    let layout = Layout::new(device, grid, scores, sizes)?;
    let build = |kernel: &Kernel| device.build(&kernel.source(&grid, &device.limits));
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
