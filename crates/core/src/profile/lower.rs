//! Lowering a request to its effects.

use std::collections::BTreeMap;

use super::Profile;
use super::effects::Lowering;
use super::links::linked_hosts;
use crate::json::{Json, Object};
use crate::resource::{Filled, invalid};
use crate::text::quoted;
use crate::{Call, Context, Effect, Files, Operation, Resource, ResourceError};
use crate::{Template, Verb, Vocabulary};

/// The most effects that one call may have.
pub const MAX_EFFECTS: usize = 10_000;

/// A profile, bound to one configured server.
#[derive(Clone, Debug, Default)]
pub struct Server {
    pub name: String,
    pub profile: Profile,
    pub vars: BTreeMap<String, String>,
    /// Where it starts a relative path from.
    pub directory: Option<String>,
    /// What it takes `~` for.
    pub home: Option<String>,
}

/// Why the effects of a request cannot be known. It never repeats an argument's value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("the arguments must be a JSON object")]
    NotAnObject,
    #[error("the profile does not classify the argument {}; leave it out", quoted(.0))]
    Unclassified(String),
    #[error("the argument {} is needed, as a string or number", quoted(.0))]
    Missing(String),
    #[error("the argument {} must match /{shape}/", quoted(.argument))]
    Misshapen { argument: String, shape: String },
    #[error("{} cannot be checked: {cause}", quoted(.what))]
    Resource { what: String, cause: ResourceError },
    #[error("the call names nothing to act on")]
    NoEffect,
    #[error("the call has more than {MAX_EFFECTS} effects; split it up")]
    TooMany,
}

impl Server {
    /// Lowers a tool call. `defaults` holds the defaults of the tool's input schema.
    pub fn lower_tool<'a>(
        &'a self,
        name: &'a str,
        arguments: Json<'a>,
        defaults: Json<'a>,
        files: &dyn Files,
        vocabulary: &Vocabulary,
    ) -> Result<Call<'a>, Unreadable> {
        let operation = Operation::Tool {
            server: &self.name,
            name,
            arguments,
        };
        let mut given = arguments.as_object().ok_or(Unreadable::NotAnObject)?;
        let tool = self.profile.tools.get(name);
        let defaults = (defaults != Json::EMPTY)
            .then(|| defaults.as_object())
            .flatten();
        given.add_missing(defaults.unwrap_or_default(), |key, value| {
            // An empty default selects nothing, so a server may add one without breaking calls.
            let is_empty = matches!(value.text(), "null" | "false" | "[]" | "{}" | "\"\"");
            !is_empty
                || tool.is_none_or(|tool| tool.classified().any(|s| s.keys().next() == Some(key)))
        });
        let Some(tool) = tool else {
            return Ok(Call::new(
                operation,
                vec![self.own(Verb::Call, "tool", name, vocabulary)?],
                given,
            ));
        };
        tool.check_arguments(&given)?;
        let lowering = Lowering {
            server: self,
            tool,
            arguments: &given,
            files,
            vocabulary,
        };
        lowering.check_lacks()?;
        let mut effects = Vec::with_capacity(tool.effects.len());
        for rule in &tool.effects {
            lowering.lower(rule, &mut effects)?;
        }
        if let Some(argument) = &tool.shell {
            lowering.lower_shell(argument, &mut effects)?;
        }
        if let Some(argument) = &tool.sql {
            lowering.lower_sql(argument, &mut effects)?;
        }
        if effects.is_empty() {
            return Err(Unreadable::NoEffect);
        }
        let mut call = Call::new(operation, effects, given);
        for selector in &tool.text {
            for value in selector.present(&call.arguments) {
                value.each_string(&mut |text| linked_hosts(text, &mut call.links));
            }
        }
        call.filter = tool.filter;
        call.trust = tool.result;
        Ok(call)
    }

    /// Lowers a read that the profile prescribes. It needs no grant, since the agent never sees it.
    pub fn lower_probe<'a>(
        &'a self,
        probe: &'a super::Probe,
        arguments: Json<'a>,
        files: &dyn Files,
        vocabulary: &Vocabulary,
    ) -> Result<Call<'a>, Unreadable> {
        let call = self.lower_tool(&probe.tool, arguments, Json::EMPTY, files, vocabulary)?;
        Ok(Call {
            is_probe: true,
            trust: super::Trust::Trusted,
            ..call
        })
    }

    /// Lowers a request for a prompt to `read prompt:SERVER/NAME`.
    pub fn lower_prompt<'a>(
        &'a self,
        name: &'a str,
        arguments: Json<'a>,
        vocabulary: &Vocabulary,
    ) -> Result<Call<'a>, Unreadable> {
        let given = arguments.as_object().ok_or(Unreadable::NotAnObject)?;
        let effect = self.own(Verb::Read, "prompt", name, vocabulary)?;
        Ok(Call::new(
            Operation::Prompt {
                server: &self.name,
                name,
                arguments,
            },
            vec![effect],
            given,
        ))
    }

    /// Lowers a resource read: to a file, to a URL, or else to `resource:SERVER/SCHEME/REST`.
    pub fn lower_resource<'a>(
        &'a self,
        uri: &'a str,
        files: &dyn Files,
        vocabulary: &Vocabulary,
    ) -> Result<Call<'a>, Unreadable> {
        let context = Context {
            directory: None,
            home: None,
            files: Some(files),
            vocabulary,
        };
        let whole = |form: &str, value: &str| {
            form.parse::<Template>()?
                .fill([value].into_iter(), &context)
        };
        let (scheme, rest) = uri.split_once(':').unwrap_or_default();
        let decoded = percent_encoding::percent_decode_str(rest).decode_utf8_lossy();
        let filled = match &*scheme.to_ascii_lowercase() {
            "http" | "https" => whole("url:{uri}", uri),
            "file" => match decoded.strip_prefix("///") {
                Some(path)
                    if !rest.contains(['?', '#', '\\'])
                        && !rest.contains(char::is_control)
                        && rest.trim() == rest =>
                {
                    whole("file:{path}", &format!("/{path}"))
                }
                _ => invalid("write it as file:///path, with no query or backslash"),
            },
            scheme => {
                let id = format!("{}/{scheme}/{}", self.name, decoded.trim_matches('/'));
                Resource::literal("resource", id.trim_end_matches('/')).map(Filled::from)
            }
        };
        let effect = effect(&Verb::Read, filled.map_err(unreadable("uri"))?, vocabulary);
        Ok(Call::new(
            Operation::Resource {
                server: &self.name,
                uri,
            },
            vec![effect],
            Object::default(),
        ))
    }

    fn own(
        &self,
        verb: Verb,
        kind: &str,
        name: &str,
        vocabulary: &Vocabulary,
    ) -> Result<Effect, Unreadable> {
        let resource = Resource::literal(kind, &format!("{}/{name}", self.name));
        Ok(effect(
            &verb,
            resource.map_err(unreadable("name"))?.into(),
            vocabulary,
        ))
    }
}

pub(super) fn effect(verb: &Verb, filled: Filled, vocabulary: &Vocabulary) -> Effect {
    Effect::new(
        verb.clone(),
        vocabulary.class(verb, &filled.resource),
        filled,
    )
}

pub(super) fn unreadable(what: impl ToString) -> impl FnOnce(ResourceError) -> Unreadable {
    move |cause| Unreadable::Resource {
        what: what.to_string(),
        cause,
    }
}
