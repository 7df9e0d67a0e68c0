//! Child runs: what ties one to its parent, and the layers that its ancestors put over it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::policy::keep_limits_whole;
use crate::{Amount, Charge, Cut, Digest, Effect, Grant, Held, Manifest, Origin, Resource};
use crate::{Returns, Rules, Usage, Verified, Vocabulary};

/// What a child's manifest says of its parent.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Delegation {
    pub run: String,
    /// The parent's manifest at the time. A later one gives the child nothing.
    pub manifest: Digest,
    pub made_by: Maker,
    /// The files on which an ancestor has limits, which only the gateway can enforce.
    pub guarded: Vec<Resource>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Maker {
    /// The parent holds the child's token, so the two share a label. Nothing vouches for `claim`.
    Agent { claim: String },
    /// The child has its own label, and hands back one value.
    Launcher { returns: Returns },
}

/// A run's ancestors, parent first, each as it was when it delegated.
#[derive(Clone, Debug, Default)]
pub struct Ancestors(pub Vec<Verified>);

/// The name under which a child's [`Usage`] holds an ancestor's counter.
pub fn ancestor_counter(run: &str, counter: &str) -> String {
    format!("@{run} {counter}")
}

impl Charge {
    /// The ancestor that owns the counter, if one does, and the counter's name there.
    pub fn owner(&self) -> Option<(&str, &str)> {
        self.counter.strip_prefix('@')?.split_once(' ')
    }
}

impl Manifest {
    /// The shape of the value that this run hands back, if it hands one back.
    pub fn returns(&self) -> Option<&Returns> {
        match &self.delegation.as_ref()?.made_by {
            Maker::Launcher { returns } => Some(returns),
            Maker::Agent { .. } => None,
        }
    }

    /// What the agent that made this run said it is for, if it said anything.
    pub fn claim(&self) -> Option<&str> {
        match &self.delegation.as_ref()?.made_by {
            Maker::Agent { claim } if !claim.is_empty() => Some(claim),
            _ => None,
        }
    }

    /// The part of a grant that the kernel could hold without dropping an ancestor's limits.
    pub(crate) fn unguarded(&self, grant: &Grant) -> Grant {
        let mut left = grant.clone();
        if let Some(delegation) = self
            .delegation
            .as_ref()
            .filter(|_| !grant.limits.restricts())
        {
            let is_guarded = |own: &Resource| delegation.guarded.iter().any(|r| r.overlaps(own));
            left.resources.retain(|own| !is_guarded(own));
        }
        left
    }

    pub(crate) fn named_hosts(&self) -> BTreeSet<String> {
        let resources = self.grants.iter().flat_map(|held| &held.grant.resources);
        resources.filter_map(Resource::host).collect()
    }
}

impl Ancestors {
    /// The part of `asked` that lies within what every ancestor has left, and what it lost.
    pub fn cut(&self, asked: &[Grant], usage: &Usage, now: u64) -> (Vec<Grant>, Vec<Cut>) {
        let (mut grants, mut cuts) = (asked.to_vec(), Vec::new());
        for ancestor in &self.0 {
            let live = ancestor.grants.iter().filter(|held| now < held.expires);
            let rules = Rules::new(live.map(|held| left_of(held, ancestor, usage)).collect());
            for grant in &mut grants {
                let (kept, lost) = rules.cut_for_child(grant);
                *grant = kept;
                cuts.extend(lost);
            }
        }
        keep_limits_whole(asked, &mut grants, &mut cuts);
        grants.retain(|grant| !grant.resources.is_empty());
        for cut in &mut cuts {
            cut.why = cut.why.replace("the ceiling", "the parent run");
        }
        (grants, cuts)
    }

    /// The files whose use some ancestor limits, in number, kind or time.
    pub fn guarded_files(&self) -> Vec<Resource> {
        let limited = self.0.iter().flat_map(|ancestor| {
            let is_limited =
                |held: &&Held| held.grant.limits.restricts() || held.expires < ancestor.expires;
            ancestor.grants.iter().filter(is_limited)
        });
        let resources = limited.flat_map(|held| &held.grant.resources);
        resources.filter(|r| r.kind() == "file").cloned().collect()
    }

    /// Each ancestor's grants, as rules that a call of `child` must also pass.
    pub(crate) fn layers(&self, child: &Manifest) -> Vec<Rules> {
        let layer = |ancestor: &Verified| {
            // An unconfined run holds no model grants only because it needs none.
            let is_implied = |held: &&Held| ancestor.advisory && held.origin == Origin::Model;
            let models = child.grants.iter().filter(is_implied);
            Rules::inherited(&ancestor.run, ancestor.grants.iter().chain(models))
        };
        self.0.iter().map(layer).collect()
    }
}

impl Rules {
    /// Whether no rule that governs the effect fixes its party.
    pub(crate) fn leaves_open(&self, effect: &Effect, vocabulary: &Vocabulary) -> bool {
        let governing = self.narrowest(&effect.verb, &effect.resource);
        !governing
            .iter()
            .any(|entry| entry.pattern.names_its_party(vocabulary))
    }

    /// A child can be handed to the kernel, so it also loses what only naming would open.
    fn cut_for_child(&self, grant: &Grant) -> (Grant, Vec<Cut>) {
        let (mut kept, mut cuts) = self.cut(grant);
        let unnamed = kept
            .resources
            .extract_if(.., |r| !self.reaches(&grant.verb, r));
        cuts.extend(
            unnamed.map(|r| Cut::new(grant.on(vec![r]), "the parent run does not name it")),
        );
        if kept.limits.direct && !self.limits_on(&kept).all(|limits| limits.direct) {
            kept.limits.direct = false;
            cuts.push(Cut::new(
                grant.clone(),
                "the parent run does not allow `direct`",
            ));
        }
        (kept, cuts)
    }
}

/// An ancestor's grant, with its counts and budgets lowered by what has been spent.
fn left_of(held: &Held, ancestor: &Manifest, usage: &Usage) -> Grant {
    let prefix = ancestor_counter(&ancestor.run, &held.counter_name());
    let left = |limit: Amount, counter: &str| {
        let used = usage.get(&format!("{prefix}.{counter}")).copied();
        let left = limit.checked_sub(used.unwrap_or_default());
        left.unwrap_or_default().max(Amount::ZERO)
    };
    let mut grant = held.grant.clone();
    if let Some(most) = &mut grant.limits.max_calls {
        *most = left((*most).into(), "calls")
            .to_string()
            .parse()
            .unwrap_or(0);
    }
    for (argument, most) in &mut grant.limits.budget {
        *most = left(*most, &format!("budget.{argument}"));
    }
    grant
}
