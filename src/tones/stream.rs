//! Cuts an endless stream of headerless samples into overlapping recordings, one for each integration.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use super::grid::LONGEST_USUAL_INTEGRATION_S;
use super::memory::USUAL_BYTES;
use super::options::ToneOptions;
use super::plan::{MIN_REST, OVERLAP};
use crate::band::selection::unstated;
use crate::error::{Error, Setting};
use crate::formats::recording::{Encoding, Hints, Recording};
use crate::formats::time::SECONDS_PER_DAY;

/// The stream is read in *pieces*: this many to an integration, of which the next one has this many new.
const PIECES: usize = 16;
const NEW_PIECES: usize = ((1.0 - OVERLAP) * PIECES as f64) as usize;
/// What the pieces may take: those that are being searched, and those that arrive meanwhile.
const HELD_BYTES: usize = USUAL_BYTES * 9 / 16;

pub(crate) struct Stream {
    name: PathBuf,
    hints: Hints,
    bytes_per_s: f64,
    piece_bytes: usize,
    /// The latest pieces, and how many bytes came before them.
    window: VecDeque<Arc<Vec<u8>>>,
    passed_bytes: u64,
    /// Why the integration is not the one that was asked for.
    pub warning: Option<String>,
}

/// The pieces as they arrive.
pub(crate) struct Arrivals(Receiver<io::Result<Vec<u8>>>);

impl Stream {
    /// `name` is for messages.
    pub fn new(name: &Path, hints: &Hints, options: &ToneOptions) -> Result<Self, Error> {
        let checked = || {
            options.check()?;
            if options.times_s.is_some() {
                return Err(Setting::TimeRange.error("cannot be chosen in a pipe"));
            }
            let format = hints.format.ok_or_else(|| {
                Setting::Format.error("a pipe must hold headerless IQ, and needs its sample type")
            })?;
            hints.center_hz.ok_or_else(|| unstated(Setting::CenterFrequency))?;
            Ok((
                Encoding::from(format).bits() as usize / 8,
                hints.sample_rate_hz.ok_or_else(|| unstated(Setting::SampleRate))?,
            ))
        };
        let (sample_bytes, rate_hz) = checked().map_err(|error| error.in_file(name))?;
        Recording::from_pieces(name, Vec::new(), hints)?;
        let most_samples = HELD_BYTES / (PIECES + NEW_PIECES) / sample_bytes;
        let fitting_s = (PIECES * most_samples) as f64 / rate_hz;
        let usual_s = options.time_in_beam_s.unwrap_or(f64::MAX).min(LONGEST_USUAL_INTEGRATION_S);
        let wanted_s = options.integration_s.unwrap_or(usual_s);
        let piece_bytes =
            ((wanted_s * rate_hz / PIECES as f64).ceil() as usize).clamp(1, most_samples) * sample_bytes;
        let warning = (wanted_s > fitting_s).then(|| {
            format!("a pipe cannot be read twice, so an integration is held to the {fitting_s:.0} s that fit in memory")
        });
        let (name, hints, bytes_per_s) = (name.to_owned(), hints.clone(), rate_hz * sample_bytes as f64);
        Ok(Self { name, hints, bytes_per_s, piece_bytes, window: VecDeque::new(), passed_bytes: 0, warning })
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
        let ((sender, receiver), piece_bytes) = (sync_channel(NEW_PIECES - 1), self.piece_bytes);
        let read = move || {
            let mut source = match open() {
                Ok(source) => source,
                Err(error) => return drop(sender.send(Err(error))),
            };
            loop {
                let mut piece = Vec::with_capacity(piece_bytes);
                let read = source.by_ref().take(piece_bytes as u64).read_to_end(&mut piece);
                let is_last = !matches!(read, Ok(count) if count == piece_bytes);
                if sender.send(read.map(|_| piece)).is_err() || is_last {
                    return;
                }
            }
        };
        std::thread::Builder::new().spawn(read).map_err(|error| Error::Threads(error.to_string()))?;
        Ok(Arrivals(receiver))
    }

    /// Waits for the next integration's samples, and gives `None` once the stream has ended. While it waits, `watch`
    /// is given the share that has come.
    pub fn next(
        &mut self,
        arrivals: &Arrivals,
        watch: impl Fn(f64) -> Result<(), Error>,
    ) -> Result<Option<Recording>, Error> {
        let is_first = self.window.is_empty();
        let (wanted, mut new) = (if is_first { PIECES } else { NEW_PIECES } * self.piece_bytes, 0);
        while new < wanted {
            watch(new as f64 / wanted as f64)?;
            let piece = match arrivals.0.recv_timeout(Duration::from_millis(100)) {
                Ok(piece) => piece.map_err(|source| Error::Read { path: self.name.clone(), source })?,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => break,
            };
            new += piece.len();
            // A short last piece makes the window a little longer, and the plan places its integration.
            if self.window.len() == PIECES && piece.len() == self.piece_bytes {
                self.passed_bytes += self.window.pop_front().map_or(0, |oldest| oldest.len() as u64);
            }
            self.window.push_back(Arc::new(piece));
        }
        if !is_first && (new as f64) < MIN_REST * (PIECES * self.piece_bytes) as f64 {
            return Ok(None);
        }
        let start_jd = self.hints.start_jd.map(|start_jd| start_jd + self.elapsed_s() / SECONDS_PER_DAY);
        Recording::from_pieces(
            &self.name,
            self.window.iter().cloned().collect(),
            &Hints { start_jd, ..self.hints.clone() },
        )
        .map(Some)
    }
}
