//! Measures the power around given tracks, for pictures.

use std::collections::BTreeMap;
use std::sync::Arc;

use fearless_simd::Level;

use super::probe::Probe;
use super::subband::with_injections;
use super::window::Window;
use crate::band::selection;
use crate::error::Error;
use crate::tones::confirm::{StripRequest, powers_about};
use crate::tones::plan::Plan;
use crate::tones::watch::Watch;
use crate::tones::waterfall::Strip;

/// The strip of each track that is in the band, in the integration nearest to its time. Masks are not applied.
pub(in crate::tones) fn strips(
    plan: &Plan,
    probe: &Probe,
    requests: &[StripRequest],
    watch: &Watch,
) -> Result<Vec<Option<Strip>>, Error> {
    // The requests, by the index of their group and by their subband.
    let mut wanted = BTreeMap::<[usize; 2], Vec<usize>>::new();
    for (index, request) in requests.iter().enumerate() {
        if let Some(place) = place_of(plan, request) {
            wanted.entry(place).or_default().push(index);
        }
    }
    let mut strips: Vec<Option<Strip>> = requests.iter().map(|_| None).collect();
    let mut window = Window::new(plan, probe)?;
    for (&[group, subband], own) in &wanted {
        let group = &plan.groups[group];
        let axes = plan.axes(group, subband);
        window.move_to(group, subband)?;
        let flat = Arc::new(with_injections(plan, &axes, &mut window, Level::new()).flat);
        for &index in own {
            let request = &requests[index];
            let strip = strips[index].insert(request.blank_strip(&axes));
            for (spectrum, row) in strip.power.iter_mut().enumerate() {
                let hz = request.track.at(axes.seconds(spectrum as f64 + 0.5));
                let bin = (hz - axes.hz(0.0)) / axes.grid.bin_hz();
                if bin >= 0.0 && window.raw.recorded.contains(&(bin as usize)) {
                    *row = powers_about(&request.track, &flat, &axes, spectrum, request.reach_bins(&axes));
                }
            }
        }
        window.raw.values = Arc::unwrap_or_clone(flat).excesses;
        watch.advance((wanted.len() as f64).recip())?;
    }
    Ok(strips)
}

/// The group and the subband that a track is in, half-way through the nearest integration.
fn place_of(plan: &Plan, request: &StripRequest) -> Option<[usize; 2]> {
    let middle_s = |index: usize| {
        let times_s = plan.times_s(&plan.groups[index]);
        times_s.start.midpoint(times_s.end)
    };
    let distance_s = |index: usize| (middle_s(index) - request.time_s).abs();
    let index = (0..plan.groups.len()).min_by(|&a, &b| distance_s(a).total_cmp(&distance_s(b)))?;
    let group = &plan.groups[index];
    let hz = request.track.at(middle_s(index));
    let subband =
        selection::subbands(&plan.geometry(group).subbands, group.center_hz, Some(&(hz..=hz))).next()?;
    group.subbands.contains(&subband).then_some([index, subband])
}
