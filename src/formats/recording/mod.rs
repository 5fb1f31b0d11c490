//! Recordings from a telescope or a software-defined radio. Most are of voltages, and a [`filterbank`] is of spectra.
//!
//! Each format's module reads only headers, and records where in the files the samples are. [`reader`]
//! fetches the samples. Files that follow each other are joined as a [`set`]. Where a recorder states several times,
//! [`clock`] finds the gaps among them, and [`timeline`] lays the samples out around those.

mod channel_cache;
mod clock;
mod dada;
mod encoding;
mod filterbank;
mod fingerprint;
mod foreign;
mod guppi;
mod in_memory;
mod keywords;
mod layout;
pub(crate) mod name;
mod open_error;
pub(crate) mod reader;
mod set;
mod sigmf;
mod summary;
mod timeline;
mod vdif;
mod wav;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::error::{Error, InputError, Setting};
use crate::formats::file;
use crate::formats::origin::Origin;
use crate::formats::spectra::{self, Filterbank};
use channel_cache::ChannelCache;
pub(crate) use encoding::{Encoding, NumberType};
use foreign::Foreign;
pub(crate) use in_memory::InMemory;
pub(crate) use layout::{Extent, Layout, Segment};
use name::NameFacts;
use open_error::OpenError;
pub(crate) use set::recording_files;
pub(crate) use summary::Summary;
use vdif::FrameFile;

/// The sample rates that we accept. Above them, the filter bank would not fit in memory.
pub(crate) const RATES_HZ: std::ops::RangeInclusive<f64> = 1.0..=1e9;

/// The formats that are known by their content or their names, as messages list them.
const FORMATS: &str = "GUPPI raw, SigMF, WAV, VDIF, DADA or a filterbank (.fil, .h5)";

/// A recording is read more than once and out of order, which a pipe does not allow.
const NOT_A_FILE: &str = "is a pipe or a device, but a recording must be a regular file: save it first";

/// The warning that stands until the beam's width is given.
const DRIFT_WITHOUT_BEAM: &str = "TRK_MODE says that the antenna stood still, but no card gives its beam's width: give \
                                  that, so that the search suits the time for which a source stays in the beam";

/// How a file with no header stores each sample: I then Q, little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IqFormat {
    /// Unsigned bytes, as from an RTL-SDR.
    Cu8,
    /// Signed bytes.
    Cs8,
    /// Signed 16-bit integers.
    Cs16,
    /// Single-precision floats.
    Cf32,
}

impl IqFormat {
    pub(crate) const NAMED: [(&str, Self); 4] =
        [("cu8", Self::Cu8), ("cs8", Self::Cs8), ("cs16", Self::Cs16), ("cf32", Self::Cf32)];

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::NAMED.into_iter().find(|(known, _)| *known == name).map(|(_, format)| format)
    }
}

/// Facts that a recording does not state, or states wrongly. Each overrides what the file says.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Hints {
    /// The file has no header, and holds samples of this type.
    pub format: Option<IqFormat>,
    /// The sample rate of one channel.
    pub sample_rate_hz: Option<f64>,
    /// The centre frequency of the whole band.
    pub center_hz: Option<f64>,
    /// The time of the first sample, as a Julian date.
    pub start_jd: Option<f64>,
    /// Q comes before I, which mirrors each channel. VDIF's channels then descend too, as in a lower sideband.
    pub mirrored: bool,
    /// Two-bit GUPPI samples fill each byte from the high end.
    pub high_bits_first: bool,
}

