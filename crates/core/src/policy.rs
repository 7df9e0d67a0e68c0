//! The operator's bounds on every run: the ceiling, `never`, and the protected files.

use std::sync::LazyLock;

use crate::index::Index;
use crate::{Class, Cut, Digest, Grant, Lifetime, Plan, Resource, ResourceError, Rules};
use crate::{Server, Verb, Vocabulary};

/// What no manifest can exceed.
#[derive(Debug)]
pub struct Policy {
    pub digest: Digest,
    pub vocabulary: Vocabulary,
    pub ceiling: Ceiling,
    pub max_ttl: Lifetime,
    pub labels: crate::Labelling,
    pub(crate) forbidden: Index<Prohibition>,
}

/// The most that can be granted.
#[derive(Debug)]
pub enum Ceiling {
    Any,
    Only(Rules),
}

/// Why a resource is cut out of every grant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Prohibition {
    /// The operator's `never`, for one verb.
    Never(Verb),
    /// Bailiwick's own state and keys, for every verb.
    State,
    /// A file that decides what is enforced. It cannot be changed.
    Protected,
    /// A file that makes git run programs. Changing it takes a grant that names it.
    MustBeNamed,
}

impl Prohibition {
    pub fn applies_to(&self, verb: &Verb, class: Class) -> bool {
        match self {
            Prohibition::Never(never) => never.covers(verb) || verb.covers(never),
            Prohibition::State => true,
            Prohibition::Protected | Prohibition::MustBeNamed => {
                class != Class::Observe && *verb != Verb::Exec
            }
        }
    }
}

/// Where hosts keep hooks and the servers that they start. Any folder can hold them.
const HOST_SETTINGS: [&str; 10] = [
    "file:**/.claude/settings*.json",
    "file:**/.claude/hooks/**",
    "file:**/.claude.json",
    "file:**/.mcp.json",
    "file:**/.codex/config.toml",
    "file:**/.codex/hooks.json",
    "file:**/.cursor/hooks.json",
    "file:**/.cursor/mcp.json",
    "file:**/.vscode/mcp.json",
    "file:**/bailiwick.yaml",
];

/// A `.git` file or a `commondir` would point git at hooks somewhere else.
const GIT_SETTINGS: [&str; 8] = [
    "file:**/.git",
    "file:**/.git/hooks/**",
    "file:**/.git/config",
    "file:**/.git/**/config.worktree",
    "file:**/.git/commondir",
    "file:**/.git/worktrees/*/commondir",
    "file:**/.git/modules/**/hooks/**",
    "file:**/.git/modules/**/config",
];

/// The patterns that a change can touch only under a grant that lies within them.
pub(crate) fn git_settings() -> &'static [Resource] {
    static PARSED: LazyLock<Vec<Resource>> =
        LazyLock::new(|| GIT_SETTINGS.iter().flat_map(|text| text.parse()).collect());
    &PARSED
}

impl Policy {
    /// Adds the built-in prohibitions to the operator's own.
    pub fn new(
        digest: Digest,
        vocabulary: Vocabulary,
        ceiling: Ceiling,
        max_ttl: Lifetime,
        mut forbidden: Vec<(Resource, Prohibition)>,
    ) -> Result<Policy, ResourceError> {
        let hosts = HOST_SETTINGS.map(|pattern| (pattern, Prohibition::Protected));
        let git = GIT_SETTINGS.map(|pattern| (pattern, Prohibition::MustBeNamed));
        for (pattern, why) in hosts.into_iter().chain(git) {
            forbidden.push((pattern.parse()?, why));
        }
        Ok(Policy {
            digest,
            vocabulary,
            ceiling,
            max_ttl,
            labels: crate::Labelling::default(),
            forbidden: forbidden.into_iter().collect(),
        })
    }

    pub fn prohibitions(&self) -> impl Iterator<Item = (&Resource, &Prohibition)> {
        self.forbidden.iter()
    }

    /// The plan as far as the policy lets it go, and what it lost.
    pub fn cut(&self, plan: &Plan) -> (Plan, Vec<Cut>) {
        let (grants, mut cuts) = self.cut_grants(&plan.grants);
        if plan.ttl > self.max_ttl {
            let why = format!(
                "the lifetime of {} is lowered to the policy's {}",
                plan.ttl, self.max_ttl
            );
            cuts.push(Cut { grant: None, why });
        }
        (
            Plan {
                intent: plan.intent.clone(),
                ttl: plan.ttl.min(self.max_ttl),
                bundles: plan.bundles.clone(),
                grants,
            },
            cuts,
        )
    }

