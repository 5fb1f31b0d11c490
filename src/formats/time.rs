//! Conversions between Julian dates and UTC.

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

pub(crate) const SECONDS_PER_DAY: f64 = 86400.0;
pub(crate) const MJD_ZERO_JD: f64 = 2_400_000.5;
const UNIX_EPOCH_JD: f64 = 2_440_587.5;

/// The Julian date of a time in ISO 8601. A time with no offset is taken as UTC.
pub(crate) fn parse_jd(text: &str) -> Option<f64> {
    match text.parse::<Timestamp>() {
        Ok(time) => Some(jd_of(time)),
        Err(_) => jd_of_utc(text.parse().ok()?),
    }
}

pub(crate) fn jd_of_utc(time: DateTime) -> Option<f64> {
    Offset::UTC.to_timestamp(time).ok().map(jd_of)
}

fn jd_of(time: Timestamp) -> f64 {
    jd_of_unix(time.as_duration().as_secs_f64())
}

/// The Julian date of a time in seconds since 1970.
pub(crate) fn jd_of_unix(seconds: f64) -> f64 {
    UNIX_EPOCH_JD + seconds / SECONDS_PER_DAY
}

/// A Julian date as UTC in ISO 8601, to the millisecond.
pub(crate) fn utc(jd: f64) -> String {
    let milliseconds = ((jd - UNIX_EPOCH_JD) * SECONDS_PER_DAY * 1e3).round();
    let time = Timestamp::from_duration(SignedDuration::from_millis(milliseconds as i64));
    time.map_or_else(|_| format!("JD {jd}"), |time| format!("{time:.3}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noon_at_the_start_of_2000_is_jd_2451545() {
        for text in ["2000-01-01T12:00:00Z", "2000-01-01 12:00", "2000-01-01T13:00:00+01:00"] {
            assert_eq!(parse_jd(text), Some(2_451_545.0));
        }
        assert_eq!(utc(2_451_545.0), "2000-01-01T12:00:00.000Z");
    }
}
