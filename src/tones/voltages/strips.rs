//! Measures the power around given tracks, for pictures.

use std::collections::BTreeMap;
use std::ops::Range;

use fearless_simd::Level;
use rayon::ThreadPool;

use super::cut::Cut;
use super::memory::Needs;
use super::plan::{Group, Plan};
use super::samples::{Chunk, Sample};
use super::spectra::Spectra;
use crate::compute::threads::thread_pool;
use crate::error::Error;
use crate::sky::Curve;
use crate::tones::confirm::{Axes, Corridor, Noise, Powers};
use crate::tones::watch::Watch;

/// The memory for the subbands that one pass through a channel keeps.
const KEPT_BYTES: u64 = 512 << 20;
const COLUMNS_PER_BIN: usize = 2;
/// With this many, the columns follow the track to within half of a column.
const POINTS_PER_BIN: usize = 4;

/// A track whose time is counted from the recording's start, and how much of each side is wanted.
#[derive(Clone)]
pub(crate) struct StripRequest {
    pub track: Curve,
    /// The integration whose middle is nearest to this time is the one that is wanted.
    pub time_s: f64,
    pub reach_hz: f64,
}

/// The power around a track with its drift taken out, so that it runs up the middle column.
pub(crate) struct Strip {
    /// `power[spectrum][column]`, over that of the noise.
    pub power: Vec<Vec<f32>>,
    pub column_hz: f64,
    pub times_s: Range<f64>,
}

/// The subband that answers for a track.
#[derive(Clone, Copy)]
struct Location {
    /// An index into the plan's groups.
    group: usize,
    subband: usize,
    /// How far the track's time is from the middle of the integration.
    distance_s: f64,
}

/// The strip of each track that is in the band, in the integration nearest to its time. Masks are not applied.
pub(in crate::tones) fn strips(
    plan: &Plan,
    requests: &[StripRequest],
    watch: &Watch,
) -> Result<Vec<Option<Strip>>, Error> {
    // The indices of the requests, by their group and their subband.
    let mut wanted = BTreeMap::<usize, BTreeMap<usize, Vec<usize>>>::new();
    for (index, request) in requests.iter().enumerate() {
        if let Some(Location { group, subband, .. }) = locate(plan, request) {
            wanted.entry(group).or_default().entry(subband).or_default().push(index);
        }
    }
    let pool = thread_pool(rayon::current_num_threads())?;
    let mut strips: Vec<Option<Strip>> = requests.iter().map(|_| None).collect();
    for (&group, by_subband) in &wanted {
        let group = &plan.groups[group];
        let geometry = plan.geometry(group);
        let subbands: Vec<usize> = by_subband.keys().copied().collect();
        let at_once = (KEPT_BYTES / Needs::of(&geometry).subband).max(1) as usize;
        for kept in subbands.chunks(at_once) {
            let progress = kept.len() as f64 / (subbands.len() * wanted.len()) as f64;
            for (subband, samples) in
                kept.iter().zip(cut_subbands(plan, group, kept, &pool, watch, progress)?)
            {
                let spectra = Spectra::new(&geometry.grid, &samples, Level::new(), watch)?;
                for &index in &by_subband[subband] {
                    strips[index] = Some(follow(&spectra, &requests[index], plan.axes(group, *subband)));
                }
            }
        }
    }
    Ok(strips)
}

fn locate(plan: &Plan, request: &StripRequest) -> Option<Location> {
    let track = &request.track;
    let locate_in = |(index, group): (usize, &Group)| {
        let times_s = plan.times_s(group);
        let subbands = plan.geometry(group).subbands;
        if track.drift_at(request.time_s).abs() * (times_s.end - times_s.start) > subbands.rate_hz() {
            return None;
        }
        let subband_at = |time_s: f64| {
            let offset_hz = track.at(time_s) - group.center_hz;
            group.subbands.clone().find(|&subband| subbands.own_hz(subband).contains(&offset_hz))
        };
        let middle_s = times_s.start.midpoint(times_s.end);
        // A track that leaves the channel is drawn from where it was seen.
        let seen_s = request.time_s.clamp(times_s.start, times_s.end);
        let subband = subband_at(middle_s).or_else(|| subband_at(seen_s))?;
        Some(Location { group: index, subband, distance_s: (middle_s - request.time_s).abs() })
    };
    let locations = plan.groups.iter().enumerate().filter_map(locate_in);
    locations.min_by(|a, b| a.distance_s.total_cmp(&b.distance_s))
}

/// The samples of some of a group's subbands, which are given in order. They take one pass through the channel.
fn cut_subbands(
    plan: &Plan,
    group: &Group,
    subbands: &[usize],
    pool: &ThreadPool,
    watch: &Watch,
    progress: f64,
) -> Result<Vec<Vec<Sample>>, Error> {
    let geometry = plan.geometry(group);
    let grid = geometry.grid;
    let chunk_samples = geometry.chunk_samples();
    let group = group.with(subbands[0]..subbands[subbands.len() - 1] + 1);
    let mut kept = vec![vec![Sample::default(); grid.polarisations * grid.samples()]; subbands.len()];
    let keep = |chunk: &Chunk| {
        for (all, subband) in kept.iter_mut().zip(subbands) {
            let mut pieces = all.chunks_mut(grid.samples()).flat_map(|own| own.chunks_mut(chunk_samples));
            let piece = pieces.nth(chunk.index).expect("a subband has room for all of its chunks");
            let first = (subband - group.subbands.start) * chunk_samples;
            piece.copy_from_slice(&chunk.samples[first..][..piece.len()]);
        }
        Ok(())
    };
    Cut::design(plan, &group, Level::new(), pool, watch)?.fill(keep, pool, watch, progress)?;
    Ok(kept)
}

fn follow(powers: &impl Powers, request: &StripRequest, axes: Axes) -> Strip {
    let grid = axes.grid;
    let bin_hz = grid.bin_hz();
    let base_hz = axes.center_hz + axes.base_hz;
    let reach = ((request.reach_hz / bin_hz).ceil() as usize).clamp(1, grid.length / 4);
    let first_point = |spectrum: usize| {
        let hz = request.track.at(axes.times_s.start + spectrum as f64 / bin_hz);
        let first_bin = (hz - base_hz) / bin_hz - reach as f64;
        (first_bin * POINTS_PER_BIN as f64).round() as i64
    };
    let corridor = Corridor {
        drift: request.track.drift_at(request.time_s) / (bin_hz * bin_hz),
        bins: 2 * reach + 1,
        points_per_bin: POINTS_PER_BIN,
        first_points: (0..grid.spectra).map(first_point).collect(),
        noise: Noise::Local,
    };
    let row = |points: Vec<f32>| {
        let columns =
            points.iter().step_by(POINTS_PER_BIN / COLUMNS_PER_BIN).take(2 * reach * COLUMNS_PER_BIN + 1);
        columns.map(|sum| sum / grid.polarisations as f32).collect()
    };
    let power = powers.along(corridor).map(row).collect();
    Strip { power, column_hz: bin_hz / COLUMNS_PER_BIN as f64, times_s: axes.times_s }
}
