//! Reads the values of a SigMF description's keys. Each gives `None` if its key is absent.

use serde_json::Value;

use crate::error::InputError;
use crate::formats::time;

/// The value of a key, if it is present. Fails if `read` cannot convert it, saying that it must be `what`.
fn optional<'a, T>(
    object: &'a Value,
    key: &str,
    what: &str,
    read: impl Fn(&'a Value) -> Option<T>,
) -> Result<Option<T>, InputError> {
    let value = &object[key];
    if value.is_null() {
        return Ok(None);
    }
    read(value).map(Some).ok_or_else(|| InputError::new(key, format!("must be {what}")))
}

pub(super) fn text<'a>(object: &'a Value, key: &str) -> Result<Option<&'a str>, InputError> {
    optional(object, key, "text", Value::as_str)
}

pub(super) fn number(object: &Value, key: &str) -> Result<Option<f64>, InputError> {
    optional(object, key, "a number", Value::as_f64)
}

pub(super) fn count(object: &Value, key: &str) -> Result<Option<u64>, InputError> {
    let whole = |value: &Value| value.as_f64().filter(|number| number.fract() == 0.0 && *number >= 0.0);
    optional(object, key, "a whole number from 0 up", |value| {
        value.as_u64().or(whole(value).map(|n| n as u64))
    })
}

pub(super) fn datetime(capture: &Value) -> Result<Option<f64>, InputError> {
    optional(capture, "core:datetime", "a time such as 2024-05-01T12:00:00Z", |value| {
        time::parse_jd(value.as_str()?)
    })
}
