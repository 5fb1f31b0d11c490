//! What the keywords of a filterbank's header mean.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;

use super::values::ValueType;
use super::{Filterbank, Shape, Storage};
use crate::error::InputError;
use crate::formats::origin::{Origin, Site};
use crate::formats::time::MJD_ZERO_JD;

/// The most bins in a row. The widest receivers have a few thousand million.
pub(super) const MAX_BINS: usize = 1 << 36;
const MAX_ROWS: usize = 1 << 32;
/// The telescopes on whose numbers all programs agree.
const TELESCOPES: [(f64, &str); 7] = [
    (1.0, "Arecibo"),
    (4.0, "Parkes"),
    (6.0, "GBT"),
    (8.0, "Effelsberg"),
    (10.0, "Sardinia"),
    (12.0, "VLA"),
    (64.0, "MeerKAT"),
];

/// `src_raj` is in hours here, and `src_dej` in degrees.
#[derive(Default)]
pub(super) struct Keywords {
    pub numbers: BTreeMap<String, f64>,
    pub source_name: Option<String>,
}

/// How a file holds its values, which each format tells in its own way.
pub(super) struct Contents {
    pub shape: Shape,
    pub value_type: ValueType,
    pub storage: Storage,
}

/// The frequencies and the times of the values.
pub(super) struct Axes {
    first_hz: f64,
    /// It is negative if the frequencies fall.
    step_hz: f64,
    row_s: f64,
}

impl Axes {
    /// Takes its three figures from the keywords of these names, whose frequencies are in units of `unit_hz`.
    pub fn read(
        keywords: &Keywords,
        [first, step, row]: [&str; 3],
        unit_hz: f64,
    ) -> Result<Self, InputError> {
        Ok(Self {
            first_hz: unit_hz * keywords.within(first, 0.0..=1e15 / unit_hz)?,
            step_hz: unit_hz * keywords.sized(step, 1e-6 / unit_hz..=1e12 / unit_hz)?,
            row_s: keywords.within(row, 1e-9..=1e6)?,
        })
    }
}

impl Keywords {
    pub fn get(&self, name: &str) -> Option<f64> {
        self.numbers.get(name).copied()
    }

    /// A number that must be there, and whose size must be in this range.
    pub fn sized(&self, name: &str, sizes: RangeInclusive<f64>) -> Result<f64, InputError> {
        let value = self.get(name).ok_or_else(|| InputError::new(name, "missing"))?;
        if !sizes.contains(&value.abs()) {
            let cause = format!("is {value:?}, but must be from {:?} to {:?}", sizes.start(), sizes.end());
            return Err(InputError::new(name, cause));
        }
        Ok(value)
    }

    /// The same for a number that must not be negative.
    pub fn within(&self, name: &str, range: RangeInclusive<f64>) -> Result<f64, InputError> {
        match self.sized(name, range)? {
            value if value < 0.0 => {
                Err(InputError::new(name, format!("is {value:?}, but must not be negative")))
            }
            value => Ok(value),
        }
    }

    pub fn describe(&self, path: &Path, contents: Contents) -> Result<Filterbank, InputError> {
        contents.shape.check()?;
        let axes = Axes::read(self, ["fch1", "foff", "tsamp"], 1e6)?;
        Ok(self.describe_on(axes, path, contents))
    }

    /// The contents' shape must have been checked.
    pub fn describe_on(&self, axes: Axes, path: &Path, contents: Contents) -> Filterbank {
        let Contents { shape, value_type, storage } = contents;
        let Axes { first_hz, step_hz, row_s } = axes;
        let mut warnings = Vec::new();
        let is_divisor = |&bins: &usize| bins >= 2 && shape.bins.is_multiple_of(bins);
        Filterbank {
            path: path.to_owned(),
            shape,
            lowest_hz: first_hz + step_hz.min(0.0) * (shape.bins - 1) as f64,
            bin_hz: step_hz.abs(),
            row_s,
            coarse_bins: self.get("nfpc").map(|bins| bins as usize).filter(is_divisor),
            is_falling: step_hz < 0.0,
            // Writers that do not know the time leave a 0.
            start_jd: self.get("tstart").filter(|mjd| (1.0..1e6).contains(mjd)).map(|mjd| mjd + MJD_ZERO_JD),
            pointing: self.pointing(&mut warnings),
            origin: self.origin(&mut warnings),
            warnings,
            value_type,
            storage,
        }
    }

    fn pointing(&self, warnings: &mut Vec<String>) -> Option<[f64; 2]> {
        let (ra, decl_degrees) =
            self.get("src_raj").zip(self.get("src_dej")).filter(|&both| both != (0.0, 0.0))?;
        if !(0.0..=360.0).contains(&ra) || !(-90.0..=90.0).contains(&decl_degrees) {
            warnings
                .push(format!("src_raj and src_dej give {ra} h and {decl_degrees}°, which is no pointing"));
            return None;
        }
        if ra > 24.0 {
            warnings.push(format!("src_raj is {ra}, which cannot be hours, so it is taken as degrees"));
            return Some([ra / 15.0, decl_degrees]);
        }
        Some([ra, decl_degrees])
    }

    fn origin(&self, warnings: &mut Vec<String>) -> Origin {
        let known = TELESCOPES.into_iter().find(|&(number, _)| self.get("telescope_id") == Some(number));
        let telescope = known.map(|(_, name)| name);
        let mut site = telescope.and_then(Site::of_telescope);
        if self.get("barycentric").is_some_and(|flag| flag > 0.0) {
            warnings.push("its frequencies are barycentric already, so its site is not used".to_owned());
            site = None;
        }
        let target = self.source_name.as_deref().map(|name| name.trim_matches(['\0', ' ']));
        Origin {
            target: target.filter(|name| !name.is_empty()).map(str::to_owned),
            telescope: telescope.map(str::to_owned),
            site,
            feed: None,
        }
    }
}

impl Shape {
    pub(super) fn check(self) -> Result<(), InputError> {
        let Self { rows, products, bins } = self;
        if ![1, 2, 4].contains(&products) {
            return Err(InputError::new("nifs", format!("is {products}, but must be 1, 2 or 4")));
        }
        if !(1..=MAX_BINS).contains(&bins) {
            return Err(InputError::new("nchans", format!("is {bins}, but must be from 1 to {MAX_BINS}")));
        }
        if !(1..=MAX_ROWS).contains(&rows) {
            return Err(InputError::new(
                "data",
                format!("has {rows} whole spectra, but needs 1 to {MAX_ROWS}"),
            ));
        }
        Ok(())
    }
}
