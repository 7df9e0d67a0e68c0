//! What a workflow's runs did, read from the record itself and not from summaries.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use bailiwick_core::{Grant, Manifest, Origin, Replay, Resource, Scope, Verb, Verified};
use bailiwick_planner::WrittenPlan;
use bailiwick_store::{Event, Verdict};

use crate::what_if::{called, compare};
use crate::{Authority, Changed, Error};

const REFUSALS_LISTED: usize = 200;

pub(super) struct PastRun {
    id: String,
    pub(super) started: u64,
    pub(super) params: BTreeMap<String, String>,
    manifests: Vec<Verified>,
    /// The effects of its allowed calls. A denied call is what an attacker would have it learn.
    pub(super) used: Vec<(Verb, Resource)>,
}

impl PastRun {
    /// Whether the agent could use some of `pattern` without the gateway seeing.
    pub(super) fn reached_directly(&self, verb: &Verb, pattern: &Resource) -> bool {
        let mut direct = self.manifests.iter().flat_map(|manifest| &manifest.direct);
        direct.any(|it| {
            (it.verb.covers(verb) || verb.covers(&it.verb))
                && it.resources.iter().any(|it| it.overlaps(pattern))
        })
    }
}

impl Authority {
    /// The runs whose parameters still fit the workflow.
    pub(super) fn past_runs(&self, name: &str, plan: &WrittenPlan) -> Result<Vec<PastRun>, Error> {
        let (mut past, context) = (Vec::new(), self.config.context());
        let runs = self.home.store.history(Some(name), 0)?;
        for run in runs
            .into_iter()
            .filter(|run| run.config == self.config.path)
        {
            let manifests = self.home.manifests_of(&run.id)?;
            let params = manifests.first().map(|first| first.params.clone());
            let Some(params) = params.filter(|it| plan.resolve(it, &context).is_ok()) else {
                continue;
            };
            let mut effects = BTreeSet::new();
            self.home.store.each_record(&run.id, |_, record| {
                if let Event::Decision(decision) = record.event
                    && decision.verdict == Verdict::Allow
                    && decision.method != "probe"
                {
                    let granted = decision
                        .effects
                        .into_iter()
                        .filter(|it| !it.grants.is_empty());
                    effects.extend(granted.map(|it| (it.verb, it.resource)));
                }
                ControlFlow::Continue(())
            })?;
            let used = effects
                .iter()
                .filter_map(|(verb, resource)| verb.parse().ok().zip(resource.parse().ok()));
            past.push(PastRun {
                id: run.id,
                started: run.started,
                params,
                manifests,
                used: used.collect(),
            });
        }
        Ok(past)
    }

    /// The recorded calls that `old` lets through and `new` does not: how many, and the first.
    pub(super) fn newly_refused(
        &self,
        past: &[PastRun],
        old: &WrittenPlan,
        new: &WrittenPlan,
    ) -> Result<(usize, Vec<Changed>), Error> {
        let (mut count, mut listed) = (0, Vec::new());
        for run in past {
            let scopes = self.scopes(run, old)?.into_iter();
            let mut scopes = scopes.zip(self.scopes(run, new)?);
            let (mut under_old, mut under_new, mut current) =
                (Replay::default(), Replay::default(), None);
            self.home.store.each_record(&run.id, |seq, record| {
                match (record.event, &current) {
                    (Event::Authorized(_), _) => current = scopes.next(),
                    (Event::Decision(decision), Some((old, new)))
                        if decision.verdict == Verdict::Allow =>
                    {
                        let refusal = |replay, scope| {
                            compare(replay, scope, &decision, record.time)
                                .filter(|(_, after)| after.starts_with("refused"))
                        };
                        if let (None, Some((before, after))) =
                            (refusal(&mut under_old, old), refusal(&mut under_new, new))
                        {
                            count += 1;
                            listed.extend((count <= REFUSALS_LISTED).then(|| Changed {
                                run: run.id.clone(),
                                record: seq,
                                called: called(&decision),
                                before: before.to_owned(),
                                after,
                            }));
                        }
                    }
                    _ => {}
                }
                ControlFlow::Continue(())
            })?;
        }
        Ok((count, listed))
    }

    /// Each of the run's manifests, as it would have been with `plan` for its workflow.
    fn scopes(&self, run: &PastRun, plan: &WrittenPlan) -> Result<Vec<Scope>, Error> {
        let resolved = plan.resolve(&run.params, &self.config.context());
        let resolved = resolved.map_err(|mistake| Error::NotSaved(mistake.message))?;
        let scope = |manifest: &Verified| {
            let bundled = manifest
                .grants
                .iter()
                .filter(|held| matches!(held.origin, Origin::Bundle(_)));
            let grants = resolved
                .grants
                .iter()
                .chain(bundled.map(|held| &held.grant));
            let grants: Vec<Grant> = grants.cloned().collect();
            self.imagined(&Manifest::clone(manifest).with_plan(&grants))
        };
        run.manifests.iter().map(scope).collect()
    }
}
