//! Turns an intent, a plan file or a workflow into a plan.
//!
//! It sees the user's words and the operator's files, and never the agent's context.

#![forbid(unsafe_code)]

pub mod broad;
pub mod intent;
pub mod model;
mod params;
mod written;

pub use written::{DEFAULT_TTL, Input, Mistake, WrittenPlan, resolve_grant};
