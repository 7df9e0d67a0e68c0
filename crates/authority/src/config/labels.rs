//! The `labels` section.

use std::collections::BTreeMap;

use bailiwick_core::text::{quoted, suggestion};
use bailiwick_core::{Confidential, Context, Labelling, Resource, Template, Verb};
use bailiwick_planner::Mistake;
use serde::Deserialize;

use super::{HostConfig, Loader};
use crate::SourceError;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct WrittenLabels {
    trusted: Vec<Template>,
    confidential: BTreeMap<String, WrittenClass>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenClass {
    resources: Vec<Template>,
    #[serde(default)]
    may_reach: Vec<Template>,
    #[serde(default)]
    not_to_models: Vec<String>,
}

impl Loader<'_> {
    pub(super) fn labels(
        &self,
        written: WrittenLabels,
        hosts: &BTreeMap<String, HostConfig>,
    ) -> Result<Labelling, SourceError> {
        let models = hosts.iter().filter(|(_, host)| host.is_model);
        let models: BTreeMap<_, _> = models
            .map(|(name, host)| (name.clone(), host.resource.clone()))
            .collect();
        // Read with and without links, so that a class still holds if its link is pointed elsewhere.
        let as_written = Context {
            files: None,
            ..self.context()
        };
        let mut classes = BTreeMap::new();
        for (name, class) in written.confidential {
            if let Some(unknown) = class
                .not_to_models
                .iter()
                .find(|host| !models.contains_key(*host))
            {
                let advice = suggestion(unknown, models.keys().map(String::as_str));
                return Err(self.source.mistake(Mistake::new(
                    unknown,
                    format!("no model host is called {}; {advice}", quoted(unknown)),
                )));
            }
            let mut resources = [
                self.patterns(&class.resources, &self.context())?,
                self.patterns(&class.resources, &as_written)?,
            ]
            .concat();
            resources.sort();
            resources.dedup();
            let (fixed, may_reach_by_parameter): (Vec<_>, Vec<_>) = class
                .may_reach
                .into_iter()
                .partition(|to| to.placeholders().next().is_none());
            let may_reach = self.patterns(&fixed, &self.context())?;
            classes.insert(
                name,
                Confidential {
                    resources,
                    may_reach,
                    may_reach_by_parameter,
                    not_to_models: class.not_to_models,
                },
            );
        }
        Ok(Labelling {
            trusted: self.patterns(&written.trusted, &self.context())?,
            classes,
            models,
        })
    }

    /// A misspelt kind would label nothing, so it is refused.
    fn patterns(
        &self,
        written: &[Template],
        context: &Context<'_>,
    ) -> Result<Vec<Resource>, SourceError> {
        let resolve = |template: &Template| {
            let known = self.vocabulary.check(&Verb::Read, template);
            let resource = known.and_then(|()| {
                template
                    .resolve(&|_| None, context)
                    .map_err(|why| why.to_string())
            });
            resource.map_err(|why| self.source.mistake(Mistake::new(template, why)))
        };
        written.iter().map(resolve).collect()
    }
}

impl WrittenLabels {
    pub(super) fn trusted(&self) -> &[Template] {
        &self.trusted
    }
}
