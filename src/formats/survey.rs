//! The options of a survey.

use std::ops::RangeInclusive;

use serde::Serialize;

use crate::error::InputError;
use crate::formats::xml::Element;

/// The options of a *survey*: a search that never overflows, and gives one *hit* for each source. The default
/// leaves nothing out.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Survey {
    /// These frequencies are replaced by noise before the search.
    #[serde(serialize_with = "as_pairs")]
    pub masks_hz: Vec<RangeInclusive<f64>>,
    /// Hits that drift more slowly than this, up or down, are dropped. One whose drift is too coarsely measured to
    /// tell is kept.
    pub min_drift_hz_per_s: f64,
}

pub(crate) fn idle_mask_warning(mask: &RangeInclusive<f64>) -> String {
    format!(
        "the mask from {} to {} Hz lies outside every workunit, so it masks nothing",
        mask.start(),
        mask.end()
    )
}

fn as_pairs<S: serde::Serializer>(ranges: &[RangeInclusive<f64>], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(ranges.iter().map(|range| [range.start(), range.end()]))
}

impl Survey {
    /// Reads the `<survey>` in a workunit's header or in a result, if there is one.
    pub(crate) fn within(parent: &Element) -> Result<Option<Self>, InputError> {
        let Some(element) = parent.optional("survey")? else { return Ok(None) };
        let mask = |mask: &Element| Ok(mask.number("low")?..=mask.number("high")?);
        Ok(Some(Self {
            masks_hz: element.all("mask").map(mask).collect::<Result<_, InputError>>()?,
            min_drift_hz_per_s: element.number("min_drift")?,
        }))
    }

    pub(crate) fn element(&self) -> Element {
        let mask = |mask: &RangeInclusive<f64>| {
            Element::parent("mask", [Element::leaf("low", mask.start()), Element::leaf("high", mask.end())])
        };
        let min_drift = Element::leaf("min_drift", self.min_drift_hz_per_s);
        Element::parent("survey", [min_drift].into_iter().chain(self.masks_hz.iter().map(mask)))
    }

    /// The survey that leaves out whatever either of the two does.
    pub(crate) fn with(mut self, other: &Self) -> Self {
        let further =
            Vec::from_iter(other.masks_hz.iter().filter(|mask| !self.masks_hz.contains(mask)).cloned());
        self.masks_hz.extend(further);
        Self { min_drift_hz_per_s: self.min_drift_hz_per_s.max(other.min_drift_hz_per_s), ..self }
    }

    pub(crate) fn check(&self) -> Result<(), InputError> {
        let is_valid =
            |mask: &RangeInclusive<f64>| (mask.end() - mask.start()).is_finite() && mask.start() < mask.end();
        if !self.masks_hz.iter().all(is_valid) {
            return Err(InputError::new("mask", "must go from one finite frequency to a higher one"));
        }
        if !(0.0..=f64::MAX).contains(&self.min_drift_hz_per_s) {
            return Err(InputError::new("minimum drift", "must be a finite number from 0 up"));
        }
        Ok(())
    }
}
