//! Decides a run's recorded calls again, from its signed manifests and their effects.

use std::sync::Arc;

use bailiwick_core::{Digest, Envelope, Manifest, Policy, PublicKey, Recomputed, Replay};
use bailiwick_core::{Resource, Scope, Verb};
use serde::Serialize;

use super::Problem;
use crate::{Decision, Event, Record, Status, Verdict};

/// A record is stamped just after its call was decided, so a grant may expire in between.
const STAMP_DELAY_MILLIS: u64 = 5_000;
/// The refusals that effects and time settle, whatever the arguments and the disk were.
const CONCLUSIVE: [&str; 5] = [
    "not_granted",
    "ceiling",
    "never",
    "grant_expired",
    "run_over",
];

/// How far the recorded verdicts were worked out again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Verdicts {
    /// Decided again, with the same result.
    pub recomputed: u64,
    /// Decisions with no effects under the run's grants, and replays of an approved action.
    pub not_recomputed: u64,
    /// Decisions that also rested on arguments, of which only a digest was kept.
    pub without_arguments: u64,
    /// Decisions that also rested on links and the contents of folders.
    pub without_disk: u64,
    /// Decisions made under a policy that is known here only by its digest.
    pub without_policy: u64,
}

struct Known {
    digest: Digest,
    envelope: Envelope,
    key: PublicKey,
}

/// The scope of the manifest and policy that the latest decision named.
struct Current {
    of: (Digest, bool),
    scope: Option<Scope>,
}

pub(super) struct Recomputer {
    run: String,
    policy: Option<Arc<Policy>>,
    manifests: Vec<Known>,
    current: Option<Current>,
    replay: Replay,
    /// A call that was not sent gets its count back, which the replay does not follow.
    had_refund: bool,
    pub(super) problem: Option<Problem>,
}

impl Recomputer {
    pub(super) fn new(run: &str, policy: Option<Arc<Policy>>) -> Recomputer {
        Recomputer {
            run: run.to_owned(),
            policy,
            manifests: Vec::new(),
            current: None,
            replay: Replay::default(),
            had_refund: false,
            problem: None,
        }
    }

    pub(super) fn add_manifest(&mut self, digest: Digest, envelope: Envelope, key: PublicKey) {
        self.manifests.push(Known {
            digest,
            envelope,
            key,
        });
    }

    pub(super) fn record(&mut self, seq: u64, record: Record<'_>, tally: &mut Verdicts) {
        match record.event {
            Event::Label(gain) => _ = self.replay.label.join(&gain),
            Event::Outcome(outcome) => self.had_refund |= outcome.status == Status::NotSent,
            Event::Decision(decision) => match self.recompute(&decision, record.time, tally) {
                Ok(true) => tally.recomputed += 1,
                Ok(false) => tally.not_recomputed += 1,
                Err(why) => {
                    let run = self.run.clone();
                    self.problem
                        .get_or_insert(Problem::WrongVerdict { run, seq, why });
                }
            },
            _ => {}
        }
    }

    /// Whether the verdict was reached again, or else how it contradicts the manifest.
    fn recompute(
        &mut self,
        decision: &Decision<'_>,
        time: u64,
        tally: &mut Verdicts,
    ) -> Result<bool, String> {
        let has_policy = self.load_scope(decision)?;
        let scope = self.current.as_ref().and_then(|it| it.scope.as_ref());
        let (Some(scope), Some(effects)) = (scope, effects(decision)) else {
            return Ok(false);
        };
        let is_on_disk = |(_, it): &(Verb, Resource)| it.root_path().is_some() || !it.is_literal();
        let rests_on_disk = effects.iter().any(is_on_disk);
        tally.without_disk += u64::from(rests_on_disk);
        tally.without_policy += u64::from(!has_policy);
        let was_sent = decision.verdict == Verdict::Allow;
        let time = time.saturating_sub(if was_sent { STAMP_DELAY_MILLIS } else { 0 });
        let cause = decision.cause.as_deref();
        match self.replay.recompute(scope, effects, time, was_sent) {
            Recomputed::Allow { rests_on_arguments } => {
                tally.without_arguments += u64::from(rests_on_arguments);
                // A refusal may be stamped with a manifest that came just after it was decided.
                let is_first =
                    self.manifests.first().map(|it| it.digest) == Some(decision.manifest);
                let is_certain = is_first && !rests_on_disk && decision.tool.is_some();
                match cause {
                    Some("not_granted") if is_certain => {
                        Err("it was refused, but is granted".into())
                    }
                    _ => Ok(was_sent),
                }
            }
            Recomputed::Ask(_) if decision.approval.is_some() => Ok(true),
            Recomputed::Ask(why) | Recomputed::Deny(why) => {
                let (_, found) = why.classify();
                let is_conclusive = CONCLUSIVE.contains(&found)
                    || found == "confirm"
                    || (found == "max_calls" && !self.had_refund);
                match was_sent {
                    true if is_conclusive => Err(format!("it was allowed, but: {why}")),
                    true => Ok(false),
                    false => Ok(cause == Some(found)),
                }
            }
        }
    }

    /// Reports whether the scope has the very policy that the decision was made under.
    fn load_scope(&mut self, decision: &Decision<'_>) -> Result<bool, String> {
        let policy = self
            .policy
            .as_ref()
            .filter(|it| it.digest == decision.policy);
        let of = (decision.manifest, policy.is_some());
        if self.current.as_ref().is_none_or(|current| current.of != of) {
            let known = self
                .manifests
                .iter()
                .find(|it| it.digest == decision.manifest);
            let known = known.ok_or("it names a manifest that the run does not have")?;
            let manifest = Manifest::verify(&known.envelope, &known.key).ok();
            let scope = manifest.and_then(|manifest| match policy {
                Some(policy) => Some(Scope::new(manifest, Arc::clone(policy))),
                None => Replay::without_policy(manifest).ok(),
            });
            self.current = Some(Current { of, scope });
        }
        Ok(policy.is_some())
    }
}

/// The effects of a call that the run's grants decided, if they were recorded whole.
fn effects(decision: &Decision<'_>) -> Option<Vec<(Verb, Resource)>> {
    if decision.effects.is_empty() || decision.verdict == Verdict::Replay {
        return None;
    }
    let parsed = decision.effects.iter().map(|effect| {
        // A server's own needs, and the gateway's own reads, are under no grant of the run.
        let is_ungoverned = decision.verdict == Verdict::Allow && effect.grants.is_empty();
        if is_ungoverned || effect.resource.contains(crate::REDACTED) {
            return None;
        }
        effect.verb.parse().ok().zip(effect.resource.parse().ok())
    });
    parsed.collect()
}
