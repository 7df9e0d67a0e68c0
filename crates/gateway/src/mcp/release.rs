//! Recording a server's answer, and taking out of it what the agent must not see.

use bailiwick_authority::Outcome;
use bailiwick_core::{Digest, Hidden, Tool};
use bailiwick_mcp::upstream::UpstreamError;
use bailiwick_mcp::wire::Reply;
use bailiwick_store::{Status, StoreError};

use super::calls::has_failed;
use super::hide;
use super::outcome::outcome;
use crate::Gateway;
use crate::receipt::Receipt;

pub(super) type Sent = Result<Reply, UpstreamError>;

/// The reply as the agent may have it, or why there is none. A late one is not kept for replays.
pub(super) fn release(
    sent: Sent,
    receipt: Receipt,
    tool: Option<&Tool>,
    hidden: Option<&Hidden>,
    gateway: &Gateway,
) -> Result<Reply, String> {
    let reply = match sent {
        Ok(reply) => reply,
        Err(error) => {
            let status = if error.was_sent() {
                Status::Unknown
            } else {
                Status::NotSent
            };
            receipt.settle(status, None, &Outcome::default());
            return Err(error.to_string());
        }
    };
    let (Reply::Result(body) | Reply::Error(body)) = &reply;
    let digest = Digest::of(body);
    let status = if has_failed(&reply) {
        Status::Failed
    } else {
        Status::Succeeded
    };
    let scrub = |body| gateway.secrets.scrub_bytes(body);
    let released = match (reply, hidden) {
        (Reply::Result(body), Some(hidden)) => {
            hide::without(hidden, body).map(scrub).map(Reply::Result)
        }
        (Reply::Result(body), None) => Some(Reply::Result(scrub(body))),
        (Reply::Error(body), _) => Some(Reply::Error(scrub(body))),
    };
    let keep_body = receipt.approval.is_some() && !receipt.is_cancelled;
    let outcome = released
        .as_ref()
        .map(|reply| outcome(tool, reply, keep_body));
    let outcome = outcome.unwrap_or_default();
    let kept = keep_created(gateway, &receipt.run, tool, &outcome);
    receipt.settle(status, Some(digest), &outcome);
    kept.map_err(|why| format!("The call succeeded, but its result was withheld: {why}."))?;
    let unreadable = "The listing was withheld: it is not in the layout that the profile states.";
    released.ok_or_else(|| unreadable.to_owned())
}

/// Stored before the agent can learn the id, so that its next call finds the object its own.
fn keep_created(
    gateway: &Gateway,
    run: &str,
    tool: Option<&Tool>,
    outcome: &Outcome,
) -> Result<(), StoreError> {
    let named = |id: &String| {
        let created = tool?.created.as_ref()?;
        created.named(id, &gateway.authority.config.context())
    };
    match outcome.object.as_ref().and_then(named) {
        Some(resource) => gateway.authority.home.store.add_created(run, &resource),
        None => Ok(()),
    }
}
