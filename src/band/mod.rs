//! Cuts a recording's channel into narrow subbands.

pub(crate) mod bank;
