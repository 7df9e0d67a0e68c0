//! Widening a run, by a person or by `auto_expand`.

use std::collections::{BTreeMap, BTreeSet};

use bailiwick_core::{Addition, Class, Digest, Grant, Lifetime, Manifest, Origin, Template, Verb};
use bailiwick_planner::resolve_grant;
use bailiwick_store::{Approval, ApprovalKind, ApprovalState, Move, Run, StoreError};
use serde::{Deserialize, Serialize};

use super::Background;
use crate::authorize::authorized;
use crate::review::{CutLine, Line};
use crate::{Authority, Error, Home, Source, now};

const MAX_REQUEST_BYTES: usize = 16 << 10;
const MAX_RESOURCES: usize = 32;
const MAX_CLAIM_CHARS: usize = 2000;
/// Each expansion is a whole new manifest, so a run's reads are soon covered by their rule instead.
const SINGLE_READS: usize = 16;
const MAX_EXPANSIONS: usize = 500;

/// A change to a run's manifest, as its approver sees it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expansion {
    pub additions: Vec<Addition>,
    pub lines: Vec<Line>,
    /// The limited grants that these would take the place of, in whole or in part.
    pub overrides: Vec<String>,
    pub cut: Vec<CutLine>,
    /// How long the new grants last, if less than the run.
    pub lifetime: Option<String>,
    /// The agent's own file access widens only when it is launched again.
    pub needs_relaunch: bool,
    /// The agent's stated reason. Nothing vouches for it.
    pub claim: String,
    /// Disabling any of these names voids it.
    pub relies_on: Vec<String>,
    pub background: Background,
}

/// What came of asking.
#[derive(Debug)]
pub enum Expanded {
    /// The run holds it already.
    Held,
    /// `auto_expand` answered in place of a person.
    Granted { needs_relaunch: bool },
    /// A person was asked, now or earlier.
    Asked {
        approval: Box<Approval>,
        is_new: bool,
    },
    /// The policy leaves nothing of it.
    Cut(Vec<CutLine>),
}

impl Authority {
    /// Reads the grants in an agent's request.
    pub fn read_grants(&self, json: &str) -> Result<Vec<Grant>, Error> {
        let too_large = || {
            Error::BadRequest(format!(
                "ask for between 1 and {MAX_RESOURCES} resources at a time"
            ))
        };
        let source = Source::new(
            "grants",
            (json.len() <= MAX_REQUEST_BYTES)
                .then_some(json)
                .ok_or_else(too_large)?,
        );
        let written: Vec<Grant<Template>> = source
            .parse()
            .map_err(|error| Error::BadRequest(error.into_message()))?;
        if !(1..=MAX_RESOURCES).contains(&written.iter().map(|grant| grant.resources.len()).sum()) {
            return Err(too_large());
        }
        let resolve = |grant| match resolve_grant(grant, &BTreeMap::new(), &self.config.context()) {
            // `from` is shown as the user's own words.
            Ok(grant) => Ok(Grant {
                from: None,
                ..grant
            }),
            Err(mistake) => Err(Error::BadRequest(mistake.message)),
        };
        written.iter().map(resolve).collect()
    }

    /// Asks for more on a run's behalf.
    pub fn request_access(
        &self,
        run: &str,
        asked: &[Addition],
        ttl: Option<Lifetime>,
        claim: &str,
    ) -> Result<Expanded, Error> {
        let run = self.home.find_run(Some(run))?;
        let manifest = self.home.manifest(&run)?;
        let (mut additions, mut cuts) = (Vec::new(), Vec::new());
        for addition in asked {
            let (left, lost) =
                self.cut_for(&run, &manifest, std::slice::from_ref(&addition.grant))?;
            additions.extend(left.into_iter().map(|grant| Addition {
                grant,
                ttl,
                ..addition.clone()
            }));
            cuts.extend(lost);
        }
        let cut = self.config.cut_lines(&cuts);
        if additions.is_empty() {
            return Ok(Expanded::Cut(cut));
        }
        if cut.is_empty()
            && additions
                .iter()
                .all(|addition| manifest.holds_exactly(&addition.grant, now()))
        {
            return Ok(Expanded::Held);
        }
        let key = request_key(&additions)?;
        let earlier = self.home.store.latest_approval(&run.id, key, now())?;
        if let Some(approval) =
            earlier.filter(|it| matches!(it.state, ApprovalState::Pending | ApprovalState::Denied))
        {
            return Ok(Expanded::Asked {
                approval: Box::new(approval),
                is_new: false,
            });
        }
        let grants: Vec<Grant> = additions
            .iter()
            .map(|addition| addition.grant.clone())
            .collect();
        let needs_relaunch =
            !manifest.advisory && ttl.is_none() && !self.config.direct(&grants).is_empty();
        if cut.is_empty() && self.expands_by_policy(&run, &manifest, &additions)? {
            return Ok(Expanded::Granted { needs_relaunch });
        }
        let overridden = manifest.limited_grants_under(&grants);
        let expansion = Expansion {
            relies_on: self.config.addition_names(&additions),
            lines: self.config.plain_lines(&run.intent, &grants),
            overrides: overridden
                .map(|grant| self.config.describe(grant))
                .collect(),
            additions,
            cut,
            lifetime: ttl.map(|ttl| ttl.to_string()),
            needs_relaunch,
            claim: claim.chars().take(MAX_CLAIM_CHARS).collect(),
            background: Background::of(&run),
        };
        let expires = now() + self.config.approval_ttl.millis();
        let approval = self
            .home
            .ask(&run, ApprovalKind::Expansion, key, &expansion, expires)?;
        Ok(Expanded::Asked {
            approval: Box::new(approval),
            is_new: true,
        })
    }

