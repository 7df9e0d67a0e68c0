//! The long-lived streams that announce list changes and updated resources.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;

use bailiwick_core::json::{Json, Object};
use http::StatusCode;
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;
use tokio::time::sleep;

use super::Handler;
use super::answer::{self, Answer};
use super::exchange::{Events, KEEP_ALIVE};
use super::message::Id;
use super::refusal::Refusal;
use crate::wire::{List, RESOURCE_UPDATED};

/// The stream that a legacy client opens with GET.
pub(super) async fn legacy_stream<H: Handler>(
    handler: &H,
    caller: &H::Caller,
    events: &Events,
) -> Answer {
    let changes = handler.changes(caller);
    let updates = handler.updates(caller);
    events.keep_alive().await;
    tokio::select! {
        () = announce(changes, &List::ALL, "{}", handler.ended(caller), events) => {}
        () = announce_updates(updates, events) => {}
    }
    Answer::Silence
}

/// The lists that a `subscriptions/listen` request asks to hear about.
pub(super) fn wanted(params: &Object<'_>) -> Result<Vec<List>, Refusal> {
    let filter = params.get("notifications").and_then(Json::as_object);
    let filter =
        filter.ok_or_else(|| Refusal::invalid_params("`notifications` must be an object"))?;
    let is_wanted = |list: &List| filter.get(list.filter_key()).map(Json::text) == Some("true");
    Ok(List::ALL.into_iter().filter(is_wanted).collect())
}

/// Serves `subscriptions/listen`. Its result says that the stream was ended on purpose.
pub(super) async fn listen<H: Handler>(
    handler: &H,
    caller: &H::Caller,
    id: Id<'_>,
    lists: &[List],
    events: &Events,
) -> Answer {
    let changes = handler.changes(caller);
    let id_text = id.text();
    let meta = format!(r#""_meta":{{"io.modelcontextprotocol/subscriptionId":{id_text}}}"#);
    let honour = |list: &List| format!(r#""{}":true"#, list.filter_key());
    let honoured = lists.iter().map(honour).collect::<Vec<_>>().join(",");
    let acknowledgement = format!(r#"{{{meta},"notifications":{{{honoured}}}}}"#);
    events
        .notify("notifications/subscriptions/acknowledged", &acknowledgement)
        .await;

    let params = format!("{{{meta}}}");
    announce(changes, lists, &params, handler.ended(caller), events).await;

    let result = format!(r#"{{"resultType":"complete",{meta}}}"#);
    let message = answer::envelope(Some(id), "result", result.len(), |out| out.write(&result));
    Answer::Message(StatusCode::OK, message)
}

async fn announce_updates(mut updates: Receiver<Arc<str>>, events: &Events) {
    loop {
        match updates.recv().await {
            Ok(uri) => {
                let params = serde_json::json!({ "uri": &*uri }).to_string();
                events.notify(RESOURCE_UPDATED, &params).await;
            }
            Err(RecvError::Lagged(_)) => {}
            Err(RecvError::Closed) => pending().await,
        }
    }
}

async fn announce(
    mut changes: Receiver<List>,
    lists: &[List],
    params: &str,
    ended: impl Future<Output = ()>,
    events: &Events,
) {
    let mut ended = pin!(ended);
    let mut may_change = true;
    loop {
        tokio::select! {
            biased;
            () = &mut ended => return,
            change = changes.recv(), if may_change => match change {
                Ok(list) if lists.contains(&list) => events.notify(list.changed(), params).await,
                Ok(_) => {}
                // Which changes were missed is unknown, so any list may be stale.
                Err(RecvError::Lagged(_)) => {
                    for list in lists {
                        events.notify(list.changed(), params).await;
                    }
                }
                Err(RecvError::Closed) => may_change = false,
            },
            () = sleep(KEEP_ALIVE) => events.keep_alive().await,
        }
    }
}
