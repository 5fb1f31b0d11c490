//! Reads one subband after another. What a subband shares with the one before is not read again.

use std::ops::Range;

use super::probe::Probe;
use crate::compute::cpu::simd::AlignedBuffer;
use crate::error::Error;
use crate::formats::spectra::Reader;
use crate::tones::grid::Grid;
use crate::tones::plan::{Group, Plan};

pub(super) struct Window<'a> {
    plan: &'a Plan,
    probe: &'a Probe,
    reader: Reader<'a>,
    pub raw: Raw,
    /// The integration that it holds, and the file's bin that is its bin 0.
    place: Option<(usize, i64)>,
    /// One of the rows that are added up.
    row: Vec<f32>,
}

/// A subband's powers as the file has them.
#[cfg_attr(test, derive(Clone))]
pub(super) struct Raw {
    pub grid: Grid,
    /// `values[polarisation][spectrum][bin]`. Only the recorded bins mean anything.
    pub values: AlignedBuffer<f32>,
    /// The bins that lie within the file.
    pub recorded: Range<usize>,
    /// The bins in the centres of coarse channels.
    pub spikes: Vec<usize>,
    pub has_true_zeros: bool,
}

impl Raw {
    /// The recorded bins of each spectrum of one polarisation.
    pub fn rows(&self, polarisation: usize) -> impl Iterator<Item = &[f32]> + Clone {
        let rows = self.values.chunks(self.grid.length).skip(polarisation * self.grid.spectra);
        rows.take(self.grid.spectra).map(|row| &row[self.recorded.clone()])
    }

    /// Gives each spike the mean of the bins beside it, so that it does not fail a glance.
    pub fn cover_spikes(&mut self) {
        for row in self.values.chunks_mut(self.grid.length) {
            for &spike in self
                .spikes
                .iter()
                .filter(|&&spike| spike > self.recorded.start && spike + 1 < self.recorded.end)
            {
                row[spike] = row[spike - 1].midpoint(row[spike + 1]);
            }
        }
    }
}

#[inline(always)]
pub(super) fn is_flagged(value: f32, has_true_zeros: bool) -> bool {
    !value.is_finite() | (!has_true_zeros & (value == 0.0))
}

impl<'a> Window<'a> {
    pub fn new(plan: &'a Plan, probe: &'a Probe) -> Result<Self, Error> {
        let grid = plan.main_geometry().grid;
        let raw = Raw {
            grid,
            values: AlignedBuffer::new(grid.polarisations * grid.spectra * grid.length),
            recorded: 0..0,
            spikes: Vec::new(),
            has_true_zeros: probe.filterbank.has_true_zeros(),
        };
        Ok(Self { plan, probe, reader: Reader::new(&probe.filterbank)?, raw, place: None, row: Vec::new() })
    }

    /// Lends out its values to be overwritten. They must be given back before it moves on.
    pub fn lend_values(&mut self) -> AlignedBuffer<f32> {
        self.place = None;
        std::mem::take(&mut self.raw.values)
    }

    pub fn move_to(&mut self, group: &Group, subband: usize) -> Result<(), Error> {
        let filterbank = &self.probe.filterbank;
        let Grid { length, spectra, .. } = self.raw.grid;
        let base_hz = self.plan.axes(group, subband).hz(0.0);
        let first = ((base_hz - filterbank.lowest_hz) / filterbank.bin_hz).round() as i64;
        let within = |file_bin: i64| (file_bin - first).clamp(0, length as i64) as usize;
        let recorded = within(0)..within(filterbank.shape.bins as i64);
        let kept = match self.place.take() {
            Some((integration, old)) if integration == group.integration && old <= first => {
                within(old + length as i64)
            }
            _ => 0,
        };
        let new = kept.clamp(recorded.start, recorded.end)..recorded.end;

        let mut values = std::mem::take(&mut self.raw.values);
        let outcome = values.chunks_mut(length).enumerate().try_for_each(|(index, row)| {
            row.copy_within(length - kept.., 0);
            let product = self.plan.polarisations[index / spectra];
            let lowest_bin = (first + new.start as i64) as usize;
            self.read(self.rows_of(group, index % spectra), product, lowest_bin, &mut row[new.clone()])
        });
        self.raw.values = values;
        outcome?;

        self.raw.spikes.clear();
        if let Some((lowest, apart)) = self.probe.lowest_spike().zip(self.probe.coarse_bins) {
            let before = (lowest as i64 - first - recorded.start as i64).rem_euclid(apart as i64) as usize;
            self.raw.spikes.extend((recorded.start + before..recorded.end).step_by(apart));
        }
        self.raw.recorded = recorded;
        self.place = Some((group.integration, first));
        Ok(())
    }

    /// The file's rows that make a spectrum. The last one may have fewer.
    fn rows_of(&self, group: &Group, spectrum: usize) -> Range<usize> {
        let integration = &self.plan.integrations[group.integration];
        let count = self.raw.grid.ladder.map_or(1, |ladder| ladder.rows_in_spectrum);
        let first = integration.first as usize;
        first + spectrum * count..first + integration.recorded.min((spectrum + 1) * count)
    }

    /// Fills `out` with the mean of these rows. It is NaN wherever all of them have been flagged.
    fn read(
        &mut self,
        rows: Range<usize>,
        product: usize,
        lowest_bin: usize,
        out: &mut [f32],
    ) -> Result<(), Error> {
        let offset = self.probe.offset;
        if rows.len() == 1 && offset == 0.0 {
            return self.reader.read(rows.start, product, lowest_bin, out);
        }
        let mut counts = vec![0.0f32; out.len()];
        out.fill(0.0);
        self.row.resize(out.len(), 0.0);
        for row in rows {
            self.reader.read(row, product, lowest_bin, &mut self.row)?;
            for ((sum, count), &value) in out.iter_mut().zip(&mut counts).zip(&self.row) {
                let is_flagged = is_flagged(value, self.raw.has_true_zeros);
                *sum += if is_flagged { 0.0 } else { value + offset };
                *count += if is_flagged { 0.0 } else { 1.0 };
            }
        }
        out.iter_mut().zip(counts).for_each(|(sum, count)| *sum /= count);
        Ok(())
    }
}
