//! Takes one stretch of one channel through the filter bank, and makes its workunits.
//!
//! The bank gives all subbands at one time, and a workunit is all times of one subband. They are
//! transposed in the *spool*. When workunits go to files, the spool is a temporary file, so that memory
//! does not grow with the number of subbands.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use num_complex::{Complex32, Complex64};

use super::header;
use super::requantise::requantise;
use super::schedule::{Cut, Schedule};
use crate::band::bank::Bank;
use crate::compute::complex::{double, single};
use crate::compute::noise::noise;
use crate::error::Error;
use crate::formats::recording::reader::Reader;
use crate::formats::workunit;

/// The bank is run on about this many samples at a time, which stay in cache.
const STEP_SAMPLES: usize = 1 << 15;
const MIN_STEP_ROWS: usize = 64;
/// This many words are gathered before they go to the spool.
const BATCH_WORDS: usize = 1 << 24;
/// Each subband's noise is the median of this many slices, spread over the stretch.
const SLICES: usize = 31;

pub(super) struct Cutter<'a, Spool> {
    schedule: &'a Schedule<'a>,
    /// Where the spool is, for errors to name.
    spool_folder: &'a Path,
    bank: Bank,
    /// `[subband that is kept][word]`
    spool: Spool,
}

/// The stretch that is being cut.
struct Source<'a> {
    reader: Reader<'a>,
    first: u64,
    samples: usize,
}

impl<'a, Spool: Read + Write + Seek> Cutter<'a, Spool> {
    pub fn new(schedule: &'a Schedule, spool: Spool, spool_folder: &'a Path) -> Self {
        Self { schedule, spool_folder, bank: Bank::new(schedule.subbands), spool }
    }

