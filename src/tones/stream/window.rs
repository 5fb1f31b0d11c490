//! Cuts an endless stream of headerless samples into overlapping recordings, one for each integration.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::arrivals::{Arrival, Arrivals};
use crate::band::selection::unstated;
use crate::error::{Error, InputError, Setting};
use crate::formats::recording::{Encoding, Hints, Recording};
use crate::formats::time::SECONDS_PER_DAY;
use crate::tones::options::ToneOptions;
use crate::tones::plan::OVERLAP;
use crate::tones::voltages::USUAL_BYTES;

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
    sample_bytes: usize,
    piece_bytes: usize,
    pieces: VecDeque<Arc<Vec<u8>>>,
    /// How many bytes came before those pieces.
    passed_bytes: u64,
    /// Why the integration is not the one that was asked for.
    pub warning: Option<String>,
}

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
            sample_bytes,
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

    /// Starts to read the stream, up to one step ahead of the search.
    pub fn start<R: Read>(
        &self,
        open: impl FnOnce() -> io::Result<R> + Send + 'static,
    ) -> Result<Arrivals, Error> {
        Arrivals::start(open, self.piece_bytes, NEW_PIECES)
    }

    /// Waits for the next integration's samples, and gives `None` once there are no new ones. Meanwhile `waiting` is
    /// given the share that has come, and may cut the stream off.
    pub fn advance(
        &mut self,
        arrivals: &Arrivals,
        mut waiting: impl FnMut(f64) -> ControlFlow<()>,
    ) -> Result<Option<Recording>, Error> {
        let is_first = self.pieces.is_empty();
        let wanted_pieces = if is_first { PIECES } else { NEW_PIECES };
        let wanted_bytes = wanted_pieces * self.piece_bytes;
        let mut new_bytes = 0;
        while new_bytes < wanted_bytes {
            if waiting(new_bytes as f64 / wanted_bytes as f64).is_break() {
                arrivals.cut_off();
            }
            match arrivals.next_piece() {
                Arrival::Piece(piece) => {
                    new_bytes += piece.len();
                    self.push(piece);
                }
                Arrival::NotYet => {}
                Arrival::End => break,
            }
        }
        if new_bytes < self.sample_bytes {
            // A failure is told only now, so that the samples before it have been searched.
            if let Some(source) = arrivals.take_error() {
                return Err(Error::Read { path: self.name.clone(), source });
            }
            if !is_first {
                return Ok(None);
            }
        }
        let start_jd = self.hints.start_jd.map(|start_jd| start_jd + self.elapsed_s() / SECONDS_PER_DAY);
        let hints = Hints { start_jd, ..self.hints.clone() };
        Recording::from_pieces(&self.name, self.pieces.iter().cloned().collect(), &hints).map(Some)
    }

    /// Adds a piece, and drops as many of the oldest samples once the window is full. So a stream's last integration
    /// is as long as the others, and ends with its last sample.
    fn push(&mut self, piece: Vec<u8>) {
        if self.pieces.len() == PIECES {
            let dropped_bytes = piece.len() / self.sample_bytes * self.sample_bytes;
            if dropped_bytes == self.piece_bytes {
                self.pieces.pop_front();
            } else {
                Arc::make_mut(&mut self.pieces[0]).drain(..dropped_bytes);
            }
            self.passed_bytes += dropped_bytes as u64;
        }
        self.pieces.push_back(Arc::new(piece));
    }
}
