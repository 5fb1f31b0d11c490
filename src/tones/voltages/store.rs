//! Keeps a group of subbands. They arrive a chunk of time at once, and leave a subband at once.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use bytemuck::{cast_slice, cast_slice_mut};

use super::memory::Place;
use super::samples::{Sample, checksum};
use crate::compute::cpu::large_buffer;
use crate::compute::opencl::Device;
use crate::compute::opencl::buffer::Buffer;
use crate::compute::opencl::queue::Queue;
use crate::compute::threads::lock;
use crate::error::Error;
use crate::tones::geometry::Geometry;

const MAX_PAGE_BYTES: usize = 1 << 30;

/// The layout is `[page][polarisation][chunk][subband in the page][sample]`. Only a device has more than one page,
/// because its buffers are limited in size.
pub(super) struct Store {
    pub geometry: Geometry,
    place: Place,
    subbands_in_page: usize,
    medium: Medium,
    /// One for each subband that it has room for.
    checksums: Vec<u32>,
}

enum Medium {
    Memory(Vec<Sample>),
    File { file: Mutex<File>, folder: PathBuf },
    Device { queue: Box<Mutex<Queue>>, pages: Vec<Buffer<Sample>> },
}

/// A subband in a page on a device.
#[derive(Clone, Copy)]
pub(super) struct Resident<'a> {
    pub page: &'a Buffer<Sample>,
    pub first: usize,
    /// The samples from one of its chunks to the next.
    pub stride: usize,
}

impl Store {
    /// It has room for `capacity` subbands. [`Place::Device`] needs the device, and [`Place::File`] the folder.
    pub fn new(
        geometry: Geometry,
        capacity: usize,
        place: Place,
        device: Option<&Device>,
        folder: Option<&Path>,
    ) -> Result<Self, Error> {
        let subband_samples = geometry.grid.polarisations * geometry.stored_samples();
        let subband_bytes = subband_samples * size_of::<Sample>();
        let mut subbands_in_page = capacity;
        let medium = if let (Place::Device, Some(device)) = (place, device) {
            let most_in_page = (device.limits.buffer_bytes.min(MAX_PAGE_BYTES) / subband_bytes).max(1);
            let count = capacity.div_ceil(most_in_page);
            subbands_in_page = capacity.div_ceil(count);
            let pages = (0..count).map(|_| Buffer::new(device, subbands_in_page * subband_samples));
            Medium::Device {
                pages: pages.collect::<Result<_, _>>()?,
                queue: Box::new(Queue::new(device)?.into()),
            }
        } else if let (Place::File, Some(folder)) = (place, folder) {
            let file = temporary_file(folder, capacity as u64 * subband_bytes as u64);
            Medium::File {
                file: file.map_err(|error| in_folder(folder, error))?.into(),
                folder: folder.to_owned(),
            }
        } else {
            Medium::Memory(large_buffer(capacity * subband_samples))
        };
        Ok(Self { geometry, place, subbands_in_page, medium, checksums: vec![0; capacity] })
    }

    /// Empties it for another group, or gives `None` if it does not suit that.
    pub fn reused(mut self, geometry: Geometry, subbands: usize, place: Place) -> Option<Self> {
        self.checksums.fill(0);
        let suits = self.geometry == geometry && self.place == place && subbands <= self.checksums.len();
        suits.then_some(self)
    }

    /// Takes one chunk's `samples[subband][sample]`. Chunks are counted through all polarisations, and the last one of each may
    /// not be full.
    pub fn put(&mut self, index: usize, samples: &[Sample]) -> Result<(), Error> {
        let stride = self.stride();
        for (page, samples) in samples.chunks(stride).enumerate() {
            self.medium.write(page, index * stride, samples)?;
        }
        Ok(())
    }

    /// Gives this many of a chunk's samples back.
    pub fn chunk(&self, index: usize, count: usize) -> Result<Vec<Sample>, Error> {
        let stride = self.stride();
        let mut samples = bytemuck::zeroed_vec(count);
        for (page, samples) in samples.chunks_mut(stride).enumerate() {
            self.medium.read(page, index * stride, samples)?;
        }
        Ok(samples)
    }

