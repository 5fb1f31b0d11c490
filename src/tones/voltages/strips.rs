//! Measures the power around given tracks, for pictures.

use std::collections::BTreeMap;

use fearless_simd::Level;
use rayon::ThreadPool;

use super::cut::{Cut, CutSubband, Filler};
use super::held::HeldSubband;
use super::memory::Needs;
use super::samples::Sample;
use super::spares::Spares;
use super::spectra::Spectra;
use crate::band::selection;
use crate::compute::threads::thread_pool;
use crate::error::Error;
use crate::tones::confirm::{Axes, StripRequest, powers_about};
use crate::tones::plan::{Group, Plan};
use crate::tones::watch::Watch;
use crate::tones::waterfall::Strip;

/// The memory for the subbands that one pass through a channel keeps.
const KEPT_BYTES: u64 = 512 << 20;

/// One spectrum of one request's strip.
#[derive(Clone, Copy)]
struct Row {
    request: usize,
    spectrum: usize,
}

/// The strip of each track that is in the band, in the integration nearest to its time. Masks are not applied.
pub(in crate::tones) fn strips(
    plan: &Plan,
    requests: &[StripRequest],
    watch: &Watch,
) -> Result<Vec<Option<Strip>>, Error> {
    // The rows, by the index of their group and by their subband.
    let mut wanted = BTreeMap::<usize, BTreeMap<usize, Vec<Row>>>::new();
    let mut strips = Vec::new();
    for (index, request) in requests.iter().enumerate() {
        let places = places_of(plan, request);
        for &Place { spectrum, group, subband } in &places {
            wanted
                .entry(group)
                .or_default()
                .entry(subband)
                .or_default()
                .push(Row { request: index, spectrum });
        }
        strips.push(
            places
                .first()
                .map(|place| request.blank_strip(&plan.axes(&plan.groups[place.group], place.subband))),
        );
    }
    let pool = thread_pool(rayon::current_num_threads())?;
    for (&group, by_subband) in &wanted {
        let group = &plan.groups[group];
        let subbands: Vec<usize> = by_subband.keys().copied().collect();
        let at_once = (KEPT_BYTES / Needs::of(&plan.geometry(group)).subband).max(1) as usize;
        for kept in subbands.chunks(at_once) {
            let progress = kept.len() as f64 / (subbands.len() * wanted.len()) as f64;
            for (subband, (samples, cut)) in
                kept.iter().zip(cut_subbands(plan, group, kept, &pool, watch, progress)?)
            {
                let axes = plan.axes(group, *subband);
                let spectra = spectra_of(plan, group, &axes, samples, cut, watch)?;
                for row in &by_subband[subband] {
                    let strip = strips[row.request].as_mut().expect("a request that has a place has a strip");
                    let request = &requests[row.request];
                    let reach_bins = request.reach_bins(&axes);
                    strip.power[row.spectrum] =
                        powers_about(&request.track, &spectra, &axes, row.spectrum, reach_bins);
                }
            }
        }
    }
    Ok(strips)
}

/// The subband that answers for a track in one spectrum.
struct Place {
    spectrum: usize,
    /// An index into the plan's groups.
    group: usize,
    subband: usize,
}

/// Its places in the nearest integration that has any.
fn places_of(plan: &Plan, request: &StripRequest) -> Vec<Place> {
    let numbered: Vec<(usize, &Group)> = plan.groups.iter().enumerate().collect();
    let mut integrations: Vec<_> = numbered.chunk_by(|a, b| a.1.integration == b.1.integration).collect();
    let distance_s = |groups: &[(usize, &Group)]| {
        let times_s = plan.times_s(groups[0].1);
        (times_s.start.midpoint(times_s.end) - request.time_s).abs()
    };
    integrations.sort_by(|a, b| distance_s(a).total_cmp(&distance_s(b)));
    let places_in = |groups: &[(usize, &Group)]| {
        let geometry = plan.geometry(groups[0].1);
        let place = |spectrum: usize| {
            let hz = request
                .track
                .at(plan.times_s(groups[0].1).start + (spectrum as f64 + 0.5) * geometry.grid.spectrum_s);
            groups.iter().find_map(|&(index, group)| {
                let subband =
                    selection::subbands(&geometry.subbands, group.center_hz, Some(&(hz..=hz))).next()?;
                group.subbands.contains(&subband).then_some(Place { spectrum, group: index, subband })
            })
        };
        Vec::from_iter((0..geometry.grid.spectra).filter_map(place))
    };
    integrations.into_iter().map(places_in).find(|places| !places.is_empty()).unwrap_or_default()
}

/// Some of a group's subbands, which are given in order. They take one pass through the channel.
fn cut_subbands(
    plan: &Plan,
    group: &Group,
    subbands: &[usize],
    pool: &ThreadPool,
    watch: &Watch,
    progress: f64,
) -> Result<Vec<(Vec<Sample>, CutSubband)>, Error> {
    let geometry = plan.geometry(group);
    let grid = geometry.grid;
    let chunk_samples = geometry.chunk_samples();
    let group = group.with(subbands[0]..subbands[subbands.len() - 1] + 1);
    let mut kept = vec![vec![Sample::default(); grid.polarisations * grid.samples()]; subbands.len()];
    let keep = |index: usize, samples: &[Sample]| {
        for (all, subband) in kept.iter_mut().zip(subbands) {
            let mut pieces = all.chunks_mut(grid.samples()).flat_map(|own| own.chunks_mut(chunk_samples));
            let piece = pieces.nth(index).expect("a subband has room for all of its chunks");
            let first = (subband - group.subbands.start) * chunk_samples;
            piece.copy_from_slice(&samples[first..][..piece.len()]);
        }
    };
    let cut = Cut::design(plan, &group, Level::new(), pool, watch)?;
    let learnt = Filler::new(&cut, pool, watch, progress).fill_with(keep)?;
    Ok(kept.into_iter().zip(subbands.iter().map(|&subband| cut.subband(&learnt, subband))).collect())
}

/// With the injected tones.
fn spectra_of(
    plan: &Plan,
    group: &Group,
    axes: &Axes,
    mut samples: Vec<Sample>,
    cut: CutSubband,
    watch: &Watch,
) -> Result<Spectra, Error> {
    let recorded = plan.integrations[group.integration].recorded;
    let mut held = HeldSubband {
        grid: axes.grid,
        samples: &mut samples,
        gains: cut.gains,
        recorded,
        spares: &Spares::default(),
        simd: Level::new(),
        watch,
    };
    held.inject(&plan.injected_in(axes), axes, &vec![1.0; axes.grid.polarisations]);
    if cut.may_flatten_for_pictures && !held.measure_if_steady() {
        held.flatten_in_time(&[], 0)?;
    }
    held.spectra(1)
}
