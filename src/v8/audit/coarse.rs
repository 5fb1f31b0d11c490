//! Checks a back end's pass over the coarse grid, which must make a known place a suspect.

use crate::compute::profile::{Profile, Profiling};
use crate::compute::threads::CancelCheck;
use crate::error::Error;
use crate::formats::signal::Kind;
use crate::v8::plan::Plan;
use crate::v8::screen::coarse::{self, CoarsePass, DenseRequest};
use crate::v8::screen::{Deviation, Evidence, Floors, Place, Screener};

/// A place is screened with this many pairs of its length, which make several blocks, or one full one.
const NEIGHBOURS: usize = 48;
/// Two back ends' bounds on a lag may differ by this share. Both round to 16 bits, in different ways.
const LAG_BOUND_TOLERANCE: f32 = 0.02;
/// What is given for a place that is left out.
const LEFT_OUT: Deviation = Deviation { error: 1.0, bound: LAG_BOUND_TOLERANCE };

/// Screens a pair and its neighbours on the coarse grid. `None` if the back end would search that pair densely.
fn pass_around(
    screener: &mut dyn Screener,
    plan: &Plan,
    pair: usize,
    floors: &Floors,
    check_cancel: &CancelCheck,
) -> Result<Option<CoarsePass>, Error> {
    let Some(back_end) = screener.coarse() else { return Ok(None) };
    let is_alike = |other: &usize| {
        let [own, other] = [pair, *other].map(|pair| plan.pairs[pair]);
        own.length_index == other.length_index && (own.chirp_hz_per_s < 0.0) == (other.chirp_hz_per_s < 0.0)
    };
    // The pair's place among its neighbours varies, and with it its distance from a coarse rate.
    let later: Vec<usize> = (pair..plan.pairs.len()).filter(is_alike).take(1 + pair % NEIGHBOURS).collect();
    let earlier = (0..pair).rev().filter(is_alike).take(NEIGHBOURS - later.len());
    let (runs, rest) = coarse::runs(back_end, plan, earlier.chain(later), floors);
    if rest.contains(&pair) {
        return Ok(None);
    }
    back_end.screen_coarsely(&runs, floors, check_cancel, &mut Profile::new(Profiling::Off)).map(Some)
}

/// How near the suspect at a place comes to its exact evidence. For a peak it only has to be there. `None` if the grid
/// does not decide this place.
pub(super) fn deviation(
    screener: &mut dyn Screener,
    plan: &Plan,
    (place, exact): (Place, &Evidence),
    floors: &Floors,
    check_cancel: &CancelCheck,
) -> Result<Option<Deviation>, Error> {
    let Some(pass) = pass_around(screener, plan, place.pair, floors, check_cancel)? else { return Ok(None) };
    let is_peak = matches!(place.kind, Kind::Spike | Kind::Autocorr);
    let suspects = pass.suspects.iter().filter(|suspect| suspect.place == place);
    let deviations = suspects.filter_map(|suspect| {
        if is_peak {
            Some(Deviation { error: 0.0, bound: 1.0 })
        } else {
            suspect.evidence.deviation_from(exact)
        }
    });
    let is_distrusted = [Some(place.index), None]
        .into_iter()
        .any(|spectrum| pass.distrusted.contains(&DenseRequest { pair: place.pair, spectrum }));
    Ok(Deviation::smallest(deviations).or((!is_distrusted).then_some(LEFT_OUT)))
}

/// How far a device's bound on a lag is from the CPU's, at the CPU's highest suspect around a pair. Under a floor that
/// noise reaches, a device with wrong lags would still make a suspect of any place.
pub(super) fn lag_deviation(
    [cpu, device]: [&mut dyn Screener; 2],
    plan: &Plan,
    pair: usize,
    check_cancel: &CancelCheck,
) -> Result<Option<Deviation>, Error> {
    let floors = Floors::only(Kind::Autocorr, 8.5);
    let Some(found) = pass_around(device, plan, pair, &floors, check_cancel)? else { return Ok(None) };
    let Some(expected) = pass_around(cpu, plan, pair, &floors, check_cancel)? else { return Ok(None) };
    let bounds = |pass: CoarsePass| {
        pass.suspects.into_iter().filter_map(|suspect| {
            if let Evidence::Peak(bound) = suspect.evidence {
                Some((suspect.place, bound.value))
            } else {
                None
            }
        })
    };
    if !found.distrusted.is_empty() || !expected.distrusted.is_empty() {
        return Ok(None);
    }
    Ok(bounds(expected).max_by(|a, b| a.1.total_cmp(&b.1)).map(|(place, expected)| {
        let found =
            bounds(found).filter(|(own, _)| *own == place).map(|(_, bound)| bound).fold(0.0, f32::max);
        Deviation { error: (found / expected - 1.0).abs(), bound: LAG_BOUND_TOLERANCE }
    }))
}
