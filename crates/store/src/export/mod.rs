//! The record as JSON Lines that prove themselves with a public key.
//!
//! A header, every checkpoint, each run with its manifests and records, and a closing signature.

mod read;
mod write;

use bailiwick_core::{Digest, Envelope};
use serde::{Deserialize, Serialize};

pub use self::read::verify_export;
pub(crate) use self::write::{select, write};
use crate::{Event, Head, Record, Verdict};

const VERSION: u32 = 1;
const SEAL_TYPE: &str = "application/vnd.bailiwick.export.v1+json";
/// A checkpoint's bytes are chained, so its line is put together and taken apart by hand.
const CHECKPOINT_PREFIX: &[u8] = b"{\"checkpoint\":";

/// Which part of the record to export. Times are Unix milliseconds, and `until` is exclusive.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filter {
    pub run: Option<String>,
    pub workflow: Option<String>,
    pub user: Option<String>,
    pub since: Option<u64>,
    pub until: Option<u64>,
    pub verdict: Option<Verdict>,
}

/// The whole runs that a filter picked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Selection {
    pub filter: Filter,
    pub runs: std::collections::BTreeSet<String>,
}

impl Filter {
    pub fn admits(&self, record: &Record<'_>) -> bool {
        let has = |verdict| matches!(&record.event, Event::Decision(it) if it.verdict == verdict);
        self.since.is_none_or(|since| record.time >= since)
            && self.until.is_none_or(|until| record.time < until)
            && self.verdict.is_none_or(has)
    }
}

/// Every line but checkpoints and records.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Item {
    Export {
        version: u32,
        selection: Option<Selection>,
    },
    Chain {
        run: String,
        head: Head,
    },
    Manifest(Envelope),
    Seal(Envelope),
}

/// What the closing signature says.
#[derive(Serialize, Deserialize)]
struct Seal {
    time: u64,
    /// Covers every line but the records, which their chain's head covers.
    digest: Digest,
}

const NO_LINES: Digest = Digest([0; 32]);

fn fold(digest: Digest, line: &[u8]) -> Digest {
    Digest::of_joined([&digest.0[..], line])
}

/// How each record line of a run begins. `"mark"` and `"record"` follow the number.
fn record_prefix(run: &str) -> String {
    format!("{{\"run\":{},\"seq\":", serde_json::Value::from(run))
}
