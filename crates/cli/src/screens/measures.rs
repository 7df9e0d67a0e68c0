//! The measures of workflows over time.

use bailiwick_authority::{Cause, Measures, Point, WorkflowMeasures};

use crate::output::{BAD, Cell, DIM, PLAIN, Page, WARN, count, sentence, time};

pub(crate) fn overview(measures: &Measures) -> Page {
    if measures.workflows.is_empty() {
        return sentence("There are no runs to measure.");
    }
    let mut page = Page::default();
    let rows = measures.workflows.iter().map(|it| row(name(it), &it.total));
    page.section("Workflows", rows);
    let of_one = measures
        .workflows
        .iter()
        .flat_map(|it| it.flags.iter().map(move |flag| (name(it), flag)));
    let of_all = measures.flags.iter().map(|flag| ("all", flag));
    let flags = of_one
        .chain(of_all)
        .map(|(name, flag)| vec![(PLAIN, name.into()), (WARN, flag.advice().into())]);
    page.section("Flags", flags);
    page
}

pub(crate) fn in_detail(measures: &Measures) -> Page {
    let mut page = Page::default();
    for workflow in &measures.workflows {
        let total = &workflow.total;
        page.field(
            "Workflow",
            PLAIN,
            format!("{} ({})", name(workflow), workflow.config),
        );
        page.field(
            "Runs",
            PLAIN,
            format!("{}, {} of them widened", total.runs, total.expanded),
        );
        page.field("Resources", PLAIN, total.debt.to_string());
        page.field(
            "Calls",
            PLAIN,
            format!("{} allowed, {} denied", total.allowed, total.denied),
        );
        page.section(
            "Over time",
            workflow
                .points
                .iter()
                .map(|point| row(&time(point.started), point)),
        );
        workflow
            .causes
            .iter()
            .for_each(|cause| denials(&mut page, cause));
        page.section(
            "Flags",
            workflow
                .flags
                .iter()
                .map(|flag| vec![(WARN, flag.advice().into())]),
        );
        page.line(PLAIN, "");
    }
    page
}

fn name(measures: &WorkflowMeasures) -> &str {
    measures.workflow.as_deref().unwrap_or("(no workflow)")
}

fn row(label: &str, point: &Point) -> Vec<Cell> {
    vec![
        (PLAIN, label.to_owned()),
        (DIM, count(point.runs, "run")),
        (PLAIN, point.debt.to_string()),
        (PLAIN, count(point.denied, "denial")),
        (PLAIN, count(point.expansions, "expansion")),
    ]
}

fn denials(page: &mut Page, cause: &Cause) {
    let rows = cause.examples.iter().map(|it| {
        let needs = it
            .denial
            .needs
            .as_ref()
            .map(|needs| format!("needs {needs}"));
        vec![
            (PLAIN, it.intent.clone()),
            (BAD, it.denial.tool.clone()),
            (DIM, needs.unwrap_or_else(|| it.denial.reason.clone())),
        ]
    });
    page.section(&format!("Denied: {} ({}×)", cause.cause, cause.count), rows);
}
