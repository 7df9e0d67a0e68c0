//! What people read in the terminal.

pub(crate) mod approvals;
pub(crate) mod measures;
pub(crate) mod pins;
pub(crate) mod report;
pub(crate) mod review;
pub(crate) mod tighten;
pub(crate) mod verification;
pub(crate) mod why;