    /// Gives each workunit's file name and content to `store`. `check_cancel` is given the fraction done.
    pub fn cut(
        &mut self,
        cut: &Cut,
        check_cancel: &dyn Fn(f64) -> Result<(), Error>,
        store: &mut impl FnMut(&Path, &[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (schedule, stretch) = (self.schedule, &self.schedule.stretches[cut.stretch]);
        let reader = Reader::new(schedule.recording, stretch.segment, cut.channel, cut.polarisation);
        let mut source = Source { reader, first: stretch.first, samples: stretch.samples };
        let mut middle = self.fill_spool(cut, &mut source, &|share| check_cancel(0.8 * share))?;
        let mut payload = vec![0; stretch.samples * schedule.options.bits_per_sample / 8];
        for (index, offset) in cut.subbands.clone().enumerate() {
            check_cancel(0.8 + 0.2 * index as f64 / cut.count() as f64)?;
            let template = header::template(schedule, cut, offset);
            if offset == 0 {
                payload = self.without_mean(&mut middle, &source, &template.name);
            } else {
                let start = SeekFrom::Start((index * payload.len()) as u64);
                self.with_spool(|spool| spool.seek(start).and_then(|_| spool.read_exact(&mut payload)))?;
            }
            let text = workunit::compose(&template.element(), &payload);
            store(Path::new(&format!("{}.wu", template.name)), text.as_bytes())?;
        }
        Ok(())
    }

    /// Gives the middle subband as it is, since its mean is not known until the end.
    fn fill_spool(
        &mut self,
        cut: &Cut,
        source: &mut Source,
        check_cancel: &dyn Fn(f64) -> Result<(), Error>,
    ) -> Result<Vec<Complex32>, Error> {
        let (width, bits) = (self.schedule.subbands, self.schedule.options.bits_per_sample);
        let deviations = self.deviations(source)?;
        let scales: Vec<f32> = deviations.iter().map(|&deviation| scale_of(deviation)).collect();
        let step_rows = (STEP_SAMPLES / width).max(MIN_STEP_ROWS).min(source.samples);
        let batch_rows = (BATCH_WORDS * 16 / bits / width).clamp(step_rows, source.samples);
        let (mut rows, mut words) =
            (vec![Complex32::ZERO; step_rows * width], vec![0; batch_rows * width * bits / 16]);
        let (mut middle, mut noise) = (Vec::with_capacity(source.samples), noise(source.first));
        for batch in (0..source.samples).step_by(batch_rows) {
            for (first, words) in
                (batch..).step_by(step_rows).zip(words.chunks_mut(step_rows * width * bits / 16))
            {
                self.bank.filter(&mut source.reader, source.first + first as u64, &mut rows)?;
                middle.extend(rows.iter().step_by(width));
                // Zeros would all get one code, and that is a strong signal.
                for (_, row) in
                    (first..).zip(rows.chunks_mut(width)).filter(|(row, _)| source.is_lost(*row, width))
                {
                    for ((sample, deviation), noise) in row.iter_mut().zip(&deviations).zip(&mut noise) {
                        *sample = single(noise * deviation * std::f64::consts::SQRT_2);
                    }
                }
                requantise(bits, &rows, &scales, words);
            }
            self.spool_batch(cut, &words, [batch, source.samples].map(|rows| rows * bits / 8))?;
            check_cancel((batch + batch_rows) as f64 / source.samples as f64)?;
        }
        Ok(middle)
    }

    /// Turns `words[row of words][subband]`, which go `offset` bytes into payloads of `length`.
    fn spool_batch(&mut self, cut: &Cut, words: &[u16], [offset, length]: [usize; 2]) -> Result<(), Error> {
        /// Taking this many subbands at a time uses all of each cache line.
        const GROUP: usize = 32;
        let (width, mut turned) = (self.schedule.subbands, Vec::new());
        let columns: Vec<usize> =
            cut.subbands.clone().map(|subband| subband.rem_euclid(width as i64) as usize).collect();
        // A spare cache line keeps the subbands in different cache sets.
        let (count, stride) = (words.len() / width, words.len() / width + 32);
        for (first, columns) in (0..).step_by(GROUP).zip(columns.chunks(GROUP)) {
            turned.resize(stride * columns.len(), [0; 2]);
            for (at, row) in words.chunks_exact(width).enumerate() {
                for (turned, &column) in turned.chunks_exact_mut(stride).zip(columns) {
                    turned[at] = row[column].to_be_bytes();
                }
            }
            for (index, turned) in (first..).zip(turned.chunks(stride)) {
                let start = SeekFrom::Start(index * length as u64 + offset as u64);
                self.with_spool(|spool| {
                    spool.seek(start).and_then(|_| spool.write_all(turned[..count].as_flattened()))
                })?;
            }
        }
        Ok(())
    }

    /// The standard deviation of each subband's parts.
    fn deviations(&mut self, source: &mut Source) -> Result<Vec<f64>, Error> {
        let width = self.schedule.subbands;
        let slice_rows = (source.samples / 256).clamp(32, 256).min(STEP_SAMPLES * 256 / width);
        let (mut rows, mut powers) = (vec![Complex32::ZERO; slice_rows * width], vec![Vec::new(); width]);
        for first in (0..SLICES).map(|slice| slice * (source.samples - slice_rows) / (SLICES - 1)) {
            if (first..first + slice_rows).any(|row| source.is_lost(row, width)) {
                continue;
            }
            self.bank.filter(&mut source.reader, source.first + first as u64, &mut rows)?;
            let mut sums = vec![0.0; width];
            for row in rows.chunks(width) {
                sums.iter_mut().zip(row).for_each(|(sum, &sample)| *sum += double(sample).norm_sqr());
            }
            powers.iter_mut().zip(sums).for_each(|(powers, sum)| powers.push(sum / slice_rows as f64));
        }
        let deviation = |mut powers: Vec<f64>| {
            powers.sort_by(f64::total_cmp);
            powers.get(powers.len() / 2).map_or(1.0, |power| (power / 2.0).sqrt())
        };
        Ok(powers.into_iter().map(deviation).collect())
    }

    /// The payload of the middle subband, less the receiver's offset.
    fn without_mean(&self, samples: &mut [Complex32], source: &Source, name: &str) -> Vec<u8> {
        let (width, bits) = (self.schedule.subbands, self.schedule.options.bits_per_sample);
        let kept = || {
            samples
                .iter()
                .enumerate()
                .filter(|(row, _)| !source.is_lost(*row, width))
                .map(|(_, &s)| double(s))
        };
        let count = kept().count().max(1) as f64;
        let mean = kept().sum::<Complex64>() / count;
        let variance = kept().map(|sample| (sample - mean).norm_sqr()).sum::<f64>() / count;
        let share = mean.norm_sqr() / (mean.norm_sqr() + variance);
        if share > 0.1 {
            log::warn!(
                "{name}: its mean held {:.0}% of its power, and is removed. That is the receiver's offset, or a \
                 carrier at the very middle, which only its sidebands can show.",
                100.0 * share
            );
        }
        let (spread, mut noise) = (if variance > 0.0 { variance.sqrt() } else { 1.0 }, noise(!source.first));
        for (row, sample) in samples.iter_mut().enumerate() {
            let lost = source.is_lost(row, width).then(|| noise.next()).flatten();
            *sample = single(lost.unwrap_or((double(*sample) - mean) / spread));
        }
        let mut words = vec![0; samples.len() * bits / 16];
        requantise(bits, samples, &[std::f32::consts::SQRT_2], &mut words);
        words.into_iter().flat_map(u16::to_be_bytes).collect()
    }

    fn with_spool(&mut self, action: impl FnOnce(&mut Spool) -> io::Result<()>) -> Result<(), Error> {
        action(&mut self.spool).map_err(|source| Error::Write { path: self.spool_folder.to_owned(), source })
    }
}

impl Source<'_> {
    fn is_lost(&self, row: usize, width: usize) -> bool {
        !self.reader.segment.has_sample((self.first + row as u64) * width as u64)
    }
}

fn scale_of(deviation: f64) -> f32 {
    Some(deviation.recip() as f32).filter(|scale| scale.is_finite()).unwrap_or(0.0)
}
