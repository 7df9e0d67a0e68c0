//! What people read in the terminal.

pub(crate) mod approvals;
pub(crate) mod report;
pub(crate) mod review;
pub(crate) mod why;
