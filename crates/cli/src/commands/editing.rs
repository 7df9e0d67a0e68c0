//! The review at a terminal, where a plan can be changed and saved before it is approved.

use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, anyhow, bail, ensure};
use bailiwick_authority::{Authority, Launch, Proposal, Task, WorkflowReview};

use crate::output::{DIM, PLAIN, Page, failure, sentence};
use crate::screens;

const CHOICES: &str =
    "d N: drop a grant   e: edit   w: number the grants, with their words   s NAME: save";

/// Turns a task into a proposal, cut as the first one was.
type Propose<'a> = &'a dyn Fn(&Task) -> Result<Proposal>;

struct Session<'a> {
    authority: &'a Authority,
    launch: &'a Launch,
    propose: Propose<'a>,
    proposal: Proposal,
    /// An edit that could not be read, which the editor opens again.
    unfinished: Option<String>,
    /// The workflow that the proposal is, until it is changed again.
    saved: Option<WorkflowReview>,
}

/// Gives the proposal that the person approved, which is the one that they saw last.
pub(super) fn review(
    authority: &Authority,
    proposal: Proposal,
    launch: &Launch,
    propose: Propose<'_>,
) -> Result<Proposal> {
    let mut session = Session {
        authority,
        launch,
        propose,
        proposal,
        unfinished: None,
        saved: None,
    };
    session.show()?;
    loop {
        Page::default()
            .line(DIM, "")
            .line(DIM, CHOICES)
            .to_stderr()?;
        let answer = ask("Start this run?")?;
        let (choice, rest) = answer.split_once(' ').unwrap_or((&answer, ""));
        let done = match (&*choice.to_lowercase(), rest.trim()) {
            ("y" | "yes", "") => break,
            ("" | "n" | "no" | "q", _) => bail!("not approved, so nothing was started"),
            ("w" | "words" | "d" | "drop", "") => session.list(),
            ("d" | "drop", number) => session.drop_part(number),
            ("e" | "edit", "") => session.edit(),
            ("s" | "save", name) => session.save(name),
            _ => Err(anyhow!("answer y, n, or one of the choices")),
        };
        if let Err(mistake) = done {
            failure(&mistake, false);
        }
    }
    if let Some(workflow) = &session.saved {
        authority.approve_reviewed(workflow)?;
    }
    Ok(session.proposal)
}

/// Puts a question whose default is no. The end of input is an empty answer.
pub(super) fn ask(question: &str) -> io::Result<String> {
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(answer.trim().to_owned())
}

impl Session<'_> {
    fn show(&self) -> Result<()> {
        let review = self.authority.review(&self.proposal, self.launch)?;
        Ok(screens::review::page(&review).to_stderr()?)
    }

    fn list(&self) -> Result<()> {
        let parts = self.authority.config.parts(&self.proposal);
        let rows = (1..).zip(parts).map(|(number, part): (u32, _)| {
            let words = part.from.map(|words| format!("from \"{words}\""));
            vec![
                (PLAIN, number.to_string()),
                (PLAIN, part.what),
                (DIM, words.unwrap_or_default()),
            ]
        });
        Ok(Page::default().section("Grants", rows).to_stderr()?)
    }

    fn drop_part(&mut self, number: &str) -> Result<()> {
        let index = number.parse().ok().and_then(|n: usize| n.checked_sub(1));
        ensure!(
            index.is_some_and(|index| self.proposal.drop_part(index)),
            "there is no grant {number}; `w` numbers them"
        );
        // That text still holds the dropped grant.
        (self.saved, self.unfinished) = (None, None);
        self.show()?;
        self.list()
    }

    fn edit(&mut self) -> Result<()> {
        let text = match &self.unfinished {
            Some(text) => text.clone(),
            None => self.authority.config.plan_text(&self.proposal)?,
        };
        // No running agent can reach the state's folder, whatever it holds on the temporary one.
        let folder = tempfile::tempdir_in(bailiwick_authority::Home::locate()?)?;
        let path = folder.path().join("plan.yaml");
        fs::write(&path, text)?;
        let edited = run_editor(&path);
        self.unfinished = Some(fs::read_to_string(&path)?);
        let task = Task::PlanFile {
            path,
            values: Default::default(),
        };
        let next = edited
            .and_then(|()| (self.propose)(&task))
            .map_err(|why| anyhow!("{why}\nThe plan is as it was. `e` opens your text again."))?;
        self.proposal.replace_with(next);
        (self.saved, self.unfinished) = (None, None);
        self.show()
    }

    fn save(&mut self, name: &str) -> Result<()> {
        let config = &self.authority.config;
        config.save_workflow(&self.proposal, name)?;
        let workflow = self.authority.review_workflow(name)?;
        ensure!(
            workflow.text == config.plan_text(&self.proposal)?,
            "workflows/{name}.yaml changed while it was being saved"
        );
        let next = (self.propose)(&Task::Workflow {
            name: name.to_owned(),
            values: Default::default(),
        })?;
        self.proposal.replace_with(next);
        self.saved = Some(workflow);
        self.show()?;
        let next = format!("Once you answer y, `--workflow {name}` needs no review.");
        Ok(sentence("")
            .line(PLAIN, format!("Saved workflows/{name}.yaml. {next}"))
            .to_stderr()?)
    }
}

fn run_editor(path: &Path) -> Result<()> {
    let mut named = ["VISUAL", "EDITOR"].into_iter().flat_map(env::var);
    let editor = named.find(|it| !it.trim().is_empty());
    let editor = editor.as_deref().unwrap_or("vi");
    // The variable is a shell phrase, as in `code --wait`. Standard output is the agent's.
    let status = Command::new("/bin/sh")
        .args(["-c", &format!("{editor} \"$1\""), "sh"])
        .arg(path)
        .stdout(io::stderr())
        .status()?;
    ensure!(
        status.success(),
        "the editor, {editor}, ended with {status}"
    );
    Ok(())
}
