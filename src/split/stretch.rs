//! Takes one stretch of one channel through the filter bank, and makes its workunits.
//!
//! The bank gives all subbands at one time, and a workunit is all times of one subband. They are
//! transposed in the *spool*. When workunits go to files, the spool is a temporary file, so that memory
//! does not grow with the recording.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use fearless_simd::Level;

use super::header::{self, NewHeader};
use super::remarks::Remarks;
use super::requantise::{MAX_CARRIERS_IN_FEW_BITS, Requantiser};
use super::schedule::{Cut, Schedule};
use crate::band::bank::Bank;
use crate::band::design::Purpose;
use crate::band::filter::Filter;
use crate::compute::noise::QuickNoise;
use crate::error::Error;
use crate::formats::recording::reader::Reader;

/// About this many bytes are gathered before they go to the spool.
const BATCH_BYTES: usize = 1 << 25;

pub(super) struct Cutter<'a, Storage> {
    schedule: &'a Schedule<'a>,
    bank: Bank,
    spool: Spool<'a, Storage>,
    pub remarks: Remarks,
}

/// `[subband that is kept][byte of its payload]`
struct Spool<'a, Storage> {
    storage: Storage,
    /// Where it is, for errors to name.
    folder: &'a Path,
}

/// The payload of one workunit, while it is being made.
struct Payload {
    requantiser: Requantiser,
    /// Where in the spool the `pending` bytes go.
    position: u64,
    pending: Vec<u8>,
}

impl<'a, Storage: Read + Write + Seek> Cutter<'a, Storage> {
    pub fn new(schedule: &'a Schedule, storage: Storage, folder: &'a Path) -> Self {
        let bank = Bank::new(schedule.subbands, Level::new());
        let spool = Spool { storage, folder };
        Self { schedule, bank, spool, remarks: Remarks::default() }
    }

    /// Gives each workunit's header and payload to `store`. `check_cancel` is given the fraction done.
    pub fn cut(
        &mut self,
        cut: &Cut,
        check_cancel: &dyn Fn(f64) -> Result<(), Error>,
        store: &mut impl FnMut(NewHeader, &[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let samples = self.schedule.stretches[cut.stretch].samples;
        let payloads = self.fill_spool(cut, &|share| check_cancel(0.9 * share))?;
        for (index, (subband, payload)) in cut.subbands.clone().zip(payloads).enumerate() {
            check_cancel(0.9 + 0.1 * index as f64 / cut.subbands.len() as f64)?;
            let bits = payload.requantiser.bits_per_sample;
            let mut bytes = vec![0; samples * bits / 8];
            self.spool.at(payload.position - bytes.len() as u64, |storage| storage.read_exact(&mut bytes))?;
            store(header::template(self.schedule, cut, subband, bits), &bytes)?;
        }
        Ok(())
    }

    fn fill_spool(
        &mut self,
        cut: &Cut,
        check_cancel: &dyn Fn(f64) -> Result<(), Error>,
    ) -> Result<Vec<Payload>, Error> {
        let schedule = self.schedule;
        let stretch = &self.schedule.stretches[cut.stretch];
        let reader = || Reader::new(schedule.recording, stretch.segment, cut.channel, cut.polarisation);
        let span = stretch.first..stretch.first + stretch.samples as u64;
        // Made-up noise that was the same in two workunits would give them the same false hits.
        let time_jd = schedule.beam.at(stretch.segment.offset_s).time_jd;
        let place = [
            time_jd.to_bits(),
            schedule.channel_hz(stretch, cut.channel).to_bits(),
            stretch.first,
            cut.polarisation as u64,
        ];
        let seed = place.into_iter().fold(0u64, |seed, part| seed.rotate_left(17) ^ part);
        let wanted = || cut.subbands.clone();
        let design =
            self.bank.design(reader(), &span, wanted(), Purpose::WORKUNITS, &|| check_cancel(0.0))?;
        self.remarks.bank.add_design(
            schedule.recording,
            &design,
            wanted(),
            schedule.channel_hz(stretch, cut.channel),
        );
        let mut pass = self.bank.start(reader(), &design, span, wanted(), seed)?;
        let mut payloads = Vec::new();
        let mut position = 0;
        for subband in wanted() {
            let filter = design.filter(subband);
            let requantiser = Requantiser::new(
                bits_for(schedule, filter),
                filter.carrier_power,
                QuickNoise::new(!seed, subband as u64),
            );
            self.remarks.add_workunit(filter, &requantiser);
            let length = (stretch.samples * requantiser.bits_per_sample / 8) as u64;
            payloads.push(Payload { requantiser, position, pending: Vec::new() });
            position += length;
        }
        let mut done = 0;
        let mut spooled = 0;
        while done < stretch.samples {
            done += pass.next_block(|index, block| {
                let Payload { requantiser, pending, .. } = &mut payloads[index];
                requantiser.append(&block.samples[block.new], pending);
            })?;
            if (done - spooled) * payloads.len() >= BATCH_BYTES || done == stretch.samples {
                payloads.iter_mut().try_for_each(|payload| self.spool.take(payload))?;
                spooled = done;
            }
            check_cancel(done as f64 / stretch.samples as f64)?;
        }
        self.remarks.bank.add_span(&design, stretch.samples, pass.lost_samples);
        Ok(payloads)
    }
}

fn bits_for(schedule: &Schedule, filter: &Filter) -> usize {
    let options = schedule.options;
    let needs_more = options.more_bits_for_carriers && filter.carrier_power > MAX_CARRIERS_IN_FEW_BITS;
    if needs_more && options.bits_per_sample == 4 { 8 } else { options.bits_per_sample }
}

impl<Storage: Write + Seek> Spool<'_, Storage> {
    fn take(&mut self, payload: &mut Payload) -> Result<(), Error> {
        self.at(payload.position, |storage| storage.write_all(&payload.pending))?;
        payload.position += payload.pending.len() as u64;
        payload.pending.clear();
        Ok(())
    }

    fn at(
        &mut self,
        position: u64,
        action: impl FnOnce(&mut Storage) -> io::Result<()>,
    ) -> Result<(), Error> {
        let done = self.storage.seek(SeekFrom::Start(position)).and_then(|_| action(&mut self.storage));
        done.map_err(|source| Error::Write { path: self.folder.to_owned(), source })
    }
}
