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
/// A floor for autocorrelations that noise reaches in nearly every pair.
const NOISE_LAG_FLOOR: f32 = 8.5;
/// The deviation of a place that is left out, which is past its bound.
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
        let own = plan.pairs[pair];
        let other = plan.pairs[*other];
        own.length_index == other.length_index && (own.chirp_hz_per_s < 0.0) == (other.chirp_hz_per_s < 0.0)
    };
    // The pair's place among its neighbours varies, and with it its distance from a coarse rate.
    let later: Vec<usize> = (pair..plan.pairs.len()).filter(is_alike).take(1 + pair % NEIGHBOURS).collect();
    let earlier = (0..pair).rev().filter(is_alike).take(NEIGHBOURS - later.len());
    let (runs, dense_pairs) = coarse::runs(back_end, plan, earlier.chain(later), floors);
    if dense_pairs.contains(&pair) {
        return Ok(None);
    }
    back_end.screen_coarsely(&runs, floors, check_cancel, &mut Profile::new(Profiling::Off)).map(Some)
}

/// How near the suspect at a place comes to its exact evidence. For a peak it only has to be there. `None` if the grid
/// does not decide this place.
pub(super) fn deviation(
    screener: &mut dyn Screener,
    plan: &Plan,
    place: Place,
    exact: &Evidence,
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
    if let Some(smallest) = Deviation::smallest(deviations) {
        return Ok(Some(smallest));
    }
    let one_spectrum = DenseRequest { pair: place.pair, spectrum: Some(place.index) };
    let whole_pair = DenseRequest::whole(place.pair);
    if pass.distrusted.contains(&one_spectrum) || pass.distrusted.contains(&whole_pair) {
        return Ok(None);
    }
    Ok(Some(LEFT_OUT))
}

/// How far a device's bound on a lag is from the CPU's, at the CPU's highest suspect around a pair. Under a floor that
/// noise reaches, a device with wrong lags would still make a suspect of any place.
pub(super) fn lag_deviation(
    cpu: &mut dyn Screener,
    device: &mut dyn Screener,
    plan: &Plan,
    pair: usize,
    check_cancel: &CancelCheck,
) -> Result<Option<Deviation>, Error> {
    let floors = Floors::only(Kind::Autocorr, NOISE_LAG_FLOOR);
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
    let Some((place, cpu_bound)) = bounds(expected).max_by(|(_, a), (_, b)| a.total_cmp(b)) else {
        return Ok(None);
    };
    let at_place = bounds(found).filter(|(other, _)| *other == place);
    let device_bound = at_place.map(|(_, bound)| bound).fold(0.0, f32::max);
    Ok(Some(Deviation { error: (device_bound / cpu_bound - 1.0).abs(), bound: LAG_BOUND_TOLERANCE }))
}
