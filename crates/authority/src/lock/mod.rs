//! Pins: the versions of servers, profiles, workflows and skills that may be used.
//!
//! A section is supplied by [`Authority::present_pins`](crate::Authority::present_pins), pinned at
//! its first use by [`Authority::pin_first`](crate::Authority::pin_first), and checked through
//! [`Lock::pin`].

mod definition;
mod difference;
mod file;
mod first_use;
mod package;
mod past_calls;
mod present;
mod program;
mod repin;
mod state;

pub use definition::Definition;
pub use difference::{Change, Difference};
pub use file::{Definitions, Lock, Pins, ProgramPin, ServerPin, SkillPin, Stage, TextPin};
pub use first_use::{Listed, PIN_ADVICE};
pub use repin::Repin;
pub(crate) use state::LOCK_FILE;
pub use state::{CHANGE_MARK, Stamp};
