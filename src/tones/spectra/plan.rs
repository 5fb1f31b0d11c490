//! Divides a filterbank into integrations and subbands, and chooses the ladder's rungs.

use std::ops::Range;

use super::probe::Probe;
use crate::band::{Subbands, selection};
use crate::error::{InputError, Setting};
use crate::formats::recording::Recording;
use crate::formats::spectra::Filterbank;
use crate::tones::geometry::Geometry;
use crate::tones::grid::{Grid, Ladder, MAX_RUNGS, RUNG_SLOPE};
use crate::tones::options::{STRETCH, ToneOptions};
use crate::tones::plan::{FilterbankBand, Group, Integration, Plan, spread_starts};

/// Rows are added while the fastest tone moves less than this many bins in their sum, until only this many spectra are left.
const FREE_SMEAR_BINS: f64 = 0.5;
const ENOUGH_SPECTRA: usize = 64;
/// They are added anyway if there would be more spectra than this.
const MAX_SPECTRA: usize = 256;
/// A subband of this many values stays in a core's cache, and one of this many within a thread's share of memory.
const USUAL_VALUES: usize = 1 << 18;
const MAX_VALUES: usize = 1 << 22;
/// A subband is this many times as long as its two margins, if that fits.
const OVER_MARGINS: usize = 4;
/// A margin has this many bins beyond what the fastest track needs, for the noise beside a line.
const SPARE_BINS: usize = 32;
/// The top rung has at least this many cells.
const FEWEST_CELLS: usize = 256;
const USUAL_WIDEST_LINE: usize = 8;
const WIDEST_LINE: usize = 32;
/// The most integrations times subbands.
const MAX_SUBBANDS: usize = 50_000_000;

pub(in crate::tones) fn plan(
    recording: Recording,
    options: ToneOptions,
    probe: &Probe,
) -> Result<Plan, InputError> {
    let filterbank = &probe.filterbank;
    refuse_options_for_voltages(&options, filterbank)?;
    let polarisations = polarisations(&options, probe)?;
    let rows = wanted_rows(&options, filterbank)?;
    let recorded = rows_in_integration(&options, filterbank, rows.len())?;
    let geometry = geometry(&options, probe, recorded, polarisations.len())?;

    let low_hz = filterbank.lowest_hz - filterbank.bin_hz / 2.0;
    let band_hz = filterbank.shape.bins as f64 * filterbank.bin_hz;
    let center_hz = low_hz + geometry.subbands.channel_rate_hz / 2.0;
    let wanted_hz = options.frequencies_hz.as_ref();
    let subbands = selection::subbands(&geometry.subbands, center_hz, wanted_hz);
    if subbands.is_empty() || wanted_hz.is_some_and(|wanted| *wanted.start() >= low_hz + band_hz) {
        return Err(selection::band_is_missed([low_hz + band_hz / 2.0].into_iter(), band_hz));
    }
    let starts = spread_starts((rows.len() - recorded) as u64, recorded as u64);
    if starts.len().saturating_mul(subbands.len()) > MAX_SUBBANDS {
        return Err(Setting::Integration
            .error(format!("is so short that over {MAX_SUBBANDS} subbands would be searched")));
    }

    let mut plan = Plan::empty(recording, options, polarisations);
    plan.filterbank = Some(FilterbankBand {
        edges_hz: [low_hz, low_hz + band_hz],
        coarse_center_hz: filterbank.lowest_hz + probe.lowest_spike().unwrap_or(0) as f64 * filterbank.bin_hz,
        // With no channels there are no aliases.
        coarse_width_hz: probe.coarse_bins.map_or(1e15, |bins| bins as f64 * filterbank.bin_hz),
    });
    for (index, first) in starts.enumerate() {
        plan.integrations.push(Integration {
            segment: 0,
            first: rows.start as u64 + first,
            recorded,
            geometry,
        });
        plan.groups.push(Group { integration: index, channel: 0, center_hz, subbands: subbands.clone() });
    }
    plan.settle();
    Ok(plan)
}

fn refuse_options_for_voltages(options: &ToneOptions, filterbank: &Filterbank) -> Result<(), InputError> {
    if options.resolution_hz.is_some() {
        let cause = format!("has no meaning for spectra, whose bins are {:.4} Hz wide", filterbank.bin_hz);
        return Err(Setting::Resolution.error(cause));
    }
    if options.channels.is_some() {
        return Err(Setting::Channels.error("has no meaning for spectra: choose a range of frequencies"));
    }
    Ok(())
}

fn polarisations(options: &ToneOptions, probe: &Probe) -> Result<Vec<usize>, InputError> {
    match options.polarisation {
        None => Ok((0..probe.polarisations).collect()),
        Some(_) if probe.polarisations == 1 => {
            Err(Setting::Polarisation
                .error("has no meaning for these spectra, which do not have the two apart"))
        }
        Some(only @ (0 | 1)) => Ok(vec![only]),
        Some(_) => Err(Setting::Polarisation.error("the recording's are numbered 0 to 1")),
    }
}

