//! Follows up a line with the host's own spectra.

use super::fit::Fit;
use super::notch::Obstacles;
use super::powers::Powers;
use crate::sky::{Bins, Curve};
use crate::tones::follow_up::{Refinement, Steps};

/// What longer spectra make of a narrow line of this power, if they can be had.
pub(super) fn refine(
    curve: &Curve,
    power: f64,
    powers: &impl Powers,
    obstacles: &Obstacles,
) -> Option<Refinement> {
    let mut series = powers.series(curve)?;
    for (index, spectrum) in (curve.span().start.round() as usize..).take(series.spectra()).enumerate() {
        if !obstacles.leave_clear(curve, spectrum, power) {
            series.hide(index);
        }
    }
    Some(Refinement::of(&series, &Steps::new(series.spectra(), powers.grid().bulge_bins).0))
}

/// A line that is on for only a part of its span, refined again over that.
pub(super) fn trimmed(
    fit: Fit,
    refinement: Refinement,
    powers: &impl Powers,
    obstacles: &Obstacles,
) -> (Fit, Option<Refinement>) {
    let on = &refinement.spectra_on;
    if on.len() == fit.spectra().len() || refinement.joined == 1 {
        return (fit, Some(refinement));
    }
    let [start, end] = [on.start, on.end].map(|index| (fit.spectra().start + index) as f64);
    let mut curve = refinement.curve.over(start..end);
    if fit.curve.is_straight() {
        curve = Curve::straight(curve.best_line::<Bins>(), start..end);
    }
    let terms = on.len() as f64 * powers.grid().powers_in_bin();
    let again = refine(&curve, refinement.power, powers, obstacles);
    let excess = again.as_ref().map_or(fit.excess, |again| again.power * terms);
    (Fit { curve, terms, excess, ..fit }, again)
}
