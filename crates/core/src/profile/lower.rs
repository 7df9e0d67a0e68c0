//! Lowering a request to its effects.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::effect_rule::Source;
use super::links::linked_hosts;
use super::{EffectRule, Profile, RelativePaths, Tool};
use crate::call::Members;
use crate::json::{Json, Object};
use crate::resource::{Filled, Form, invalid, mailboxes};
use crate::selector::id_text;
use crate::text::quoted;
use crate::{Call, Context, Effect, Files, Operation, Resource, ResourceError, Selector};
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

fn effect(verb: &Verb, filled: Filled, vocabulary: &Vocabulary) -> Effect {
    Effect::new(
        verb.clone(),
        vocabulary.class(verb, &filled.resource),
        filled,
    )
}

fn unreadable(what: impl ToString) -> impl FnOnce(ResourceError) -> Unreadable {
    move |cause| Unreadable::Resource {
        what: what.to_string(),
        cause,
    }
}

impl Tool {
    fn classified(&self) -> impl Iterator<Item = &Selector> {
        self.effects
            .iter()
            .flat_map(EffectRule::arguments)
            .chain(&self.text)
            .chain(&self.inert)
    }

    fn check_arguments(&self, arguments: &Object<'_>) -> Result<(), Unreadable> {
        self.check_classified(arguments, &[])?;
        for (selector, shape) in &self.shape {
            let fits = |value: &Json<'_>| value.as_scalar().is_some_and(|text| shape.fits(&text));
            if !selector.present(arguments).iter().all(fits) {
                let (argument, shape) = (selector.to_string(), shape.to_string());
                return Err(Unreadable::Misshapen { argument, shape });
            }
        }
        Ok(())
    }

    fn check_classified(&self, object: &Object<'_>, above: &[&str]) -> Result<(), Unreadable> {
        for (key, value) in object.iter() {
            let path = || above.iter().copied().chain([key]);
            let reaching = self
                .classified()
                .filter(|s| s.keys().take(above.len() + 1).eq(path()));
            match reaching.map(|selector| selector.keys().count()).min() {
                None => {
                    return Err(Unreadable::Unclassified(
                        path().collect::<Vec<_>>().join("."),
                    ));
                }
                Some(depth) if depth == above.len() + 1 || value.is_null() => {}
                Some(_) => {
                    let path: Vec<&str> = path().collect();
                    for item in value.as_array().unwrap_or_else(|| vec![value]) {
                        let inner = item
                            .as_object()
                            .ok_or_else(|| Unreadable::Unclassified(path.join(".")))?;
                        self.check_classified(&inner, &path)?;
                    }
                }
            }
        }
        Ok(())
    }
}

struct Lowering<'l, 'a> {
    server: &'l Server,
    tool: &'l Tool,
    arguments: &'l Object<'a>,
    files: &'l dyn Files,
    vocabulary: &'l Vocabulary,
}