fn wanted_rows(options: &ToneOptions, filterbank: &Filterbank) -> Result<Range<usize>, InputError> {
    let all = filterbank.shape.rows;
    if all < 2 {
        return Err(InputError::new("data", "has one spectrum, but a drift shows only in two or more"));
    }
    let row_at = |time_s: &f64| ((time_s / filterbank.row_s).round() as usize).min(all);
    let rows =
        options.times_s.as_ref().map_or(0..all, |times_s| row_at(times_s.start())..row_at(times_s.end()));
    if rows.len() < 2 {
        return Err(
            Setting::TimeRange.error(format!("must hold two spectra, of {:.4} s each", filterbank.row_s))
        );
    }
    Ok(rows)
}

fn rows_in_integration(
    options: &ToneOptions,
    filterbank: &Filterbank,
    rows: usize,
) -> Result<usize, InputError> {
    let wanted = options.longest_integration_s() / filterbank.row_s;
    if wanted < 1.5 && options.integration_s.is_some() {
        return Err(
            Setting::Integration.error(format!("must hold two spectra, of {:.4} s each", filterbank.row_s))
        );
    }
    Ok(if rows as f64 <= STRETCH * wanted { rows } else { (wanted.round() as usize).clamp(2, rows) })
}

fn geometry(
    options: &ToneOptions,
    probe: &Probe,
    rows: usize,
    polarisations: usize,
) -> Result<Geometry, InputError> {
    let Filterbank { shape, bin_hz, row_s, .. } = probe.filterbank;
    // A tone that drifts faster crosses the whole band in two rows.
    let bins_in_row = (options.max_drift_hz_per_s * row_s / bin_hz).min(shape.bins as f64 / 2.0);
    let freely_added = ((FREE_SMEAR_BINS / bins_in_row) as usize).min(rows / ENOUGH_SPECTRA);
    let rows_in_spectrum = freely_added.max(rows.div_ceil(MAX_SPECTRA));
    let spectra = rows.div_ceil(rows_in_spectrum);
    let slope = bins_in_row * rows_in_spectrum as f64;

    let widest_line = widest_line(options, bin_hz)?;
    let top_rung = ((slope / RUNG_SLOPE).ceil() as usize).max(widest_line).next_power_of_two();
    // A tone belongs to the subband that it is in half-way through.
    let margin = (slope * spectra as f64 / 2.0).ceil() as usize + top_rung + SPARE_BINS;
    let values_in_bin = spectra * polarisations;
    let longest = 1 << (MAX_VALUES / values_in_bin).ilog2();
    let shortest = (3 * margin).max(FEWEST_CELLS * top_rung / 2).next_power_of_two();
    if shortest > longest || top_rung >= 1 << MAX_RUNGS {
        return Err(Setting::MaxDrift.error(format!(
            "such a tone would cross {:.0} bins in an integration, which is too many: choose less, or a shorter integration",
            slope * spectra as f64
        )));
    }
    let usual = (USUAL_VALUES / values_in_bin).max(2 * OVER_MARGINS * margin);
    let length = usual.min(shape.bins + 2 * margin).next_power_of_two().clamp(shortest, longest);

    let own_bins = length - 2 * margin;
    let count = shape.bins.div_ceil(own_bins);
    let ladder = Ladder {
        bin_hz,
        rows_in_spectrum,
        widest_line,
        averaged: probe.averaged * rows_in_spectrum as f64,
        spreads: [1.0; MAX_RUNGS],
    };
    let grid = Grid {
        spectrum_s: row_s * rows_in_spectrum as f64,
        length,
        spectra,
        polarisations,
        fastest_rate: 0,
        reach_cells: (slope * (spectra - 1) as f64).ceil() as usize,
        bulge_bins: 0.0,
        widths: top_rung.ilog2() as usize + 1,
        ladder: Some(ladder),
    };
    let subbands = Subbands { count, channel_rate_hz: (count * own_bins) as f64 * bin_hz, is_complex: true };
    Ok(Geometry { subbands, grid })
}

fn widest_line(options: &ToneOptions, bin_hz: f64) -> Result<usize, InputError> {
    let Some(hz) = options.max_width_hz else { return Ok(USUAL_WIDEST_LINE) };
    let bins = libm::exp2(libm::log2(hz / bin_hz).round()).max(1.0);
    if bins > WIDEST_LINE as f64 {
        return Err(Setting::MaxWidth
            .error(format!("the most is {:.3} Hz in these bins", WIDEST_LINE as f64 * bin_hz)));
    }
    Ok(bins as usize)
}
