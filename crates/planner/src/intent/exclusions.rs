//! Taking what the intent rules out away from what it asks for.

use std::collections::BTreeSet;

use bailiwick_core::{Context, Files, Resource, Step, Verb};

use super::PlanError;
use super::catalog::Catalog;
use super::clauses::{Clause, Mention};
use super::language::Action;
use super::needs::{self, Need};
use super::paths::ancestors;
use super::stance::Stance;
use super::values::{Value, literal};

/// The most pieces that one grant is split into. More could not be reviewed.
const MAX_PIECES: usize = 100;

pub(super) struct Exclusions(Vec<(Resource, Ban)>);

#[derive(Clone)]
enum Ban {
    Everything,
    ChangesAndSends,
    Only(BTreeSet<Verb>),
}

impl Ban {
    /// "Do not edit X" leaves a read of X that other words ask for.
    fn on(mention: &Mention, clause: &Clause, catalog: &Catalog<'_>) -> Ban {
        let is_verb_ruled_out = clause.verb.is_some() && clause.stance == Stance::Forbidden;
        match clause.action {
            _ if !mention.stance.excludes() => Ban::ChangesAndSends,
            _ if !is_verb_ruled_out && mention.by_pronoun => Ban::ChangesAndSends,
            _ if !is_verb_ruled_out => Ban::Everything,
            Some(Action::Read | Action::List | Action::Derive | Action::Copy) => Ban::Everything,
            Some(Action::Delete | Action::Move) => Ban::Only([Verb::Delete].into()),
            _ => match needs::acts(mention, clause, catalog) {
                verbs if verbs.is_empty() => Ban::ChangesAndSends,
                verbs => Ban::Only(verbs),
            },
        }
    }

    fn covers(&self, verb: &Verb) -> bool {
        match self {
            Ban::Everything => true,
            Ban::ChangesAndSends => !Verb::Read.covers(verb),
            Ban::Only(verbs) => verbs.contains(verb),
        }
    }
}

impl Exclusions {
    pub(super) fn of(clauses: &[Clause], catalog: &Catalog<'_>) -> Result<Self, PlanError> {
        let mut banned = Vec::new();
        for clause in clauses {
            let is_ruled_out = |m: &&Mention| m.stance.excludes() || m.is_kept();
            for mention in clause.mentions.iter().filter(is_ruled_out) {
                let resources = match &mention.value {
                    Value::Path(path) => match path.extent(&catalog.context) {
                        // A word that cannot be a path rules no path out.
                        Err(_) if path.is_guess() => Vec::new(),
                        extent => extent?,
                    },
                    value => value.resources(|_| true, catalog)?,
                };
                let ban = Ban::on(mention, clause, catalog);
                banned.extend(resources.into_iter().map(|one| (one, ban.clone())));
            }
        }
        Ok(Exclusions(banned))
    }

    /// What is left of a need. A grant has no holes, so a folder gives way to its other entries.
    pub(super) fn cut(&self, need: Need, context: &Context<'_>) -> Result<Vec<Need>, PlanError> {
        let applying = self.0.iter().filter(|(_, ban)| ban.covers(&need.verb));
        let banned: Vec<&Resource> = applying
            .map(|(resource, _)| resource)
            .filter(|resource| resource.overlaps(&need.resource))
            .collect();
        if banned.is_empty() {
            return Ok(vec![need]);
        }
        let is_all_banned = banned.iter().any(|ban| ban.contains(&need.resource));
        let folder = context.files.zip(need.resource.root_path());
        let Some((files, root)) = folder.filter(|_| !is_all_banned) else {
            return Ok(Vec::new());
        };
        let carving = Carving {
            files,
            root,
            // An entry that is a link must not bring in what it points to.
            context: Context {
                files: None,
                ..*context
            },
        };
        let pieces = carving.around(&banned, &need.resource);
        let pieces = pieces.map_err(|why| PlanError::Inseparable {
            resource: need.resource.to_string(),
            why,
        })?;
        let piece = |resource| Need {
            resource,
            ..need.clone()
        };
        Ok(pieces.into_iter().map(piece).collect())
    }
}

struct Carving<'a> {
    files: &'a dyn Files,
    root: String,
    context: Context<'a>,
}

impl Carving<'_> {
    fn around(&self, banned: &[&Resource], whole: &Resource) -> Result<Vec<Resource>, String> {
        let holes = self.holes(banned)?;
        if holes.is_empty() {
            return Ok(vec![whole.clone()]);
        }
        let above_holes: BTreeSet<&str> = holes.iter().flat_map(|hole| ancestors(hole)).collect();
        let mut pieces = BTreeSet::new();
        let mut keep = |path: &str, template| {
            let entry = literal(template, path, &self.context).ok();
            pieces.extend(entry.and_then(|entry| whole.intersection(&entry)));
        };
        self.walk(&mut |path| {
            if holes.contains(path) {
                return Step::Skip;
            }
            if above_holes.contains(path) {
                return Step::Descend;
            }
            match self.files.is_directory(path) {
                true => keep(path, "file:{path}/**"),
                false => keep(path, "file:{path}"),
            }
            Step::Skip
        })?;
        match pieces.len() > MAX_PIECES {
            true => Err(format!("that takes more than {MAX_PIECES} separate paths")),
            false => Ok(pieces.into_iter().collect()),
        }
    }

    /// The banned paths below the root: those written out, and those on disk that match.
    fn holes(&self, banned: &[&Resource]) -> Result<BTreeSet<String>, String> {
        let written_out = |ban: &Resource| {
            let is_whole = |root: &String| Resource::tree(root).is_ok_and(|tree| tree == *ban);
            ban.root_path().filter(is_whole)
        };
        let mut holes: BTreeSet<String> =
            banned.iter().filter_map(|ban| written_out(ban)).collect();
        if banned.iter().any(|ban| written_out(ban).is_none()) {
            self.walk(&mut |path| {
                let entry = literal("file:{path}", path, &self.context);
                if entry.is_ok_and(|entry| !banned.iter().any(|ban| ban.contains(&entry))) {
                    return Step::Descend;
                }
                holes.insert(path.to_owned());
                Step::Skip
            })?;
        }
        Ok(holes)
    }

    fn walk(&self, visit: &mut dyn FnMut(&str) -> Step) -> Result<(), String> {
        if !self.files.is_directory(&self.root) {
            return Ok(());
        }
        let root = self.root.trim_end_matches('/');
        let visit = &mut |entry: &str| visit(&format!("{root}/{entry}"));
        self.files
            .walk(&self.root, visit)
            .map_err(|error| error.to_string())
    }
}
