//! A task that is a file: its values, and what it says about starting.

use std::collections::BTreeMap;
use std::path::Path;

use bailiwick_core::text::quoted;
use bailiwick_core::{Digest, Plan};
use bailiwick_planner::WrittenPlan;
use bailiwick_store::StartLimits;

use crate::{Config, Error, Source};

type Values = BTreeMap<String, String>;

/// The values that a task's lookups gave.
#[derive(Debug, Default)]
pub struct Found {
    /// The text that asked for them.
    pub(crate) source: Option<Digest>,
    pub(crate) values: Values,
}

/// What a proposal keeps of the file that it came from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Written {
    /// What an approval binds. Absent once the proposal is anything but the file as written.
    pub(crate) digest: Option<Digest>,
    /// A value that was to be looked up came from elsewhere, so only a person can approve.
    pub(crate) is_overridden: bool,
    pub(crate) text: Option<crate::lock::TextPin>,
    pub(crate) limits: Option<StartLimits>,
    /// The parameters, for the review.
    pub(crate) params: Vec<String>,
}

/// A workflow or plan file, with the values that were given for it.
pub(crate) struct TaskFile<'t> {
    path: String,
    pub(crate) source: Source,
    pub(crate) given: &'t Values,
}

impl Config {
    pub(crate) fn workflow_file<'t>(
        &self,
        name: &str,
        given: &'t Values,
    ) -> Result<TaskFile<'t>, Error> {
        Ok(TaskFile {
            path: self.workflow_path(name),
            source: self.workflow(name)?,
            given,
        })
    }
}

impl<'t> TaskFile<'t> {
    pub(crate) fn read(path: &Path, given: &'t Values) -> Result<Self, Error> {
        let whole = path.canonicalize();
        Ok(TaskFile {
            path: whole.as_deref().unwrap_or(path).display().to_string(),
            source: Source::read(path)?,
            given,
        })
    }

    /// The plan, and the values of all its parameters. `bundles` are those added to it.
    pub(crate) fn resolve(
        self,
        config: &Config,
        found: &Found,
        bundles: &[String],
    ) -> Result<(Plan, Values, Written), Error> {
        let (source, given) = (&self.source, self.given);
        let file: WrittenPlan = source.parse()?;
        let mut values = given.clone();
        // What was found for another version of the file is no answer to this one.
        if found.source == Some(Digest::of(source.text())) {
            values.extend(found.values.clone());
        }
        let plan = file.resolve(&values, &config.context());
        let plan = plan.map_err(|mistake| source.mistake(mistake))?;
        let lookups: BTreeMap<_, _> = file.lookups().collect();
        let describe = |(name, value): (&String, &String)| {
            let whence = match lookups.get(name.as_str()) {
                Some(lookup) if given.contains_key(name) => format!(", set in place of {lookup}"),
                Some(lookup) => format!(", looked up by {lookup}"),
                None => String::new(),
            };
            format!("{name} = {}{whence}", quoted(value))
        };
        let is_overridden = lookups.keys().any(|name| given.contains_key(*name));
        let (rate, key) = (file.rate, file.start_key(&values));
        let written = Written {
            digest: (!is_overridden && bundles.is_empty())
                .then(|| config.workflow_digest(source, &file)),
            is_overridden,
            text: Some(crate::lock::TextPin::of(source.text())),
            limits: (rate.is_some() || key.is_some()).then_some(StartLimits {
                series: self.path,
                rate,
                key,
            }),
            params: values.iter().map(describe).collect(),
        };
        Ok((plan, values, written))
    }
}
