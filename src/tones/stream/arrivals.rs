//! Reads a stream on a thread of its own, so that a live source is not held up by a search.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::compute::threads::lock;
use crate::error::Error;

/// The most that is read at once.
const READ_BYTES: usize = 1 << 16;
/// The most that a pipe holds, unless the system's limit has been raised.
const PIPE_BYTES: usize = 1 << 20;
/// How long the thread is given to empty the pipe, once the stream is to end.
const EMPTYING_TIME: Duration = Duration::from_millis(500);
/// How long the search waits for a piece, before it checks whether it should go on.
const WAITING_TIME: Duration = Duration::from_millis(100);

/// The bytes that have been read, and that the search has not taken yet. They are kept in pieces of one size.
pub(super) struct Arrivals(Arc<Shared>);

pub(super) enum Arrival {
    /// Only a stream's last piece may be short.
    Piece(Vec<u8>),
    NotYet,
    End,
}

struct Shared {
    piece_bytes: usize,
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    /// The last one may still be growing.
    pieces: VecDeque<Vec<u8>>,
    /// How many more bytes may be read before the thread must wait.
    room_bytes: usize,
    has_ended: bool,
    /// Why it has ended, if that was a failure.
    error: Option<io::Error>,
}

impl Arrivals {
    /// Starts to read, and keeps up to `most_pieces`. The thread is never joined, because it may be waiting on the
    /// pipe when the search ends.
    pub fn start<R: Read>(
        open: impl FnOnce() -> io::Result<R> + Send + 'static,
        piece_bytes: usize,
        most_pieces: usize,
    ) -> Result<Self, Error> {
        let queue = Mutex::new(Queue { room_bytes: most_pieces * piece_bytes, ..Queue::default() });
        let shared = Arc::new(Shared { piece_bytes, queue, changed: Condvar::new() });
        let for_thread = Arc::clone(&shared);
        let read = move || {
            let outcome = open().and_then(|source| for_thread.read_all(source));
            for_thread.end(outcome.err());
        };
        std::thread::Builder::new().spawn(read).map_err(|error| Error::Threads(error.to_string()))?;
        Ok(Self(shared))
    }

    /// Waits a moment for the next piece.
    pub fn next_piece(&self) -> Arrival {
        let piece_bytes = self.0.piece_bytes;
        let is_ready = |queue: &Queue| {
            queue.has_ended || queue.pieces.front().is_some_and(|piece| piece.len() == piece_bytes)
        };
        let mut queue = self.0.wait_until(WAITING_TIME, is_ready);
        if !is_ready(&queue) {
            return Arrival::NotYet;
        }
        let Some(piece) = queue.pieces.pop_front() else { return Arrival::End };
        queue.room_bytes += piece.len();
        self.0.changed.notify_all();
        Arrival::Piece(piece)
    }

    /// Ends the stream after what is waiting in the pipe, though its source may go on.
    pub fn cut_off(&self) {
        lock(&self.0.queue).room_bytes += PIPE_BYTES;
        self.0.changed.notify_all();
        drop(self.0.wait_until(EMPTYING_TIME, |queue| queue.has_ended || queue.room_bytes == 0));
        self.0.end(None);
    }

    /// The failure that ended the stream, if one did.
    pub fn take_error(&self) -> Option<io::Error> {
        lock(&self.0.queue).error.take()
    }
}

impl Drop for Arrivals {
    fn drop(&mut self) {
        self.0.end(None);
    }
}

impl Shared {
    /// Queues the source's bytes as soon as they come, so that none is held back when the stream is cut off.
    fn read_all(&self, mut source: impl Read) -> io::Result<()> {
        let mut buffer = vec![0; READ_BYTES];
        while let Some(room_bytes) = self.wait_for_room() {
            match source.read(&mut buffer[..room_bytes.min(READ_BYTES)]) {
                Ok(0) => break,
                Ok(count) => self.push(&buffer[..count]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// The number of bytes that may be read, or `None` if no more are wanted.
    fn wait_for_room(&self) -> Option<usize> {
        let is_full = |queue: &mut Queue| queue.room_bytes == 0 && !queue.has_ended;
        let queue =
            self.changed.wait_while(lock(&self.queue), is_full).unwrap_or_else(PoisonError::into_inner);
        (!queue.has_ended).then_some(queue.room_bytes)
    }

    fn push(&self, mut bytes: &[u8]) {
        let mut queue = lock(&self.queue);
        if queue.has_ended {
            return;
        }
        queue.room_bytes -= bytes.len();
        while !bytes.is_empty() {
            match queue.pieces.back_mut().filter(|piece| piece.len() < self.piece_bytes) {
                Some(piece) => {
                    let count = bytes.len().min(self.piece_bytes - piece.len());
                    piece.extend_from_slice(&bytes[..count]);
                    bytes = &bytes[count..];
                }
                None => queue.pieces.push_back(Vec::with_capacity(self.piece_bytes)),
            }
        }
        self.changed.notify_all();
    }

    fn end(&self, error: Option<io::Error>) {
        let mut queue = lock(&self.queue);
        if !queue.has_ended {
            queue.has_ended = true;
            queue.error = error;
        }
        self.changed.notify_all();
    }

    fn wait_until(&self, longest: Duration, is_met: impl Fn(&Queue) -> bool) -> MutexGuard<'_, Queue> {
        let waited = self.changed.wait_timeout_while(lock(&self.queue), longest, |queue| !is_met(queue));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }
}
