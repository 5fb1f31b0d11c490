//! A tone search's findings in words and figures, as both the command and a report's page give them.

use super::flux::{DISTANCE_UNITS, FluxScale};
use super::limits::ZoneKind;
use super::map_summary::MapSummary;
use super::tone::Tone;
use crate::sky::Track;

/// A track is said to bend if it leaves its best straight line by more than this many bins.
const BENT_BINS: f64 = 0.5;

impl Tone {
    /// Whether its track is clearly no straight line.
    pub(crate) fn bends(&self) -> bool {
        if self.track.is_straight() {
            return false;
        }
        let line: Track = self.track.best_line();
        let knots = self.track.knots();
        let start_s = self.track.span().start;
        let step_s = self.track.duration() / (knots.len() - 1) as f64;
        let away_hz =
            |(index, knot_hz): (usize, &f64)| (knot_hz - line.at(start_s + step_s * index as f64)).abs();
        knots.iter().enumerate().map(away_hz).any(|hz| hz > BENT_BINS * self.bin_hz)
    }

    /// What sets it apart from one straight line, in a few words each.
    pub(crate) fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.bends() {
            notes.push("bends".to_owned());
        }
        match (self.comb_spacing_hz, self.sidebands.len()) {
            (Some(spacing_hz), others) => {
                notes.push(format!("comb of {} lines {} Hz apart", others + 1, figures(spacing_hz)));
            }
            (None, 0) => {}
            (None, 1) => notes.push("1 sideband".to_owned()),
            (None, count) => notes.push(format!("{count} sidebands")),
        }
        if let Some(antenna) = &self.antenna {
            notes.push(format!("antenna {antenna}"));
        }
        if self.is_injected {
            notes.push("injected".to_owned());
        }
        notes
    }
}

impl ZoneKind {
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Broad => "a broad signal",
            Self::Centre => "the receiver's centre",
            Self::Crowded => "a crowd of signals",
        }
    }
}

impl FluxScale {
    /// Such as "a flux of 4.00e-26 W/m², or an EIRP of 4.79e10 W at 10.0 pc".
    pub(crate) fn describe(&self, cn0_hz: f64) -> String {
        let flux = format!("a flux of {:.2e} W/m²", self.flux_w_per_m2(cn0_hz));
        match self.eirp_w(cn0_hz).zip(self.distance_m) {
            Some((eirp_w, distance_m)) => {
                format!("{flux}, or an EIRP of {eirp_w:.2e} W at {}", distance(distance_m))
            }
            None => flux,
        }
    }
}

impl MapSummary {
    /// A sentence on where the median does not hold, unless it holds everywhere.
    pub fn exceptions(&self) -> Option<String> {
        let worse = self.worst_cn0_hz.filter(|_| self.worse_share > 0.0).map(|worst_hz| {
            format!(
                "{} of the band has a worse limit, of up to {} Hz",
                percent(self.worse_share),
                figures(worst_hz)
            )
        });
        let unsearched = (self.unsearched_share > 0.0).then(|| percent(self.unsearched_share));
        match (worse, unsearched) {
            (Some(worse), Some(share)) => Some(format!("{worse}, and {share} was not searched.")),
            (Some(worse), None) => Some(format!("{worse}.")),
            (None, Some(share)) => Some(format!("{share} of the band was not searched.")),
            (None, None) => None,
        }
    }
}

/// At least three figures, with no exponent.
pub(crate) fn figures(value: f64) -> String {
    const MOST_DECIMALS: f64 = 12.0;
    let decimals = if value == 0.0 { 0.0 } else { 2.0 - value.abs().log10().floor() };
    format!("{value:.*}", decimals.clamp(0.0, MOST_DECIMALS) as usize)
}

/// One figure of the number that has this logarithm, which may be far too small for a float: "3e-4000".
pub(crate) fn from_log10(logarithm: f64) -> String {
    let exponent = logarithm.floor();
    let figure = 10f64.powf(logarithm - exponent).round();
    if figure >= 10.0 { format!("1e{}", exponent + 1.0) } else { format!("{figure}e{}", exponent + 0.0) }
}

/// A share to two figures, or more if it is nearly all. So a sliver is not 0%, and all but a sliver is not 100%.
fn percent(share: f64) -> String {
    let percent = 100.0 * share;
    let nearest_end = percent.min(100.0 - percent);
    let decimals = if nearest_end > 0.0 { (1.0 - nearest_end.log10().floor()).clamp(0.0, 6.0) } else { 0.0 };
    format!("{percent:.*}%", decimals as usize)
}

/// A distance in the longest unit of which it has at least one.
fn distance(metres: f64) -> String {
    let [.., shortest] = DISTANCE_UNITS;
    let (unit, unit_m) = DISTANCE_UNITS.into_iter().find(|&(_, unit_m)| metres >= unit_m).unwrap_or(shortest);
    format!("{} {unit}", figures(metres / unit_m))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sky::Curve;
    use crate::tones::limits::Limit;
    use crate::tones::tone::Sideband;

    #[test]
    fn a_number_is_written_from_its_logarithm() {
        let written = [-3999.5, -4000.0, -0.001, 0.3, -0.0].map(from_log10);
        assert_eq!(written, ["3e-4000", "1e-4000", "1e0", "2e0", "1e0"]);
    }

    #[test]
    fn notes_name_a_bend_only_if_it_shows_and_tell_a_comb_from_sidebands() {
        let bent_by = |hz: f64| Tone::along(Curve::new(0.0..100.0, vec![500.0, 600.0 + hz, 700.0]).unwrap());
        assert_eq!(bent_by(0.3).notes(), [""; 0]);
        let mut tone = bent_by(3.0);
        tone.sidebands = vec![Sideband { offset_hz: 31.2, cn0_hz: 1.0 }; 6];
        assert_eq!(tone.notes(), ["bends", "6 sidebands"]);
        tone.comb_spacing_hz = Some(31.2);
        tone.antenna = Some("2b".to_owned());
        assert_eq!(tone.notes(), ["bends", "comb of 7 lines 31.2 Hz apart", "antenna 2b"]);
    }

    #[test]
    fn the_exceptions_to_a_limit_are_shares_of_the_whole_map() {
        let piece =
            |frequencies_hz, faintest_cn0_hz| Limit { frequencies_hz, times_s: 0.0..10.0, faintest_cn0_hz };
        let map = [
            piece(0.0..=7000.0, Some(0.4)),
            piece(7000.0..=8000.0, Some(0.45)),
            piece(8000.0..=9999.0, Some(3.0)),
            piece(9999.0..=10000.0, None),
        ];
        assert_eq!(MapSummary::new(&map[..2]).exceptions(), None);
        assert_eq!(
            MapSummary::new(&map).exceptions().unwrap(),
            "20% of the band has a worse limit, of up to 3.00 Hz, and 0.010% was not searched."
        );
        assert_eq!(MapSummary::new(&map[3..]).exceptions().unwrap(), "100% of the band was not searched.");
    }
}