impl<'l> Lowering<'l, '_> {
    fn lower(&self, rule: &'l EffectRule, effects: &mut Vec<Effect>) -> Result<(), Unreadable> {
        let columns: Vec<_> = rule
            .sources
            .iter()
            .map(|s| self.values(s))
            .collect::<Result<_, _>>()?;
        let spreads =
            |source: &Source| matches!(source, Source::Argument(s) if s.spread().is_some());
        let lists = rule
            .sources
            .iter()
            .zip(&columns)
            .filter(|(source, _)| spreads(source));
        // A fallback is one value for all rows, so it must not set their number.
        let lengths = lists.map(|(_, list)| list.len());
        let rows = lengths.reduce(|a, b| if a.min(b) == 0 { 0 } else { a.max(b) });
        let base = rule
            .relative_to
            .as_ref()
            .map(|selector| self.path(selector))
            .transpose()?;
        let context = self.context(base.as_deref());
        let mut sets = BTreeSet::new();
        for row in 0..rows.unwrap_or(1) {
            let values = columns
                .iter()
                .filter_map(|c| c.get(row).or(c.first()))
                .map(AsRef::as_ref);
            let mut add = |filled: Result<Filled, ResourceError>| {
                if effects.len() == MAX_EFFECTS {
                    return Err(Unreadable::TooMany);
                }
                let effect = self.effect(rule, filled.map_err(unreadable(&rule.resource))?)?;
                // Each set may cost a walk of the disk, so one that repeats is kept once.
                if effect.members.is_none()
                    || sets.insert((effect.resource.clone(), effect.as_written.clone()))
                {
                    effects.push(effect);
                }
                Ok(())
            };
            if *rule.resource.form() == Form::Mail && rule.resource.is_one_placeholder() {
                let field: String = values.collect();
                let addresses = mailboxes(&field).map_err(unreadable(&rule.resource))?;
                if addresses.is_empty() && !rule.is_optional() {
                    return Err(Unreadable::NoEffect);
                }
                for address in addresses {
                    add(rule.resource.fill([address].into_iter(), &context))?;
                }
            } else {
                let first = values.clone().next().unwrap_or_default();
                let filled = rule.resource.fill(values, &context);
                add(filled.and_then(|filled| self.unambiguous(first, filled)))?;
            }
        }
        Ok(())
    }

    /// Such a server tries its other directories for a relative path that leaves the first.
    fn unambiguous(&self, path: &str, filled: Filled) -> Result<Filled, ResourceError> {
        let may_leave = self.server.profile.relative_paths == RelativePaths::FirstDirectory
            && filled.path.is_some()
            && !path.starts_with(['/', '~'])
            && path.split('/').any(|segment| segment == "..");
        let written = filled.as_written.as_ref().unwrap_or(&filled.resource);
        match &self.server.directory {
            Some(first) if may_leave && !Resource::tree(first)?.contains(written) => invalid(
                "a relative path cannot leave the server's first directory; give a full one",
            ),
            _ => Ok(filled),
        }
    }

    fn check_lacks(&self) -> Result<(), Unreadable> {
        for (selector, entry) in &self.tool.lacks {
            if self
                .files
                .exists(&format!("{}/{entry}", self.path(selector)?))
            {
                let why = format!(
                    "this tool cannot be used on a folder that holds {}",
                    quoted(entry)
                );
                return invalid(why).map_err(unreadable(selector));
            }
        }
        Ok(())
    }

    /// Ties a set of files to the directory that holds its members. Under a plain file there are none.
    fn effect(&self, rule: &'l EffectRule, mut filled: Filled) -> Result<Effect, Unreadable> {
        let Some(root) = filled.path.take().filter(|_| !filled.resource.is_literal()) else {
            return Ok(effect(&rule.verb, filled, self.vocabulary));
        };
        let directory = rule
            .like
            .as_ref()
            .map_or_else(|| Ok(root.clone()), |like| self.path(like))?;
        let itself = Resource::from_path(&root).map_err(unreadable(&rule.resource))?;
        let is_set = self.files.is_directory(&directory) || self.files.is_directory(&root);
        if !is_set && filled.resource.contains(&itself) && self.files.exists(&directory) {
            let written = filled.as_written.and_then(|written| written.root_path());
            filled.as_written = written.and_then(|path| Resource::from_path(&path).ok());
            return Ok(effect(
                &rule.verb,
                Filled {
                    resource: itself,
                    ..filled
                },
                self.vocabulary,
            ));
        }
        let members = Some(Members {
            root,
            directory,
            skips: rule.skips.clone(),
        });
        Ok(Effect {
            members,
            ..effect(&rule.verb, filled, self.vocabulary)
        })
    }

    fn values(&self, source: &'l Source) -> Result<Vec<Cow<'l, str>>, Unreadable> {
        match source {
            Source::Argument(selector) => self.argument(selector),
            Source::Variable(name) => {
                let value = self.server.vars.get(name).map(|value| vec![value.into()]);
                value.ok_or_else(|| Unreadable::Missing(format!("${name}")))
            }
        }
    }

    fn argument(&self, selector: &Selector) -> Result<Vec<Cow<'l, str>>, Unreadable> {
        let values = match self.tool.fallback.get(selector) {
            Some(fallback) if selector.present(self.arguments).is_empty() => {
                Some(vec![fallback.into()])
            }
            _ => selector
                .select(self.arguments)
                .and_then(|found| found.into_iter().map(id_text).collect()),
        };
        values.ok_or_else(|| Unreadable::Missing(selector.to_string()))
    }

    /// The resolved path that an argument names.
    fn path(&self, selector: &Selector) -> Result<String, Unreadable> {
        let path = self.argument(selector)?.concat();
        let template: Template = "file:{path}".parse().map_err(unreadable(selector))?;
        let filled = template.fill([path.as_str()].into_iter(), &self.context(None));
        Ok(filled
            .map_err(unreadable(selector))?
            .path
            .unwrap_or_default())
    }

    fn context<'c>(&'c self, directory: Option<&'c str>) -> Context<'c> {
        Context {
            directory: directory.or(self.server.directory.as_deref()),
            home: self.server.home.as_deref(),
            files: Some(self.files),
            vocabulary: self.vocabulary,
        }
    }
}
