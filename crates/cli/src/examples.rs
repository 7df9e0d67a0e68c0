//! The examples that end each command's `--help`.

pub(crate) const INIT: &str = "Examples:
  bailiwick init
  bailiwick init --attach cursor,vscode
  bailiwick init --detach";

pub(crate) const PLAN: &str = "Examples:
  bailiwick plan \"Read ./reports and write a summary to ./out/summary.md\"
  bailiwick plan \"Read ./reports\" --save reports";

pub(crate) const RUN: &str = "Examples:
  bailiwick run \"Read ./reports and write a summary to ./out/summary.md\" -- python agent.py
  bailiwick run --plan plan.yaml --use cargo,git -- python agent.py
  bailiwick run --workflow triage --set id=4711 -- python agent.py";

pub(crate) const SERVE: &str = "Examples:
  bailiwick serve
  bailiwick serve --listen 127.0.0.1:8000 --config ~/work/bailiwick.yaml";

pub(crate) const START: &str = "Examples:
  bailiwick start \"Read ./notes\"
  bailiwick start --workflow triage --set id=4711 --json";

pub(crate) const MCP: &str = "Examples:
  bailiwick mcp --config ~/work/bailiwick.yaml
  BAILIWICK_MCP_URL=http://127.0.0.1:7411/mcp BAILIWICK_TOKEN=$token bailiwick mcp";

pub(crate) const COMPLETIONS: &str = "Examples:
  bailiwick completions bash > ~/.local/share/bash-completion/completions/bailiwick
  bailiwick completions fish > ~/.config/fish/completions/bailiwick.fish";

pub(crate) const MAN: &str = "Examples:
  bailiwick man | man -l -
  bailiwick man --into ~/.local/share/man/man1";

pub(crate) const AUDIT: &str = "Examples:
  bailiwick audit export --since 30d > record.jsonl
  bailiwick audit verify --export record.jsonl --key $(bailiwick audit key)
  bailiwick audit prune --older-than 90d --yes";
