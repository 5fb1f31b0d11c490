//! The `auxi` chunk, in which a radio program notes its tuning and the time. SDR Console fills it with XML, and
//! the others with binary fields.

use jiff::civil::DateTime;
use regex_lite::Regex;

use super::{WRAP, field};
use crate::formats::recording::{NameFacts, Recording, maybe_local};
use crate::formats::time;

/// Time zones differ from UTC by a quarter of an hour or more.
const SAME_ZONE_DAYS: f64 = 0.01;
/// The offset of the centre frequency among the binary fields.
const CENTER_OFFSET: usize = 32;

/// Takes the centre and the start from a chunk's body.
pub(super) fn apply(body: &[u8], recording: &mut Recording) {
    let units = body.as_chunks().0.iter().map(|&unit| u16::from_le_bytes(unit));
    let text = String::from_utf16_lossy(&units.collect::<Vec<_>>());
    if text.trim_start_matches('\u{feff}').starts_with('<') {
        apply_xml(&text, recording);
    } else {
        apply_fields(body, recording);
    }
    if recording.start_jd.is_none() && recording.segments[0].center_hz.is_none() {
        recording.warn("the auxi chunk holds no time or frequency that can be read");
    }
}

fn apply_xml(text: &str, recording: &mut Recording) {
    let number = |attribute: &str| {
        let pattern = Regex::new(&format!(r#"\s{attribute}\s*=\s*["']\s*(\d{{1,15}}(?:\.\d+)?)\s*["']"#));
        let captures = pattern.expect("the pattern is valid").captures(text)?;
        let value: f64 = captures[1].parse().ok()?;
        (value > 0.0).then_some(value)
    };
    recording.segments[0].center_hz = number("RadioCenterFreq");
    recording.start_jd = number("UTCSeconds").map(time::jd_of_unix);
    match number("SampleRate").zip(recording.sample_rate_hz) {
        // The fmt chunk can hold only a whole number.
        Some((own, fmt)) if (own - fmt).abs() < 1.0 => recording.sample_rate_hz = Some(own),
        Some((own, fmt)) => recording
            .warn(&format!("the auxi chunk's SampleRate is {own} Hz, but the fmt chunk's {fmt} Hz is used")),
        None => {}
    }
}

/// The fields' time may be local, and their frequency wraps at 4.29 GHz. The file's name can correct both.
fn apply_fields(body: &[u8], recording: &mut Recording) {
    let named = NameFacts::of(&recording.files[0]);
    let own_jd = start_jd(body);
    if own_jd.is_none() && field(body, 0, 8) != Some(0) {
        // A time that is neither valid nor blank means that the chunk has some other layout.
        return;
    }
    let center_hz = field(body, CENTER_OFFSET, 4).filter(|&hz| hz > 0).map(|hz| hz as f64);
    recording.segments[0].center_hz = named.center_hz.filter(|&hz| hz >= WRAP as f64).or(center_hz);
    recording.start_jd = own_jd;
    match named.start_jd.filter(|_| named.is_utc).zip(own_jd) {
        Some((utc_jd, own_jd)) if (utc_jd - own_jd).abs() > SAME_ZONE_DAYS => {
            recording.start_jd = Some(utc_jd)
        }
        Some(_) => {}
        None => recording.start_doubt = Some(maybe_local("the auxi chunk")),
    }
}

/// The time in the first fields, which are a Windows `SYSTEMTIME`. Its third field, the day of the week, is not needed.
fn start_jd(body: &[u8]) -> Option<f64> {
    let part = |index: usize| i16::try_from(field(body, 2 * index, 2)?).ok();
    let small = |index: usize| i8::try_from(part(index)?).ok();
    let year = part(0)?;
    let month = small(1)?;
    let day = small(3)?;
    let hour = small(4)?;
    let minute = small(5)?;
    let second = small(6)?;
    let nanoseconds = i32::from(part(7)?).checked_mul(1_000_000)?;
    time::jd_of_utc(DateTime::new(year, month, day, hour, minute, second, nanoseconds).ok()?)
}
