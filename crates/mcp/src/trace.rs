//! W3C trace context, as it travels in `_meta` and in HTTP headers.

use std::fmt;

use bailiwick_core::json::Object;
use http::HeaderMap;

/// The name of both the header and the member of `_meta`.
pub const TRACEPARENT: &str = "traceparent";

/// A span, and the trace that it is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceParent {
    pub trace: u128,
    pub span: u64,
    pub flags: u8,
}

impl TraceParent {
    pub fn parse(text: &str) -> Option<TraceParent> {
        let mut fields = text.split('-');
        let mut number = |digits: usize| {
            let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
            let field = fields.next().filter(|field| field.len() == digits)?;
            u128::from_str_radix(field.bytes().all(is_digit).then_some(field)?, 16).ok()
        };
        let (version, trace, span, flags) = (number(2)?, number(32)?, number(16)?, number(2)?);
        // Only a later version may have more fields.
        let is_whole = version != 0 || fields.next().is_none();
        (is_whole && version != 0xff && trace != 0 && span != 0).then_some(TraceParent {
            trace,
            span: span.try_into().ok()?,
            flags: flags.try_into().ok()?,
        })
    }

    pub fn of_meta(meta: &Object<'_>) -> Option<TraceParent> {
        TraceParent::parse(&meta.get(TRACEPARENT)?.as_str()?)
    }

    /// Two headers are as good as none.
    pub fn of_headers(headers: &HeaderMap) -> Option<TraceParent> {
        let mut values = headers.get_all(TRACEPARENT).iter();
        let only = values.next().filter(|_| values.next().is_none())?;
        TraceParent::parse(only.to_str().ok()?)
    }

    pub fn to_json(self) -> String {
        format!("\"{self}\"")
    }
}

impl fmt::Display for TraceParent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let TraceParent { trace, span, flags } = self;
        write!(f, "00-{trace:032x}-{span:016x}-{flags:02x}")
    }
}

/// Drops a malformed context from `meta`. Gives the header's, as JSON, if `meta` then has none.
pub(crate) fn sift(meta: &mut Object<'_>, headers: &HeaderMap) -> Option<String> {
    if TraceParent::of_meta(meta).is_some() {
        return None;
    }
    if meta.remove(TRACEPARENT).is_some() {
        meta.remove("tracestate");
    }
    TraceParent::of_headers(headers).map(TraceParent::to_json)
}

/// Makes `json`, from [`TraceParent::to_json`], the context in `meta`.
pub fn set<'a>(meta: &mut Object<'a>, json: Option<&'a str>) {
    if let Some(Ok(json)) = json.map(bailiwick_core::json::Json::lenient) {
        meta.set(TRACEPARENT, json);
    }
}
