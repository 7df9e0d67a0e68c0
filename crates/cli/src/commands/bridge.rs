//! `mcp`: which run and gateway the stdio bridge leads to.

use std::collections::BTreeSet;
use std::env;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use bailiwick_authority::Authority;
use bailiwick_mcp::bridge::{self, Purpose, Route, Target};
use bailiwick_store::Run;
use parking_lot::Mutex;
use url::{Host, Url};

use crate::args::Common;

pub(super) fn mcp(common: &Common) -> Result<()> {
    let route: Arc<Route> = match given_target()? {
        Some(target) => Arc::new(move |_| Ok(target.clone())),
        None => {
            let follower = Mutex::new(Follower {
                // Standard output belongs to the protocol.
                common: Common {
                    config: common.config.clone(),
                    json: false,
                },
                authority: None,
                last: None,
                used: BTreeSet::new(),
            });
            Arc::new(move |purpose| {
                follower
                    .lock()
                    .target(purpose)
                    .map_err(|why| why.to_string())
            })
        }
    };
    let runtime = super::runtime(1)?;
    let served = runtime.block_on(bridge::serve(route));
    // A read of standard input cannot be interrupted.
    runtime.shutdown_background();
    Ok(served?)
}

/// The run in the environment. Half of one is an error: falling back could gain authority.
fn given_target() -> Result<Option<Target>> {
    let (url, token) = match (
        env::var_os("BAILIWICK_MCP_URL"),
        env::var_os("BAILIWICK_TOKEN"),
    ) {
        (None, None) => return Ok(None),
        (Some(url), Some(token)) => (url, token.to_string_lossy().into_owned()),
        _ => bail!("set both BAILIWICK_MCP_URL and BAILIWICK_TOKEN, or neither"),
    };
    let url = Url::parse(&url.to_string_lossy()).context("BAILIWICK_MCP_URL is not a URL")?;
    let is_local = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    ensure!(
        url.scheme() == "https" || (url.scheme() == "http" && is_local),
        "BAILIWICK_MCP_URL must be https, or http on a loopback address"
    );
    Ok(Some(Target { url, token }))
}

struct Follower {
    common: Common,
    authority: Option<Authority>,
    /// The run last followed, with its token.
    last: Option<(Run, String)>,
    /// The runs whose results the host may still hold.
    used: BTreeSet<String>,
}

impl Follower {
    fn target(&mut self, purpose: Purpose) -> Result<Target> {
        // A gateway may have come back on a changed configuration, so look again if none is found.
        let authority = match self.authority.take() {
            Some(known) if known.announced()?.is_some() && known.is_accepted()? => known,
            _ => super::authority(&self.common)?,
        };
        let authority = self.authority.insert(authority);
        let config = &authority.config.path;
        let url = authority.announced()?.with_context(|| {
            format!("No gateway is serving {config}. Ask the user to run `bailiwick serve`.")
        })?;
        let run = authority.current_run()?.with_context(|| {
            format!("No run is live for {config}. Ask the user to run `bailiwick start \"TASK\"`.")
        })?;
        let token = match &self.last {
            Some((last, token)) if last.id == run.id && last.expires == run.expires => {
                token.clone()
            }
            _ => authority.token_for(&run)?,
        };
        if purpose == Purpose::Work {
            // On every call, since one made under an earlier run may have returned only now.
            for earlier in self.used.iter().filter(|id| **id != run.id) {
                authority.carry_label(earlier, &run)?;
            }
            self.used.insert(run.id.clone());
        }
        self.last = Some((run, token.clone()));
        let url = Url::parse(&url)?;
        Ok(Target { url, token })
    }
}
