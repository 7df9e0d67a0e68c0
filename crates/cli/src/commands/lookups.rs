//! Looking a task's parameters up, through a gateway that lives only for that.

use std::sync::Arc;

use anyhow::Result;
use bailiwick_authority::{Authority, Found, Launch, Lookup, Started, Task};
use bailiwick_gateway::Gateway;

pub(super) fn look_up(
    authority: &Arc<Authority>,
    task: &Task,
    launch: &Launch,
    yes: bool,
) -> Result<Found> {
    // `start` and `plan` launch no agent, and so have no way to waive the sandbox.
    let confines = cfg!(target_os = "linux") && (!launch.advisory || launch.command.is_empty());
    let mut found = Found::default();
    for lookup in authority.config.lookups(task)? {
        let started = authority.start_lookup(&lookup, yes)?;
        let result = super::runtime(1)?.block_on(read(authority, &lookup, &started, confines));
        authority
            .home
            .end_run(&started.run, "its lookup was made")?;
        authority
            .config
            .take_answer(&lookup, &result?, &mut found)?;
    }
    Ok(found)
}

async fn read(
    authority: &Arc<Authority>,
    lookup: &Lookup<'_>,
    started: &Started,
    confines: bool,
) -> Result<String> {
    let (audience, secrets) = (started.audience.clone(), crate::logging::secrets());
    let gateway = Gateway::start(Arc::clone(authority), audience, secrets, confines)?;
    let result = gateway.look_up(&started.token, lookup).await;
    gateway.stop().await;
    Ok(result.map_err(|why| lookup.unanswered(why))?)
}
