//! Large buffers that are used again and again. Fresh memory from the system costs as much as the FFTs that fill it.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use num_complex::Complex32;

use crate::compute::cpu::large_buffer;
use crate::compute::threads::lock;

/// The buffers that are not in use. They are freed with its last copy.
#[derive(Clone, Default)]
pub(super) struct Spares(Arc<Mutex<Vec<Vec<Complex32>>>>);

/// A buffer that goes back to its spares when it is dropped.
pub(super) struct Borrowed {
    values: Vec<Complex32>,
    spares: Spares,
}

impl Spares {
    pub fn free_all(&self) {
        lock(&self.0).clear();
    }

    /// It holds whatever its last user left.
    pub fn borrow(&self, length: usize) -> Borrowed {
        let spare = lock(&self.0).pop().filter(|values| values.len() == length);
        Borrowed { values: spare.unwrap_or_else(|| large_buffer(length)), spares: self.clone() }
    }
}

impl Deref for Borrowed {
    type Target = [Complex32];

    fn deref(&self) -> &[Complex32] {
        &self.values
    }
}

impl DerefMut for Borrowed {
    fn deref_mut(&mut self) -> &mut [Complex32] {
        &mut self.values
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        lock(&self.spares.0).push(std::mem::take(&mut self.values));
    }
}
