//! Lowering a shell line to the programs that it runs and the files that it redirects.

mod line;
mod word;

use std::collections::BTreeSet;

use super::effects::Lowering;
use super::lower::{effect, unreadable};
use super::{MAX_EFFECTS, Unreadable};
use crate::resource::ANY;
use crate::{Effect, Resource, Selector, Template, Verb};
use line::Line;

impl Lowering<'_, '_> {
    pub(super) fn lower_shell(
        &self,
        argument: &Selector,
        effects: &mut Vec<Effect>,
    ) -> Result<(), Unreadable> {
        let line = Line::read(&self.text(argument)?);
        let mut programs: BTreeSet<&str> = line.programs.iter().map(String::as_str).collect();
        let mut is_opaque = line.is_opaque;
        let file: Template = "file:{path}".parse().map_err(unreadable(argument))?;
        let mut files = Vec::new();
        for (verb, path) in &line.files {
            let is_known = !line.changes_directory || path.starts_with(['/', '~']);
            match file.fill([path.as_str()].into_iter(), &self.context(None)) {
                Ok(filled) if is_known => files.push(effect(verb, filled, self.vocabulary)),
                _ => is_opaque = true,
            }
        }
        if is_opaque {
            programs.insert(ANY);
        }
        for id in programs {
            let program = Resource::plain("program", id).map_err(unreadable(argument))?;
            effects.push(effect(&Verb::Exec, program.into(), self.vocabulary));
        }
        effects.append(&mut files);
        match effects.len() > MAX_EFFECTS {
            true => Err(Unreadable::TooMany),
            false => Ok(()),
        }
    }
}