/// A recording whose headers have been read and checked.
#[derive(Clone, Debug)]
pub struct Recording {
    /// The path by which it was opened, or what stands for one in messages.
    pub(crate) path: PathBuf,
    /// The paths by which the later files of a set were opened, in order of time.
    pub(crate) later_paths: Vec<PathBuf>,
    /// The hints that it was opened with.
    pub(crate) hints: Hints,
    /// The files that hold the samples, in order. There is always one, for errors to name.
    pub(crate) files: Vec<PathBuf>,
    /// For VDIF, what it takes to find the frames in each of those files. It is empty for other formats.
    frame_files: Vec<FrameFile>,
    /// The samples, if they are in memory and not in files.
    pub(crate) in_memory: Option<InMemory>,
    /// It is present if the recording holds spectra. It then has no samples, and one segment.
    pub(crate) spectra: Option<Filterbank>,
    /// Its name in a catalogue, and the start of its workunits' names.
    pub(crate) stem: String,
    pub(crate) format: &'static str,
    pub(crate) layout: Layout,
    pub(crate) sample_rate_hz: Option<f64>,
    /// Each channel's centre frequency, relative to the band's. For real samples it is the channel's lowest frequency.
    pub(crate) channel_offsets_hz: Vec<f64>,
    /// The names of its antennas, if it has several. Each has an equal share of the channels, in turn.
    antennas: Vec<String>,
    pub(crate) polarisations: usize,
    /// Whether samples must be mirrored for a rising phase to mean a higher frequency.
    pub(crate) inverted: bool,
    pub(crate) start_jd: Option<f64>,
    /// Why the start may be wrong. It becomes a warning unless the caller gives the start.
    start_doubt: Option<String>,
    /// What the last digit of the stated start stands for, if that is written out.
    start_digit_s: Option<f64>,
    /// The index of its first sample in a longer recording, if it says that it is a part of one.
    first_index: u64,
    /// The time of that longer recording's sample 0, if the index counts lost samples too and so gives the exact start.
    index_origin_jd: Option<f64>,
    pub(crate) segments: Vec<Segment>,
    /// Right ascension in hours, and declination in degrees.
    pub(crate) pointing: Option<[f64; 2]>,
    pub(crate) beam_width_degrees: Option<f64>,
    /// The antenna stood still while the sky drifted past.
    pub(crate) has_fixed_antenna: bool,
    pub(crate) origin: Origin,
    pub(crate) warnings: Vec<String>,
    channel_cache: Arc<Mutex<ChannelCache>>,
}

