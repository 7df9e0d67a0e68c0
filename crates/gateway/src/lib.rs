//! The enforcement points. Each lowers what it sees to a call, and sends only what was permitted
//! and recorded.

#![forbid(unsafe_code)]

mod asking;
mod backend;
mod cleared;
mod confirm;
mod egress;
mod environment;
mod gateway;
mod halting;
mod http;
mod launch;
mod leaks;
mod mcp;
mod mediate;
mod pins;
mod receipt;
mod refusal;
mod run;
mod secrets;
mod survey;
mod telemetry;

pub use environment::inherited_environment;
pub use gateway::Gateway;
pub use self::http::Pages;
pub use launch::Agent;
pub use secrets::Secrets;
