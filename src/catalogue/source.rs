//! What a catalogue keeps of a tone search's recording and options, by which it knows the search again and can repeat it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::RangeInclusive;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::search::key_of;
use crate::error::Error;
use crate::formats::recording::{Hints, IqFormat, Recording};
use crate::tones::{InjectedTone, ToneOptions};

/// A recording is known by its files' sizes, and by this many pieces of them in all. Reading a long one whole would take
/// as long as a GPU's search.
const PIECES: u64 = 256;
const PIECE_BYTES: u64 = 1 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Settings {
    /// The checksum of the recording.
    pub samples: String,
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
    pub fn new(recording: &Recording, given: &Hints, options: &ToneOptions) -> Result<Self, Error> {
        let hints = Hints {
            sample_rate_hz: recording.sample_rate_hz,
            center_hz: recording.segments.first().and_then(|segment| segment.center_hz),
            start_jd: recording.start_jd,
            ..given.clone()
        };
        Ok(Self { samples: checksum(recording)?, hints, options: options.clone() })
    }

    /// The recording at this path, if it is the one that was searched.
    pub fn reopen(&self, path: &Path) -> Result<Option<Recording>, Error> {
        let recording = Recording::open(path, &self.hints)?;
        Ok((checksum(&recording)? == self.samples).then_some(recording))
    }
}

fn checksum(recording: &Recording) -> Result<String, Error> {
    let mut hash = Sha256::new();
    if let Some(pieces) = recording.pieces() {
        pieces.iter().for_each(|piece| hash.update(piece.as_slice()));
    } else {
        let pieces = PIECES.div_ceil(recording.files.len() as u64);
        for path in &recording.files {
            add_file(path, pieces, &mut hash).map_err(|source| Error::Read { path: path.clone(), source })?;
        }
    }
    Ok(key_of(hash.finalize()))
}

fn add_file(path: &Path, pieces: u64, hash: &mut Sha256) -> io::Result<()> {
    let mut file = File::open(path)?;
    let bytes = file.metadata()?.len();
    hash.update(bytes.to_le_bytes());
    for start in (0..bytes).step_by(bytes.div_ceil(pieces).max(PIECE_BYTES) as usize) {
        file.seek(SeekFrom::Start(start))?;
        io::copy(&mut (&mut file).take(PIECE_BYTES), hash)?;
    }
    Ok(())
}
