//! Telling the host that its lists are stale. Subscriptions are kept here, so they outlive runs.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use tokio::time::sleep;

use super::message::{self, Message};
use super::{Bridge, Purpose, Target, hop};
use crate::wire::List;

const POLL: Duration = Duration::from_millis(500);
/// Stands for the id of a legacy host's subscription, which has none.
const LEGACY: &str = "";

/// By request id: the lists wanted, and the `params` to announce them with.
#[derive(Default)]
pub(super) struct Listeners(Mutex<HashMap<String, (Vec<List>, Value)>>);

impl Listeners {
    pub(super) fn remove(&self, id: &str) {
        self.0.lock().remove(id);
    }

    fn add(&self, id: &str, lists: Vec<List>, params: Value) {
        self.0.lock().insert(id.to_owned(), (lists, params));
    }

    fn notices(&self, list: List) -> Vec<String> {
        let listeners = self.0.lock();
        let wanting = listeners
            .values()
            .filter(|(lists, _)| lists.contains(&list));
        wanting
            .map(|(_, params)| message::notification(list.changed(), params))
            .collect()
    }
}

/// Takes the message if it opens a subscription, and says whether it did.
pub(super) async fn subscribe(bridge: &Bridge, sent: &Message) -> bool {
    match (&*sent.method, &sent.id) {
        ("notifications/initialized", None) => {
            bridge.listeners.add(LEGACY, List::ALL.into(), json!({}));
        }
        ("subscriptions/listen", Some(id)) if sent.version.is_some() => {
            let filter = sent.at("/params/notifications");
            let mut lists = Vec::from(List::ALL);
            lists.retain(|list| filter.get(list.filter_key()) == Some(&Value::Bool(true)));
            let honour = |list: &List| (list.filter_key().to_owned(), true.into());
            let honoured: Map<_, _> = lists.iter().map(honour).collect();
            let meta = json!({ "io.modelcontextprotocol/subscriptionId": sent.at("/id") });
            let params = json!({ "_meta": meta, "notifications": honoured });
            let method = "notifications/subscriptions/acknowledged";
            bridge.say(message::notification(method, &params)).await;
            bridge.listeners.add(id, lists, json!({ "_meta": meta }));
        }
        _ => return false,
    }
    true
}

/// Announces the gateway's own changes, and each gain or loss of a run or gateway.
pub(super) async fn follow(bridge: &Bridge) -> Infallible {
    loop {
        if let Ok(target) = bridge.target(Purpose::Upkeep).await
            && let Some(stream) = hop::listen(&target).await
        {
            announce(bridge, List::ALL).await;
            tokio::select! {
                () = pass_on(bridge, stream) => {}
                () = replaced(bridge, &target) => continue,
            }
            announce(bridge, List::ALL).await;
        }
        sleep(POLL).await;
    }
}

async fn pass_on(bridge: &Bridge, mut stream: hop::Replies) {
    while let Some(notice) = stream.next().await {
        let method = Message::parse(notice).map(|notice| notice.method);
        let is_named = |list: &List| method.as_deref() == Some(list.changed());
        announce(bridge, List::ALL.into_iter().find(is_named)).await;
    }
}

async fn replaced(bridge: &Bridge, target: &Target) {
    while !bridge
        .target(Purpose::Upkeep)
        .await
        .is_ok_and(|now| now != *target)
    {
        sleep(POLL).await;
    }
}

async fn announce(bridge: &Bridge, lists: impl IntoIterator<Item = List>) {
    for list in lists {
        for notice in bridge.listeners.notices(list) {
            bridge.say(notice).await;
        }
    }
}
