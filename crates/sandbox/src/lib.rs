//! Starts programs that cannot outlive their run, nor reach beyond what it grants.

mod base;
#[cfg(target_os = "linux")]
mod confine;
mod probe;
mod tether;
mod view;

pub use base::base;
pub use probe::{Check, probe};
pub use tether::{Attached, Piped, Program, Signal, Tether, supervisor_main};
pub use view::{PRIVATE, PRIVATE_HOME, Rights, View};
