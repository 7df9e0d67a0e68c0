//! The plan for a task that is too open to compile.

use std::collections::BTreeSet;

use bailiwick_core::{Ceiling, Class, Grant, Resource, ResourceError, Template, Verb};

use crate::intent::Setting;

/// All that the ceiling allows, with each send, and each change to anything but a file, confirmed.
pub fn plan(setting: &Setting<'_>) -> Result<Vec<Grant>, ResourceError> {
    let allowed = match &setting.policy.ceiling {
        Ceiling::Only(ceiling) => ceiling.grants().cloned().collect(),
        Ceiling::Any => offered(setting)?,
    };
    let vocabulary = &setting.policy.vocabulary;
    let mut grants = Vec::new();
    for grant in allowed {
        let needs_a_person = |resource: &Resource| match vocabulary.class(&grant.verb, resource) {
            Class::Observe => false,
            Class::Change => resource.kind() != "file",
            // Fetching from a host of the agent's choice is a way to send.
            Class::Outward => {
                !Verb::Read.covers(&grant.verb) || vocabulary.is_open(&grant.verb, resource)
            }
        };
        let (asked, free): (Vec<_>, _) = grant.resources.iter().cloned().partition(needs_a_person);
        for (resources, confirm) in [(free, false), (asked, true)] {
            let mut part = grant.on(resources);
            part.limits.confirm |= confirm;
            // These are for a plan that asks for them by name.
            (part.limits.secrets, part.limits.direct) = (false, false);
            grants.extend((!part.resources.is_empty()).then_some(part));
        }
    }
    Ok(grants)
}

/// What the profiles can do, with files kept to the project's folder.
fn offered(setting: &Setting<'_>) -> Result<Vec<Grant>, ResourceError> {
    let mut offers = BTreeSet::new();
    for server in setting.servers {
        if server.profile.tools.is_empty() {
            offers.insert((Verb::Call, format!("tool:{}/*", server.name)));
        }
        for rule in server.profile.tools.values().flat_map(|tool| &tool.effects) {
            let everything = match rule.resource.kind() {
                "file" => "file:./**".to_owned(),
                "mail" => "mail:*@**".to_owned(),
                "url" => "https://**/**".to_owned(),
                kind => format!("{kind}:**"),
            };
            offers.insert((rule.verb.clone(), everything));
        }
    }
    let is_covered = |(verb, pattern): &&(Verb, String)| {
        *verb == Verb::List && offers.contains(&(Verb::Read, pattern.clone()))
    };
    let grant = |(verb, pattern): &(Verb, String)| {
        let resource = (pattern.parse::<Template>()?).resolve(&|_| None, &setting.context)?;
        Ok(Grant::new(verb.clone(), [resource]))
    };
    let needed = offers.iter().filter(|offer| !is_covered(offer));
    needed.map(grant).collect()
}
