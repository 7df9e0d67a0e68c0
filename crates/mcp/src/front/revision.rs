//! Which revision a message is in, and whether its headers agree with its body.

use bailiwick_core::json::Json;
use http::{HeaderMap, HeaderName};

use super::admission::only;
use super::message::Message;
use super::refusal::Refusal;
use crate::{headers, wire};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Era {
    Legacy,
    Modern,
}

impl Era {
    /// The oldest revisions have no version header, so its absence means legacy.
    pub(super) fn of_headers(sent: &HeaderMap) -> Result<Era, Refusal> {
        let mut versions = sent.get_all(headers::PROTOCOL_VERSION).iter();
        match (versions.next(), versions.next()) {
            (None, _) => Ok(Era::Legacy),
            (Some(version), None) if version == wire::MODERN => Ok(Era::Modern),
            (Some(version), None) if wire::LEGACY.iter().any(|known| version == known) => {
                Ok(Era::Legacy)
            }
            (Some(version), None) => Err(Refusal::unsupported_version(&String::from_utf8_lossy(
                version.as_bytes(),
            ))),
            (Some(_), Some(_)) => Err(Refusal::mismatch("MCP-Protocol-Version is repeated")),
        }
    }

    pub(super) fn of_message(sent: &HeaderMap, message: &Message<'_>) -> Result<Era, Refusal> {
        if let Some(version) = message.version {
            let not_text = || Refusal::invalid_params("the protocol version must be a string");
            let version = version.as_str().ok_or_else(not_text)?;
            if only(sent, headers::PROTOCOL_VERSION).is_none_or(|header| header != &*version) {
                let reason = "MCP-Protocol-Version must repeat the version in `_meta`";
                return Err(Refusal::mismatch(reason));
            }
        }
        match Era::of_headers(sent) {
            Ok(Era::Modern) => check_modern(sent, message).map(|()| Era::Modern),
            // The handshake negotiates in its body, so it may open with any version.
            Err(_) if message.method == "initialize" && message.version.is_none() => {
                Ok(Era::Legacy)
            }
            era => era,
        }
    }
}

fn check_modern(sent: &HeaderMap, message: &Message<'_>) -> Result<(), Refusal> {
    let is_request = message.id.is_some();
    let has_capabilities = message
        .capabilities
        .is_some_and(|declared| declared.text().starts_with('{'));
    if is_request && !(message.version.is_some() && has_capabilities) {
        return Err(Refusal::invalid_params(
            "`_meta` must hold io.modelcontextprotocol/protocolVersion and \
             io.modelcontextprotocol/clientCapabilities",
        ));
    }
    if (is_request || sent.contains_key(headers::METHOD))
        && only(sent, headers::METHOD).is_none_or(|header| header != &*message.method)
    {
        return Err(Refusal::mismatch("Mcp-Method must repeat the method"));
    }
    let name = headers::named_by(&message.method)
        .and_then(|key| message.params.get(key))
        .and_then(Json::as_str);
    if name.is_some_and(|name| !repeats(sent, headers::NAME, &name)) {
        return Err(Refusal::mismatch("Mcp-Name must repeat the name or URI"));
    }
    Ok(())
}

fn repeats(sent: &HeaderMap, header: HeaderName, text: &str) -> bool {
    only(sent, header).and_then(headers::decode).as_deref() == Some(text)
}
