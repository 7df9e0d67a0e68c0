//! Calls that a person must approve, and that are then sent at most once.

use bailiwick_authority::{Entry, Error, Request, now, standing};
use bailiwick_core::json::Json;
use bailiwick_core::{Call, Control, Digest, Operation, Permit, Unconfirmed};
use bailiwick_store::{Approval, ApprovalState};

use crate::Gateway;
use crate::mediate::{Stopped, Subject};
use crate::refusal::{REPLAY, Refusal};
use crate::run::{Run, Standing};

/// What an enforcement point knows of a call that an approval must bind.
pub(crate) trait Exact: Sync {
    /// The caller asks a person itself if the call needs one, so that is no refusal yet.
    const ASKS_ITSELF: bool = false;

    /// The call's content as its approver is shown it, or `None` if it cannot be bound.
    fn content(&self) -> Option<&str>;

    /// The version of the object that it touches, asked of the backend now.
    fn version(&self) -> impl Future<Output = Result<Option<String>, Refusal>> + Send;
}

/// For a call that is never held for approval.
impl Exact for () {
    fn content(&self) -> Option<&str> {
        None
    }

    async fn version(&self) -> Result<Option<String>, Refusal> {
        Ok(None)
    }
}

/// What makes two calls the same action. The order of keys does not count, since a model retypes them.
pub(crate) fn action_key(subject: &Subject<'_>, call: &Call<'_>, content: &str) -> Digest {
    let canonical = match call.operation() {
        Operation::Http { .. } => None,
        _ => Json::lenient(content).ok().map(Json::canonical),
    };
    let parts = (
        subject.method,
        subject.server,
        subject.tool,
        canonical.as_deref().unwrap_or(content),
    );
    Digest::of(serde_json::to_vec(&parts).unwrap_or_default())
}

impl Gateway {
    /// The run's latest approval of this very call, if it still counts.
    pub(crate) fn earlier_action(
        &self,
        run: &Run,
        known: &Standing,
        subject: &Subject<'_>,
        call: &Call<'_>,
        exact: &impl Exact,
    ) -> Result<Option<Box<Entry>>, Error> {
        let key = exact
            .content()
            .filter(|_| !known.actions.is_empty())
            .map(|content| action_key(subject, call, content));
        let Some(key) = key.filter(|key| known.actions.contains(key)) else {
            return Ok(None);
        };
        let latest = self
            .authority
            .home
            .store
            .latest_approval(&run.id, key, now())?;
        let entry = latest
            .filter(|approval| !approval.is_spent)
            .map(|approval| self.authority.home.entry(&approval.id));
        Ok(entry.transpose()?.map(Box::new))
    }

