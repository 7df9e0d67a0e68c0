//! `hook`: Claude Code's PreToolUse hook. It loads no configuration, so that it starts quickly.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use bailiwick_gateway::HOOK_PATH;
use url::Url;

/// The one status on which Claude Code blocks the tool.
const BLOCK: u8 = 2;
/// Shorter than the hook's own timeout.
const PATIENCE: Duration = Duration::from_secs(25);

pub(super) fn hook() -> ExitCode {
    match ask().and_then(|output| Ok(write!(io::stdout(), "{output}")?)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(reason) => {
            let _ = writeln!(io::stderr(), "Bailiwick: {reason:#}");
            ExitCode::from(BLOCK)
        }
    }
}

fn ask() -> Result<String> {
    let variable = |name| std::env::var(name).with_context(|| format!("{name} is needed"));
    let gateway = Url::parse(&variable("BAILIWICK_MCP_URL")?)?;
    let token = variable("BAILIWICK_TOKEN")?;
    if gateway.scheme() != "http" {
        bail!("BAILIWICK_MCP_URL must start with http://");
    }
    let mut event = Vec::new();
    io::stdin().read_to_end(&mut event)?;
    let reply = post(&gateway, &token, &event).context("the gateway cannot be asked")?;
    match reply.split_once("\r\n\r\n") {
        Some((head, output)) if head.split(' ').nth(1) == Some("200") => Ok(output.to_owned()),
        Some((_, reason)) => bail!("{reason}"),
        None => bail!("the gateway gave no answer"),
    }
}

/// HTTP/1.0, so that the reply is never chunked and ends with the connection.
fn post(gateway: &Url, token: &str, event: &[u8]) -> io::Result<String> {
    let mut stream = TcpStream::connect(&*gateway.socket_addrs(|| None)?)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    let head = format!(
        "POST {HOOK_PATH} HTTP/1.0\r\nAuthorization: Bearer {token}\r\nContent-Length: {}\r\n\r\n",
        event.len()
    );
    stream.write_all(&[head.as_bytes(), event].concat())?;
    io::read_to_string(stream)
}
