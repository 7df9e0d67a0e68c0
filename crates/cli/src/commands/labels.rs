//! `labels`: why something is labelled, and clearing a label.

use anyhow::{Result, bail};
use bailiwick_authority::{Authority, Provenance, Reason};
use bailiwick_core::{Resource, Template};
use bailiwick_store::Inherited;
use serde_json::json;

use crate::args::Common;
use crate::output::{BAD, DIM, PLAIN, Page, WARN, count, sentence, show, time};

#[derive(Debug, clap::Args)]
pub(crate) struct LabelsArgs {
    /// A resource such as file:./notes.md, or a run's id [default: list labelled resources]
    subject: Option<String>,
    /// Explain this run's label
    #[arg(long, conflicts_with_all = ["subject", "clear"])]
    run: Option<String>,
    /// Clear the label of a resource, or of all that a pattern ending in /** holds
    #[arg(long, value_name = "RESOURCE", conflicts_with = "subject")]
    clear: Option<String>,
    /// Why it is cleared, for the record
    #[arg(long, requires = "clear")]
    reason: Option<String>,
}

pub(super) fn labels(common: &Common, args: &LabelsArgs) -> Result<()> {
    if let Some(written) = &args.clear {
        return clear(common, written, args.reason.as_deref());
    }
    let explained = match args.run.as_ref().or(args.subject.as_ref()) {
        Some(written) if written.contains(':') => {
            let authority = super::authority(common)?;
            authority
                .home
                .provenance_of(&resource(&authority, written)?)?
        }
        Some(run) => {
            let home = super::home()?;
            vec![home.provenance_of_run(&home.find_run(Some(run))?)?]
        }
        None => return list(common),
    };
    show(common.json, &explained, |explained| page(explained))
}

fn list(common: &Common) -> Result<()> {
    show(common.json, &super::home()?.labelled()?, |labelled| {
        let row = |Inherited { resource, label }: &Inherited| {
            let classes = label.classes.iter().map(|class| class.name.as_str());
            let names: Vec<&str> = label
                .is_untrusted()
                .then_some("untrusted")
                .into_iter()
                .chain(classes)
                .collect();
            vec![(PLAIN, resource.to_string()), (WARN, names.join(", "))]
        };
        let mut page = if labelled.is_empty() {
            sentence("No resource has inherited a label.")
        } else {
            Page::default()
        };
        page.section("Labelled resources", labelled.iter().map(row));
        page
    })
}

fn clear(common: &Common, written: &str, reason: Option<&str>) -> Result<()> {
    let authority = super::authority(common)?;
    let resource = resource(&authority, written)?;
    let cleared = authority.home.clear_labels(&resource, reason)?;
    authority.home.checkpoint()?;
    let left: Vec<String> = authority
        .home
        .provenance_of(&resource)?
        .into_iter()
        .map(|found| found.subject)
        .collect();
    if cleared == 0
        && let Some(around) = left.first()
    {
        bail!("{resource} has no label of its own; it inherits that of {around}");
    }
    show(
        common.json,
        &json!({ "cleared": cleared, "still_inherits": left }),
        |_| {
            let mut page = sentence(format!("Cleared {}.", count(cleared, "label")));
            page.section(
                "It still inherits from",
                left.iter().map(|around| vec![(WARN, around.clone())]),
            );
            page
        },
    )
}

fn resource(authority: &Authority, written: &str) -> Result<Resource> {
    Ok(written
        .parse::<Template>()?
        .resolve(&|_| None, &authority.config.context())?)
}

pub(super) fn page(explained: &[Provenance]) -> Page {
    if explained.iter().all(|one| one.reasons.is_empty()) {
        return sentence("It has no inherited or recorded label.");
    }
    let mut page = Page::default();
    for Provenance { subject, reasons } in explained {
        for Reason {
            class,
            chain,
            first_source,
        } in reasons
        {
            let links = chain.iter().map(|read| {
                vec![
                    (DIM, "←".to_owned()),
                    (PLAIN, read.resource.clone()),
                    (
                        DIM,
                        format!("read by run {} at {}", read.run, time(read.time)),
                    ),
                ]
            });
            let is_broken = chain
                .last()
                .is_some_and(|last| last.resource != *first_source);
            let first = is_broken.then(|| {
                vec![
                    (DIM, "←".to_owned()),
                    (BAD, first_source.clone()),
                    (DIM, "the first source".to_owned()),
                ]
            });
            let what = class.as_ref().map_or("untrusted".to_owned(), |class| {
                format!("confidential ({class})")
            });
            page.section(&format!("{subject} is {what}, through"), links.chain(first));
        }
    }
    page
}
