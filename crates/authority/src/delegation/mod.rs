//! Making child runs, at a launcher's request or at an agent's.

mod handback;

use bailiwick_core::{Ancestors, Cut, Delegation, Grant, Held, Lifetime, Maker, Manifest};
use bailiwick_core::{Origin, Returns, Usage, Verified, ancestor_counter};
use bailiwick_store::{Run, StoreError};

pub use self::handback::Collected;
use crate::home::new_id;
use crate::{Authority, Error, Home, Proposal, Started, now};

/// How many ancestors a run may have.
pub const MAX_DEPTH: usize = 8;
const MAX_CLAIM_CHARS: usize = 2000;

/// A live run that is about to get a child.
#[derive(Clone, Debug)]
pub(crate) struct Parent {
    manifest: Verified,
    /// What the child's manifest is to say.
    pub(crate) delegation: Delegation,
    /// The child's, and so this run first.
    ancestors: Ancestors,
    usage: Usage,
}

impl Parent {
    fn cut(&self, grants: &[Grant]) -> (Vec<Grant>, Vec<Cut>) {
        self.ancestors.cut(grants, &self.usage, now())
    }

    /// Gives a manifest its parent's identity and parameters, and no longer a life.
    pub(crate) fn adopt(&self, child: &mut Manifest) {
        child.tenant.clone_from(&self.manifest.tenant);
        child.user.clone_from(&self.manifest.user);
        // They say where a class may go, so other values would let it go further.
        child.params.clone_from(&self.manifest.params);
        child.delegation = Some(self.delegation.clone());
        child.expires = child.expires.min(self.manifest.expires);
        for held in &mut child.grants {
            held.expires = child.expires;
        }
    }

    /// The review's line. Nearly every child ends with its parent, so that counts as no cut.
    pub(crate) fn describe(&self, ttl: Lifetime) -> String {
        let mut line = format!("run {}, whose limits also apply", self.manifest.run);
        if self.ends_within(ttl) {
            line.push_str(&format!(" and which ends in less than {ttl}"));
        }
        if let Maker::Launcher { returns } = &self.delegation.made_by {
            line.push_str(&format!("; it is handed back: {returns}"));
        }
        line
    }

    fn ends_within(&self, ttl: Lifetime) -> bool {
        self.manifest.expires < now() + ttl.millis()
    }
}

impl Authority {
    /// Makes a proposal one for a child of the run that `prefix` names, cut to what that run has.
    pub fn place_under(
        &self,
        proposal: &mut Proposal,
        prefix: &str,
        returns: Returns,
    ) -> Result<(), Error> {
        let run = self.home.find_run(Some(prefix))?;
        let parent = self.parent(&run, Maker::Launcher { returns })?;
        let (grants, cuts) = parent.cut(&proposal.plan.grants);
        proposal.plan.grants = grants;
        proposal.cuts.extend(cuts);
        proposal.parent = Some(parent);
        Ok(())
    }

    /// Starts a child for an agent. Nobody is asked, so anything beyond its parent is refused.
    pub fn delegate(
        &self,
        run: &str,
        grants: &[Grant],
        ttl: Option<Lifetime>,
        claim: &str,
    ) -> Result<Started, Error> {
        let run = self.home.find_run(Some(run))?;
        let claim = claim.chars().take(MAX_CLAIM_CHARS).collect();
        let parent = self.parent(&run, Maker::Agent { claim })?;
        let (grants, mut cuts) = self.config.policy.cut_grants(grants);
        cuts.extend(parent.cut(&grants).1);
        if let Some(cut) = self.config.cut_lines(&cuts).into_iter().next() {
            let what = cut.what.unwrap_or_default();
            return Err(Error::NotDelegated(format!("{what}: {}", cut.why)));
        }
        if ttl.is_some_and(|ttl| parent.ends_within(ttl)) {
            return Err(Error::NotDelegated("it would outlive its parent".into()));
        }
        let issued = now();
        let expires = ttl.map_or(run.expires, |ttl| issued + ttl.millis());
        let held = |(id, grant)| Held {
            id,
            origin: Origin::Delegated,
            expires,
            counts_as: None,
            grant,
        };
        // It keeps the parent's intent, since approvers read that as the user's own words. It has
        // no process of its own, so the kernel holds nothing for it.
        let mut child = Manifest {
            run: new_id()?,
            approver: format!("run {} (delegation)", run.id),
            policy: self.config.policy.digest,
            parent: None,
            direct: Vec::new(),
            issued,
            expires,
            grants: (1..).zip(grants).map(held).collect(),
            ..Manifest::clone(&parent.manifest)
        };
        parent.adopt(&mut child);
        self.begin(&child, &run.gateway, None, None)
    }

