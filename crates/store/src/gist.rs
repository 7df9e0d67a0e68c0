//! Reading only what the measures need of each record.
//!
//! Nearly all records are allowed calls and their successes, and most of their bytes are digests.
//! A quote inside a JSON string is escaped, so a search for a quoted key cannot land in a value.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Deserialize;

use crate::{Effect, Event, Record, Verdict};

static EFFECTS: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#","effects":["#));
static ALLOWED: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#"],"verdict":"allow""#));
static PROBE: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#","method":"probe""#));
static SUCCEEDED: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#","status":"succeeded""#));

/// A record, as far as counting goes.
pub enum Gist<'a> {
    Allowed(Vec<Touch<'a>>),
    /// A success, or a probe.
    Nothing,
    Other(Box<Event<'static>>),
}

/// A resource, with the ids of the grants that governed its use.
#[derive(Deserialize)]
pub struct Touch<'a> {
    #[serde(borrow)]
    pub resource: Cow<'a, str>,
    pub grants: Vec<u32>,
}

impl<'a> Gist<'a> {
    /// Reads a stored line. What is not in the usual form is parsed whole.
    pub(crate) fn of(line: &'a [u8]) -> Option<Gist<'a>> {
        let json = line.get(memchr::memchr(b'{', line)?..)?;
        Gist::usual(json).or_else(|| Some(Record::from_json(json)?.event.into()))
    }

    fn usual(json: &'a [u8]) -> Option<Gist<'a>> {
        let inside = json.get(1..)?;
        let event = inside.get(memchr::memchr(b'{', inside)?..)?;
        if event.starts_with(br#"{"outcome":"#) {
            return SUCCEEDED.find(event).map(|_| Gist::Nothing);
        }
        let decision = event.strip_prefix(br#"{"decision":"#)?;
        let list = EFFECTS.find(decision)? + EFFECTS.needle().len() - 1;
        let (head, tail) = decision.split_at_checked(list)?;
        if PROBE.find(head).is_some() {
            return Some(Gist::Nothing);
        }
        let effects = str::from_utf8(tail.get(..=ALLOWED.find(tail)?)?).ok()?;
        serde_json::from_str(effects).ok().map(Gist::Allowed)
    }
}

impl From<Event<'static>> for Gist<'_> {
    fn from(event: Event<'static>) -> Self {
        let touch = |effect: Effect<'static>| Touch {
            resource: effect.resource,
            grants: effect.grants.into_owned(),
        };
        match event {
            Event::Decision(decision) if decision.method == "probe" => Gist::Nothing,
            Event::Decision(decision) if decision.verdict == Verdict::Allow => {
                Gist::Allowed(decision.effects.into_iter().map(touch).collect())
            }
            other => Gist::Other(Box::new(other)),
        }
    }
}
