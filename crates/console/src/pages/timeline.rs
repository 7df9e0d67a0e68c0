//! A run's record, a page at a time.

use askama::Template;
use bailiwick_core::Label;
use bailiwick_store::{Decision, Event, Record, Run, Store, Verdict};
use http::StatusCode;

use super::{Frame, render};
use crate::exchange::{Problem, Reply, Visit};

const RECORDS_SHOWN: u64 = 60;
const DETAILS_SHOWN: usize = 12;

/// Newest first.
pub(super) struct Timeline {
    pub(super) moments: Vec<Moment>,
    /// The `before` of each neighbouring page.
    pub(super) older: Option<u64>,
    pub(super) newer: Option<u64>,
}

#[derive(Default)]
pub(super) struct Moment {
    pub(super) seq: u64,
    /// Since the run started.
    pub(super) offset: String,
    pub(super) title: String,
    pub(super) details: Vec<String>,
    pub(super) reason: Option<String>,
    pub(super) state: String,
    pub(super) approval: Option<String>,
}

#[derive(Template)]
#[template(path = "timeline/page.html")]
struct TimelinePage<'p> {
    frame: Frame<'p>,
    run: Run,
    timeline: Timeline,
}

pub(super) fn page(visit: &Visit<'_>) -> Result<Reply, Problem> {
    let home = visit.console.home();
    let run = home.find_run(Some(&visit.subject))?;
    let before = visit.query("before").map(|seq| seq.parse()).transpose();
    let before = before.map_err(|_| Problem::bad_request("`before` is a record's number"))?;
    let page = TimelinePage {
        timeline: Timeline::of(&home.store, &run, before)?,
        frame: Frame::of(visit.console, visit.base, "Runs")?,
        run,
    };
    render(StatusCode::OK, &page)
}

impl Timeline {
    pub(super) fn of(store: &Store, run: &Run, before: Option<u64>) -> Result<Timeline, Problem> {
        let last = run.head.seq + 1;
        let end = before.unwrap_or(last).min(last);
        let start = end.saturating_sub(RECORDS_SHOWN);
        let mut moments = Vec::<Moment>::new();
        for (seq, Record { time, event }) in store.records(&run.id, start..end)? {
            if let Event::Outcome(outcome) = &event
                && let Some(call) = moments.iter_mut().find(|it| it.seq == outcome.decision)
            {
                call.state = outcome.status.as_str().replace('_', " ");
                continue;
            }
            let mut moment = Moment::of(event);
            let unshown = moment.details.len().saturating_sub(DETAILS_SHOWN);
            moment.details.truncate(DETAILS_SHOWN);
            let more = (unshown > 0).then(|| format!("and {unshown} more"));
            moment.details.extend(more);
            for text in moment.details.iter_mut().chain(&mut moment.reason) {
                *text = shorten(run, text);
            }
            let seconds = time.saturating_sub(run.started) / 1000;
            let (hours, minutes) = (seconds / 3600, seconds / 60 % 60);
            moments.push(Moment {
                seq,
                offset: format!("{hours}:{minutes:02}:{:02}", seconds % 60),
                ..moment
            });
        }
        moments.reverse();
        Ok(Timeline {
            moments,
            older: (start > 1).then_some(start),
            newer: (end < last).then_some(end + RECORDS_SHOWN),
        })
    }
}

/// Writes files relative to the run's configuration.
pub(super) fn shorten(run: &Run, text: &str) -> String {
    let (folder, _) = run.config.rsplit_once('/').unwrap_or_default();
    text.replace(&format!("file:{folder}/"), "file:./")
}

impl Moment {
    fn of(event: Event<'_>) -> Moment {
        let titled = |title: String| Moment {
            title,
            ..Moment::default()
        };
        match event {
            Event::Decision(decision) => Moment::of_decision(decision),
            Event::Label(label) => Moment::of_label(&label),
            Event::Authorized(it) => Moment {
                details: vec![it.manifest.short().to_string()],
                ..titled(format!("Manifest approved by {}", it.approver))
            },
            Event::Outcome(outcome) => Moment {
                state: outcome.status.as_str().replace('_', " "),
                ..titled(format!("Outcome of #{}", outcome.decision))
            },
            Event::Approval {
                id,
                kind,
                state,
                by,
                reason,
            } => Moment {
                state: state.to_string(),
                reason: reason.map(String::from),
                approval: Some(id.into()),
                ..titled(format!("Request ({kind}), by {by}"))
            },
            Event::LabelCleared {
                resource,
                by,
                reason,
            } => Moment {
                details: vec![resource.into()],
                reason: reason.map(String::from),
                ..titled(format!("Label cleared by {by}"))
            },
            Event::Disabled { name, by } => titled(format!("{name} disabled by {by}")),
            Event::Enabled { name, by } => titled(format!("{name} enabled by {by}")),
            Event::Delegated { child } => titled(format!("Delegated to run {child}")),
            Event::Returned { .. } => titled("Handed a value back".to_owned()),
            Event::Collected { child, .. } => titled(format!("Took the value of run {child}")),
            Event::Ended { reason } => titled(format!("Ended: {reason}")),
        }
    }

    fn of_decision(decision: Decision<'_>) -> Moment {
        let effects = decision.effects.iter();
        let effects = effects.map(|effect| format!("{} {}", effect.verb, effect.resource));
        Moment {
            title: bailiwick_authority::subject(&decision),
            details: effects.collect(),
            state: match decision.verdict {
                Verdict::Allow => "allowed",
                Verdict::Deny => "denied",
                other => other.as_str(),
            }
            .to_owned(),
            reason: decision.reason.map(String::from),
            approval: decision.approval.map(String::from),
            ..Moment::default()
        }
    }

    fn of_label(label: &Label) -> Moment {
        let classes = label.classes.iter().map(|it| (&*it.name, &it.sources));
        let gained = classes.chain([("untrusted", &label.untrusted)]);
        let details = gained.flat_map(|(name, sources)| {
            let sources = sources.first.iter();
            sources.map(move |source| format!("{name} from {}", source.resource))
        });
        Moment {
            title: "Label grew".to_owned(),
            details: details.collect(),
            ..Moment::default()
        }
    }
}
