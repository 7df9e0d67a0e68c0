//! The HTTP headers that MCP defines, and how a value that is unsafe in a header travels.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{HeaderName, HeaderValue};

pub const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
pub const METHOD: HeaderName = HeaderName::from_static("mcp-method");
pub const NAME: HeaderName = HeaderName::from_static("mcp-name");
/// Starts the name of a header that repeats an argument marked `x-mcp-header`.
pub const PARAM_PREFIX: &str = "mcp-param-";

const OPENING: &str = "=?base64?";
const CLOSING: &str = "?=";

/// The member of `params` that [`NAME`] repeats, for the methods that have one.
pub fn named_by(method: &str) -> Option<&'static str> {
    match method {
        "tools/call" | "prompts/get" => Some("name"),
        "resources/read" => Some("uri"),
        _ => None,
    }
}

/// Writes `text` as it is if a header would carry it unchanged, and wrapped in base64 otherwise.
pub fn encode(text: &str) -> HeaderValue {
    let plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim_ascii() == text
        && wrapped(text).is_none();
    let value = if plain {
        HeaderValue::from_str(text)
    } else {
        HeaderValue::try_from(format!("{OPENING}{}{CLOSING}", STANDARD.encode(text)))
    };
    // Both forms are printable ASCII, so neither conversion can fail.
    value.unwrap_or(HeaderValue::from_static(""))
}

/// The text that a header stands for, or `None` if it is badly encoded.
pub fn decode(value: &HeaderValue) -> Option<Cow<'_, str>> {
    let text = value.to_str().ok()?;
    let Some(encoded) = wrapped(text) else {
        return Some(Cow::Borrowed(text));
    };
    let bytes = STANDARD.decode(encoded).ok()?;
    String::from_utf8(bytes).ok().map(Cow::Owned)
}

fn wrapped(text: &str) -> Option<&str> {
    text.strip_prefix(OPENING)?.strip_suffix(CLOSING)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_text_survives_a_header() {
        for text in ["", "a b", " a", "a\nb", "naïve", "=?base64?YQ==?="] {
            assert_eq!(decode(&encode(text)).as_deref(), Some(text));
        }
        assert_eq!(encode("read_file"), "read_file");
        assert_eq!(encode("é"), "=?base64?w6k=?=");
    }

    #[test]
    fn a_broken_wrapping_is_not_taken_literally() {
        assert_eq!(decode(&HeaderValue::from_static("=?base64?*?=")), None);
    }
}
