//! A request from an agent, lowered to effects.

use std::collections::BTreeSet;
use std::{fmt, io};

use crate::json::{Json, Object};
use crate::profile::Filter;
use crate::resource::{ANY, Filled};
use crate::{Class, Files, Requester, Resource, Step, Verb};

/// What an agent asked for, with everything that it would do. Only lowering makes one.
#[derive(Debug)]
pub struct Call<'a> {
    pub(crate) operation: Operation<'a>,
    pub(crate) effects: Vec<Effect>,
    /// The arguments with the schema's defaults filled in.
    pub(crate) arguments: Object<'a>,
    /// The hosts that its text links to.
    pub(crate) links: BTreeSet<String>,
    pub(crate) filter: Option<Filter>,
    /// Whether outsiders could have written its result.
    pub(crate) trust: crate::Trust,
    /// The gateway makes it for itself, as the profile prescribes.
    pub(crate) is_probe: bool,
    /// It comes from the record, which does not keep arguments.
    pub(crate) is_recalled: bool,
}

/// The request itself, exactly as it will be sent.
#[derive(Clone, Copy, Debug)]
pub enum Operation<'a> {
    Tool {
        server: &'a str,
        name: &'a str,
        arguments: Json<'a>,
    },
    Prompt {
        server: &'a str,
        name: &'a str,
        arguments: Json<'a>,
    },
    Resource {
        server: &'a str,
        uri: &'a str,
    },
    /// Its URL is the resource of its effects.
    Http {
        method: &'a str,
        by: Requester<'a>,
    },
}

impl<'a> Call<'a> {
    pub(crate) fn new(
        operation: Operation<'a>,
        effects: Vec<Effect>,
        arguments: Object<'a>,
    ) -> Self {
        Call {
            operation,
            effects,
            arguments,
            links: BTreeSet::new(),
            filter: None,
            trust: crate::Trust::Untrusted,
            is_probe: false,
            is_recalled: false,
        }
    }

    /// Drops its effects on files. Only for a command that a sandbox will run, and so bound.
    pub fn leaving_files_to_the_kernel(mut self) -> Self {
        self.effects.retain(|it| it.resource.kind() != "file");
        self
    }

    pub fn operation(&self) -> Operation<'a> {
        self.operation
    }

    pub fn effects(&self) -> &[Effect] {
        &self.effects
    }

    /// Whether it changes nothing, and sends no more than a request to read.
    pub fn only_reads(&self) -> bool {
        let is_request = matches!(self.operation, Operation::Http { .. });
        self.effects.iter().all(|effect| {
            effect.class == Class::Observe || (is_request && effect.verb == Verb::Read)
        })
    }
}

/// A verb on a resource, or on a set of them.
#[derive(Clone, Debug)]
pub struct Effect {
    pub verb: Verb,
    pub resource: Resource,
    pub class: Class,
    /// The path before links were followed. A prohibition applies to either name.
    pub(crate) as_written: Option<Resource>,
    pub(crate) query: Option<String>,
    pub(crate) members: Option<Members>,
}

/// Where to look for what a set of files holds.
#[derive(Clone, Debug)]
pub(crate) struct Members {
    pub(crate) root: String,
    /// The directory whose entries appear under `root`. It differs for a move's destination.
    pub(crate) directory: String,
    pub(crate) skips: Vec<String>,
}

impl Effect {
    pub(crate) fn new(verb: Verb, class: Class, filled: Filled) -> Effect {
        let Filled {
            resource,
            as_written,
            query,
            ..
        } = filled;
        Effect {
            verb,
            resource,
            class,
            as_written,
            query,
            members: None,
        }
    }

    /// The first of `patterns` that this effect touches. A set of files is judged by what exists.
    pub(crate) fn first_touched<'p, T>(
        &self,
        patterns: impl Iterator<Item = (&'p Resource, T)>,
        files: &dyn Files,
    ) -> io::Result<Option<T>> {
        let mut possible: Vec<_> = patterns
            .filter(|(p, _)| p.overlaps(&self.resource))
            .collect();
        let mut touched = (!possible.is_empty()).then_some(0);
        if let (Some(_), Some(members)) = (touched, &self.members) {
            let touches = |path: &str| match Resource::from_path(path) {
                Ok(member) if !self.resource.contains(&member) => None,
                Ok(member) => possible
                    .iter()
                    .position(|(pattern, _)| pattern.contains(&member)),
                Err(_) => Some(0),
            };
            // Anchored patterns prune the walk. One that starts with `**` can match anywhere.
            let anywhere = possible
                .iter()
                .any(|(p, _)| p.root_path().as_deref() == Some("/"));
            let may_lie_below = |path: &str| {
                let tree = Resource::from_path(&format!("{path}/{ANY}"));
                tree.is_ok_and(|tree| possible.iter().any(|(pattern, _)| pattern.overlaps(&tree)))
            };
            touched = touches(&members.root);
            if touched.is_none() && files.is_directory(&members.directory) {
                files.walk(&members.directory, &mut |entry| {
                    if members.skips.iter().any(|skipped| skipped == entry) {
                        return Step::Skip;
                    }
                    let path = format!("{}/{entry}", members.root);
                    touched = touches(&path);
                    match touched {
                        Some(_) => Step::Stop,
                        None if anywhere || may_lie_below(&path) => Step::Descend,
                        None => Step::Skip,
                    }
                })?;
            }
        }
        Ok(touched.map(|index| possible.swap_remove(index).1))
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.resource)
    }
}
