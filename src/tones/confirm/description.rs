//! Describes the whole of a signal, from the one line of it that has been fitted.

use std::ops::Range;

use super::fit::{Fit, steepest};
use super::measure::Measures;
use super::notch::{Notch, Obstacles};
use super::powers::{Powers, Strip};
use super::profile::{Breadth, Profile};
use crate::tones::family::{Family, Line};

/// A signal is broad if it is this many times as wide as its line, and as the widest that is searched.
const BROAD: f64 = 1.5;
/// A line with over this many times the power in each bin stands on something broad, and is no part of it.
const STANDS_OUT: f64 = 2.5;
/// Where noise comes in bursts, a ridge through the highest powers of each has up to about this many times their level.
/// A ridge of only one spectrum has this many more.
const SPECKLE: f64 = 6.0;
const BRIEF_SPECKLE: f64 = 14.0;
/// Something broad is taken for such noise if that grows by this factor this many times.
const FLARE: f32 = 2.5;
const FEWEST_BURSTS: usize = 3;

pub(in crate::tones) struct Description {
    pub fit: Fit,
    pub measures: Measures,
    /// Their offsets are in bins, and their true powers are over its own.
    pub(super) sidebands: Vec<Line>,
    pub(super) comb_spacing: Option<f64>,
    /// Whether bursts of noise could have made it.
    pub(super) may_be_speckle: bool,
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
        let may_be_speckle = match &breadth {
            Some(breadth) => powers.grid().ladder.is_none() && is_in_train_of_bursts(&fit, breadth, powers),
            None => {
                let highest = SPECKLE + BRIEF_SPECKLE / measures.spectra_on.len() as f64;
                measures.shown_power / (fit.bins as f64) < highest * f64::from(profile.level_at(0.0))
            }
        };
        if let Some(breadth) = breadth {
            fit.curve = fit.curve.raised(breadth.bins.start.midpoint(breadth.bins.end));
            fit.bins = (breadth.bins.end - breadth.bins.start) as usize;
            let smear = powers.grid().smear(steepest(&fit.curve));
            fit.width = ((fit.bins as f64).powi(2) - smear * smear).sqrt().round() as usize;
            measures.broaden(fit.bins, breadth.power);
            sidebands.clear();
        }
        Some((Self { fit, measures, sidebands, comb_spacing: family.spacing, may_be_speckle }, notch))
    }
}

/// Whether the noise flares up again and again, well to the side of a broad signal's middle.
fn is_in_train_of_bursts(fit: &Fit, breadth: &Breadth, powers: &impl Powers) -> bool {
    const FLANK_OFFSET_BINS: f64 = 192.0;
    const FLANK_BINS_EACH_SIDE: usize = 64;
    let grid = powers.grid();
    let middle = breadth.bins.start.midpoint(breadth.bins.end);
    let flanks = [-FLANK_OFFSET_BINS, FLANK_OFFSET_BINS].map(|offset| fit.curve.raised(middle + offset));
    let power_in = |spectrum: usize| {
        let strips = flanks.iter().map(|flank| Strip::along(flank, spectrum, FLANK_BINS_EACH_SIDE, 1));
        strips.flat_map(|strip| powers.strip(spectrum, 0..grid.polarisations, strip)).sum::<f32>()
    };
    let over_time = Vec::from_iter((0..grid.spectra).map(power_in));
    over_time.windows(2).filter(|pair| pair[1] > FLARE * pair[0]).count() >= FEWEST_BURSTS
}
