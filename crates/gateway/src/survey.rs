//! Reading what a server lists, so that an operator can pin it.

use std::sync::atomic::Ordering;

use bailiwick_authority::ServerConfig;
use bailiwick_authority::lock::ServerPin;

use crate::Gateway;

impl Gateway {
    /// Fills in a pin's version and lists. From then on this gateway executes programs that are
    /// not pinned, so it must serve no agent.
    pub async fn survey(
        &self,
        token: &str,
        entry: &ServerConfig,
        pin: &mut ServerPin,
    ) -> Result<(), String> {
        if entry.is_local() {
            return Ok(());
        }
        self.pins.surveying.store(true, Ordering::Relaxed);
        let run = self.run_of(token).map_err(|_| "its run was ended")?;
        let names = || self.authority.config.server_names(&entry.server.name);
        if let Some(refusal) = run.standing().disables(names) {
            return Err(refusal.reason);
        }
        let upstream = &self.connection(&run, entry)?.upstream;
        let failed = |error: bailiwick_mcp::upstream::UpstreamError| {
            self.secrets.scrub(error.to_string().into()).into_owned()
        };
        let tools = upstream.tools().await.map_err(failed)?;
        let prompts = upstream.list("prompts/list", "prompts").await;
        pin.prompts = Some(self.definitions(prompts.map_err(failed)?.iter()));
        pin.tools = Some(self.definitions(tools.iter().map(|tool| &tool.definition)));
        pin.version = self.clean(upstream.server_version().as_deref());
        Ok(())
    }
}
