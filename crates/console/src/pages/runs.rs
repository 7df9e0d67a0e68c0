//! The list of runs, and each run's report.

use askama::Template;
use bailiwick_authority::{Entry, Report, now};
use bailiwick_core::Origin;
use bailiwick_store::Run;
use http::StatusCode;

use super::flow::Flow;
use super::graph::{self, Graph};
use super::timeline::Timeline;
use super::{Frame, redirect, render, requests, text};
use crate::exchange::{MAX_RUNS, Problem, Reply, Visit, state_of};

const REQUESTS_SHOWN: usize = 50;

#[derive(Template)]
#[template(path = "runs.html")]
struct RunList<'p> {
    frame: Frame<'p>,
    runs: Vec<Run>,
}

#[derive(Template)]
#[template(path = "run.html")]
struct RunPage<'p> {
    frame: Frame<'p>,
    run: Run,
    report: Report,
    asked: Vec<Entry>,
    flow: Flow,
    graph: Graph,
    timeline: Timeline,
}

pub(super) fn list(visit: &Visit<'_>) -> Result<Reply, Problem> {
    let runs = visit.console.home().store.runs(MAX_RUNS)?;
    render(
        StatusCode::OK,
        &RunList {
            frame: Frame::of(visit.console, visit.base, "Runs")?,
            runs,
        },
    )
}

pub(super) fn page(visit: &Visit<'_>) -> Result<Reply, Problem> {
    let home = visit.console.home();
    let run = home.find_run(Some(&visit.subject))?;
    let approvals = home.store.approvals_of(&run.id, now())?;
    let asked = approvals
        .iter()
        .rev()
        .take(REQUESTS_SHOWN)
        .map(|approval| home.entry(&approval.id));
    let flow = Flow::of(home, &run)?;
    let page = RunPage {
        graph: Graph::of(&run.id, &flow),
        flow,
        timeline: Timeline::of(&home.store, &run, None)?,
        asked: asked.collect::<Result<_, _>>()?,
        report: home.report(&run)?,
        frame: Frame::of(visit.console, visit.base, "Runs")?,
        run,
    };
    render(StatusCode::OK, &page)
}

pub(super) fn stop(visit: &Visit<'_>) -> Result<Reply, Problem> {
    let (run, _) = visit.console.revoke(&visit.subject)?;
    redirect(visit.base, &format!("/runs/{run}"))
}

impl RunPage<'_> {
    fn shorten(&self, text: &str) -> String {
        text.replace(&format!("file:{}/", self.report.directory), "file:./")
    }

    fn origin(&self, origin: &Origin) -> String {
        match origin {
            Origin::Intent => "the task".to_owned(),
            Origin::Plan => "the plan".to_owned(),
            Origin::Workflow => "the workflow".to_owned(),
            Origin::Bundle(name) => format!("the {name} bundle"),
            Origin::Model => "its model".to_owned(),
            Origin::Delegated => "its parent run".to_owned(),
            Origin::Policy => "auto_expand".to_owned(),
            Origin::Approval(id) => format!("approval {id}"),
        }
    }
}
