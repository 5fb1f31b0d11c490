//! The coarse grid against the dense search.
