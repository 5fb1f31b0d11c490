//! Progress and cancelling, in the form that `?` can pass on.

use std::ops::ControlFlow;

use crate::error::Error;

/// Is told what share of some work is done, and fails to cancel it.
pub(crate) type Watch<'a> = &'a (dyn Fn(f64) -> Result<(), Error> + Sync);

/// Makes a [`Watch`] of a caller's function, which breaks to cancel.
pub(crate) fn failing_on_break(
    watch: impl Fn(f64) -> ControlFlow<()> + Sync,
) -> impl Fn(f64) -> Result<(), Error> + Sync {
    move |share| watch(share).continue_value().ok_or(Error::Interrupted)
}
