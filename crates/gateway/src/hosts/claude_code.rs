//! Claude Code's options, environment and first-run state.

use std::io;
use std::path::Path;

use bailiwick_sandbox::{PRIVATE_HOME, Program, Rights};
use serde_json::json;

use super::{DUMMY_KEY, set};

/// Each would replace the hook or switch it off.
const UNHOOKING: [&str; 3] = ["--settings", "--bare", "--safe-mode"];

/// Gives the options that go before the user's own.
pub(super) fn equip(
    program: &mut Program,
    mcp_url: &str,
    model_url: &str,
) -> io::Result<Vec<String>> {
    let words = program.argv.iter().filter_map(|word| word.to_str());
    let mut names = words.filter_map(|word| word.split('=').next());
    if let Some(option) = names.find(|name| UNHOOKING.contains(name)) {
        let why = format!("claude {option} would switch Bailiwick's hook off; leave it out");
        return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
    }
    let itself = std::env::current_exe()?;
    let quoted = itself.to_string_lossy().replace('\'', r"'\''");
    let hook = json!({
        "type": "command",
        // Only status 2 blocks, and a shell that cannot start the hook gives another.
        "command": format!("'{quoted}' hook || exit 2"),
        "timeout": 60,
        "onFailure": "block",
    });
    let mut settings = serde_json::Map::from_iter([
        ("disableAllHooks".to_owned(), json!(false)),
        (
            "hooks".to_owned(),
            json!({"PreToolUse": [{"matcher": "*", "hooks": [hook]}]}),
        ),
    ]);
    if let Some(view) = &mut program.view {
        // Its own sandbox cannot nest in this one, and the preflight would tell the vendor each host.
        settings.insert("sandbox".to_owned(), json!({"enabled": false}));
        settings.insert("skipWebFetchPreflight".to_owned(), json!(true));
        let state = json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": {"approved": [DUMMY_KEY], "rejected": []},
            "projects": {program.directory.to_string_lossy(): {"hasTrustDialogAccepted": true}},
        });
        let file = Path::new(PRIVATE_HOME).join(".claude.json");
        view.files.push((file, state.to_string()));
        view.rules.push((itself, Rights::READ));
        set(program, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    }
    set(program, "ANTHROPIC_BASE_URL", model_url);
    // Claude Code expands the variable, so the token is on no command line.
    let headers = json!({"Authorization": "Bearer ${BAILIWICK_TOKEN}"});
    let server = json!({"type": "http", "url": mcp_url, "headers": headers});
    Ok(vec![
        format!(
            "--mcp-config={}",
            json!({"mcpServers": {"bailiwick": server}})
        ),
        "--strict-mcp-config".to_owned(),
        format!("--settings={}", json!(settings)),
    ])
}
