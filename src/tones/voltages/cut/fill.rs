//! Fills a store with a group's chunks, and checks some of a device's against the host's.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::ThreadPool;

use super::device::DeviceCutter;
use super::group::Cut;
use super::host::HostCutter;
use super::notes::{Learnt, Notes};
use super::relay::relay;
use crate::error::Error;
use crate::tones::voltages::gains::TimeGain;
use crate::tones::voltages::memory::Needs;
use crate::tones::voltages::samples::Sample;
use crate::tones::voltages::store::Store;
use crate::tones::watch::Watch;

/// The host cuts a device's first chunk of each group again, and then one in this many. It is odd, so that they are of both
/// polarisations.
const CHUNKS_PER_CHECK: usize = 255;

pub(in crate::tones::voltages) struct Filler<'a> {
    cut: &'a Cut<'a>,
    pool: &'a ThreadPool,
    watch: &'a Watch<'a>,
    /// What one chunk counts as, of the whole search.
    progress: f64,
    /// One for each polarisation.
    notes: Vec<Notes>,
    /// One for each chunk.
    is_done: Vec<bool>,
    /// A device's notes of the chunks that the host is to cut again.
    to_check: BTreeMap<usize, Notes>,
}

impl<'a> Filler<'a> {
    /// All of it counts as `progress` of the whole search.
    pub fn new(cut: &'a Cut, pool: &'a ThreadPool, watch: &'a Watch, progress: f64) -> Self {
        let grid = &cut.geometry.grid;
        let chunks = grid.polarisations * cut.chunks_in_polarisation();
        let notes = vec![Notes::blank(cut.group.subbands.len(), grid.samples()); grid.polarisations];
        Self {
            cut,
            pool,
            watch,
            progress: progress / chunks as f64,
            notes,
            is_done: vec![false; chunks],
            to_check: BTreeMap::new(),
        }
    }

    /// Has a device cut what it can, into a store of its own.
    pub fn cut_on_device(&mut self, store: &Store, device: &mut DeviceCutter) -> Result<(), Error> {
        let Self { cut, pool, watch, .. } = *self;
        device.cut_all(cut, store, pool, watch, |index, notes| {
            // The host's samples are the ones that are kept, so the choice must not depend on the order in which chunks come.
            self.to_check.insert(index, notes);
            let spared =
                self.to_check.keys().skip(1).copied().find(|index| !index.is_multiple_of(CHUNKS_PER_CHECK));
            match spared.and_then(|index| self.to_check.remove_entry(&index)) {
                Some((index, notes)) => self.accept(index, &notes),
                None => Ok(()),
            }
        })
    }

    /// The host cuts the chunks that are left. Gives what has been learnt of each polarisation.
    pub fn fill_store(mut self, store: &mut Store) -> Result<Vec<Learnt>, Error> {
        let to_check = std::mem::take(&mut self.to_check);
        self.cut_the_rest(|index, samples, notes| {
            if let Some(devices_notes) = to_check.get(&index) {
                check(&store.chunk(index, samples.len())?, devices_notes, samples, notes)?;
            }
            store.put(index, samples)
        })?;
        self.notes.iter().for_each(|notes| store.add_checksums(&notes.checksums));
        Ok(self.learnt())
    }

    /// The host cuts every chunk, and gives `put` its index and its `samples[subband][sample]`, in any order.
    pub fn fill_with(mut self, mut put: impl FnMut(usize, &[Sample])) -> Result<Vec<Learnt>, Error> {
        self.cut_the_rest(|index, samples, _| {
            put(index, samples);
            Ok(())
        })?;
        Ok(self.learnt())
    }

    /// On the host.
    fn cut_the_rest(
        &mut self,
        mut put: impl FnMut(usize, &[Sample], &Notes) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Self { cut, pool, watch, .. } = *self;
        let left: Vec<usize> = (0..self.is_done.len()).filter(|&index| !self.is_done[index]).collect();
        let count = Needs::of(&cut.geometry).cutters(pool.current_num_threads()).min(left.len());
        let mut cutters: Vec<HostCutter> = (0..count).map(|_| HostCutter::new(cut)).collect();
        let make = |cutter: &mut HostCutter, index| watch.time("cut", || cutter.make(cut, index));
        relay(pool, &mut cutters, &left, make, |cutter, index, notes| {
            watch.time("store", || put(index, &cutter.samples, &notes))?;
            self.accept(index, &notes)
        })
    }

    fn accept(&mut self, index: usize, notes: &Notes) -> Result<(), Error> {
        let chunks = self.cut.chunks_in_polarisation();
        self.notes[index / chunks].add_chunk(index % chunks * self.cut.geometry.chunk_samples(), notes);
        self.is_done[index] = true;
        self.watch.advance(self.progress)
    }

    fn learnt(self) -> Vec<Learnt> {
        let Cut { plan, group, geometry, .. } = self.cut;
        let recorded = plan.integrations[group.integration].recorded;
        let learnt = |Notes { repairs, amplitudes, activities, .. }| Learnt {
            repairs,
            over_time: Arc::new(TimeGain::new(&geometry.grid, amplitudes, recorded)),
            activities,
        };
        self.notes.into_iter().map(learnt).collect()
    }
}

/// Fails unless only rounding parts a device's chunk from the host's.
pub(super) fn check(
    samples: &[Sample],
    notes: &Notes,
    right_samples: &[Sample],
    right_notes: &Notes,
) -> Result<(), Error> {
    /// The noise has an amplitude of 45.
    const TOLERANCE: u16 = 2;
    let [parts, right_parts] = [samples, right_samples].map(bytemuck::cast_slice::<_, i16>);
    let error = parts.iter().zip(right_parts).map(|(&own, &right)| own.abs_diff(right)).fold(0, u16::max);
    if error > TOLERANCE {
        return Err(Error::WrongAnswer(format!("a sample that it has cut is off by {error}")));
    }
    if !notes.activities.iter().zip(&right_notes.activities).all(|(own, right)| own.is_like(right)) {
        return Err(Error::WrongAnswer("it has cut a subband, but mismeasured its power".to_owned()));
    }
    Ok(())
}
