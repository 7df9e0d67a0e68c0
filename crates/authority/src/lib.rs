//! Configuration, review, signing and reports.
