//! Starts programs that cannot outlive their run.
