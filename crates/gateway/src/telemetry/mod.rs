//! Metrics and traces. Both follow the record: one count, and one span, for each decision.

mod export;
mod exposition;
mod series;
mod span;

use std::sync::Arc;
use std::time::Instant;

use bailiwick_authority::Config;
use bailiwick_mcp::trace::TraceParent;
use bailiwick_store::Status;

use self::export::Exporter;
use self::series::{Series, Table};
use self::span::{Ending, Span};
use crate::Secrets;
use crate::mediate::Subject;
use crate::refusal::Refusal;
use crate::run::Run;

pub(crate) struct Telemetry {
    table: Table,
    exporter: Option<Exporter>,
}

/// Follows an allowed call to its outcome.
#[derive(Clone)]
pub(crate) struct Watch {
    series: Arc<Series>,
    began: Instant,
    traced: Option<Box<(Span, Exporter)>>,
}

impl Telemetry {
    pub(crate) fn start(config: &Config, secrets: &Secrets) -> Telemetry {
        let export = |collector| Exporter::start(collector, secrets.clone());
        Telemetry {
            table: Table::of(config),
            exporter: config.collector.clone().map(export),
        }
    }

    /// `decision` is the call's number in the run's record.
    pub(crate) fn allowed(
        &self,
        run: &Run,
        subject: &Subject<'_>,
        decision: u64,
        began: Instant,
    ) -> Watch {
        let series = self.table.find(subject);
        series.count_allowed();
        let traced = self.exporter.as_ref().and_then(|exporter| {
            let span = Span::open(run, subject, series, Some(decision))?;
            Some(Box::new((span, exporter.clone())))
        });
        Watch {
            series: Arc::clone(series),
            began,
            traced,
        }
    }

    pub(crate) fn refused(&self, run: &Run, subject: &Subject<'_>, refusal: &Refusal) {
        let (series, why) = (self.table.find(subject), refusal.into());
        series.count_refused(why);
        if let Some(exporter) = &self.exporter
            && let Some(span) = Span::open(run, subject, series, None)
        {
            exporter.offer(span.close(Ending::Refused(why), Default::default()));
        }
    }

    /// Sends the spans that still wait, if the collector is quick about it.
    pub(crate) async fn finish(&self) {
        if let Some(exporter) = &self.exporter {
            exporter.flush().await;
        }
    }
}

impl Watch {
    /// The parent of whatever the backend does for this call. `None` with tracing off.
    pub(crate) fn context(&self) -> Option<TraceParent> {
        self.traced.as_ref().map(|traced| traced.0.context)
    }

    /// A cancelled call may have a second outcome, which is counted and not timed.
    pub(crate) fn outcome(&mut self, status: Status, is_first: bool) {
        let took = self.began.elapsed();
        self.series.count_outcome(status, is_first.then_some(took));
        if let Some((span, exporter)) = self.traced.take().map(|traced| *traced) {
            exporter.offer(span.close(Ending::Sent(status), took));
        }
    }
}
