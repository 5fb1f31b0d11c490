//! Keeps a group of subbands. They arrive a chunk of time at once, and leave a subband at once.

use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};

use bytemuck::{cast_slice, cast_slice_mut};

use super::chunk_samples;
use crate::compute::opencl::Device;
use crate::compute::opencl::buffer::Buffer;
use crate::compute::opencl::queue::Queue;
use crate::error::Error;
use crate::tones::grid::Grid;
use crate::tones::memory::Place;
use crate::tones::samples::{Sample, checksum};

const MAX_PAGE_BYTES: usize = 1 << 30;

/// The layout is `[page][polarisation][chunk][subband in the page][sample]`. Only a device has more than one page,
/// because its buffers are limited in size.
pub(in crate::tones) struct Store {
    grid: Grid,
    place: Place,
    /// The subbands that it has room for, and those in each page.
    capacity: usize,
    per_page: usize,
    medium: Medium,
    checksums: Vec<u32>,
}

enum Medium {
    Host(Box<dyn Storage>),
    Device(Box<Queue>, Vec<Buffer<Sample>>),
}

trait Storage: Read + Write + Seek + Send {}
impl<T: Read + Write + Seek + Send> Storage for T {}

/// A subband in a page on a device.
#[derive(Clone, Copy)]
pub(in crate::tones) struct Resident<'a> {
    pub page: &'a Buffer<Sample>,
    pub first: usize,
    /// The samples from one of its chunks to the next.
    pub stride: usize,
}

impl Store {
    /// `device` is needed only for [`Place::Device`].
    pub fn new(grid: Grid, capacity: usize, place: Place, device: Option<&Device>) -> Result<Self, Error> {
        let each = grid.polarisations * grid.samples().next_multiple_of(chunk_samples(&grid));
        let each_bytes = each * size_of::<Sample>();
        let (per_page, medium) = match (place, device) {
            (Place::Device, Some(device)) => {
                let most = (device.limits.buffer_bytes.min(MAX_PAGE_BYTES) / each_bytes).max(1);
                let count = capacity.div_ceil(most);
                let per_page = capacity.div_ceil(count);
                let pages =
                    (0..count).map(|_| Buffer::new(device, per_page * each)).collect::<Result<_, _>>()?;
                (per_page, Medium::Device(Box::new(Queue::new(device)?), pages))
            }
            (Place::File, _) => {
                let file =
                    temporary_file(capacity as u64 * each_bytes as u64).map_err(in_temporary_folder)?;
                (capacity, Medium::Host(Box::new(file)))
            }
            _ => (capacity, Medium::Host(Box::new(Cursor::new(vec![0; capacity * each_bytes])))),
        };
        Ok(Self { grid, place, capacity, per_page, medium, checksums: vec![0; capacity] })
    }

    /// Empties it for another group, or gives `None` if it does not suit that.
    pub fn reused(mut self, grid: Grid, count: usize, place: Place) -> Option<Self> {
        self.checksums.fill(0);
        ((self.grid, self.place) == (grid, place) && count <= self.capacity).then_some(self)
    }

    /// Stores `samples[subband][sample]`, with each subband's checksum. Chunks are counted through all polarisations.
    pub fn put(&mut self, chunk: usize, samples: &[Sample], checksums: &[u32]) -> Result<(), Error> {
        self.checksums.iter_mut().zip(checksums).for_each(|(sum, part)| *sum = sum.wrapping_add(*part));
        let stride = self.stride();
        match &mut self.medium {
            Medium::Host(storage) => seek(storage, chunk * stride)
                .and_then(|_| storage.write_all(cast_slice(samples)))
                .map_err(in_temporary_folder),
            Medium::Device(queue, pages) => pages
                .iter_mut()
                .zip(samples.chunks(stride))
                .try_for_each(|(page, samples)| queue.write_at(page, chunk * stride, samples)),
        }
    }

    /// Fills `samples` with those of the group's subband `index`.
    pub fn fetch(&mut self, index: usize, samples: &mut Vec<Sample>) -> Result<(), Error> {
        let (Self { grid, per_page, .. }, stride) = (&*self, self.stride());
        let (length, chunk, page) = (grid.samples(), chunk_samples(grid), index / per_page);
        let positions = (index % per_page * chunk..).step_by(stride);
        samples.resize(grid.polarisations * length, Sample::default());
        for (piece, at) in samples.chunks_mut(length).flat_map(|all| all.chunks_mut(chunk)).zip(positions) {
            match &mut self.medium {
                Medium::Host(storage) => seek(storage, at)
                    .and_then(|_| storage.read_exact(cast_slice_mut(piece)))
                    .map_err(in_temporary_folder)?,
                Medium::Device(queue, pages) => queue.read_at(pages[page].input(), at, piece)?,
            }
        }
        if self.place == Place::Device && checksum(samples) != self.checksums[index] {
            return Err(Error::WrongAnswer(
                "a subband's samples have changed in the device's memory".to_owned(),
            ));
        }
        Ok(())
    }

    /// Where a subband is, if it is on a device.
    pub fn resident(&self, index: usize) -> Option<Resident<'_>> {
        let Medium::Device(_, pages) = &self.medium else { return None };
        let first = index % self.per_page * chunk_samples(&self.grid);
        Some(Resident { page: &pages[index / self.per_page], first, stride: self.stride() })
    }

    fn stride(&self) -> usize {
        self.per_page * chunk_samples(&self.grid)
    }
}

fn seek(storage: &mut Box<dyn Storage>, sample: usize) -> io::Result<u64> {
    storage.seek(SeekFrom::Start(sample as u64 * size_of::<Sample>() as u64))
}

/// A file that goes when it is closed. Where the system can, it says at once if there is no room.
pub(in crate::tones) fn temporary_file(bytes: u64) -> io::Result<std::fs::File> {
    let file = tempfile::tempfile()?;
    #[cfg(target_os = "linux")]
    {
        let room = rustix::fs::fstatvfs(&file)?;
        if room.f_bavail.saturating_mul(room.f_frsize) < bytes {
            return Err(io::ErrorKind::StorageFull.into());
        }
    }
    file.set_len(bytes).map(|()| file)
}

fn in_temporary_folder(source: io::Error) -> Error {
    Error::Write { path: tempfile::env::temp_dir(), source }
}
