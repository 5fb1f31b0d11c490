//! What is stored of a tone search's recording and options, so that it can be known again and repeated.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::flux::FluxScale;
use super::injection::InjectedTone;
use super::options::ToneOptions;
use crate::error::Error;
use crate::formats::checksum::key_of;
use crate::formats::recording::{Hints, IqFormat, Recording};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Settings {
    /// The checksum of the recording.
    pub samples: String,
    /// Where the later files of a set were. They may move, and the checksum covers them, so they are not in the key.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    later_files: Vec<String>,
    /// How many times the limit a line needs if it gains nothing from following up. It is no choice, and is not in the key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follow_up_gain: Option<f64>,
    #[serde(with = "StoredHints")]
    pub hints: Hints,
    #[serde(with = "StoredOptions")]
    pub options: ToneOptions,
}

// These two keep the stored format out of the public API.

#[derive(Serialize, Deserialize)]
#[serde(remote = "Hints")]
struct StoredHints {
    #[serde(with = "format_name")]
    format: Option<IqFormat>,
    sample_rate_hz: Option<f64>,
    center_hz: Option<f64>,
    start_jd: Option<f64>,
    mirrored: bool,
    high_bits_first: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ToneOptions")]
struct StoredOptions {
    max_drift_hz_per_s: f64,
    resolution_hz: Option<f64>,
    integration_s: Option<f64>,
    max_width_hz: Option<f64>,
    false_alarms: f64,
    masks_hz: Vec<RangeInclusive<f64>>,
    min_drift_hz_per_s: f64,
    frequencies_hz: Option<RangeInclusive<f64>>,
    channels: Option<Vec<usize>>,
    polarisation: Option<usize>,
    times_s: Option<RangeInclusive<f64>>,
    /// It changes no hit, and so must not change the key.
    #[serde(skip)]
    flux_scale: Option<FluxScale>,
    time_in_beam_s: Option<f64>,
    shard: Option<(usize, usize)>,
    injections: Vec<InjectedTone>,
}

mod format_name {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::IqFormat;

    pub fn serialize<S: Serializer>(format: &Option<IqFormat>, out: S) -> Result<S::Ok, S::Error> {
        IqFormat::NAMED.iter().find(|(_, named)| Some(*named) == *format).map(|(name, _)| name).serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Option<IqFormat>, D::Error> {
        Ok(Option::<String>::deserialize(input)?.and_then(|name| IqFormat::named(&name)))
    }
}

impl Settings {
    /// The rate, the centre and the start are kept as they were used, because a file's name may have given them.
    pub(super) fn new(recording: &Recording, options: &ToneOptions) -> Result<Self, Error> {
        let hints = Hints {
            sample_rate_hz: recording.sample_rate_hz,
            center_hz: recording.segments.first().and_then(|segment| segment.center_hz),
            start_jd: recording.start_jd,
            ..recording.hints.clone()
        };
        let absolute =
            |path: &PathBuf| std::path::absolute(path).as_ref().unwrap_or(path).display().to_string();
        let later_files = recording.later_paths.iter().map(absolute).collect();
        Ok(Self {
            samples: recording.checksum()?,
            later_files,
            follow_up_gain: None,
            hints,
            options: options.clone(),
        })
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("the settings hold no map")
    }

    pub fn key(&self) -> String {
        key_of_settings(&self.to_json()).expect("they have just been written")
    }

    /// The recording that starts at this path, if it is the one that was searched. Each later file of a set is looked
    /// for in the same folder, and then where it was.
    pub fn reopen(&self, path: &Path) -> Result<Option<Recording>, Error> {
        let mut paths = vec![path.to_owned()];
        for later in self.later_files.iter().map(Path::new) {
            let beside = path.with_file_name(later.file_name().unwrap_or_default());
            paths.push(if beside.is_file() { beside } else { later.to_owned() });
        }
        let Some((_, recording)) = Recording::open_each(paths, &self.hints).next() else { return Ok(None) };
        let recording = recording?;
        Ok((recording.checksum()? == self.samples).then_some(recording))
    }
}

/// The key of the search that has these [`Settings`], which are given as JSON.
///
/// It leaves out every setting that is unset: null, false or an empty list. So a new option changes only the keys of
/// the searches that use it. It also leaves out the recording's start, which can be corrected without searching again.
pub(crate) fn key_of_settings(json: &str) -> Result<String, serde_json::Error> {
    let mut settings: Value = serde_json::from_str(json)?;
    if let Some(fields) = settings.as_object_mut() {
        fields.remove("later_files");
        fields.remove("follow_up_gain");
    }
    if let Some(hints) = settings.get_mut("hints").and_then(Value::as_object_mut) {
        hints.remove("start_jd");
    }
    remove_unset(&mut settings);
    settings.sort_all_objects();
    Ok(key_of(settings.to_string()))
}

fn remove_unset(value: &mut Value) {
    let is_unset =
        |value: &Value| value.is_null() || *value == false || value.as_array().is_some_and(Vec::is_empty);
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !is_unset(field));
            fields.values_mut().for_each(remove_unset);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_unset),
        _ => {}
    }
}