    /// What the policy and a run's ancestors leave of the grants that it asks for.
    pub(crate) fn cut_for(
        &self,
        run: &Run,
        manifest: &Manifest,
        asked: &[Grant],
    ) -> Result<(Vec<Grant>, Vec<Cut>), Error> {
        let (grants, mut cuts) = self.config.policy.cut_grants(asked);
        // A raised limit counts what the run has spent already, so it is held to the whole limit.
        let unspent = Usage::default();
        let (grants, lost) = match run.family.parent {
            Some(_) => self.home.ancestors(manifest)?.cut(&grants, &unspent, now()),
            None => (grants, Vec::new()),
        };
        cuts.extend(lost);
        Ok((grants, cuts))
    }

    fn parent(&self, run: &Run, made_by: Maker) -> Result<Parent, Error> {
        let manifest = self.home.manifest(run)?;
        let mut ancestors = self.home.ancestors(&manifest)?;
        ancestors.0.insert(0, manifest.clone());
        let why = match () {
            () if run.ended.is_some() || now() >= run.expires => Some("has ended".to_owned()),
            () if run.config != self.config.path => {
                Some("belongs to another configuration".to_owned())
            }
            () if ancestors.0.len() > MAX_DEPTH => {
                Some(format!("is {MAX_DEPTH} delegations deep already"))
            }
            () => None,
        };
        if let Some(why) = why {
            return Err(Error::NotDelegated(format!("run {} {why}", run.id)));
        }
        let own = run
            .usage
            .iter()
            .map(|(name, used)| (ancestor_counter(&run.id, name), *used));
        Ok(Parent {
            delegation: Delegation {
                run: run.id.clone(),
                manifest: manifest.digest(),
                made_by,
                guarded: ancestors.guarded_files(),
            },
            usage: own.chain(usage_of(run)).collect(),
            manifest,
            ancestors,
        })
    }
}

impl Home {
    /// Follows the signed links to the root, verifying each manifest once.
    pub(crate) fn ancestors(&self, child: &Manifest) -> Result<Ancestors, Error> {
        let mut ancestors = Ancestors::default();
        let mut next = child.delegation.clone();
        while let Some(link) = next {
            let damaged = || StoreError::Damaged(format!("run {} lacks a manifest", link.run));
            let stored = self.store.manifests(&link.run)?;
            let stored = stored.iter().find(|it| it.digest == link.manifest);
            let envelope = &stored.ok_or_else(damaged)?.envelope;
            let manifest = self.keys.verify(envelope)?;
            if manifest.digest() != link.manifest {
                return Err(damaged().into());
            }
            next = manifest.delegation.clone();
            ancestors.0.push(manifest);
        }
        Ok(ancestors)
    }
}

/// The counters that a run's calls draw on: its own, and its ancestors'.
pub fn usage_of(run: &Run) -> Usage {
    let above = run.family.usage_above.iter();
    let above = above.map(|(owner, name, used)| (ancestor_counter(owner, name), *used));
    run.usage.iter().cloned().chain(above).collect()
}
