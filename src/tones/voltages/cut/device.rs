//! Feeds a device with a channel's chunks. The host's threads only read, straight into memory that the device copies from.

use bytemuck::Zeroable;
use num_complex::Complex32;
use rayon::ThreadPool;

use super::group::Cut;
use super::launches::{DeviceDesign, Launches, SLOTS, Sizes};
use super::notes::{Activity, Notes};
use super::relay::relay;
use crate::band::HOP;
use crate::band::losses::LossSigns;
use crate::band::steadiness::{GROUP, Moments};
use crate::compute::opencl::Device;
use crate::compute::opencl::staging::Staging;
use crate::error::Error;
use crate::tones::voltages::store::Store;
use crate::tones::watch::Watch;

/// A device's FFTs are a few times less exact than the host's. So it cuts no channel whose mean power is over this many times
/// its lowest noise.
const HIGHEST_CONTRAST: f32 = 1e4;
/// What the buffers that are read into may take together. No more readers than this gain anything.
const STAGING_BYTES: usize = 128 << 20;
const MOST_READERS: usize = 8;

pub(in crate::tones::voltages) struct DeviceCutter<'a> {
    device: &'a Device,
    launches: Launches,
    stagings: Vec<Staging>,
}

impl<'a> DeviceCutter<'a> {
    /// It builds its kernels on the current pool's threads.
    pub fn new(device: &'a Device, sizes: Sizes) -> Result<Self, Error> {
        Ok(Self { device, launches: Launches::new(device, sizes)?, stagings: Vec::new() })
    }

    /// Cuts the whole chunks that have no losses into a store on this device, and gives `take` the index and the notes of each.
    pub(super) fn cut_all(
        &mut self,
        cut: &Cut,
        store: &Store,
        pool: &ThreadPool,
        watch: &Watch,
        mut take: impl FnMut(usize, Notes) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let reader = cut.reader(0);
        if reader.is_upside_down() || cut.designs.iter().any(|design| design.contrast() > HIGHEST_CONTRAST) {
            return Ok(());
        }
        let Self { device, launches, stagings } = self;
        let sizes = launches.sizes;
        let polarisations = cut.designs.len();
        let designs: Vec<DeviceDesign> =
            (0..polarisations).map(|own| DeviceDesign::new(device, cut, own)).collect::<Result<_, _>>()?;
        let time_bytes = reader.byte_code().map(|code| code.time_bytes);
        let sample_bytes = sizes.samples * size_of::<Complex32>();
        let staged_bytes = time_bytes.map_or(polarisations * sample_bytes, |bytes| bytes * sizes.samples);

        let whole_chunks = cut.geometry.grid.samples() / cut.geometry.chunk_samples();
        let is_recorded = |&time: &usize| reader.has_all(cut.first_channel_sample(time), sizes.samples);
        let times: Vec<usize> = (0..whole_chunks).filter(is_recorded).collect();
        let readers =
            (STAGING_BYTES / staged_bytes).clamp(1, MOST_READERS).min(pool.current_num_threads() + 1);
        while stagings.len() < readers.min(times.len()) {
            stagings.push(watch.time("set up", || Staging::new(device, staged_bytes))?);
        }

        let read = |staging: &mut Staging, time: usize| {
            let start = cut.first_channel_sample(time);
            watch.time("read", || match time_bytes {
                Some(_) => cut.reader(0).read_bytes(start as u64, staging.bytes()),
                None => (0..).zip(staging.bytes().chunks_mut(sample_bytes)).try_for_each(
                    |(polarisation, bytes)| {
                        cut.reader(polarisation).read(start, bytemuck::cast_slice_mut(bytes))
                    },
                ),
            })
        };
        launches.queue.times_all = watch.profiled(|profile| profile.is_on());
        let mut in_slots = Vec::new();
        let mut times_left = times.len();
        relay(pool, stagings, &times, read, |staging, time, ()| {
            if in_slots.is_empty() {
                launches
                    .queue
                    .write(&mut launches.signs, &vec![LossSigns::zeroed(); SLOTS * sizes.blocks])?;
            }
            if time_bytes.is_some() {
                watch.time("upload", || launches.queue.write(&mut launches.bytes, staging.bytes()))?;
            }
            for (polarisation, design) in designs.iter().enumerate() {
                if time_bytes.is_none() {
                    let samples =
                        bytemuck::cast_slice(&staging.bytes()[polarisation * sample_bytes..][..sample_bytes]);
                    watch.time("upload", || launches.queue.write(&mut launches.samples, samples))?;
                }
                let index = polarisation * cut.chunks_in_polarisation() + time;
                launches.cut(cut, index, design, store, in_slots.len())?;
                in_slots.push(index);
            }
            times_left -= 1;
            if in_slots.len() + polarisations > SLOTS || times_left == 0 {
                watch.profiled(|profile| launches.queue.wait(profile))?;
                read_notes(launches, cut, &std::mem::take(&mut in_slots), &mut take)?;
            }
            watch.check()
        })
    }
}

/// Gives `take` the notes of those of the chunks in the slots that show no sign of a loss.
fn read_notes(
    Launches { queue, sizes, signs, notes, .. }: &Launches,
    cut: &Cut,
    in_slots: &[usize],
    take: &mut impl FnMut(usize, Notes) -> Result<(), Error>,
) -> Result<(), Error> {
    let subbands = cut.group.subbands.len();
    let signs = queue.read(signs.input(), in_slots.len() * sizes.blocks)?;
    let of_blocks = queue.read(notes.input(), in_slots.len() * sizes.blocks * subbands)?;
    let of_chunks = signs.chunks(sizes.blocks).zip(of_blocks.chunks(sizes.blocks * subbands));
    for (&index, (signs, of_blocks)) in in_slots.iter().zip(of_chunks) {
        let rules = &cut.designs[cut.chunk(index).polarisation].cleaning.rules;
        if signs.iter().any(|signs| rules.may_find_any(signs)) {
            continue;
        }
        let mut notes = Notes::blank(subbands, cut.geometry.chunk_samples());
        for (block, subband) in of_blocks.iter().zip((0..subbands).cycle()) {
            let moments = Moments::of_sums(HOP / GROUP, block.powers.into(), block.squared_powers.into());
            notes.add_block(
                subband,
                Activity { moments, peak: block.peak },
                block.checksum,
                block.clipped.into(),
            );
        }
        take(index, notes)?;
    }
    Ok(())
}
