//! The built-in planner: from the user's words to grants, with no model and no network.
//!
//! The intent is split into `tokens`, which a `language` and the profiles' `catalog` turn into
//! `terms`. These group into `clauses`, where each value has one of the `roles`. The `needs` of
//! all roles, the other `requests` and the `reads` around them, less the `exclusions`, become
//! `grants`. At each step, doubt narrows.

mod catalog;
mod choice;
mod citations;
mod clauses;
mod drafts;
mod exclusions;
mod grammar;
mod grants;
mod ids;
mod language;
mod lexicon;
mod naming;
mod needs;
mod offer;
mod parser;
mod parties;
mod paths;
mod payments;
mod quotations;
mod reads;
mod requests;
mod roles;
mod stance;
mod terms;
mod tokens;
mod tool_work;
mod values;

use bailiwick_core::text::quoted;
use bailiwick_core::{Context, Grant, Policy, ResourceError, Server};

use catalog::Catalog;
use exclusions::Exclusions;
use language::Language;
pub use naming::names;

/// All that the planner knows besides the intent. It comes from the operator's files.
pub struct Setting<'a> {
    pub servers: &'a [&'a Server],
    pub policy: &'a Policy,
    pub context: Context<'a>,
}

/// Why an intent gives no plan, and how to go on.
#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error(
        "the intent names nothing that can be granted; name the files, addresses or ids, as in \
         \"Read ./reports and write a summary to ./out/summary.md\", or use --plan FILE"
    )]
    NothingNamed,
    #[error("{} in the intent cannot be used: {cause}", quoted(.value))]
    Unusable { value: String, cause: ResourceError },
    #[error(
        "cannot grant {} around what the intent excludes: {why}; name the parts to use, or put \
         the exclusion under `never` in the policy", quoted(.resource)
    )]
    Inseparable { resource: String, why: String },
    #[error("the built-in word list is broken: {0}")]
    WordList(String),
}

/// The grants that `intent` asks for. They are not yet cut to the ceiling.
pub fn plan(intent: &str, setting: &Setting<'_>) -> Result<Vec<Grant>, PlanError> {
    let language = Language::of(intent)?;
    let catalog = Catalog::new(setting.servers, setting.context, language);
    let terms = terms::read(intent, &catalog);
    let cited = citations::find(intent, &terms, language);
    let mut clauses = parser::parse(intent, &terms, &cited);
    quotations::attach_remarks(&mut clauses);
    let exclusions = Exclusions::of(&clauses, &catalog)?;

    let mut wanted = Vec::new();
    let mut earlier = None;
    for (at, clause) in clauses.iter().enumerate() {
        let mut needs = needs::of(clause, &catalog)?;
        needs.extend(tool_work::needs(clause, &clauses, &catalog)?);
        requests::complete(&mut needs, clause, earlier.replace(clause), &catalog);
        drafts::withhold(&mut needs, clause, clauses.get(at + 1), &catalog);
        for need in needs {
            wanted.extend(exclusions.cut(need, &setting.context)?);
        }
    }
    let orientation = tool_work::orientation(&wanted, &catalog, setting.policy);
    for need in reads::around(&wanted, &clauses, &catalog, setting.policy) {
        wanted.extend(exclusions.cut(need, &setting.context)?);
    }
    wanted.extend(orientation);
    match wanted.is_empty() {
        true => Err(PlanError::NothingNamed),
        false => Ok(grants::assemble(wanted)),
    }
}

#[cfg(test)]
mod tests;
