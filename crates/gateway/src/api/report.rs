//! What became of an authorized call, by its caller's word or for want of it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bailiwick_authority::Outcome;
use bailiwick_core::Resource;
use bailiwick_core::json::Json;
use bailiwick_store::Status;
use http::StatusCode;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::oneshot;

use super::{Answer, error};
use crate::Gateway;
use crate::receipt::Receipt;
use crate::run::Run;

/// Beyond this many for one run, the oldest call is given up on.
const MAX_UNREPORTED: usize = 1024;

/// A run's authorized calls that have no outcome yet, by the number of their decision.
#[derive(Default)]
pub(crate) struct Unreported(Mutex<BTreeMap<u64, Open>>);

struct Open {
    receipt: Receipt,
    reads: Vec<Resource>,
    /// Dropping it ends the call's timer.
    _timer: oneshot::Sender<()>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Report {
    call: u64,
    status: Claim,
}

/// There is no "not sent", since that refunds a charge and only the caller vouches for it.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Claim {
    Succeeded,
    Failed,
    Unknown,
}

impl Unreported {
    fn add(&self, call: u64, open: Open) {
        let mut all = self.0.lock();
        let oldest = (all.len() >= MAX_UNREPORTED).then(|| all.pop_first());
        all.insert(call, open);
        drop(all);
        if let Some((_, oldest)) = oldest.flatten() {
            oldest.settle(Status::Unknown);
        }
    }

    fn take(&self, call: u64) -> Option<Open> {
        self.0.lock().remove(&call)
    }
}

impl Open {
    /// Gives back what the call read.
    fn settle(self, status: Status) -> Vec<Resource> {
        self.receipt.settle(status, None, &Outcome::default());
        self.reads
    }
}

impl Gateway {
    /// Gives the number to report the call by. With no report in time, its outcome is unknown.
    pub(super) fn expect_report(
        &self,
        run: &Arc<Run>,
        receipt: Receipt,
        reads: Vec<Resource>,
        patience: Duration,
    ) -> u64 {
        let (call, (_timer, settled)) = (receipt.decision, oneshot::channel());
        let open = Open {
            receipt,
            reads,
            _timer,
        };
        run.unreported.add(call, open);
        let (run, listening) = (Arc::clone(run), self.listening.subscribe());
        tokio::spawn(async move {
            tokio::select! {
                _ = settled => {}
                () = run.over() => {}
                () = tokio::time::sleep(patience) => {}
            }
            if let Some(open) = run.unreported.take(call) {
                open.settle(Status::Unknown);
            }
            drop(listening);
        });
        call
    }

    pub(super) async fn report(&self, run: &Run, body: Json<'_>) -> Answer {
        let Ok(Report { call, status }) = serde_json::from_str(body.text()) else {
            let problem =
                "Send `call` as it was given, and `status`: succeeded, failed or unknown.";
            return self.unreadable(run, problem).await;
        };
        let Some(open) = run.unreported.take(call) else {
            let problem =
                "No such call of this run awaits a report. It may have had one, or timed out.";
            return error(StatusCode::NOT_FOUND, problem);
        };
        let reads = open.settle(match status {
            Claim::Succeeded => Status::Succeeded,
            Claim::Failed => Status::Failed,
            Claim::Unknown => Status::Unknown,
        });
        // Another run may have written to what was read since the call was authorized.
        let inherited = self.inherit(run, reads).await;
        self.authority.home.store.flush().await;
        match inherited {
            Ok(_) => (StatusCode::OK, json!({ "call": call })),
            Err(refusal) => error(StatusCode::SERVICE_UNAVAILABLE, &refusal.reason),
        }
    }
}
