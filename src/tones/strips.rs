//! Measures the power around given tracks, for pictures.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};

use super::ToneSearch;
use super::cut::{Cut, chunk_samples};
use super::grid::Grid;
use super::memory::Needs;
use super::plan::{Part, Plan};
use super::samples::Sample;
use super::spectra::{Spectra, Zoom};
use super::watch::Watch;
use crate::compute::profile::{Profile, Profiling};
use crate::compute::threads::thread_pool;
use crate::error::Error;
use crate::sky::Track;

/// The memory for the subbands that one pass through a channel keeps.
const KEPT_BYTES: u64 = 512 << 20;
/// A strip has two columns in each bin, and they follow the track to within half of a column.
const PADDING: usize = 4;
const GUARD_BINS: usize = 64;

/// A track whose time is counted from the recording's start, and how much of each side is wanted.
#[derive(Clone, Copy)]
pub(crate) struct StripRequest {
    pub track: Track,
    pub reach_hz: f64,
}

/// The power around a track with its drift taken out, so that it runs up the middle column.
pub(crate) struct Strip {
    /// `power[spectrum][column]`, over that of the noise.
    pub power: Vec<Vec<f32>>,
    pub column_hz: f64,
    pub times_s: Range<f64>,
}

impl ToneSearch<'_> {
    /// The strip of each track that is in the band, in the integration nearest to its time. Masks are not applied.
    pub(crate) fn strips(
        &self,
        tracks: &[StripRequest],
        report: &(dyn Fn(f64) -> ControlFlow<()> + Sync),
    ) -> Result<Vec<Option<Strip>>, Error> {
        let (plan, pool) = (&self.plan, thread_pool(rayon::current_num_threads())?);
        let watch = Watch::new(report, Profile::new(Profiling::Off));
        // The tracks, by their part and their subband.
        let mut wanted = BTreeMap::<usize, BTreeMap<usize, Vec<usize>>>::new();
        for (index, track) in tracks.iter().enumerate() {
            if let Some((part, subband)) = locate(plan, track) {
                wanted.entry(part).or_default().entry(subband).or_default().push(index);
            }
        }
        let mut strips = Vec::from_iter(tracks.iter().map(|_| None));
        for (&part, subbands) in &wanted {
            let (part, subbands) = (&plan.parts[part], Vec::from_iter(subbands));
            let (grid, times_s) = (plan.grid(part), plan.spans[part.span].times_s());
            for pass in subbands.chunks((KEPT_BYTES / Needs::of(&grid).subband).max(1) as usize) {
                let group = Part { subbands: *pass[0].0..pass[pass.len() - 1].0 + 1, ..*part };
                let mut kept = vec![vec![Sample::default(); grid.polarisations * grid.samples()]; pass.len()];
                let keep = |chunk: usize, samples: &[Sample], _: &[u32]| {
                    for (all, (subband, _)) in kept.iter_mut().zip(pass) {
                        copy_chunk(
                            &grid,
                            chunk,
                            &samples[(*subband - group.subbands.start) * chunk_samples(&grid)..],
                            all,
                        );
                    }
                    Ok(())
                };
                let share = pass.len() as f64 / (subbands.len() * wanted.len()) as f64;
                Cut::design(plan, &group, &pool, &watch)?.fill(keep, &pool, &watch, share)?;
                for (samples, &(&subband, indices)) in kept.iter().zip(pass) {
                    let spectra = Spectra::new(&grid, samples, &watch)?;
                    let base_hz = part.center_hz + grid.subbands.base_hz(subband);
                    for &index in indices {
                        strips[index] = Some(follow(&spectra, &tracks[index], base_hz, times_s.clone()));
                    }
                }
            }
        }
        Ok(strips)
    }
}

/// The index of the part that answers for a track, and its subband there.
fn locate(plan: &Plan, track: &StripRequest) -> Option<(usize, usize)> {
    let place = |(index, part): (usize, &Part)| {
        let (times_s, subbands) = (plan.spans[part.span].times_s(), plan.grid(part).subbands);
        let middle_s = times_s.start.midpoint(times_s.end);
        // A track that leaves the channel is drawn from where it was seen.
        let hz = [middle_s, track.track.time.clamp(times_s.start, times_s.end)]
            .map(|time_s| track.track.at(time_s) - part.center_hz);
        let subband = hz
            .iter()
            .find_map(|hz| part.subbands.clone().find(|&subband| subbands.own_hz(subband).contains(hz)))?;
        let is_followed = track.track.drift.abs() * (times_s.end - times_s.start) <= subbands.rate_hz();
        is_followed.then_some(((middle_s - track.track.time).abs(), (index, subband)))
    };
    plan.parts.iter().enumerate().filter_map(place).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, place)| place)
}

/// Chunks are counted through all polarisations, and the last of each may be short.
fn copy_chunk(grid: &Grid, chunk: usize, samples: &[Sample], all: &mut [Sample]) {
    let mut pieces = all.chunks_mut(grid.samples()).flat_map(|own| own.chunks_mut(chunk_samples(grid)));
    let piece = pieces.nth(chunk).expect("a subband has room for all of its chunks");
    piece.copy_from_slice(&samples[..piece.len()]);
}

fn follow(spectra: &Spectra, track: &StripRequest, base_hz: f64, times_s: Range<f64>) -> Strip {
    let (grid, bin_hz) = (&spectra.grid, spectra.grid.bin_hz());
    let reach = ((track.reach_hz / bin_hz).ceil() as usize).clamp(1, grid.length / 4);
    let mut zoom =
        Zoom::new(grid, 2 * reach + 1, track.track.drift / (bin_hz * bin_hz), [GUARD_BINS, PADDING]);
    let row = |spectrum: usize| {
        let bin =
            (track.track.at(times_s.start + spectrum as f64 / bin_hz) - base_hz) / bin_hz - reach as f64;
        let (first, mut row) = ((bin * PADDING as f64).round() as i64, vec![0.0; 4 * reach + 1]);
        for own in spectra.at(spectrum) {
            let points = zoom.powers(own, first).zip(first..).step_by(PADDING / 2);
            for (sum, (power, point)) in row.iter_mut().zip(points) {
                *sum += power / own.level(point.div_euclid(PADDING as i64)) / grid.polarisations as f32;
            }
        }
        row
    };
    Strip { power: (0..grid.spectra).map(row).collect(), column_hz: bin_hz / 2.0, times_s: times_s.clone() }
}
