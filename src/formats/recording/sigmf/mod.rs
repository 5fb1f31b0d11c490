//! SigMF: a JSON file beside a file of samples, or both in a tar archive.

mod captures;
mod keys;

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use serde_json::Value;

use super::{Encoding, Hints, NOT_A_FILE, NumberType, OpenError, Recording};
use crate::error::{Error, InputError};
use crate::formats::file;
use crate::formats::origin::Site;
use keys::{count, number, text};

const META: &str = "sigmf-meta";
const DATA: &str = "sigmf-data";
const ARCHIVE: &str = "sigmf";
const MAX_META_BYTES: u64 = 32 << 20;
const MAX_CHANNELS: u64 = 1 << 16;
/// These extensions only describe a recording, and do not change what its samples mean.
const KNOWN_EXTENSIONS: [&str; 4] = ["antenna", "capture_details", "signal", "traceability"];

pub(super) fn has_extension(path: &Path) -> bool {
    path.extension().is_some_and(|ending| [META, DATA, ARCHIVE].iter().any(|known| ending == *known))
}

pub(super) fn is_description(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == META)
}

/// Whether this is a file of samples that has its description beside it.
pub(super) fn is_described(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == DATA) && path.with_extension(META).is_file()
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
    check_extensions(global)?;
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
    recording.first_index = count(global, "core:offset")?.unwrap_or(0);
    captures::place(&mut recording, captures, bytes.start..end)?;
    Ok(recording)
}

/// Fails if the recording says that it cannot be read without an extension that we do not know.
fn check_extensions(global: &Value) -> Result<(), InputError> {
    for extension in global["core:extensions"].as_array().into_iter().flatten() {
        let name = extension["name"].as_str().unwrap_or_default();
        if extension["optional"] == false && !KNOWN_EXTENSIONS.contains(&name) {
            let cause = format!(
                "{name:?} is required, but is not known. If it does not change what the samples mean, mark it as optional"
            );
            return Err(InputError::new("core:extensions", cause));
        }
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
