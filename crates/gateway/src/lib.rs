//! The enforcement points. Each lowers what it sees to a call, and sends only what was permitted
//! and recorded.

#![forbid(unsafe_code)]

mod api;
mod asking;
mod backend;
mod cleared;
mod confirm;
mod egress;
mod environment;
mod gateway;
mod halting;
mod hosts;
mod http;
mod launch;
mod leaks;
mod mcp;
mod mediate;
mod oauth;
mod pins;
mod receipt;
mod refusal;
mod run;
mod secrets;
mod survey;
mod telemetry;

pub use self::http::Pages;
pub use environment::inherited_environment;
pub use gateway::Gateway;
pub use hosts::hook::HOOK_PATH;
pub use launch::Agent;
pub use oauth::{Login, logout};
pub use secrets::Secrets;
