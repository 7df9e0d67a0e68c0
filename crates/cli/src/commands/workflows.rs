//! `workflows`: which of them start without a review.

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};
use bailiwick_authority::{Authority, WorkflowReview, WorkflowStanding};
use bailiwick_core::text::quoted;
use serde::Serialize;

use crate::args::Common;
use crate::output::{BAD, Cell, DIM, GOOD, PLAIN, Page, WARN, sentence, show, time};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Change {
    /// Let a workflow start without a review, until it or the configuration changes
    Approve {
        /// The workflow in workflows/NAME.yaml
        name: String,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Take an approval back. Runs that have started go on
    Withdraw {
        /// The workflow in workflows/NAME.yaml
        name: String,
    },
}

#[derive(Serialize)]
struct Listed {
    name: String,
    #[serde(flatten)]
    standing: WorkflowStanding,
}

pub(super) fn workflows(common: &Common, change: Option<Change>) -> Result<()> {
    let authority = super::authority(common)?;
    let names = match change {
        None => authority.workflow_names(),
        Some(Change::Approve { name, yes }) => {
            approve(&authority, &name, yes)?;
            vec![name]
        }
        Some(Change::Withdraw { name }) => {
            if !authority.withdraw_workflow(&name)? {
                log::warn!("{} had no approval to withdraw", quoted(&name));
            }
            vec![name]
        }
    };
    let listed = |name: String| {
        let standing = authority.workflow_standing(&name)?;
        Ok(Listed { name, standing })
    };
    let all: Vec<Listed> = names.into_iter().map(listed).collect::<Result<_>>()?;
    show(common.json, &all, |all| {
        if all.is_empty() {
            return sentence("There are no workflows. Write one in workflows/NAME.yaml.");
        }
        let row = |it: &Listed| vec![(PLAIN, it.name.clone()), cell(&it.standing)];
        let mut page = Page::default();
        page.section("Workflows", all.iter().map(row));
        page
    })
}

fn approve(authority: &Authority, name: &str, yes: bool) -> Result<()> {
    let review = authority.review_workflow(name)?;
    page(&review).to_stderr()?;
    if !yes {
        ensure!(
            io::stdin().is_terminal(),
            "there is no terminal to ask at; read the workflow, and add --yes"
        );
        let question = "Let it start without a review, for any values of its parameters?";
        ensure!(super::consent::agrees(question)?, "it was not approved");
    }
    Ok(authority.approve_reviewed(&review)?)
}

fn page(review: &WorkflowReview) -> Page {
    let mut page = Page::default();
    let lines = review.text.lines().map(|line| vec![(PLAIN, line.into())]);
    page.section(&format!("Workflow {}", review.name), lines);
    let links = review.links.iter().map(|link| vec![(WARN, link.clone())]);
    page.section("Its links lead to", links);
    if let Some(new) = &review.configuration {
        crate::screens::review::configuration(&mut page, new);
    }
    page
}

fn cell(standing: &WorkflowStanding) -> Cell {
    match standing {
        WorkflowStanding::Auto => (GOOD, "named in `auto`".into()),
        WorkflowStanding::Approved { by, time: at } => {
            (GOOD, format!("approved by {by}, {}", time(*at)))
        }
        WorkflowStanding::Changed { by, time: at } => (
            WARN,
            format!("changed since {by} approved it, {}", time(*at)),
        ),
        WorkflowStanding::Unapproved => (DIM, "not approved".into()),
        WorkflowStanding::Broken { problem } => (BAD, problem.clone()),
    }
}
