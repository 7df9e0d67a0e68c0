//! Codex's options and first-run state.

use std::path::Path;

use bailiwick_sandbox::{PRIVATE_HOME, Program};
use serde_json::json;

/// Gives the options that go before the user's own.
pub(super) fn equip(program: &mut Program, mcp_url: &str, model_url: &str) -> Vec<String> {
    if let Some(view) = &mut program.view {
        // A JSON string is a TOML string too.
        let settings = format!(
            include_str!("codex.toml"),
            model_url = json!(model_url),
            project = json!(program.directory.to_string_lossy()),
        );
        let file = Path::new(PRIVATE_HOME).join(".codex/config.toml");
        view.files.push((file, settings));
    }
    let server = [
        ("url", mcp_url),
        ("bearer_token_env_var", "BAILIWICK_TOKEN"),
        // The gateway decides each call, and asks a person where one is needed.
        ("default_tools_approval_mode", "approve"),
    ];
    let option = |(key, value): (&str, &str)| {
        let setting = format!("mcp_servers.bailiwick.{key}={}", json!(value));
        ["-c".to_owned(), setting]
    };
    server.into_iter().flat_map(option).collect()
}
