//! The counters. Their names are fixed at start, so no caller can add one or put text in one.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bailiwick_authority::Config;
use bailiwick_store::Status;
use parking_lot::Mutex;

use crate::mediate::Subject;
use crate::refusal::Refusal;

const OTHER: &str = "(other)";
const WEB: &str = "(network)";

/// The histogram's upper bounds, in microseconds.
pub(super) const BOUNDS: [u64; 12] = [
    250,
    1000,
    2500,
    10_000,
    25_000,
    100_000,
    250_000,
    1_000_000,
    2_500_000,
    10_000_000,
    30_000_000,
    120_000_000,
];

/// A refusal, in words that are all the program's own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Why {
    pub(super) verdict: &'static str,
    pub(super) control: &'static str,
    pub(super) cause: &'static str,
}

/// All that is counted for one tool of one server.
#[derive(Default)]
pub(super) struct Series {
    pub(super) server: String,
    pub(super) tool: String,
    pub(super) allowed: AtomicU64,
    pub(super) refused: Mutex<BTreeMap<Why, u64>>,
    /// In the order of [`Status::ALL`].
    pub(super) outcomes: [AtomicU64; Status::ALL.len()],
    /// Not cumulative. The last is for calls beyond every bound.
    pub(super) buckets: [AtomicU64; BOUNDS.len() + 1],
    pub(super) micros: AtomicU64,
}

struct Server {
    tools: foldhash::HashMap<String, Arc<Series>>,
    web: Arc<Series>,
    other: Arc<Series>,
}

pub(super) struct Table {
    servers: BTreeMap<String, Server>,
    /// For the agent's own web requests, and requests that name no known server or tool.
    serverless: Server,
}

impl Table {
    pub(super) fn of(config: &Config) -> Table {
        let servers = config.servers.iter().map(|(name, entry)| {
            let tools = entry.server.profile.tools.keys();
            (name.clone(), Server::new(name, tools))
        });
        Table {
            servers: servers.collect(),
            serverless: Server::new("", [].iter()),
        }
    }

    pub(super) fn find(&self, subject: &Subject<'_>) -> &Arc<Series> {
        let server = subject.server.and_then(|name| self.servers.get(name));
        let server = server.unwrap_or(&self.serverless);
        match subject.tool {
            _ if subject.is_web => &server.web,
            Some(tool) => server.tools.get(tool).unwrap_or(&server.other),
            None => &server.other,
        }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Arc<Series>> {
        let servers = self.servers.values().chain([&self.serverless]);
        servers.flat_map(|server| server.tools.values().chain([&server.web, &server.other]))
    }
}

impl Server {
    fn new<'t>(name: &str, tools: impl Iterator<Item = &'t String>) -> Server {
        let series = |tool: &str| {
            Arc::new(Series {
                server: name.to_owned(),
                tool: tool.to_owned(),
                ..Series::default()
            })
        };
        Server {
            tools: tools.map(|tool| (tool.clone(), series(tool))).collect(),
            web: series(WEB),
            other: series(OTHER),
        }
    }
}

impl Series {
    pub(super) fn count_allowed(&self) {
        self.allowed.fetch_add(1, Relaxed);
    }

    pub(super) fn count_refused(&self, why: Why) {
        *self.refused.lock().entry(why).or_default() += 1;
    }

    pub(super) fn count_outcome(&self, status: Status, took: Option<Duration>) {
        let mut outcomes = Status::ALL.iter().zip(&self.outcomes);
        if let Some((_, count)) = outcomes.find(|(each, _)| **each == status) {
            count.fetch_add(1, Relaxed);
        }
        let Some(micros) = took.and_then(|took| u64::try_from(took.as_micros()).ok()) else {
            return;
        };
        let bucket = BOUNDS.partition_point(|bound| *bound < micros);
        if let Some(count) = self.buckets.get(bucket) {
            count.fetch_add(1, Relaxed);
        }
        self.micros.fetch_add(micros, Relaxed);
    }
}

impl From<&Refusal> for Why {
    fn from(refusal: &Refusal) -> Why {
        Why {
            verdict: refusal.verdict().as_str(),
            control: refusal.control.as_str(),
            cause: refusal.cause,
        }
    }
}