impl Recording {
    /// Reads the headers of GUPPI raw, SigMF, IQ WAV, VDIF, DADA, headerless IQ, or a filterbank in SIGPROC or HDF5. If the
    /// file is part of a GUPPI scan, the scan's later files are included. [`Self::open_each`] joins files of any format.
    pub fn open(path: impl AsRef<Path>, hints: &Hints) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::open_if_known(path, hints)?.ok_or_else(|| Self::unrecognised(path, ""))
    }

    /// Gives it the name by which a catalogue lists it, and with which its workunits' names start. Fails if that could not
    /// be the name of a file.
    pub fn set_name(&mut self, name: &str) -> Result<(), Error> {
        if Path::new(name).file_name() != Some(name.as_ref()) || name.contains(char::is_control) {
            return Err(
                InputError::new("name", format!("is {name:?}, but must suit a file")).in_file(&self.path)
            );
        }
        self.stem = name.to_owned();
        Ok(())
    }

    /// Gives the time of its first sample, as a Julian date.
    pub fn set_start_jd(&mut self, start_jd: f64) -> Result<(), Error> {
        if !start_jd.is_finite() {
            return Err(Setting::StartTime
                .error(format!("is {start_jd}, but must be a Julian date"))
                .in_file(&self.path));
        }
        self.start_jd = Some(start_jd);
        Ok(())
    }

    /// The name of the antenna that a channel is from, or else its number. `None` if there is only one.
    pub(crate) fn antenna_of(&self, channel: usize) -> Option<String> {
        let per_antenna = self.channel_offsets_hz.len().checked_div(self.antennas.len())?;
        self.antennas.get(channel / per_antenna).cloned()
    }

    /// Gives the beam's width, in the place of any that the recording states.
    pub(crate) fn set_beam_width(&mut self, degrees: f64) {
        self.beam_width_degrees = Some(degrees);
        self.warnings.retain(|warning| warning != DRIFT_WITHOUT_BEAM);
    }

    /// The error for a path that [`Self::open_if_known`] did not know. `others` lists any further formats that
    /// the caller tried.
    pub(crate) fn unrecognised(path: &Path, others: &str) -> Error {
        if file::is_stream(path) {
            return InputError::new("file type", NOT_A_FILE).in_file(path);
        }
        if let Some(foreign) = Foreign::of(path) {
            return foreign.error(others).in_file(path);
        }
        let cause = format!("not {others}{FORMATS}; headerless IQ needs its sample type");
        Setting::Format.error(cause).in_file(path)
    }

    /// Like [`Self::open`], but gives `None` if the file is of no format that we know.
    pub(crate) fn open_if_known(path: &Path, hints: &Hints) -> Result<Option<Self>, Error> {
        Self::as_stated(path, hints)?.map(|recording| recording.with_hints(hints)).transpose()
    }

    /// Like [`Self::open_if_known`], but it has the centre and the start that the file states, whatever the hints say.
    fn as_stated(path: &Path, hints: &Hints) -> Result<Option<Self>, Error> {
        let mut start = Vec::new();
        if file::is_stream(path) {
            return Ok(None);
        }
        let read = File::open(path).and_then(|file| file.take(dada::HEADER_BYTES).read_to_end(&mut start));
        let format = hints.format.or_else(|| name::iq_format(path));
        let mut recording = match format {
            _ if hints.format.is_none() && sigmf::has_extension(path) => sigmf::open(path, hints)?,
            _ if read.is_err() => {
                return read.map(|_| None).map_err(|error| OpenError::Io(error).in_file(path));
            }
            _ if hints.format.is_none() && spectra::has_signature(&start) => {
                return Self::of_filterbank(Filterbank::open(path, &start)?, hints).map(Some);
            }
            _ if hints.format.is_none() && Foreign::by_signature(&start).is_some() => return Ok(None),
            _ if hints.format.is_none() && wav::has_signature(&start) => {
                wav::open(path).map_err(|error| error.in_file(path))?
            }
            _ if hints.format.is_none() && guppi::has_signature(&start) => guppi::open(path, hints)?,
            Some(format) => Self::headerless(path, format).map_err(|error| error.in_file(path))?,
            None if start.is_empty() => return Ok(None),
            None if dada::has_extension(path) || dada::has_signature(&start) => {
                dada::open(path, hints).map_err(|error| error.in_file(path))?
            }
            None if vdif::has_extension(path) || vdif::has_frames(path) => {
                vdif::open(path, hints).map_err(|error| error.in_file(path))?
            }
            None => return Ok(None),
        };
        recording.fill_in(&NameFacts::of(path));
        recording.settle_rate(hints).map_err(|error| error.in_file(path))?;
        Ok(Some(Self { path: path.to_owned(), ..recording }))
    }

    /// A recording of one channel and one polarisation in one file, with no samples yet.
    fn single_channel(path: &Path, format: &'static str, encoding: Encoding) -> Self {
        Self {
            path: path.to_owned(),
            later_paths: Vec::new(),
            hints: Hints::default(),
            files: vec![path.to_owned()],
            frame_files: Vec::new(),
            in_memory: None,
            spectra: None,
            stem: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            format,
            layout: Layout::interleaved(encoding, 1, 1),
            sample_rate_hz: None,
            channel_offsets_hz: vec![0.0],
            antennas: Vec::new(),
            polarisations: 1,
            inverted: false,
            start_jd: None,
            start_doubt: None,
            start_digit_s: None,
            first_index: 0,
            index_origin_jd: None,
            segments: vec![Segment::default()],
            pointing: None,
            beam_width_degrees: None,
            has_fixed_antenna: false,
            origin: Origin::default(),
            warnings: Vec::new(),
            channel_cache: Arc::default(),
        }
    }

    fn headerless(path: &Path, format: IqFormat) -> Result<Self, OpenError> {
        let mut recording = Self::single_channel(path, "headerless IQ", format.into());
        recording.append(0, path.metadata()?.len());
        Ok(recording)
    }

    /// Adds the samples in `bytes` bytes of the first file, from offset `byte` on, to the last segment.
    fn append(&mut self, byte: u64, bytes: u64) {
        if let Some(extent) = self.extent_in(byte, bytes)
            && let Some(segment) = self.segments.last_mut()
        {
            segment.extents.push(Extent { first: segment.samples(), ..extent });
        }
    }

    /// The whole samples in `bytes` bytes of the first file, from offset `byte` on, if there are any.
    fn extent_in(&mut self, byte: u64, bytes: u64) -> Option<Extent> {
        let frame = self.layout.time_bits / 8;
        if !bytes.is_multiple_of(frame) {
            self.warn("the last sample is cut short, and is left out");
        }
        (bytes >= frame).then_some(Extent { file: 0, byte, first: 0, count: bytes / frame })
    }

    /// Adds a warning, unless it is there already.
    fn warn(&mut self, warning: &str) {
        if !self.warnings.iter().any(|earlier| earlier == warning) {
            self.warnings.push(warning.to_owned());
        }
    }

    /// Takes from the file's name what its content does not state.
    fn fill_in(&mut self, named: &NameFacts) {
        self.sample_rate_hz = self.sample_rate_hz.or(named.sample_rate_hz);
        if self.start_jd.is_none() {
            self.start_jd = named.start_jd;
            self.start_doubt = (!named.is_utc).then(|| maybe_local("the file's name"));
        }
        for segment in &mut self.segments {
            segment.center_hz = segment.center_hz.or(named.center_hz);
        }
    }

    /// Takes the given rate in the place of its own, and checks whichever it has.
    fn settle_rate(&mut self, given: &Hints) -> Result<(), InputError> {
        self.sample_rate_hz = given.sample_rate_hz.or(self.sample_rate_hz);
        match self.sample_rate_hz.filter(|hz| !RATES_HZ.contains(hz)) {
            Some(hz) => Err(Setting::SampleRate.error(format!("is {hz} Hz, but must be from 1 to 1e9"))),
            None => Ok(()),
        }
    }

    /// Takes the other given facts in the place of its own, and checks the centre.
    fn with_hints(mut self, given: &Hints) -> Result<Self, Error> {
        self.hints = given.clone();
        let doubt = self.start_doubt.take().filter(|_| given.start_jd.is_none() && self.start_jd.is_some());
        self.warnings.splice(..0, doubt);
        self.start_jd = given.start_jd.or(self.start_jd);
        self.inverted ^= given.mirrored;
        // A given centre replaces the first segment's, and later segments keep their offsets from it.
        let first_hz = self.segments.first().and_then(|segment| segment.center_hz);
        for segment in &mut self.segments {
            let retune_hz = segment.center_hz.zip(first_hz).map_or(0.0, |(own, first)| own - first);
            segment.center_hz = given.center_hz.map(|hz| hz + retune_hz).or(segment.center_hz);
            if let Some(hz) = segment.center_hz.filter(|hz| !(0.0..1e15).contains(hz)) {
                let cause = format!("is {hz} Hz, but must be from 0 to 1e15");
                return Err(Setting::CenterFrequency.error(cause).in_file(&self.path));
            }
        }
        Ok(self)
    }

    /// What had to be assumed to read the recording, and defects that do not make it unusable, such as lost
    /// blocks.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

/// Whether a file's name or first bytes are those of a recording.
pub(crate) fn is_recognised(path: &Path, start: &[u8]) -> bool {
    sigmf::has_extension(path)
        || name::iq_format(path).is_some()
        || wav::has_signature(start)
        || guppi::has_signature(start)
        || spectra::has_signature(start)
        || dada::has_signature(start)
        || vdif::has_extension(path)
}

/// The offsets from the middle of a band of this many channels, each `step_hz` above the one before.
fn side_by_side(channels: u64, step_hz: f64, encoding: Encoding) -> Vec<f64> {
    // Real samples hold only frequencies above their 0 Hz, so that lies at a channel's lower edge.
    let below_middle_hz = if encoding.complex { 0.0 } else { step_hz.abs() / 2.0 };
    let middle_hz = |channel: u64| (channel as f64 + 0.5 - channels as f64 / 2.0) * step_hz;
    (0..channels).map(|channel| middle_hz(channel) - below_middle_hz).collect()
}

/// The doubt about a time that comes with no zone.
fn maybe_local(source: &str) -> String {
    format!("the time in {source} may be local, but is taken as UTC: give the start time if that is wrong")
}