    /// Grants plain reads that lie inside `auto_expand`, which need no asking.
    pub fn expand_for_reads(&self, run: &str, needs: &[Grant]) -> Result<bool, Error> {
        let rules = &self.config.auto_expand;
        let is_read = |grant: &Grant| {
            matches!(grant.verb, Verb::Read | Verb::List)
                && !grant
                    .resources
                    .iter()
                    .any(|r| r.is_url() || self.config.policy.labels.is_confidential(r))
        };
        if !needs.iter().all(is_read) || !rules.contains(needs) {
            return Ok(false);
        }
        let run = self.home.find_run(Some(run))?;
        let manifest = self.home.manifest(&run)?;
        if needs.iter().all(|need| manifest.holds_exactly(need, now())) {
            return Ok(true);
        }
        let additions =
            |grants: Vec<Grant>| grants.into_iter().map(Addition::from).collect::<Vec<_>>();
        if manifest.expansions().count() >= SINGLE_READS {
            let rule_of = |need: &Grant| {
                let patterns = rules
                    .grants()
                    .filter(|rule| rule.verb.covers(&need.verb))
                    .flat_map(|rule| &rule.resources);
                need.on(patterns
                    .filter(|pattern| need.resources.iter().any(|r| pattern.contains(r)))
                    .cloned()
                    .collect())
            };
            let (wider, _) = self
                .config
                .policy
                .cut_grants(&needs.iter().map(rule_of).collect::<Vec<_>>());
            if !wider.is_empty()
                && wider.iter().all(is_read)
                && self.expands_by_policy(&run, &manifest, &additions(wider))?
            {
                return Ok(true);
            }
        }
        self.expands_by_policy(&run, &manifest, &additions(needs.to_vec()))
    }

    /// Signs the additions if `auto_expand` may answer for them.
    fn expands_by_policy(
        &self,
        run: &Run,
        manifest: &Manifest,
        additions: &[Addition],
    ) -> Result<bool, Error> {
        let vocabulary = &self.config.policy.vocabulary;
        let grants: Vec<Grant> = additions
            .iter()
            .map(|addition| addition.grant.clone())
            .collect();
        let is_outward = |grant: &Grant| {
            grant
                .resources
                .iter()
                .any(|r| vocabulary.class(&grant.verb, r) == Class::Outward)
        };
        // Its limits hold for all that it has granted the run, so asking twice gains nothing.
        let earlier = manifest
            .expansions()
            .filter(|held| held.origin == Origin::Policy)
            .map(|held| held.grant.clone());
        let may = self
            .config
            .auto_expand
            .contains(&earlier.chain(grants.clone()).collect::<Vec<_>>())
            && manifest.limited_grants_under(&grants).next().is_none()
            && !(run.label.is_untrusted() && grants.iter().any(is_outward))
            && manifest.expansions().count() < MAX_EXPANSIONS
            && (run.family.parent.is_none() || self.cut_for(run, manifest, &grants)?.1.is_empty());
        if may {
            let mut next =
                manifest.expanded(run.manifest_digest, additions, &Origin::Policy, now());
            next.approver = "policy (auto_expand)".to_owned();
            next.policy = self.config.policy.digest;
            self.home.sign_next(run, &next, None)?;
        }
        Ok(may)
    }
}

impl Home {
    /// Signs a person's additions, and moves their approval in the same transaction.
    pub(super) fn expand(
        &self,
        approval: &Approval,
        additions: &[Addition],
        step: Move,
    ) -> Result<(), Error> {
        loop {
            let run = self.find_run(approval.run.as_deref())?;
            let origin = Origin::Approval(approval.id.clone());
            let mut next =
                self.manifest(&run)?
                    .expanded(run.manifest_digest, additions, &origin, now());
            next.approver = format!("{} (approval {})", step.step.by, approval.id);
            match self.sign_next(&run, &next, Some(step.clone())) {
                Err(Error::Store(StoreError::RunMoved)) if run.ended.is_none() => {}
                signed => return signed,
            }
        }
    }

    /// Puts a manifest in force, provided that the run is still as `run` has it.
    pub(crate) fn sign_next(
        &self,
        run: &Run,
        next: &Manifest,
        step: Option<Move>,
    ) -> Result<(), Error> {
        let (envelope, digest) = next.sign(&self.keys.signing)?;
        let manifest = bailiwick_store::StoredManifest { digest, envelope };
        Ok(self
            .store
            .add_manifest(run, &manifest, &authorized(next, digest), step)?)
    }
}

/// What makes two requests the same. Order, grouping and lifetime do not, so a denial outlasts them.
fn request_key(additions: &[Addition]) -> Result<Digest, Error> {
    let mut parts = BTreeSet::new();
    for Addition { grant, .. } in additions {
        for resource in &grant.resources {
            parts.insert(serde_json::to_string(&grant.on(vec![resource.clone()]))?);
        }
    }
    Ok(Digest::of_joined(parts.iter().map(String::as_bytes)))
}
