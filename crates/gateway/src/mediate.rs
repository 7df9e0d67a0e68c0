//! From a call to a recorded verdict, and from a dispatch to a recorded outcome.

use std::borrow::Cow;
use std::sync::Arc;

use bailiwick_authority::{Disk, now};
use bailiwick_core::{Call, Control, Decision, Denial, Digest, Facts, Grant, Permit};
use bailiwick_store::{
    self as record, Charge, Commit, CommitError, Event, Record, Status, Verdict,
};

use crate::Gateway;
use crate::run::{Run, Standing};

/// How often a call is decided again while its run keeps changing under it.
const ATTEMPTS: usize = 16;

/// What the record says about a request, besides its effects.
#[derive(Clone, Copy, Default)]
pub(crate) struct Subject<'s> {
    pub(crate) method: &'s str,
    pub(crate) server: Option<&'s str>,
    pub(crate) tool: Option<&'s str>,
    pub(crate) tool_digest: Option<Digest>,
    pub(crate) server_version: Option<&'s str>,
    pub(crate) arguments: Option<Digest>,
}

/// What the agent is told about a call that was not sent.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub(crate) control: Control,
    pub(crate) cause: &'static str,
    pub(crate) reason: String,
    pub(crate) needs: Vec<Grant>,
}

/// A permit whose record is committed. Nothing else can be sent.
pub(crate) struct Cleared<'a> {
    permit: Permit<'a>,
    gateway: &'a Gateway,
    run: &'a Run,
    decision: u64,
    is_settled: bool,
}

impl Gateway {
    /// Decides a call and commits its record. If the facts moved meanwhile, decides it again.
    pub(crate) async fn clear<'a>(
        &'a self,
        run: &'a Run,
        subject: &Subject<'_>,
        mut call: Call<'a>,
    ) -> Result<Cleared<'a>, Refusal> {
        let store = &self.authority.home.store;
        for attempt in 0..ATTEMPTS {
            let (standing, time) = (run.standing(), now());
            let decision = match run.is_over() {
                true => Decision::Deny(call, Denial::RunOver),
                false => standing.scope.decide(
                    call,
                    &Facts {
                        now: time,
                        usage: &standing.usage,
                        files: &Disk,
                    },
                ),
            };
            call = match decision {
                // A refusal also stands only on fresh facts: a counter may have been refunded.
                Decision::Deny(call, _) if attempt == 0 => call,
                Decision::Deny(call, denial) => {
                    return Err(self.refuse(run, subject, Some(&call), denial.into()).await);
                }
                Decision::Allow(permit) => {
                    let effects = self.effects(permit.call(), &permit.terms().grants);
                    let event = Event::Decision(self.decision(&standing, subject, effects));
                    let commit = Commit {
                        run: Arc::clone(&run.id),
                        revision: standing.revision,
                        record: &Record { time, event },
                        charges: charges(run, &permit),
                        durable: !permit.call().only_reads(),
                    };
                    match store.commit(commit).await {
                        Ok(decision) => {
                            return Ok(Cleared {
                                permit,
                                gateway: self,
                                run,
                                decision,
                                is_settled: false,
                            });
                        }
                        Err(CommitError::Stale) => permit.withdraw(),
                        Err(CommitError::Store(error)) => return Err(Refusal::unrecorded(error)),
                    }
                }
            };
            run.refresh(&self.authority).map_err(Refusal::unrecorded)?;
        }
        Err(Refusal::unrecorded("the run keeps changing"))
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
        let effects = call.map(|call| self.effects(call, &[])).unwrap_or_default();
        let needs = (!refusal.needs.is_empty()).then(|| serde_json::to_string(&refusal.needs).ok());
        let decision = record::Decision {
            verdict: Verdict::Deny,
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

fn charges(run: &Run, permit: &Permit<'_>) -> Vec<Charge> {
    let charges = permit.terms().charges.iter().cloned();
    charges
        .map(
            |bailiwick_core::Charge {
                 counter,
                 amount,
                 limit,
             }| Charge {
                run: Arc::clone(&run.id),
                counter,
                amount,
                limit,
            },
        )
        .collect()
}

impl<'a> Cleared<'a> {
    pub(crate) fn permit(&self) -> &Permit<'a> {
        &self.permit
    }

    /// Records what became of the call. Only one that was certainly not sent is refunded.
    pub(crate) fn settle(mut self, status: Status, result: Option<Digest>) {
        self.record_outcome(status, result);
    }

    fn record_outcome(&mut self, status: Status, result: Option<Digest>) {
        self.is_settled = true;
        let outcome = record::Outcome {
            decision: self.decision,
            status,
            result,
            detail: None,
        };
        let refunds = if status == Status::NotSent {
            charges(self.run, &self.permit)
        } else {
            Vec::new()
        };
        let record = Record {
            time: now(),
            event: Event::Outcome(outcome),
        };
        self.gateway
            .authority
            .home
            .store
            .append(Arc::clone(&self.run.id), &record, refunds);
    }
}

impl Drop for Cleared<'_> {
    fn drop(&mut self) {
        if !self.is_settled {
            self.record_outcome(Status::Cancelled, None);
        }
    }
}

impl Refusal {
    pub(crate) fn new(control: Control, cause: &'static str, reason: impl Into<String>) -> Refusal {
        Refusal {
            control,
            cause,
            reason: reason.into(),
            needs: Vec::new(),
        }
    }

    fn unrecorded(cause: impl std::fmt::Display) -> Refusal {
        log::error!("a call was refused because it cannot be recorded: {cause}");
        let reason = format!(
            "The call was not sent, because it cannot be recorded: {cause}. Try again shortly."
        );
        Refusal::new(Control::Access, "unrecorded", reason)
    }
}

impl From<Denial> for Refusal {
    fn from(denial: Denial) -> Refusal {
        let (control, cause) = denial.classify();
        Refusal {
            needs: denial.needs().to_vec(),
            ..Refusal::new(control, cause, denial.to_string())
        }
    }
}