    /// The grants as far as the policy lets them go, and what they lost.
    pub fn cut_grants(&self, asked: &[Grant]) -> (Vec<Grant>, Vec<Cut>) {
        let (mut grants, mut cuts) = (Vec::new(), Vec::new());
        for grant in asked {
            let mut kept = grant.clone();
            kept.resources.retain(|resource| {
                let why = self.forbids_all_of(&grant.verb, resource);
                cuts.extend(why.map(|why| Cut::new(grant.on(vec![resource.clone()]), why)));
                why.is_none()
            });
            if let Ceiling::Only(ceiling) = &self.ceiling {
                let (within, lost) = ceiling.cut(&kept);
                kept = within;
                cuts.extend(lost);
            }
            grants.push(kept);
        }
        keep_limits_whole(asked, &mut grants, &mut cuts);
        grants.retain(|grant| !grant.resources.is_empty());
        (grants, cuts)
    }

    /// Whether the ceiling leaves room for some call of this tool.
    pub fn could_allow_tool(&self, server: &Server, tool: &str) -> bool {
        let Ceiling::Only(ceiling) = &self.ceiling else {
            return true;
        };
        let Some(tool) = server.profile.tools.get(tool) else {
            let resource = Resource::literal("tool", &format!("{}/{tool}", server.name));
            return resource.is_ok_and(|resource| ceiling.covers(&Verb::Call, &resource));
        };
        let has_room = |rule: &crate::EffectRule| {
            let kind = rule.resource.kind();
            let of_kind = |r: &Resource| r.kind() == kind || (r.is_url() && kind == "url");
            ceiling
                .grants()
                .any(|g| g.verb.covers(&rule.verb) && g.resources.iter().any(of_kind))
        };
        (tool.parsed_kinds().next().is_some() || tool.effects.iter().any(has_room))
            && tool.effects.iter().all(|r| r.is_optional() || has_room(r))
    }

    /// Whether some manifest could hold this effect.
    pub fn could_allow(&self, verb: &Verb, resource: &Resource) -> bool {
        self.forbids_all_of(verb, resource).is_none()
            && match &self.ceiling {
                Ceiling::Any => true,
                Ceiling::Only(ceiling) => ceiling.covers(verb, resource),
            }
    }

    fn forbids_all_of(&self, verb: &Verb, resource: &Resource) -> Option<&'static str> {
        let class = self.vocabulary.class(verb, resource);
        let mut applying = self
            .forbidden
            .containing(resource, |why| why.applies_to(verb, class));
        applying.find_map(|(_, why)| match why {
            Prohibition::Never(_) => Some("the policy says never"),
            Prohibition::State => Some("Bailiwick's own state is out of reach"),
            Prohibition::Protected => Some("no grant can change a policy file"),
            Prohibition::MustBeNamed => None,
        })
    }
}

/// Where a cut took part of a limited grant away, a wider grant must not take its place there.
pub(crate) fn keep_limits_whole(asked: &[Grant], kept: &mut [Grant], cuts: &mut Vec<Cut>) {
    let limited = asked
        .iter()
        .zip(&*kept)
        .filter(|(asked, kept)| asked.limits.restricts() && asked.resources != kept.resources);
    let limited: Vec<(&Grant, Grant)> =
        limited.map(|(asked, kept)| (asked, kept.clone())).collect();
    for (asked, left) in &limited {
        for other in kept
            .iter_mut()
            .filter(|other| other.verb.covers(&asked.verb))
        {
            let exposes = |wide: &Resource| {
                asked.resources.iter().any(|narrow| {
                    let still_limited =
                        |both: Resource| left.resources.iter().any(|r| r.contains(&both));
                    wide.overlaps(narrow)
                        && !narrow.contains(wide)
                        && !wide.intersection(narrow).is_some_and(still_limited)
                })
            };
            let exposing: Vec<_> = other
                .resources
                .extract_if(.., |wide| exposes(wide))
                .collect();
            if !exposing.is_empty() {
                let why = "overlaps a limited grant that cannot be narrowed to the ceiling";
                cuts.push(Cut::new(other.on(exposing), why));
            }
        }
    }
}
