//! Turns an intent, a plan file or a workflow into a plan.
//!
//! It sees the user's words and the operator's files, and never the agent's context.

#![forbid(unsafe_code)]

pub mod intent;
mod written;

pub use written::{DEFAULT_TTL, Mistake, WrittenPlan, resolve_grant};
