//! The keys and values of a header that is text, as those of GUPPI and DADA are.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use crate::error::InputError;
use crate::formats::origin;

#[derive(Default)]
pub(super) struct Keywords {
    values: HashMap<String, String>,
}

impl Keywords {
    /// Gives a key this value, in the place of any that it had.
    pub fn insert(&mut self, key: &str, value: &str) {
        self.values.insert(key.to_owned(), value.to_owned());
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    /// The text of a key, unless that is blank. Its control characters become spaces, because XML cannot hold them.
    pub fn name(&self, key: &str) -> Option<String> {
        let text = self.text(key)?.replace(char::is_control, " ");
        let name = text.trim();
        (!name.is_empty()).then(|| name.to_owned())
    }

    pub fn number(&self, key: &str) -> Result<Option<f64>, InputError> {
        let parse = |text: &str| {
            let number = text.parse().ok().filter(|number: &f64| number.is_finite());
            number.ok_or_else(|| InputError::new(key, format!("{text:?} is not a finite number")))
        };
        self.text(key).map(parse).transpose()
    }

    /// The whole number of a key. The key must be present unless there is a default.
    pub fn count(
        &self,
        key: &str,
        default: Option<u64>,
        range: RangeInclusive<u64>,
    ) -> Result<u64, InputError> {
        match self.number(key)? {
            None => default.ok_or_else(|| InputError::new(key, "missing")),
            Some(value) if value.fract() == 0.0 && value >= 0.0 && range.contains(&(value as u64)) => {
                Ok(value as u64)
            }
            Some(value) => {
                let cause = format!(
                    "is {value}, but must be a whole number from {} to {}",
                    range.start(),
                    range.end()
                );
                Err(InputError::new(key, cause))
            }
        }
    }

    /// An angle with minutes and seconds, such as `-00:30:00`.
    pub fn sexagesimal(&self, key: &str) -> Option<f64> {
        origin::sexagesimal(self.text(key)?)
    }
}
