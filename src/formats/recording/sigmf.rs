//! SigMF: a JSON file beside a file of samples, or both in a tar archive.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use serde_json::Value;

use super::{Encoding, Hints, NOT_A_FILE, NumberType, OpenError, Recording, Segment};
use crate::error::{Error, InputError};
use crate::formats::file;
use crate::formats::origin::Site;
use crate::formats::time::{self, SECONDS_PER_DAY};

const META: &str = "sigmf-meta";
const DATA: &str = "sigmf-data";
const ARCHIVE: &str = "sigmf";
const MAX_META_BYTES: u64 = 32 << 20;
const MAX_CHANNELS: u64 = 1 << 16;

pub(super) fn has_extension(path: &Path) -> bool {
    path.extension().is_some_and(|ending| [META, DATA, ARCHIVE].iter().any(|known| ending == *known))
}

pub(super) fn open(path: &Path, hints: &Hints) -> Result<Recording, Error> {
    if path.extension().is_some_and(|ending| ending == ARCHIVE) {
        return open_archive(path, hints).map_err(|error| error.in_file(path));
    }
    let meta_path = path.with_extension(META);
    open_pair(&meta_path, hints).map_err(|error| error.in_file(&meta_path))
}

fn open_archive(path: &Path, hints: &Hints) -> Result<Recording, OpenError> {
    let archive = unpack(path)?;
    Ok(describe(&archive.meta, path, archive.sample_bytes, hints)?)
}

/// Opens a file of metadata, and the file of samples beside it.
fn open_pair(meta_path: &Path, hints: &Hints) -> Result<Recording, OpenError> {
    let meta = parse(File::open(meta_path)?)?;
    let data = match text(&meta["global"], "core:dataset")? {
        Some(name) if Path::new(name).file_name() == Some(name.as_ref()) => meta_path.with_file_name(name),
        Some(_) => {
            return Err(InputError::new("core:dataset", "must name a file in the same folder").into());
        }
        None => meta_path.with_extension(DATA),
    };
    if file::is_stream(&data) {
        return Err(InputError::new("data file", NOT_A_FILE).into());
    }
    let missing = |error| InputError::new("data file", format!("cannot read {}: {error}", data.display()));
    let length = data.metadata().map_err(missing)?.len();
    Ok(describe(&meta, &data, 0..length, hints)?)
}

fn parse(reader: impl Read) -> Result<Value, OpenError> {
    let mut text = String::new();
    if reader.take(MAX_META_BYTES + 1).read_to_string(&mut text)? as u64 > MAX_META_BYTES {
        return Err(
            InputError::new(META, format!("is over the limit of {} MiB", MAX_META_BYTES >> 20)).into()
        );
    }
    let meta = serde_json::from_str(text.trim_start_matches('\u{feff}'));
    Ok(meta.map_err(|error| InputError::new(META, format!("is not JSON: {error}")))?)
}

/// The recording in a tar archive.
struct Archive {
    meta: Value,
    /// The range of the archive's bytes that holds the samples.
    sample_bytes: Range<u64>,
}

fn unpack(path: &Path) -> Result<Archive, OpenError> {
    let mut metas = Vec::new();
    let mut datas = Vec::new();
    for entry in tar::Archive::new(File::open(path)?).entries_with_seek()? {
        let entry = entry?;
        let name = entry.path()?.into_owned();
        // macOS adds a `._NAME` file of attributes beside each file.
        let is_sidecar = name.file_name().is_some_and(|name| name.to_string_lossy().starts_with("._"));
        match name.extension().filter(|_| !is_sidecar).and_then(|ending| ending.to_str()) {
            Some(META) if metas.len() < 2 => metas.push(parse(entry)?),
            Some(DATA) => {
                let start = entry.raw_file_position();
                datas.push(start..start.saturating_add(entry.size()));
            }
            _ => {}
        }
    }
    match (&metas[..], &datas[..]) {
        ([_], [bytes]) if bytes.end > path.metadata()?.len() => {
            Err(InputError::new(DATA, "is cut short").into())
        }
        ([meta], [bytes]) => Ok(Archive { meta: meta.clone(), sample_bytes: bytes.clone() }),
        _ => {
            Err(InputError::new("archive", "must hold one recording: unpack it with tar, and name one")
                .into())
        }
    }
}

