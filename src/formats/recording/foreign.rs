//! Knows the files that are no recording that we read, so that nobody is told to read one as headerless samples.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::{FORMATS, dada, guppi, name};
use crate::error::InputError;
use crate::formats::file::{self, DataKind};
use crate::formats::spectra;

/// How much of a file is looked at.
const START_BYTES: u64 = 4096;

/// A kind of file.
#[derive(Clone, Copy)]
pub(super) struct Foreign {
    name: &'static str,
    /// What to do with such a file.
    advice: &'static str,
    /// Whether an observation may be in it.
    pub may_hold_samples: bool,
}

const UNPACK: &str = "unpack it, and name the recording that it holds";
const CONVERT: &str = "it cannot be read, so convert it to one of those";
const NEEDS_FILTERBANK: &str = "it cannot be read, so convert its spectra to a SIGPROC filterbank";
const NAME_A_RECORDING: &str = "name a recording in one of those formats, or in headerless IQ";

const SDRANGEL: Foreign = Foreign::with_samples("a recording in SDRangel's own format", CONVERT);
const PICTURE: Foreign = Foreign::without_samples("a picture", NAME_A_RECORDING);
const TEXT: Foreign = Foreign::without_samples("text", NAME_A_RECORDING);
const EMPTY: Foreign = Foreign::without_samples("an empty file", NAME_A_RECORDING);
const TAR: Foreign = Foreign::with_samples("a tar archive", UNPACK);

/// The bytes that each kind starts with.
const SIGNATURES: [(&[u8], Foreign); 21] = [
    (b"\x1f\x8b\x08", Foreign::with_samples("compressed with gzip", UNPACK)),
    (b"\xfd7zXZ\0", Foreign::with_samples("compressed with xz", UNPACK)),
    (b"\x28\xb5\x2f\xfd", Foreign::with_samples("compressed with zstd", UNPACK)),
    (b"\x04\x22\x4d\x18", Foreign::with_samples("compressed with lz4", UNPACK)),
    (b"BZh", Foreign::with_samples("compressed with bzip2", UNPACK)),
    (b"PK\x03\x04", Foreign::with_samples("a zip archive", UNPACK)),
    (b"7z\xbc\xaf\x27\x1c", Foreign::with_samples("a 7z archive", UNPACK)),
    (b"Rar!\x1a\x07", Foreign::with_samples("a RAR archive", UNPACK)),
    (b"SIMPLE  =", Foreign::with_samples("a FITS file", NEEDS_FILTERBANK)),
    (b"\xed\xde\xad\xab", Foreign::with_samples("a Mark 5B recording", CONVERT)),
    (b"ZIQ_", Foreign::with_samples("a recording in SatDump's ZIQ format", CONVERT)),
    (b"\x93NUMPY", Foreign::with_samples("a NumPy array", CONVERT)),
    (b"MATLAB ", Foreign::with_samples("a MATLAB file", CONVERT)),
    (b"riff\x2e\x91\xcf\x11", Foreign::with_samples("a Wave64 file", CONVERT)),
    (b"fLaC", Foreign::with_samples("a FLAC file", CONVERT)),
    (b"OggS", Foreign::with_samples("an Ogg file", CONVERT)),
    (b"\x89PNG", PICTURE),
    (b"\xff\xd8\xff\xe0", PICTURE),
    (b"\xff\xd8\xff\xe1", PICTURE),
    (b"GIF8", PICTURE),
    (b"%PDF-", Foreign::without_samples("a PDF document", NAME_A_RECORDING)),
];

impl Foreign {
    const fn with_samples(name: &'static str, advice: &'static str) -> Self {
        Self { name, advice, may_hold_samples: true }
    }

    const fn without_samples(name: &'static str, advice: &'static str) -> Self {
        Self { name, advice, may_hold_samples: false }
    }

    /// The kind of a regular file, unless it may be a recording that we read.
    pub fn of(path: &Path) -> Option<Self> {
        let mut start = Vec::new();
        if file::is_stream(path) {
            return None;
        }
        File::open(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut start)).ok()?;
        if let Some(known) = Self::of_our_own(path).or_else(|| Self::by_signature(&start)) {
            Some(known)
        } else if start.is_empty() {
            Some(EMPTY)
        } else if guppi::has_signature(&start)
            || dada::has_signature(&start)
            || spectra::has_signature(&start)
        {
            None
        } else if start.get(257..262) == Some(b"ustar") {
            Some(TAR)
        } else if name::has_ending(path, "sdriq") {
            Some(SDRANGEL)
        } else {
            is_text(&start).then_some(TEXT)
        }
    }

    /// The kind that its first bytes leave no doubt of.
    pub fn by_signature(start: &[u8]) -> Option<Self> {
        SIGNATURES.into_iter().find(|(signature, _)| start.starts_with(signature)).map(|(_, kind)| kind)
    }

    /// The kind of a file that we write ourselves. It may be gzipped.
    fn of_our_own(path: &Path) -> Option<Self> {
        match DataKind::of_file(path).ok()?? {
            DataKind::Workunit => Some(Self::without_samples("a workunit", "the command `run` searches it")),
            DataKind::Result => Some(Self::without_samples("a result", "the command `report` lists it")),
            DataKind::Checkpoint => Some(Self::without_samples("a checkpoint", NAME_A_RECORDING)),
            DataKind::Database => Some(Self::without_samples(
                "an SQLite database",
                "if it is a catalogue, the command `report` lists it",
            )),
            DataKind::Recording => None,
        }
    }

    /// `others` lists any formats beside recordings that the caller tried.
    pub fn error(self, others: &str) -> InputError {
        let Self { name, advice, .. } = self;
        InputError::new("file type", format!("is {name}, not {others}{FORMATS}: {advice}"))
    }
}

/// Whether these are the first bytes of text, in UTF-8, in UTF-16 or in an older encoding.
fn is_text(start: &[u8]) -> bool {
    let is_plain = |byte: &&u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let plain_share = start.iter().filter(is_plain).count() as f64 / start.len() as f64;
    if start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff") {
        let zero_share = start.iter().filter(|&&byte| byte == 0).count() as f64 / start.len() as f64;
        return plain_share > 0.4 && zero_share > 0.4;
    }
    // The start may end in the middle of a character, which is an error of no length.
    let is_utf8 = str::from_utf8(start).err().is_none_or(|error| error.error_len().is_none());
    let has_controls = start.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    !has_controls && (is_utf8 || plain_share > 0.9)
}
