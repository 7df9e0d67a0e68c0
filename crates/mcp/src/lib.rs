//! MCP transports for both sides of a gateway, with no policy.
//!
//! [`front`] answers agents and [`upstream`] calls servers. Each speaks the legacy revisions and
//! 2026-07-28, and they meet in the revision-free types of [`wire`].

#![forbid(unsafe_code)]

pub mod bridge;
pub mod client;
pub mod front;
pub mod headers;
pub mod trace;
pub mod upstream;
pub mod wire;
