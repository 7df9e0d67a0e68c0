//! From a call to a recorded verdict.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use bailiwick_authority::{Disk, now};
use bailiwick_core::{Call, Decision, Denial, Digest, Facts, Permit, Resource};
use bailiwick_mcp::trace::TraceParent;
use bailiwick_store::{
    self as record, ApprovalState, Commit, CommitError, Event, Inherited, Move, Record, StoreError,
    Verdict,
};

use crate::Gateway;
use crate::cleared::{Cleared, charges};
use crate::confirm::{Exact, answer_to_repeat};
use crate::refusal::Refusal;
use crate::run::{Run, Standing};

/// How often a call is decided again while its run keeps changing under it.
const ATTEMPTS: usize = 64;

/// What the record says about a request, besides its effects.
#[derive(Clone, Copy, Default)]
pub(crate) struct Subject<'s> {
    pub(crate) method: &'s str,
    pub(crate) server: Option<&'s str>,
    pub(crate) tool: Option<&'s str>,
    pub(crate) tool_digest: Option<Digest>,
    pub(crate) server_version: Option<&'s str>,
    pub(crate) arguments: Option<Digest>,
    /// These two are for telemetry alone.
    pub(crate) is_web: bool,
    pub(crate) parent: Option<TraceParent>,
}

/// Why a call did not get its permit.
pub(crate) enum Stopped<'a> {
    /// The facts moved, so it is to be decided again.
    Stale(Call<'a>),
    Refused(Refusal),
}