fn describe(meta: &Value, data: &Path, bytes: Range<u64>, hints: &Hints) -> Result<Recording, InputError> {
    let global = &meta["global"];
    let datatype =
        text(global, "core:datatype")?.ok_or_else(|| InputError::new("core:datatype", "missing"))?;
    let unknown =
        || InputError::new("core:datatype", format!("{datatype:?} is not a type such as cf32_le or cu8"));
    let mut recording = Recording::single_channel(data, "SigMF", encoding(datatype).ok_or_else(unknown)?);
    let channels = count(global, "core:num_channels")?.unwrap_or(1);
    if !(1..=MAX_CHANNELS).contains(&channels) {
        return Err(InputError::new("core:num_channels", format!("must be from 1 to {MAX_CHANNELS}")));
    }
    recording.channel_offsets_hz = vec![0.0; channels as usize];
    recording.layout.time_bits *= channels;
    recording.sample_rate_hz = hints.sample_rate_hz.or(number(global, "core:sample_rate")?);
    let end = bytes.end.saturating_sub(count(global, "core:trailing_bytes")?.unwrap_or(0));
    let captures = meta["captures"].as_array().filter(|captures| !captures.is_empty());
    let captures = captures.map_or(&[Value::Null][..], Vec::as_slice);
    let points = [&captures[0]["core:geolocation"], &global["core:geolocation"]];
    if let Some(point) = points.into_iter().find(|point| !point.is_null()) {
        recording.origin.site = site(point);
        if recording.origin.site.is_none() {
            recording.warn("core:geolocation is no point of longitude and latitude, and is ignored");
        }
    }
    let offset = count(global, "core:offset")?.unwrap_or(0);
    add_captures(&mut recording, captures, offset, bytes.start..end)?;
    Ok(recording)
}

/// A sample whose time is known. Later times are counted from it.
#[derive(Clone, Copy)]
struct TimedSample {
    /// Its index, which counts lost samples too.
    index: f64,
    offset_s: f64,
}

