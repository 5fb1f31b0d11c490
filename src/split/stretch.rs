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
use super::schedule::{Cut, Schedule, Stretch};
use crate::band::bank::Bank;
use crate::band::design::{Design, Purpose};
use crate::band::filter::Filter;
use crate::band::pass::Pass;
use crate::compute::noise::QuickNoise;
use crate::compute::threads::{Crew, thread_count};
use crate::error::Error;
use crate::formats::recording::reader::Reader;

/// About this many bytes are gathered before they go to the spool.
const BATCH_BYTES: usize = 1 << 25;
/// About this share of a cut's time goes to filtering, and this to storing its workunits.
const FILTERING_SHARE: f64 = 0.9;
const STORING_SHARE: f64 = 0.1;

/// Makes the workunits of one cut after another.
pub(super) struct Cutter<'a, Storage> {
    schedule: &'a Schedule,
    crew: Crew,
    bank: Bank,
    spool: Spool<'a, Storage>,
    pub remarks: Remarks,
}

/// Holds the payloads of one cut: `[subband that is kept][byte of its payload]`.
struct Spool<'a, Storage> {
    storage: Storage,
    /// Where the storage is, for errors to name.
    folder: &'a Path,
}

/// The payload of one workunit, while it is being made.
struct Payload {
    subband: usize,
    requantiser: Requantiser,
    /// Where in the spool the `pending` bytes go.
    position: u64,
    pending: Vec<u8>,
}

impl<'a, Storage: Read + Write + Seek> Cutter<'a, Storage> {
    pub fn new(schedule: &'a Schedule, storage: Storage, folder: &'a Path) -> Result<Self, Error> {
        let crew = Crew::new(thread_count(schedule.options.threads).min(schedule.subbands.count))?;
        let bank = Bank::new(schedule.subbands, Level::new(), crew.clone());
        let spool = Spool { storage, folder };
        Ok(Self { schedule, crew, bank, spool, remarks: Remarks::default() })
    }

    /// Gives each workunit's header and payload to `store`, and returns what that gives. `check_cancel` is given the
    /// fraction done.
    pub fn cut<Stored: Send>(
        &mut self,
        cut: &Cut,
        check_cancel: &dyn Fn(f64) -> Result<(), Error>,
        store: &(impl Fn(NewHeader, &[u8]) -> Result<Stored, Error> + Sync),
    ) -> Result<Vec<Stored>, Error> {
        let samples = self.schedule.stretches[cut.stretch].samples;
        let payloads = self.fill_spool(cut, &|share| check_cancel(FILTERING_SHARE * share))?;
        let mut stored = Vec::new();
        for batch in payloads.chunks(self.crew.threads()) {
            check_cancel(FILTERING_SHARE + STORING_SHARE * stored.len() as f64 / payloads.len() as f64)?;
            let mut workunits = Vec::new();
            for payload in batch {
                let bits = payload.requantiser.bits_per_sample;
                let mut bytes = vec![0; samples * bits / 8];
                self.spool
                    .at(payload.position - bytes.len() as u64, |storage| storage.read_exact(&mut bytes))?;
                workunits.push((header::for_subband(self.schedule, cut, payload.subband, bits), bytes));
            }
            for outcome in self.crew.map(workunits.into_iter(), |(header, bytes)| store(header, &bytes)) {
                stored.push(outcome?);
            }
        }
        Ok(stored)
    }

    /// Filters and requantises all of a cut's samples. Each payload's position is then at its end.
    fn fill_spool(
        &mut self,
        cut: &Cut,
        check_cancel: &dyn Fn(f64) -> Result<(), Error>,
    ) -> Result<Vec<Payload>, Error> {
        let schedule = self.schedule;
        let stretch = &schedule.stretches[cut.stretch];
        let reader =
            || Reader::new(&schedule.recording, schedule.segment(stretch), cut.channel, cut.polarisation);
        let span = stretch.first..stretch.first + stretch.samples as u64;
        let wanted = || cut.subbands.clone();
        let design =
            self.bank.design(reader(), &span, wanted(), Purpose::WORKUNITS, &|| check_cancel(0.0))?;
        let channel_hz = schedule.channel_hz(stretch, cut.channel);
        self.remarks.bank.add_design(&schedule.recording, &design, wanted(), channel_hz);
        let seed = noise_seed(schedule, stretch, cut);
        let mut payloads = self.empty_payloads(cut, &design, seed);
        let mut pass = Pass::new(&mut self.bank, reader(), &design, span, wanted(), seed);
        let mut done = 0;
        let mut spooled = 0;
        while done < stretch.samples {
            done += pass.advance(&mut payloads, |payload, block| {
                payload.requantiser.append(&block.samples[block.new], &mut payload.pending);
            })?;
            if (done - spooled) * payloads.len() >= BATCH_BYTES || done == stretch.samples {
                for payload in &mut payloads {
                    self.spool.take(payload)?;
                }
                spooled = done;
            }
            check_cancel(done as f64 / stretch.samples as f64)?;
        }
        self.remarks.bank.add_span(&design, stretch.samples, pass.lost_samples);
        Ok(payloads)
    }

    /// A payload for each of a cut's subbands, with its requantiser and its place in the spool.
    fn empty_payloads(&mut self, cut: &Cut, design: &Design, seed: u64) -> Vec<Payload> {
        let samples = self.schedule.stretches[cut.stretch].samples;
        let mut payloads = Vec::new();
        let mut position = 0;
        for subband in cut.subbands.clone() {
            let filter = design.filter(subband);
            let bits = bits_for(self.schedule, filter);
            let dither = QuickNoise::new(!seed, subband as u64);
            let requantiser = Requantiser::new(bits, filter.carrier_power, dither);
            self.remarks.add_workunit(filter, &requantiser);
            payloads.push(Payload { subband, requantiser, position, pending: Vec::new() });
            position += (samples * bits / 8) as u64;
        }
        payloads
    }
}

/// A seed that differs from cut to cut. Made-up noise that was the same in two workunits would give them the same
/// false hits.
fn noise_seed(schedule: &Schedule, stretch: &Stretch, cut: &Cut) -> u64 {
    let time_jd = schedule.beam.at(schedule.segment(stretch).offset_s).time_jd;
    let channel_hz = schedule.channel_hz(stretch, cut.channel);
    let words = [time_jd.to_bits(), channel_hz.to_bits(), stretch.first, cut.polarisation as u64];
    words.into_iter().fold(0, |seed, word| seed.rotate_left(17) ^ word)
}

fn bits_for(schedule: &Schedule, filter: &Filter) -> usize {
    let options = &schedule.options;
    let needs_more = options.more_bits_for_carriers && filter.carrier_power > MAX_CARRIERS_IN_FEW_BITS;
    if needs_more && options.bits_per_sample == 4 { 8 } else { options.bits_per_sample }
}

impl<Storage: Write + Seek> Spool<'_, Storage> {
    /// Moves a payload's pending bytes to the storage.
    fn take(&mut self, payload: &mut Payload) -> Result<(), Error> {
        self.at(payload.position, |storage| storage.write_all(&payload.pending))?;
        payload.position += payload.pending.len() as u64;
        payload.pending.clear();
        Ok(())
    }

    /// Reads or writes the storage from this position on.
    fn at(
        &mut self,
        position: u64,
        action: impl FnOnce(&mut Storage) -> io::Result<()>,
    ) -> Result<(), Error> {
        let done = self.storage.seek(SeekFrom::Start(position)).and_then(|_| action(&mut self.storage));
        done.map_err(|source| Error::Write { path: self.folder.to_owned(), source })
    }
}