impl Gateway {
    /// Decides a call and commits its record. If the facts moved meanwhile, decides it again.
    pub(crate) async fn clear<'a>(
        &'a self,
        run: &'a Run,
        subject: &Subject<'_>,
        mut call: Call<'a>,
        exact: &impl Exact,
    ) -> Result<Cleared<'a>, Refusal> {
        let began = Instant::now();
        for attempt in 0..ATTEMPTS {
            let standing = run.standing();
            call = match self
                .permit(run, &standing, subject, call, exact, attempt > 0)
                .await
            {
                Ok(permit) => match self.commit(run, &standing, subject, &permit).await {
                    Ok(decision) => {
                        let watch = self.telemetry.allowed(run, subject, decision, began);
                        return Ok(Cleared::committed(permit, self, run, decision, watch));
                    }
                    Err(CommitError::Stale) => permit.withdraw(),
                    Err(CommitError::Store(error)) => return Err(Refusal::unrecorded(error)),
                },
                Err(Stopped::Stale(call)) => call,
                Err(Stopped::Refused(refusal)) => return Err(refusal),
            };
            run.refresh(&self.authority)?;
        }
        Err(Refusal::unrecorded("the run keeps changing"))
    }

    async fn permit<'a>(
        &self,
        run: &Run,
        standing: &Standing,
        subject: &Subject<'_>,
        call: Call<'a>,
        exact: &impl Exact,
        is_fresh: bool,
    ) -> Result<Permit<'a>, Stopped<'a>> {
        let earlier = self.earlier_action(run, standing, subject, &call, exact);
        let earlier = earlier.map_err(|error| Stopped::Refused(error.into()))?;
        let facts = Facts {
            now: now(),
            usage: &standing.usage,
            created: &standing.created,
            label: &standing.label,
            files: &Disk,
        };
        let disabled =
            standing.disables(|| self.authority.config.call_names(subject.server, &call));
        let (call, refusal) = match disabled
            .or_else(|| earlier.as_deref().and_then(answer_to_repeat))
        {
            _ if run.is_over() => (call, Denial::RunOver.into()),
            // A replay commits nothing, so only fresh facts show that it may still be given.
            Some(_) if !is_fresh => return Err(Stopped::Stale(call)),
            Some(refusal) if refusal.verdict() == Verdict::Replay => {
                let inherited = self.inherit(run, call.reads()).await;
                (call, inherited.err().unwrap_or(refusal))
            }
            Some(refusal) => (call, refusal),
            None => match standing.scope.decide(call, &facts) {
                Decision::Allow(permit) => return self.without_asking(permit, earlier),
                // Only fresh facts can refuse or ask: the run may have been widened or refunded.
                Decision::Ask(held) if !is_fresh => return Err(Stopped::Stale(held.withdraw())),
                Decision::Deny(call, _) if !is_fresh => return Err(Stopped::Stale(call)),
                Decision::Ask(held) => {
                    return Box::pin(self.confirm(run, subject, held, earlier, exact)).await;
                }
                Decision::Deny(call, denial) if self.widens_for(run, &denial) => {
                    return Err(Stopped::Stale(call));
                }
                Decision::Deny(call, denial) => (call, denial.into()),
            },
        };
        Err(Stopped::Refused(
            Box::pin(self.refuse(run, subject, Some(&call), refusal)).await,
        ))
    }

    async fn commit(
        &self,
        run: &Run,
        standing: &Standing,
        subject: &Subject<'_>,
        permit: &Permit<'_>,
    ) -> Result<u64, CommitError> {
        let (home, time) = (&self.authority.home, now());
        let approval = permit.terms().approval.as_deref();
        let effects = self.effects(permit.call(), &permit.terms().grants);
        let decision = record::Decision {
            approval: approval.map(Cow::from),
            ..self.decision(standing, subject, effects)
        };
        let flow = &permit.terms().flow;
        let is_raised = !flow.raise.is_empty();
        let commit = Commit {
            run: Arc::clone(&run.id),
            revision: standing.revision,
            record: &Record {
                time,
                event: Event::Decision(decision),
            },
            charges: charges(run, permit),
            flow: (is_raised || !flow.writes.is_empty()).then(|| flow.clone()),
            durable: !permit.call().only_reads(),
        };
        let decision = match approval {
            None => home.store.commit(commit).await?,
            Some(id) => {
                let by = home
                    .dispatcher()
                    .map_err(|error| StoreError::Failed(error.to_string()))?;
                home.store.dispatch(
                    commit,
                    Move::new(
                        id,
                        ApprovalState::Approved,
                        ApprovalState::Dispatched,
                        by,
                        time,
                    ),
                )?
            }
        };
        if is_raised && let Err(error) = run.refresh(&self.authority) {
            log::warn!("cannot follow the store: {error}");
        }
        Ok(decision)
    }

    /// Gives a run the labels that what it has read inherited. It must come after the read has
    /// returned, and before the result is released.
    pub(crate) async fn inherit(
        &self,
        run: &Run,
        reads: Vec<Resource>,
    ) -> Result<Vec<Inherited>, Refusal> {
        if reads.is_empty() {
            return Ok(Vec::new());
        }
        let inherited = self
            .authority
            .home
            .store
            .inherit(Arc::clone(&run.id), reads, now())
            .await;
        inherited.map_err(|cause| {
            log::error!("a result was withheld because its label cannot be recorded: {cause}");
            let reason = format!("The result was withheld, because its label cannot be recorded: {cause}. Try again shortly.");
            Refusal::new(bailiwick_core::Control::Access, "unrecorded", reason)
        })
    }

    /// Records a refusal, and waits until an operator's `why` would find it.
    pub(crate) async fn refuse(
        &self,
        run: &Run,
        subject: &Subject<'_>,
        call: Option<&Call<'_>>,
        refusal: Refusal,
    ) -> Refusal {
        self.note_refusal(run, subject, call, &refusal);
        self.authority.home.store.flush().await;
        refusal
    }

    pub(crate) fn note_refusal(
        &self,
        run: &Run,
        subject: &Subject<'_>,
        call: Option<&Call<'_>>,
        refusal: &Refusal,
    ) {
        self.telemetry.refused(run, subject, refusal);
        let effects = call.map(|call| self.effects(call, &[])).unwrap_or_default();
        let needs = (!refusal.needs.is_empty()).then(|| serde_json::to_string(&refusal.needs).ok());
        let decision = record::Decision {
            verdict: refusal.verdict(),
            approval: refusal.approval.as_deref().map(Cow::from),
            control: Some(refusal.control.as_str().into()),
            cause: Some(refusal.cause.into()),
            reason: Some(self.secrets.scrub(refusal.reason.as_str().into())),
            needs: needs
                .flatten()
                .map(|needs| self.secrets.scrub(needs.into())),
            ..self.decision(&run.standing(), subject, effects)
        };
        let record = Record {
            time: now(),
            event: Event::Decision(decision),
        };
        self.authority
            .home
            .store
            .append(Arc::clone(&run.id), &record, Vec::new());
    }

    fn decision<'s>(
        &self,
        standing: &Standing,
        subject: &Subject<'s>,
        effects: Vec<record::Effect<'s>>,
    ) -> record::Decision<'s> {
        // The agent chooses these names, so it must not be able to fill the record with them.
        let bounded = |name: &'s str| {
            self.secrets.scrub(
                name.get(..name.floor_char_boundary(256))
                    .unwrap_or_default()
                    .into(),
            )
        };
        record::Decision {
            manifest: standing.scope.manifest().digest(),
            policy: self.authority.config.policy.digest,
            method: bounded(subject.method),
            server: subject.server.map(Cow::from),
            tool: subject.tool.map(bounded),
            tool_digest: subject.tool_digest,
            server_version: subject.server_version.map(bounded),
            arguments: subject.arguments,
            effects,
            verdict: Verdict::Allow,
            control: None,
            cause: None,
            reason: None,
            needs: None,
            approval: None,
        }
    }

    fn effects<'c>(&self, call: &'c Call<'_>, grants: &[(usize, u32)]) -> Vec<record::Effect<'c>> {
        let mut grants = grants.iter().peekable();
        let effects = call
            .effects()
            .iter()
            .enumerate()
            .map(|(position, effect)| record::Effect {
                verb: effect.verb.as_str().into(),
                resource: self.secrets.scrub(effect.resource.to_string().into()),
                grants: std::iter::from_fn(|| Some(grants.next_if(|(of, _)| *of == position)?.1))
                    .collect(),
            });
        effects.collect()
    }
}
