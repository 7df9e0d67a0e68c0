//! Setting up a recognised agent host, so that it works under a run as it is.

mod claude_code;
mod codex;
pub(crate) mod hook;

use std::ffi::OsString;
use std::io;

use bailiwick_authority::{AgentHost, Config};
use bailiwick_sandbox::Program;

/// What a host is given in place of its model's key, which the proxy adds.
const DUMMY_KEY: &str = "added-by-bailiwick";

/// Points a recognised host at the gateway. Its own guards are relaxed only if it is confined.
pub(crate) fn equip(program: &mut Program, config: &Config, mcp_url: &str) -> io::Result<()> {
    let Some(host) = AgentHost::of(&program.argv) else {
        return Ok(());
    };
    if program.view.is_some() {
        set(program, host.key().variable, DUMMY_KEY);
    }
    let model_url = host.model_url(config);
    let options = match host {
        AgentHost::ClaudeCode => claude_code::equip(program, mcp_url, &model_url)?,
        AgentHost::Codex => codex::equip(program, mcp_url, &model_url),
    };
    let options = options.into_iter().map(OsString::from);
    program.argv.splice(1..1, options);
    Ok(())
}

fn set(program: &mut Program, name: &str, value: &str) {
    program.environment.retain(|(known, _)| known != name);
    program.environment.push((name.into(), value.into()));
}
