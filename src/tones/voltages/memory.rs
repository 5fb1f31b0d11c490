//! How much memory a search takes, and where its subbands wait between the cutting and the search.
//!
//! One pass through a channel gives all its subbands at once, and those of a long scan are far larger than the memory.
//! So a pass keeps only a *group* of them, and a channel takes several passes. Where that would be too many, the
//! subbands go to a device's memory or to a temporary file.

use num_complex::Complex32;

use super::samples::Sample;
use crate::error::{InputError, Setting};
use crate::tones::follow_up::SAMPLES_IN_SPECTRUM;
use crate::tones::geometry::Geometry;
use crate::tones::grid::Grid;

/// What a search plans to take, which leaves room in 2 GiB for the program and a driver.
pub(in crate::tones) const USUAL_BYTES: usize = 1600 << 20;
/// Options for which one subband needs more than this are refused.
const MAX_BYTES: u64 = 16 << 30;
const MAX_FILE_BYTES: u64 = 32 << 30;
/// Each further pass through a channel adds about 7% to the time on a CPU.
const MAX_PASSES: usize = 3;
/// What the threads that cut may take together, and what the CPU's maps of cells may.
const CUTTERS_BYTES: u64 = 400 << 20;
const MAPS_BYTES: u64 = 200 << 20;
/// The same for the series of leads. Any more leads would make a device's loops too long.
const SERIES_BYTES: u64 = 32 << 20;
const MOST_LEADS: usize = 4096;

/// The sizes that follow from a geometry, in bytes.
pub(super) struct Needs {
    /// One subband's samples, in all polarisations.
    pub subband: u64,
    /// The cells of the chirp rates that the CPU transforms together.
    maps: u64,
    /// What one thread needs to cut a chunk.
    cutter: u64,
    /// What one thread needs to confirm a block.
    confirmer: u64,
    /// The filters of a channel, and what it takes to design them.
    design: u64,
}

/// Where a group of subbands is kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Place {
    Memory,
    File,
    Device,
}

/// The memory that one worker may fill.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub host_bytes: u64,
    /// What a device has to spare for subbands.
    pub device_bytes: u64,
    pub may_use_file: bool,
    pub threads: usize,
}

/// How a channel is gone through.
pub(super) struct Passes {
    pub count: usize,
    pub place: Place,
}

/// How many chirp rates the CPU transforms together. They share the work of loading the samples.
pub(super) fn rates_at_once(grid: &Grid) -> usize {
    ((MAPS_BYTES / map_bytes(grid)) as usize).clamp(1, 3)
}

/// How many leads' series are made together. They share the work of making short spectra.
pub(super) fn leads_at_once(grid: &Grid) -> usize {
    let series_bytes = grid.polarisations * grid.spectra * SAMPLES_IN_SPECTRUM * size_of::<Complex32>();
    (SERIES_BYTES as usize / series_bytes).min(grid.rates().count() * grid.block_count(0)).min(MOST_LEADS)
}

/// The cells of one chirp rate, at all widths.
fn map_bytes(grid: &Grid) -> u64 {
    let row: usize = (0..grid.widths).map(|width| grid.cells(width) + 2 * grid.reach(width)).sum();
    grid.spectra as u64 * (row * size_of::<u16>()) as u64
}

impl Needs {
    pub fn of(geometry: &Geometry) -> Self {
        let Geometry { subbands, grid } = geometry;
        let block = subbands.block_length() as u64;
        let spectra = grid.spectra as u64;
        let polarisations = grid.polarisations as u64;
        let sample = size_of::<Sample>() as u64;
        Self {
            subband: spectra * polarisations * grid.length as u64 * sample,
            maps: rates_at_once(grid) as u64 * map_bytes(grid),
            cutter: 32 * block + subbands.count as u64 * geometry.chunk_samples() as u64 * sample,
            confirmer: 4 * spectra * (2 * grid.reach(0) as u64 + 4096) + 64 * grid.length as u64,
            design: polarisations * 48 * block,
        }
    }

    pub fn check(&self) -> Result<(), InputError> {
        let least = self.working(1) + self.subband;
        if least <= MAX_BYTES {
            return Ok(());
        }
        Err(Setting::Integration.error(format!(
            "with this drift and resolution it needs {} GiB of memory, and the limit is {}: choose a shorter one",
            least >> 30,
            MAX_BYTES >> 30
        )))
    }

    /// How many chunks are cut at once. One more than the threads keeps them all busy while a chunk is stored.
    pub fn cutters(&self, threads: usize) -> usize {
        ((CUTTERS_BYTES / self.cutter) as usize).clamp(1, threads + usize::from(threads > 1))
    }

    /// The memory that is needed beside the stored subbands. A subband is held as samples, and as up to two sets of
    /// spectra, each of twice that size.
    pub fn working(&self, threads: usize) -> u64 {
        let cutting = self.cutters(threads) as u64 * self.cutter;
        let searching = 5 * self.subband + threads as u64 * self.confirmer;
        self.design + cutting.max(searching) + self.maps + SERIES_BYTES
    }

    /// The passes that this many subbands of one channel take.
    pub fn passes(&self, subbands: usize, budget: Budget) -> Passes {
        let within = |bytes: u64, place: Place| {
            let at_once = ((bytes / self.subband) as usize).max(1);
            Passes { count: subbands.div_ceil(at_once), place }
        };
        let on_device = within(budget.device_bytes, Place::Device);
        let in_memory = within(budget.host_bytes.saturating_sub(self.working(budget.threads)), Place::Memory);
        if budget.device_bytes >= self.subband && on_device.count <= MAX_PASSES {
            on_device
        } else if in_memory.count > MAX_PASSES && budget.may_use_file {
            within(MAX_FILE_BYTES, Place::File)
        } else {
            in_memory
        }
    }
}
