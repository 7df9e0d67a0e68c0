//! What people read in the terminal.

pub(crate) mod report;
pub(crate) mod review;
pub(crate) mod why;
