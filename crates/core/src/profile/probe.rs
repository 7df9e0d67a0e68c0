//! Reads that the gateway makes for itself, to learn an object's version or to check a result.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::json::{Json, Object};
use crate::selector::id_text;
use crate::{Context, Resource, Selector, Template};

/// Where a result names the object that a call made or changed.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Created {
    pub id: Selector,
    pub version: Option<Selector>,
    /// What that object is called in grants, with `{$id}` for its id.
    pub resource: Option<Template>,
}

impl Created {
    /// The resource that the JSON value `id` names.
    pub fn named(&self, id: &str, context: &Context<'_>) -> Option<Resource> {
        let id = id_text(Json::lenient(id).ok()?)?;
        self.resource
            .as_ref()?
            .resolve(&|_| Some(&id), context)
            .ok()
    }
}

/// A call of another tool of the same server, which must only observe.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    pub tool: String,
    /// Each of its arguments, with the argument of the original call that supplies it.
    #[serde(default)]
    pub with: BTreeMap<String, Selector>,
    /// The field of its result that holds the version, or a lookup's answer.
    pub field: Option<Selector>,
    /// Fields of its result, each with the original argument that it must equal.
    #[serde(default)]
    pub expect: BTreeMap<Selector, Selector>,
}

impl Probe {
    /// Its arguments as JSON, or `None` if `values` lacks one.
    pub fn arguments(&self, values: &Object<'_>) -> Option<String> {
        let mut arguments = Object::default();
        for (name, selector) in &self.with {
            arguments.set(name, selector.one(values)?);
        }
        Some(arguments.to_string())
    }

    /// The one scalar under `field` in its result.
    pub fn answer(&self, result: &str) -> Option<String> {
        let value = self.field.as_ref()?.one(&Object::lenient(result).ok()?)?;
        Some(id_text(value)?.into_owned())
    }

    /// Whether its result shows what the original call was to do.
    pub fn confirms(&self, result: &Object<'_>, values: &Object<'_>) -> bool {
        let canonical = |selector: &Selector, object| selector.one(object).map(Json::canonical);
        self.expect.iter().all(|(field, argument)| {
            canonical(field, result).is_some_and(|found| Some(found) == canonical(argument, values))
        })
    }
}
