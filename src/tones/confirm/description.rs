//! Describes the whole of a signal, from the one line of it that has been fitted.

use std::ops::Range;

use super::fit::{Fit, steepest};
use super::measure::Measures;
use super::notch::{Notch, Obstacles};
use super::powers::Powers;
use super::profile::{Breadth, Profile};
use crate::tones::family::{Family, Line};

/// A signal is broad if it is this many times as wide as its line, and as the widest that is searched.
const BROAD: f64 = 1.5;
/// A line with over this many times the power in each bin stands on something broad, and is no part of it.
const STANDS_OUT: f64 = 2.5;

pub(in crate::tones) struct Description {
    pub fit: Fit,
    pub measures: Measures,
    /// Their offsets are in bins, and their true powers are over its own.
    pub(super) sidebands: Vec<Line>,
    pub(super) comb_spacing: Option<f64>,
}

impl Description {
    /// Gives the notch that covers it too. It is `None` if the line is nowhere clear of other signals.
    pub(super) fn of(mut fit: Fit, powers: &impl Powers, obstacles: &Obstacles) -> Option<(Self, Notch)> {
        let mut measures = Measures::of(&fit, powers, obstacles)?;
        let profile = Profile::of(&fit, &measures, powers, obstacles);
        measures.set_noise(profile.noise_at(0.0));

        let spectrum = measures.spectra_on[measures.spectra_on.len() / 2];
        let own_bin = fit.curve.at(spectrum as f64 + 0.5);
        let offsets_of = |bins: &Range<i64>| bins.start as f64 - own_bin..=(bins.end - 1) as f64 - own_bin;
        let taken = || obstacles.present.iter().flat_map(|notch| &notch.bins[spectrum]).map(offsets_of);
        let is_free = |offset: f64| taken().all(|offsets| !offsets.contains(&offset));
        let mut lines = profile.lines();
        lines.retain(|line| powers.response(own_bin + line.offset) > 0.0 && is_free(line.offset));
        let family = Family::among(&lines, measures.bin_error);
        let mut sidebands: Vec<Line> = family.members.iter().map(|&member| lines[member]).collect();

        let widest = fit.bins.max(powers.grid().widest_line());
        let fewest_bins = BROAD * widest as f64;
        let least_power_in_bin = fit.excess / fit.terms / STANDS_OUT;
        let holds_the_line = |breadth: &Breadth| {
            let bins = breadth.bins.end - breadth.bins.start;
            bins > fewest_bins && breadth.power > least_power_in_bin * bins
        };
        let breadth = profile.breadth(taken(), least_power_in_bin * fewest_bins);
        let breadth = breadth.filter(|breadth| family.spacing.is_none() && holds_the_line(breadth));

        let half = fit.width as f64 / 2.0;
        let [below, above] = profile.skirts();
        let mut bands: Vec<Range<f64>> =
            sidebands.iter().map(|line| line.offset - half..line.offset + half).collect();
        bands.push(-half - below..half + above);
        bands.extend(breadth.iter().map(|breadth| breadth.bins.clone()));
        bands.sort_by(|a, b| a.start.total_cmp(&b.start));
        let strongest = sidebands.iter().map(|line| line.power).fold(1.0, f64::max);
        let notch = Notch::along(&fit.curve, &bands, measures.shown_power * strongest, powers);

        for line in &mut sidebands {
            line.power *= powers.response(own_bin) / powers.response(own_bin + line.offset);
        }
        if let Some(breadth) = breadth {
            fit.curve = fit.curve.raised(breadth.bins.start.midpoint(breadth.bins.end));
            fit.bins = (breadth.bins.end - breadth.bins.start) as usize;
            let smear = powers.grid().smear(steepest(&fit.curve));
            fit.width = ((fit.bins as f64).powi(2) - smear * smear).sqrt().round() as usize;
            measures.broaden(fit.bins, breadth.power);
            sidebands.clear();
        }
        Some((Self { fit, measures, sidebands, comb_spacing: family.spacing }, notch))
    }
}
