//! Cuts an endless stream of headerless samples into overlapping recordings, one for each integration.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::Duration;

use crate::band::selection::unstated;
use crate::error::{Error, InputError, Setting};
use crate::formats::recording::{Encoding, Hints, Recording};
use crate::formats::time::SECONDS_PER_DAY;
use crate::tones::options::ToneOptions;
use crate::tones::voltages::{MIN_REST, OVERLAP, USUAL_BYTES};

/// The stream is read in *pieces*: this many to an integration, of which the next one has this many new.
const PIECES: usize = 16;
const NEW_PIECES: usize = ((1.0 - OVERLAP) * PIECES as f64) as usize;
/// What the pieces may take: those that are being searched, and those that arrive meanwhile.
const HELD_BYTES: usize = USUAL_BYTES * 9 / 16;

/// The latest integration of a stream.
pub(super) struct Window {
    name: PathBuf,
    hints: Hints,
    bytes_per_s: f64,
    piece_bytes: usize,
    pieces: VecDeque<Arc<Vec<u8>>>,
    /// How many bytes came before those pieces.
    passed_bytes: u64,
    /// Why the integration is not the one that was asked for.
    pub warning: Option<String>,
}

/// The pieces as they arrive.
pub(super) struct Arrivals(Receiver<io::Result<Vec<u8>>>);

impl Window {
    /// `name` is for messages.
    pub fn new(name: &Path, hints: &Hints, options: &ToneOptions) -> Result<Self, Error> {
        let window = Self::sized(name, hints, options).map_err(|error| error.in_file(name))?;
        // This checks the hints' values.
        Recording::from_pieces(name, Vec::new(), hints)?;
        Ok(window)
    }

    fn sized(name: &Path, hints: &Hints, options: &ToneOptions) -> Result<Self, InputError> {
        options.check()?;
        if options.times_s.is_some() {
            return Err(Setting::TimeRange.error("cannot be chosen in a pipe"));
        }
        let Some(format) = hints.format else {
            return Err(Setting::Format.error("a pipe must hold headerless IQ, and needs its sample type"));
        };
        hints.center_hz.ok_or_else(|| unstated(Setting::CenterFrequency))?;
        let rate_hz = hints.sample_rate_hz.ok_or_else(|| unstated(Setting::SampleRate))?;

        let sample_bytes = Encoding::from(format).bits() as usize / 8;
        let most_samples = HELD_BYTES / (PIECES + NEW_PIECES) / sample_bytes;
        let fitting_s = (PIECES * most_samples) as f64 / rate_hz;
        let wanted_s = options.longest_integration_s();
        let piece_samples = ((wanted_s * rate_hz / PIECES as f64).ceil() as usize).clamp(1, most_samples);
        let warning = (wanted_s > fitting_s).then(|| {
            format!("a pipe cannot be read twice, so an integration is held to the {fitting_s:.0} s that fit in memory")
        });
        Ok(Self {
            name: name.to_owned(),
            hints: hints.clone(),
            bytes_per_s: rate_hz * sample_bytes as f64,
            piece_bytes: piece_samples * sample_bytes,
            pieces: VecDeque::new(),
            passed_bytes: 0,
            warning,
        })
    }

    /// The most memory that its pieces take.
    pub fn held_bytes(&self) -> u64 {
        ((PIECES + NEW_PIECES) * self.piece_bytes) as u64
    }

    pub fn integration_s(&self) -> f64 {
        (PIECES * self.piece_bytes) as f64 / self.bytes_per_s
    }

    /// The time from one integration's start to the next one's.
    pub fn step_s(&self) -> f64 {
        (NEW_PIECES * self.piece_bytes) as f64 / self.bytes_per_s
    }

    /// The time from the stream's start to that of the latest recording.
    pub fn elapsed_s(&self) -> f64 {
        self.passed_bytes as f64 / self.bytes_per_s
    }

    /// A recording of the shape that each integration will have, for planning.
    pub fn blank_recording(&self) -> Result<Recording, Error> {
        let piece = Arc::new(vec![0; self.piece_bytes]);
        Recording::from_pieces(&self.name, vec![piece; PIECES], &self.hints)
    }

    /// Reads on another thread, so that the source is not held up by a search. That thread is never joined, because
    /// it may be waiting on the pipe when the search ends.
    pub fn start<R: Read>(
        &self,
        open: impl FnOnce() -> io::Result<R> + Send + 'static,
    ) -> Result<Arrivals, Error> {
        let (sender, receiver) = sync_channel(NEW_PIECES - 1);
        let piece_bytes = self.piece_bytes;
        let read = move || {
            if let Err(error) = open().and_then(|source| send_pieces(source, piece_bytes, &sender)) {
                sender.send(Err(error)).ok();
            }
        };
        std::thread::Builder::new().spawn(read).map_err(|error| Error::Threads(error.to_string()))?;
        Ok(Arrivals(receiver))
    }

    /// Waits for the next integration's samples, and gives `None` once the stream has ended. Meanwhile `waiting` is
    /// given the share that has come.
    pub fn advance(
        &mut self,
        arrivals: &Arrivals,
        mut waiting: impl FnMut(f64) -> Result<(), Error>,
    ) -> Result<Option<Recording>, Error> {
        let is_first = self.pieces.is_empty();
        let wanted_pieces = if is_first { PIECES } else { NEW_PIECES };
        let wanted_bytes = wanted_pieces * self.piece_bytes;
        let mut new_bytes = 0;
        while new_bytes < wanted_bytes {
            waiting(new_bytes as f64 / wanted_bytes as f64)?;
            let piece = match arrivals.0.recv_timeout(Duration::from_millis(100)) {
                Ok(piece) => piece.map_err(|source| Error::Read { path: self.name.clone(), source })?,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => break,
            };
            new_bytes += piece.len();
            // A short last piece makes the window a little longer, and the plan places its integration.
            if self.pieces.len() == PIECES && piece.len() == self.piece_bytes {
                self.passed_bytes += self.pieces.pop_front().map_or(0, |oldest| oldest.len() as u64);
            }
            self.pieces.push_back(Arc::new(piece));
        }
        if !is_first && (new_bytes as f64) < MIN_REST * (PIECES * self.piece_bytes) as f64 {
            return Ok(None);
        }
        let start_jd = self.hints.start_jd.map(|start_jd| start_jd + self.elapsed_s() / SECONDS_PER_DAY);
        let hints = Hints { start_jd, ..self.hints.clone() };
        Recording::from_pieces(&self.name, self.pieces.iter().cloned().collect(), &hints).map(Some)
    }
}

/// It ends after a piece that is short, or when nobody listens.
fn send_pieces(
    mut source: impl Read,
    piece_bytes: usize,
    sender: &SyncSender<io::Result<Vec<u8>>>,
) -> io::Result<()> {
    loop {
        let mut piece = Vec::with_capacity(piece_bytes);
        let count = source.by_ref().take(piece_bytes as u64).read_to_end(&mut piece)?;
        if sender.send(Ok(piece)).is_err() || count < piece_bytes {
            return Ok(());
        }
    }
}
