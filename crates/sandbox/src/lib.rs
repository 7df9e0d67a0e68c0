//! Starts programs that cannot outlive their run.

mod tether;

pub use tether::{Attached, Piped, Program, Signal, Tether, supervisor_main};