/// Adds the samples of each SigMF *capture*. A retune, lost samples or a pause starts a new segment.
fn add_captures(
    recording: &mut Recording,
    captures: &[Value],
    offset: u64,
    bytes: Range<u64>,
) -> Result<(), InputError> {
    let start_of = |capture| {
        Ok::<_, InputError>(count(capture, "core:sample_start")?.unwrap_or(0).saturating_sub(offset))
    };
    let frame = recording.layout.time_bits / 8;
    let rate_hz = recording.sample_rate_hz.unwrap_or(f64::INFINITY);
    // The bytes so far that are not samples, such as the captures' headers.
    let mut skipped = bytes.start;
    // The samples that have been lost so far, if any capture has said.
    let mut lost = None;
    let mut last_timed = None;
    let mut center_hz = None;
    recording.segments.clear();
    for (position, capture) in captures.iter().enumerate() {
        let start = start_of(capture)?;
        let next = captures.get(position + 1).map(start_of).transpose()?;
        skipped = skipped.saturating_add(count(capture, "core:header_bytes")?.unwrap_or(0));
        let byte_of = |sample: u64| sample.saturating_mul(frame).saturating_add(skipped);
        if next.is_some_and(|next| next < start) {
            return Err(InputError::new("core:sample_start", "is out of order"));
        }
        let own = byte_of(start)..next.map_or(bytes.end, byte_of).min(bytes.end);
        // An empty recording still has the tuning and time of its first capture.
        if own.start >= bytes.end && (position > 0 || start > 0) {
            let count = captures.len() - position;
            recording.warn(&format!(
                "core:sample_start puts the last {count} of the captures past the end of the data"
            ));
            break;
        } else if position == 0 && start > 0 {
            recording.warn(&format!("no capture describes the first {start} samples, so they are left out"));
        }
        let now_lost = count(capture, "core:global_index")?.map(|index| index as f64 - start as f64).or(lost);
        let index = start as f64 + now_lost.unwrap_or(0.0);
        let tuned_hz = number(capture, "core:frequency")?;
        if tuned_hz.is_none() && center_hz.is_some() {
            recording.warn("a capture has no core:frequency, and is taken to have that of the one before");
        }
        let stated_jd = datetime(capture)?;
        let origin = *last_timed.get_or_insert(TimedSample { index, offset_s: 0.0 });
        let counted_s = origin.offset_s + (index - origin.index) / rate_hz;
        recording.start_jd = recording.start_jd.or(stated_jd.map(|jd| jd - counted_s / SECONDS_PER_DAY));
        let offset_s =
            stated_jd.zip(recording.start_jd).map_or(counted_s, |(jd, first)| (jd - first) * SECONDS_PER_DAY);
        // Clocks jitter, but a second's difference is a pause in the recording.
        let is_break = now_lost.unwrap_or(0.0) != lost.unwrap_or(0.0) || (offset_s - counted_s).abs() > 1.0;
        if position == 0 || is_break || tuned_hz.or(center_hz) != center_hz {
            center_hz = tuned_hz.or(center_hz);
            last_timed = Some(TimedSample { index, offset_s });
            recording.segments.push(Segment { offset_s, center_hz, extents: Vec::new() });
        }
        lost = now_lost;
        recording.append(own.start, own.end.saturating_sub(own.start));
    }
    Ok(())
}

/// The site at a GeoJSON point.
fn site(point: &Value) -> Option<Site> {
    let coordinate =
        |index: usize, limit: f64| point["coordinates"][index].as_f64().filter(|value| value.abs() <= limit);
    Some(Site {
        longitude_degrees: coordinate(0, 180.0)?,
        latitude_degrees: coordinate(1, 90.0)?,
        height_m: coordinate(2, 1e9),
    })
}

fn encoding(datatype: &str) -> Option<Encoding> {
    let (name, order) = datatype.split_once('_').unwrap_or((datatype, ""));
    let complex = match name.chars().next()? {
        'c' => true,
        'r' => false,
        _ => return None,
    };
    let (number, part_bits) = match name[1..].split_at_checked(1)? {
        ("f", bits @ ("32" | "64")) => (NumberType::Float, bits.parse().ok()?),
        ("i", bits @ ("8" | "16" | "32")) => (NumberType::Signed, bits.parse().ok()?),
        ("u", bits @ ("8" | "16" | "32")) => (NumberType::Unsigned, bits.parse().ok()?),
        _ => return None,
    };
    let is_ordered = ["le", "be"].contains(&order) || (part_bits == 8 && order.is_empty());
    is_ordered.then_some(Encoding { number, part_bits, complex, big_endian: order == "be" })
}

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

fn text<'a>(object: &'a Value, key: &str) -> Result<Option<&'a str>, InputError> {
    optional(object, key, "text", Value::as_str)
}

fn number(object: &Value, key: &str) -> Result<Option<f64>, InputError> {
    optional(object, key, "a number", Value::as_f64)
}

fn count(object: &Value, key: &str) -> Result<Option<u64>, InputError> {
    let whole = |value: &Value| value.as_f64().filter(|number| number.fract() == 0.0 && *number >= 0.0);
    optional(object, key, "a whole number from 0 up", |value| {
        value.as_u64().or(whole(value).map(|n| n as u64))
    })
}

fn datetime(capture: &Value) -> Result<Option<f64>, InputError> {
    optional(capture, "core:datetime", "a time such as 2024-05-01T12:00:00Z", |value| {
        time::parse_jd(value.as_str()?)
    })
}
