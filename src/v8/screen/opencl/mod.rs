//! Version 8's OpenCL back end.

mod lane;
mod launches;
pub(crate) mod layout;
mod memory;
mod records;
mod session;
pub(crate) mod source;

pub(crate) use session::Session;
