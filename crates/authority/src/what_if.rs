//! Which recorded calls the configuration, as it now is, would decide differently.

use std::ops::ControlFlow;
use std::sync::Arc;

use bailiwick_core::{Manifest, Recomputed, Replay, Scope};
use bailiwick_store::{Decision, Event, Run, Verdict};
use serde::Serialize;

use crate::report::subject;
use crate::{Authority, Error, Task};

/// How many of the latest runs are looked through.
pub(crate) const RUNS: usize = 200;
/// The refusals that follow from effects alone, and so can be decided again.
const RECOMPUTABLE: [&str; 5] = ["not_granted", "ceiling", "never", "protected", "max_calls"];

/// A recorded call whose verdict would change.
#[derive(Clone, Debug, Serialize)]
pub struct Changed {
    pub run: String,
    pub record: u64,
    pub called: String,
    pub before: String,
    pub after: String,
}

impl Authority {
    /// Replays up to `limit` recent calls under the present policy and workflows.
    ///
    /// A profile's new effects cannot be worked out, since the arguments were not kept.
    pub fn what_if(&self, limit: usize) -> Result<Vec<Changed>, Error> {
        let (mut changed, mut left) = (Vec::new(), limit);
        for run in self
            .home
            .store
            .runs(RUNS)?
            .iter()
            .filter(|run| run.config == self.config.path)
        {
            let (mut replay, mut scope) = (Replay::default(), None);
            let mut scopes = self.present_scopes(run)?.into_iter();
            self.home.store.each_record(&run.id, |seq, record| {
                match (record.event, &scope) {
                    _ if left == 0 => return ControlFlow::Break(()),
                    (Event::Authorized(_), _) => scope = scopes.next(),
                    (Event::Label(gain), _) => _ = replay.label.join(&gain),
                    (Event::Decision(decision), Some(scope)) => {
                        left -= 1;
                        changed.extend(compare(&mut replay, scope, &decision, record.time).map(
                            |(before, after)| Changed {
                                run: run.id.clone(),
                                record: seq,
                                called: called(&decision),
                                before: before.to_owned(),
                                after,
                            },
                        ));
                    }
                    _ => {}
                }
                ControlFlow::Continue(())
            })?;
        }
        Ok(changed)
    }

    /// A scope for each of a run's manifests. A workflow's grants are those that it would now give.
    fn present_scopes(&self, run: &Run) -> Result<Vec<Scope>, Error> {
        let manifests = self.home.manifests(run)?;
        let workflow = manifests.first().and_then(|first| {
            let task = Task::Workflow {
                name: first.workflow.clone()?,
                values: first.params.clone(),
            };
            self.config.propose(&task, &first.bundles).ok()
        });
        let scope = |manifest: bailiwick_core::Verified| match &workflow {
            Some(proposal) => {
                self.imagined(&Manifest::clone(&manifest).with_plan(&proposal.plan.grants))
            }
            None => Ok(Scope::new(manifest, Arc::clone(&self.config.policy))),
        };
        manifests.into_iter().map(scope).collect()
    }

    /// A scope for a manifest that nobody approved. No gateway trusts the key that signs it.
    pub(crate) fn imagined(&self, manifest: &Manifest) -> Result<Scope, Error> {
        let key = bailiwick_core::SigningKey::from_seed(&[0; 32])?;
        let verified = Manifest::verify(&manifest.sign(&key)?.0, &key.public())?;
        Ok(Scope::new(verified, Arc::clone(&self.config.policy)))
    }
}

pub(crate) fn compare(
    replay: &mut Replay,
    scope: &Scope,
    decision: &Decision<'_>,
    time: u64,
) -> Option<(&'static str, String)> {
    let before = match (decision.verdict, decision.cause.as_deref()) {
        (Verdict::Allow, _) if decision.approval.is_some() => "asked",
        // A server's own needs, and the gateway's own reads, are under no grant of the run.
        (Verdict::Allow, _)
            if decision
                .effects
                .iter()
                .all(|effect| !effect.grants.is_empty()) =>
        {
            "allowed"
        }
        (Verdict::Deny, Some(cause)) if RECOMPUTABLE.contains(&cause) => "refused",
        _ => return None,
    };
    let effects = decision
        .effects
        .iter()
        .map(|effect| effect.verb.parse().ok().zip(effect.resource.parse().ok()));
    let effects: Vec<_> = effects
        .collect::<Option<_>>()
        .filter(|all: &Vec<_>| !all.is_empty())?;
    // What a set held at the time is not known.
    if before == "refused"
        && effects
            .iter()
            .any(|(_, set): &(_, bailiwick_core::Resource)| !set.is_literal())
    {
        return None;
    }
    let after = match replay.recompute(scope, effects, time, before != "refused") {
        Recomputed::Allow { .. } => "allowed".to_owned(),
        Recomputed::Ask(why) => format!("asked: {why}"),
        Recomputed::Deny(why) => format!("refused: {why}"),
    };
    (!after.starts_with(before)).then_some((before, after))
}

pub(crate) fn called(decision: &Decision<'_>) -> String {
    let first = decision
        .effects
        .first()
        .map(|effect| format!(" ({} {})", effect.verb, effect.resource));
    format!("{}{}", subject(decision), first.unwrap_or_default())
}
