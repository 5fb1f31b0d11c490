//! Lets only so many threads do something at once.

use std::sync::{Condvar, Mutex, PoisonError};

use super::threads::lock;

pub(crate) struct Turns {
    free: Mutex<usize>,
    has_ended: Condvar,
}

/// It ends when it is dropped.
pub(crate) struct Turn<'a>(&'a Turns);

impl Turns {
    pub fn new(at_once: usize) -> Self {
        Self { free: Mutex::new(at_once), has_ended: Condvar::new() }
    }

    /// Waits until one is free.
    pub fn take(&self) -> Turn<'_> {
        let free = self.has_ended.wait_while(lock(&self.free), |free| *free == 0);
        *free.unwrap_or_else(PoisonError::into_inner) -= 1;
        Turn(self)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *lock(&self.0.free) += 1;
        self.0.has_ended.notify_one();
    }
}