    /// Settles what was asked about a call that has since been allowed outright.
    #[expect(clippy::result_large_err, reason = "a permit is no smaller")]
    pub(crate) fn without_asking<'a>(
        &self,
        permit: Permit<'a>,
        earlier: Option<Box<Entry>>,
    ) -> Result<Permit<'a>, Stopped<'a>> {
        match earlier.map(|entry| entry.approval) {
            // An approver who also allowed the destination still meant this call once.
            Some(approval) if approval.state == ApprovalState::Approved => {
                Ok(permit.under(approval.id))
            }
            // Left in the inbox, it would let a person deny what has already been sent.
            Some(approval) if approval.state == ApprovalState::Pending => {
                let (home, reason) = (&self.authority.home, "the call no longer needs approval");
                match home.close(&approval, ApprovalState::Voided, reason) {
                    Ok(_) => Err(Stopped::Stale(permit.withdraw())),
                    Err(error) => Err(Stopped::Refused(error.into())),
                }
            }
            _ => Ok(permit),
        }
    }

    /// Gives the permit if a person has approved the call as things now stand, and else asks one.
    pub(crate) async fn confirm<'a, E: Exact>(
        &self,
        run: &Run,
        subject: &Subject<'_>,
        held: Unconfirmed<'a>,
        earlier: Option<Box<Entry>>,
        exact: &E,
    ) -> Result<Permit<'a>, Stopped<'a>> {
        let outcome = match exact.content() {
            Some(content) => match exact.version().await {
                Ok(version) => self
                    .approval_for(run, subject, &held, earlier, content, version)
                    .map_err(Refusal::from),
                Err(refusal) => Err(refusal),
            },
            None => Err(Refusal {
                needs_person: E::ASKS_ITSELF,
                destinations: held.destinations.as_slice().into(),
                ..held.why.clone().into()
            }),
        };
        let refusal = match outcome {
            Ok((approval, _)) if approval.state == ApprovalState::Approved => {
                return Ok(held.confirmed(approval.id));
            }
            Ok((approval, preface)) => Refusal::pending(
                &approval.id,
                format!(
                    "{preface}{} It was not sent, and waits as approval {id}. Call bailiwick__wait with \
                 that id, or go on with other work; once it is approved, repeat this call unchanged.",
                    held.why,
                    id = approval.id
                ),
            ),
            Err(refusal) if refusal.needs_person => return Err(Stopped::Refused(refusal)),
            Err(refusal) if refusal.is_stale() => return Err(Stopped::Stale(held.withdraw())),
            Err(refusal) => refusal,
        };
        Err(Stopped::Refused(
            self.refuse(run, subject, Some(held.call()), refusal).await,
        ))
    }

    /// The approval that stands for this call, and a sentence on any that has lapsed.
    fn approval_for(
        &self,
        run: &Run,
        subject: &Subject<'_>,
        held: &Unconfirmed<'_>,
        earlier: Option<Box<Entry>>,
        content: &str,
        version: Option<String>,
    ) -> Result<(Approval, String), Error> {
        let (authority, _one_at_a_time) = (&self.authority, run.asking.lock());
        let stored = authority.home.find_run(Some(&run.id))?;
        let binding =
            authority.binding(held.call(), subject.tool_digest, version, &stored.label)?;
        let key = action_key(subject, held.call(), content);
        let latest = authority
            .home
            .store
            .latest_approval(&run.id, key, now())?
            .filter(|latest| !latest.is_spent);
        if latest.as_ref().map(|it| (&it.id, it.state))
            != earlier
                .as_ref()
                .map(|it| (&it.approval.id, it.approval.state))
        {
            return Err(bailiwick_store::StoreError::RunMoved.into());
        }
        let mut preface = String::new();
        if let Some(Entry {
            mut approval,
            request: Request::Action(action),
            ..
        }) = earlier.map(|entry| *entry)
        {
            if approval.is_open() {
                match action.binding.change(&binding) {
                    None => return Ok((approval, preface)),
                    Some(change) => {
                        approval =
                            authority
                                .home
                                .close(&approval, ApprovalState::Voided, &change)?
                    }
                }
            }
            if !matches!(
                approval.state,
                ApprovalState::Voided | ApprovalState::Expired
            ) {
                return Err(bailiwick_store::StoreError::RunMoved.into());
            }
            preface = format!("Approval {} is {}. ", approval.id, standing(&approval));
        }
        let names = (
            subject.server.unwrap_or_default(),
            subject.tool.unwrap_or(subject.method),
        );
        let approval = authority.ask_action(&stored, key, names, content, held, binding)?;
        self.announce(&approval.id);
        Ok((approval, preface))
    }
}

/// What a repeat is told when the action has been denied or sent. `None` if it is neither.
pub(crate) fn answer_to_repeat(earlier: &Entry) -> Option<Refusal> {
    use ApprovalState::*;
    let id = &earlier.approval.id;
    let (cause, reason) = match earlier.approval.state {
        Pending | Approved | Expired | Voided => return None,
        Dispatched => {
            let reason = format!(
                "Approval {id} is being carried out. Call bailiwick__wait, then repeat this call for its result."
            );
            return Some(Refusal::pending(id, reason));
        }
        Denied => (
            "denied",
            format!(
                "A person has answered approval {id}: {}. That holds for this run; go on without it.",
                standing(&earlier.approval)
            ),
        ),
        Unknown => (
            "unknown_outcome",
            format!(
                "This call was sent once, under approval {id}, and its outcome is unknown. It is not sent again. Tell the user."
            ),
        ),
        Succeeded | Failed | Verified => (
            REPLAY,
            format!("It repeats the call of approval {id}, and was not sent again."),
        ),
    };
    let approval = Some(id.clone());
    Some(Refusal {
        approval,
        earlier: Some(Box::new(earlier.clone())),
        ..Refusal::new(Control::Approval, cause, reason)
    })
}
