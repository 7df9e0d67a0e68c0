//! The metrics in Prometheus's text format.

use std::sync::atomic::Ordering::Relaxed;

use bailiwick_authority::{Error, now};
use bailiwick_store::{ApprovalState, Approvals, Status};

use super::series::{BOUNDS, Series};
use crate::Gateway;

/// The gauges stop counting here, which bounds the cost of a scrape.
const MOST_RUNS: usize = 10_000;

/// What follows a metric's name on one line: a suffix or labels, and the value.
type Samples = Vec<String>;

impl Gateway {
    /// Reads the store, so it may block.
    pub fn metrics(&self) -> Result<String, Error> {
        let (store, telemetry) = (&self.authority.home.store, &self.telemetry);
        let live = store.live_runs(now(), MOST_RUNS)?;
        let mut expansions = 0;
        for run in &live {
            expansions += store.manifests(&run.id)?.len().saturating_sub(1);
        }
        let mut waiting = store.approvals(Approvals::Pending, now())?;
        waiting.retain(|it| matches!(it.state, ApprovalState::Pending | ApprovalState::Unknown));
        let dropped = telemetry.exporter.as_ref().map_or(0, |it| it.dropped());

        let each = |samples: fn(&Series) -> Samples| {
            let all = telemetry.table.all();
            all.flat_map(|series| samples(series)).collect()
        };
        let one = |value: usize| vec![format!(" {value}")];
        #[rustfmt::skip]
        let families: [(_, _, _, Samples); 7] = [
            ("decisions_total", "counter", "Recorded decisions.", each(decisions)),
            ("outcomes_total", "counter", "What became of allowed calls.", each(outcomes)),
            ("call_duration_seconds", "histogram", "From deciding a call to its outcome.", each(durations)),
            ("live_runs", "gauge", "Runs that have neither ended nor expired.", one(live.len())),
            ("live_expansions", "gauge", "How often the live runs were widened.", one(expansions)),
            ("waiting_approvals", "gauge", "Requests that need a person.", one(waiting.len())),
            ("spans_dropped_total", "counter", "Spans that no collector took.", one(dropped)),
        ];
        let mut text = String::new();
        for (name, kind, help, samples) in families {
            let name = format!("bailiwick_{name}");
            text += &format!("# HELP {name} {help}\n# TYPE {name} {kind}\n");
            text.extend(samples.iter().map(|sample| format!("{name}{sample}\n")));
        }
        Ok(text)
    }
}

fn labels(series: &Series) -> String {
    let [server, tool] = [&series.server, &series.tool].map(|name| {
        let name = name.replace('\\', r"\\");
        name.replace('"', "\\\"").replace('\n', r"\n")
    });
    format!(r#"server="{server}",tool="{tool}""#)
}

fn decisions(series: &Series) -> Samples {
    let of = labels(series);
    let sample = |verdict: &str, control: &str, cause: &str, count: u64| {
        format!(r#"{{{of},verdict="{verdict}",control="{control}",cause="{cause}"}} {count}"#)
    };
    let refused = series.refused.lock().clone().into_iter();
    let refused = refused.map(|(why, count)| sample(why.verdict, why.control, why.cause, count));
    let allowed = sample("allow", "", "", series.allowed.load(Relaxed));
    [allowed].into_iter().chain(refused).collect()
}

fn outcomes(series: &Series) -> Samples {
    let (of, counts) = (labels(series), Status::ALL.iter().zip(&series.outcomes));
    counts
        .map(|(status, count)| (status.as_str(), count.load(Relaxed)))
        .filter(|(_, count)| *count > 0)
        .map(|(status, count)| format!(r#"{{{of},status="{status}"}} {count}"#))
        .collect()
}

fn durations(series: &Series) -> Samples {
    let seconds = |micros: u64| (micros as f64 / 1e6).to_string();
    let bounds = BOUNDS.map(seconds).into_iter().chain(["+Inf".to_owned()]);
    let (of, mut count, mut samples) = (labels(series), 0, Vec::new());
    for (bound, bucket) in bounds.zip(&series.buckets) {
        count += bucket.load(Relaxed);
        samples.push(format!(r#"_bucket{{{of},le="{bound}"}} {count}"#));
    }
    let sum = seconds(series.micros.load(Relaxed));
    samples.push(format!("_sum{{{of}}} {sum}"));
    samples.push(format!("_count{{{of}}} {count}"));
    if count == 0 { Vec::new() } else { samples }
}
