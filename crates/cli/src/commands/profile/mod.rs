//! `profile`: drafting a server's profile from its schemas.

pub(super) mod coverage;
mod draft;
mod schema;

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use bailiwick_authority::lock::{Definitions, ServerPin};
use bailiwick_authority::{Authority, ServerConfig, Transport};
use bailiwick_core::text::{quoted, suggestion};
use bailiwick_gateway::Gateway;

use crate::args::Common;
use crate::output::write_json;

#[derive(Debug, clap::Args)]
pub(crate) struct ProfileArgs {
    /// The server's name in the configuration
    server: String,
    /// Start it even if the configuration is not accepted, or its program has changed
    #[arg(long, short)]
    yes: bool,
    /// Do not confine the server while its tools are read
    #[arg(long)]
    no_sandbox: bool,
}

pub(super) fn profile(common: &Common, args: &ProfileArgs) -> Result<()> {
    let authority = Arc::new(super::authority(common)?);
    let entry = server(&authority, &args.server)?;
    ensure!(
        args.yes || (authority.is_accepted()? && !has_changed(&authority, &args.server)?),
        "the configuration or the server's program is new or changed, so nothing was started; \
         accept it with `bailiwick pin`, or add --yes"
    );
    let tools = tools(&authority, entry, !args.no_sandbox)?;
    let is_local = matches!(entry.transport, Transport::Stdio { .. });
    let text = draft::profile(&args.server, &tools, is_local);
    match common.json {
        true => write_json(&serde_json::json!({ "profile": text }), io::stdout()),
        false => Ok(io::stdout().write_all(text.as_bytes())?),
    }
}

pub(super) fn server<'a>(authority: &'a Authority, name: &str) -> Result<&'a ServerConfig> {
    let servers = &authority.config.servers;
    servers.get(name).with_context(|| {
        let advice = suggestion(name, servers.keys().map(String::as_str));
        format!("there is no server {}; {advice}", quoted(name))
    })
}

/// A survey executes a program whatever its pin says, so the pin is compared first.
fn has_changed(authority: &Authority, name: &str) -> Result<bool> {
    let program = |mut pins: bailiwick_authority::lock::Pins| pins.servers.remove(name)?.program;
    let pinned = program(authority.lock()?.newest());
    Ok(pinned.is_some() && pinned != program(authority.present_pins()?))
}

fn tools(authority: &Arc<Authority>, entry: &ServerConfig, confines: bool) -> Result<Definitions> {
    let started = authority.start_survey()?;
    let tools = super::runtime(1)?.block_on(async {
        let (audience, secrets) = (started.audience.clone(), crate::logging::secrets());
        let confines = confines && cfg!(target_os = "linux");
        let gateway = Gateway::start(Arc::clone(authority), audience, secrets, confines)?;
        let mut pin = ServerPin::default();
        let read = gateway.survey(&started.token, entry, &mut pin).await;
        gateway.stop().await;
        read.map_err(|why| anyhow!(why))?;
        Ok(pin.tools.unwrap_or_default())
    });
    authority
        .home
        .end_run(&started.run, "its server was read")?;
    tools
}