    /// Takes in the checksums of one polarisation of each subband.
    pub fn add_checksums(&mut self, checksums: &[u32]) {
        for (sum, piece) in self.checksums.iter_mut().zip(checksums) {
            *sum = sum.wrapping_add(*piece);
        }
    }

    /// The pages on a device that hold this many subbands: which each holds, and where the first of those is.
    pub fn pages(&self, subbands: usize) -> impl Iterator<Item = (Range<usize>, Resident<'_>)> {
        let firsts = (0..subbands).step_by(self.subbands_in_page);
        firsts.filter_map(move |first| {
            Some((first..subbands.min(first + self.subbands_in_page), self.resident(first)?))
        })
    }

    /// Fills `samples` with those of the group's subband `index`.
    pub fn fetch(&self, index: usize, samples: &mut Vec<Sample>) -> Result<(), Error> {
        let grid = self.geometry.grid;
        let chunk_samples = self.geometry.chunk_samples();
        if samples.len() != grid.polarisations * grid.samples() {
            *samples = large_buffer(grid.polarisations * grid.samples());
        }
        let pieces = samples.chunks_mut(grid.samples()).flat_map(|all| all.chunks_mut(chunk_samples));
        let positions = (self.first_sample(index)..).step_by(self.stride());
        for (piece, at) in pieces.zip(positions) {
            self.medium.read(index / self.subbands_in_page, at, piece)?;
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
        let Medium::Device { pages, .. } = &self.medium else { return None };
        let page = &pages[index / self.subbands_in_page];
        Some(Resident { page, first: self.first_sample(index), stride: self.stride() })
    }

    /// Where a subband starts in its page.
    fn first_sample(&self, index: usize) -> usize {
        index % self.subbands_in_page * self.geometry.chunk_samples()
    }

    fn stride(&self) -> usize {
        self.subbands_in_page * self.geometry.chunk_samples()
    }
}

impl Medium {
    fn write(&mut self, page: usize, at: usize, samples: &[Sample]) -> Result<(), Error> {
        match self {
            Self::Memory(all) => all[at..][..samples.len()].copy_from_slice(samples),
            Self::File { file, folder } => {
                let mut file = lock(file);
                let written = seek(&mut file, at).and_then(|_| file.write_all(cast_slice(samples)));
                written.map_err(|error| in_folder(folder, error))?;
            }
            Self::Device { queue, pages } => lock(queue).write_at(&mut pages[page], at, samples)?,
        }
        Ok(())
    }

    fn read(&self, page: usize, at: usize, samples: &mut [Sample]) -> Result<(), Error> {
        match self {
            Self::Memory(all) => samples.copy_from_slice(&all[at..][..samples.len()]),
            Self::File { file, folder } => {
                let mut file = lock(file);
                let read = seek(&mut file, at).and_then(|_| file.read_exact(cast_slice_mut(samples)));
                read.map_err(|error| in_folder(folder, error))?;
            }
            Self::Device { queue, pages } => lock(queue).read_at(pages[page].input(), at, samples)?,
        }
        Ok(())
    }
}

fn seek(file: &mut File, sample: usize) -> io::Result<u64> {
    file.seek(SeekFrom::Start(sample as u64 * size_of::<Sample>() as u64))
}

/// A file that goes when it is closed. Where the system can, it says at once if there is no room.
pub(super) fn temporary_file(folder: &Path, bytes: u64) -> io::Result<File> {
    let file = tempfile::tempfile_in(folder)?;
    #[cfg(target_os = "linux")]
    {
        let room = rustix::fs::fstatvfs(&file)?;
        if room.f_bavail.saturating_mul(room.f_frsize) < bytes {
            return Err(io::ErrorKind::StorageFull.into());
        }
    }
    file.set_len(bytes)?;
    Ok(file)
}

fn in_folder(folder: &Path, source: io::Error) -> Error {
    Error::Write { path: folder.to_owned(), source }
}
