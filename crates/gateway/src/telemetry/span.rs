//! One decision as a span, and spans as OTLP's JSON.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bailiwick_mcp::trace::TraceParent;
use bailiwick_store::Status;
use serde_json::{Value, json};

use super::series::{Series, Why};
use crate::mediate::Subject;
use crate::run::Run;

/// The agent chooses the method, so only these are repeated.
#[rustfmt::skip]
const METHODS: [&str; 11] = [
    "tools/call", "prompts/get", "resources/read",
    "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT",
];
const SAMPLED: u8 = 1;
const KIND_SERVER: u8 = 2;
const STATUS_UNSET: u8 = 0;
const STATUS_ERROR: u8 = 2;

#[derive(Clone)]
pub(super) struct Span {
    pub(super) context: TraceParent,
    parent: Option<u64>,
    method: &'static str,
    is_web: bool,
    series: Arc<Series>,
    run: Arc<str>,
    decision: Option<u64>,
}

pub(super) enum Ending {
    Refused(Why),
    Sent(Status),
}

pub(super) struct Closed {
    span: Span,
    ending: Ending,
    /// Since the Unix epoch.
    end: Duration,
    took: Duration,
}

impl Span {
    /// `None` if the system has no randomness to give.
    pub(super) fn open(
        run: &Run,
        subject: &Subject<'_>,
        series: &Arc<Series>,
        decision: Option<u64>,
    ) -> Option<Span> {
        let random = || getrandom::u64().ok().map(|number| number.max(1));
        let trace = match subject.parent {
            Some(parent) => parent.trace,
            None => u128::from(random()?) << 64 | u128::from(random()?),
        };
        let method = METHODS.into_iter().find(|known| *known == subject.method);
        Some(Span {
            context: TraceParent {
                trace,
                span: random()?,
                // Whatever the agent's flags say: it must not be able to hide a call.
                flags: SAMPLED,
            },
            parent: subject.parent.map(|parent| parent.span),
            method: method.unwrap_or("_OTHER"),
            is_web: subject.is_web,
            series: Arc::clone(series),
            run: Arc::clone(&run.id),
            decision,
        })
    }

    pub(super) fn close(self, ending: Ending, took: Duration) -> Closed {
        let end = SystemTime::now().duration_since(UNIX_EPOCH);
        Closed {
            span: self,
            ending,
            end: end.unwrap_or_default(),
            took,
        }
    }
}

impl Closed {
    /// Ids are hexadecimal, enumerations are numbers, and 64-bit numbers are strings.
    fn encode(&self) -> Value {
        let Closed { span, end, .. } = self;
        let (verdict, control, cause, outcome) = match self.ending {
            Ending::Refused(why) => (why.verdict, why.control, why.cause, ""),
            Ending::Sent(status) => ("allow", "", "", status.as_str()),
        };
        let has_failed = verdict == "deny"
            || matches!(self.ending, Ending::Sent(status) if status != Status::Succeeded);
        let (method_key, name) = match span.is_web {
            true => ("http.request.method", span.method.to_owned()),
            false => (
                "mcp.method.name",
                format!("{} {}", span.method, span.series.tool),
            ),
        };
        let texts = [
            (method_key, span.method),
            ("bailiwick.run", &span.run),
            ("bailiwick.server", &span.series.server),
            ("bailiwick.tool", &span.series.tool),
            ("bailiwick.verdict", verdict),
            ("bailiwick.control", control),
            ("bailiwick.cause", cause),
            ("bailiwick.outcome", outcome),
        ];
        let texts = texts.into_iter().filter(|(_, text)| !text.is_empty());
        let decision = span.decision.map(
            |seq| json!({ "key": "bailiwick.decision", "value": { "intValue": seq.to_string() } }),
        );
        json!({
            "traceId": format!("{:032x}", span.context.trace),
            "spanId": format!("{:016x}", span.context.span),
            "parentSpanId": span.parent.map(|id| format!("{id:016x}")).unwrap_or_default(),
            "name": name,
            "kind": KIND_SERVER,
            "startTimeUnixNano": end.saturating_sub(self.took).as_nanos().to_string(),
            "endTimeUnixNano": end.as_nanos().to_string(),
            "attributes": Vec::from_iter(texts.map(attribute).chain(decision)),
            "status": { "code": if has_failed { STATUS_ERROR } else { STATUS_UNSET } },
        })
    }
}

fn attribute((key, text): (&str, &str)) -> Value {
    json!({ "key": key, "value": { "stringValue": text } })
}

/// An `ExportTraceServiceRequest`.
pub(super) fn request(spans: &[Closed]) -> String {
    let scope = json!({
        "scope": { "name": "bailiwick", "version": env!("CARGO_PKG_VERSION") },
        "spans": Vec::from_iter(spans.iter().map(Closed::encode)),
    });
    let resource = json!({ "attributes": [attribute(("service.name", "bailiwick"))] });
    json!({ "resourceSpans": [{ "resource": resource, "scopeSpans": [scope] }] }).to_string()
}
