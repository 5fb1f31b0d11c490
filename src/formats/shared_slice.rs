//! Values in memory that stay with their owner, so that a large array need not be copied.

use std::fmt;
use std::ops::Deref;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

/// A cheap handle on values in memory. Their owner, such as a `Vec` or a Python array, lives as long as any clone does.
#[derive(Clone)]
pub struct SharedSlice<T>(Arc<dyn AsRef<[T]> + Send + Sync + RefUnwindSafe>);

impl<T> SharedSlice<T> {
    /// Takes over the owner.
    pub fn new(owner: impl AsRef<[T]> + Send + Sync + RefUnwindSafe + 'static) -> Self {
        Self(Arc::new(owner))
    }
}

impl<T> Deref for SharedSlice<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        (*self.0).as_ref()
    }
}

impl<T> fmt::Debug for SharedSlice<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} values in memory", self.len())
    }
}
