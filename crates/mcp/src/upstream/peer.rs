//! The opening requests of each era, and what a server's answer says about it.

use std::sync::{Arc, LazyLock};

use bailiwick_core::json::{Json, Object};
use bailiwick_core::text::quoted;

use super::error::{Cause, excerpt};
use super::message::{self, CLIENT_INFO};
use crate::wire::{LEGACY, List, MODERN, Reply, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Era {
    Legacy,
    Modern,
}

/// What a server declared about itself.
pub(super) struct Peer {
    pub(super) era: Era,
    pub(super) revision: &'static str,
    pub(super) version: Option<Arc<str>>,
    /// The lists whose changes it announces.
    pub(super) announced: Vec<List>,
    /// Whether it takes `resources/subscribe`.
    pub(super) sends_updates: bool,
    capabilities: Vec<String>,
}

impl Peer {
    /// Reads the reply to [`discover`]. `None` means that the server is not modern.
    pub(super) fn discovered(reply: &Reply) -> Option<Peer> {
        let Reply::Result(result) = reply else {
            return None;
        };
        let result = message::object(result);
        let revisions = result.get("supportedVersions")?.as_array()?;
        let modern = |revision: &Json<'_>| revision.as_str().is_some_and(|name| name == MODERN);
        let info = member(&result, "_meta").get("io.modelcontextprotocol/serverInfo");
        let peer = Peer::new(Era::Modern, MODERN, &result, info);
        revisions.iter().any(modern).then_some(peer)
    }

    /// Reads the reply to [`initialize`].
    pub(super) fn initialized(reply: &Reply) -> Result<Peer, Cause> {
        let result = match reply {
            Reply::Result(result) => message::object(result),
            Reply::Error(error) => return Err(Cause::refused("initialize", error)),
        };
        let chosen = result.get("protocolVersion").and_then(Json::as_str);
        let chosen = chosen.ok_or(Cause::Protocol("its handshake names no revision"))?;
        let revision = LEGACY.into_iter().find(|known| *known == chosen);
        let revision = revision.ok_or_else(|| Cause::Revision(quoted(&chosen)))?;
        Ok(Peer::new(Era::Legacy, revision, &result, None))
    }

    fn new(era: Era, revision: &'static str, result: &Object<'_>, info: Option<Json<'_>>) -> Peer {
        let capabilities = member(result, "capabilities");
        let announces = |list: &List| {
            let flag = member(&capabilities, capability(*list)).get("listChanged");
            flag.is_some_and(|flag| flag.text() == "true")
        };
        let subscribe = member(&capabilities, "resources").get("subscribe");
        let declared = capabilities.iter().filter(|(_, value)| !value.is_null());
        Peer {
            era,
            revision,
            version: info.or(result.get("serverInfo")).and_then(name_and_version),
            announced: List::ALL.into_iter().filter(announces).collect(),
            sends_updates: era == Era::Legacy && subscribe.is_some_and(|it| it.text() == "true"),
            capabilities: declared.map(|(name, _)| name.to_owned()).collect(),
        }
    }

    /// Whether the server declared the capability that a list method belongs to.
    pub(super) fn offers(&self, method: &str) -> bool {
        let family = method.split('/').next();
        self.capabilities.iter().any(|name| Some(&**name) == family)
    }

    /// The params of a `subscriptions/listen` for every list that the server announces.
    pub(super) fn subscription(&self) -> String {
        let wanted = |list: &List| format!(r#""{}ListChanged":true"#, capability(*list));
        let wanted: Vec<String> = self.announced.iter().map(wanted).collect();
        format!(r#"{{"notifications":{{{}}}}}"#, wanted.join(","))
    }
}

pub(super) fn discover() -> Request<'static> {
    own_request("server/discover", "{}")
}

/// Declares no capabilities: roots, for one, would let a server widen its own reach.
pub(super) fn initialize() -> Request<'static> {
    static PARAMS: LazyLock<String> = LazyLock::new(|| {
        let [newest, ..] = LEGACY;
        format!(
            r#"{{"protocolVersion":"{newest}","capabilities":{{}},"clientInfo":{CLIENT_INFO}}}"#
        )
    });
    own_request("initialize", &PARAMS)
}

pub(super) fn listen(subscription: &str) -> Request<'_> {
    own_request("subscriptions/listen", subscription)
}

pub(super) fn own_request<'a>(method: &'a str, params: &'a str) -> Request<'a> {
    Request {
        method,
        params: message::object(params.as_bytes()),
        meta: Object::default(),
        progress: None,
    }
}

/// The object under `key`, or an empty one.
pub(super) fn member<'a>(object: &Object<'a>, key: &str) -> Object<'a> {
    object
        .get(key)
        .and_then(Json::as_object)
        .unwrap_or_default()
}

fn capability(list: List) -> &'static str {
    match list {
        List::Tools => "tools",
        List::Prompts => "prompts",
        List::Resources => "resources",
    }
}

fn name_and_version(info: Json<'_>) -> Option<Arc<str>> {
    let info = info.as_object()?;
    let name = info.get("name")?.as_str()?;
    let version = info.get("version").and_then(Json::as_scalar);
    Some(excerpt(format!("{name} {}", version.unwrap_or_default())).into())
}
