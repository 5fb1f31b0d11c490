//! Holds what the library logs, until the thread that has the interpreter's lock passes it on.

use std::sync::{Mutex, PoisonError};

use log::{Level, LevelFilter, Log, Metadata, Record};
use multibeam::cli::calls::without_flags;

/// Whether it is a warning, and its text.
pub type Message = (bool, String);

struct Queue(Mutex<Vec<Message>>);

static QUEUE: Queue = Queue(Mutex::new(Vec::new()));

impl Log for Queue {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("multibeam")
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            let message = (record.level() <= Level::Warn, without_flags(&record.args().to_string()));
            self.0.lock().unwrap_or_else(PoisonError::into_inner).push(message);
        }
    }

    fn flush(&self) {}
}

/// Only the first call does anything. The command has a logger of its own, so importing the module must not do this.
pub fn start_collecting() {
    if log::set_logger(&QUEUE).is_ok() {
        log::set_max_level(LevelFilter::Info);
    }
}

pub fn take() -> Vec<Message> {
    std::mem::take(&mut QUEUE.0.lock().unwrap_or_else(PoisonError::into_inner))
}
