//! Has a pool's threads fill a few buffers in turn, while the calling thread empties them.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::channel;

use rayon::ThreadPool;

use crate::error::Error;

/// Does each job with one of the buffers, and then gives that buffer to `take`, in any order. A job is queued only when a buffer
/// is free, so another worker's jobs never wait long for a thread.
pub(super) fn relay<Buffer: Send, Made: Send>(
    pool: &ThreadPool,
    buffers: &mut [Buffer],
    jobs: &[usize],
    make: impl Fn(&mut Buffer, usize) -> Result<Made, Error> + Sync,
    mut take: impl FnMut(&mut Buffer, usize, Made) -> Result<(), Error>,
) -> Result<(), Error> {
    let (sender, finished) = channel();
    let make = &make;
    let mut free: Vec<&mut Buffer> = buffers.iter_mut().collect();
    let mut waiting = jobs.iter();
    pool.in_place_scope(|scope| {
        for _ in jobs {
            for (buffer, &job) in free.drain(..).zip(&mut waiting) {
                let sender = sender.clone();
                scope.spawn(move |_| {
                    // Even a panic must be sent, or the caller would wait for ever.
                    let outcome = catch_unwind(AssertUnwindSafe(|| make(buffer, job)));
                    sender.send((buffer, job, outcome)).ok();
                });
            }
            let (buffer, job, outcome) = finished.recv().expect("this thread holds a sender");
            take(buffer, job, outcome.unwrap_or_else(|panic| resume_unwind(panic))?)?;
            free.push(buffer);
        }
        Ok(())
    })
}
