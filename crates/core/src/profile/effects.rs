//! Filling a tool's effect rules with one call's arguments.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::effect_rule::Source;
use super::lower::{effect, unreadable};
use super::{EffectRule, MAX_EFFECTS, RelativePaths, Server, Tool, Unreadable};
use crate::call::Members;
use crate::json::Object;
use crate::resource::{Filled, Form, invalid, mailboxes};
use crate::selector::id_text;
use crate::text::quoted;
use crate::{Context, Effect, Files, Resource, ResourceError, Selector, Template, Vocabulary};

pub(super) struct Lowering<'l, 'a> {
    pub(super) server: &'l Server,
    pub(super) tool: &'l Tool,
    pub(super) arguments: &'l Object<'a>,
    pub(super) files: &'l dyn Files,
    pub(super) vocabulary: &'l Vocabulary,
}

impl<'l> Lowering<'l, '_> {
    pub(super) fn lower(
        &self,
        rule: &'l EffectRule,
        effects: &mut Vec<Effect>,
    ) -> Result<(), Unreadable> {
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

    pub(super) fn check_lacks(&self) -> Result<(), Unreadable> {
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

    /// An argument that is one string. Any other value would reach the server in another form.
    pub(super) fn text(&self, selector: &Selector) -> Result<Cow<'_, str>, Unreadable> {
        let text = selector.one(self.arguments).and_then(|it| it.as_str());
        text.ok_or_else(|| Unreadable::Missing(selector.to_string()))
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

    pub(super) fn context<'c>(&'c self, directory: Option<&'c str>) -> Context<'c> {
        Context {
            directory: directory.or(self.server.directory.as_deref()),
            home: self.server.home.as_deref(),
            files: Some(self.files),
            vocabulary: self.vocabulary,
        }
    }
}
