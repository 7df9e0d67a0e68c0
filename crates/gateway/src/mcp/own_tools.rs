//! The gateway's own tools, through which an agent sees its scope, asks for more, and waits.

use std::sync::LazyLock;
use std::time::Duration;

use bailiwick_authority::{Entry, Error, Expanded, Request as Asked, now, standing};
use bailiwick_core::json::Json;
use bailiwick_core::{Addition, Control, Digest, Lifetime};
use bailiwick_mcp::wire::Reply;
use bailiwick_store::{ApprovalKind, ApprovalState};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Visit;
use super::replies::{self, Failure};
use crate::mediate::Subject;
use crate::refusal::Refusal;

pub(super) const PREFIX: &str = "bailiwick__";
/// Some hosts give up on a call after five seconds.
const USUAL_WAIT: u64 = 4;
const LONGEST_WAIT: u64 = 300;
const RELAUNCH: &str = " The gateway's tools can use it at once. Your own file access stays as it \
    was until the user launches you again with `bailiwick run --resume`.";

pub(super) static DEFINITIONS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let all: Vec<&RawValue> =
        serde_json::from_str(include_str!("own_tools.json")).unwrap_or_default();
    all.iter()
        .map(|definition| definition.get().to_owned())
        .collect()
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Access<'a> {
    #[serde(borrow)]
    grants: &'a RawValue,
    #[serde(default)]
    reason: String,
    ttl: Option<Lifetime>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct About {
    approval: String,
    seconds: Option<u64>,
}

impl Visit<'_> {
    pub(super) async fn own_tool(&self, name: &str, arguments: Json<'_>) -> Result<Reply, Failure> {
        let digest = Some(Digest::of(arguments.text()));
        let subject = Subject {
            method: "tools/call",
            server: Some("bailiwick"),
            tool: Some(name),
            arguments: digest,
            ..Subject::default()
        };
        let answer = match name {
            "request_access" => self.request_access(arguments),
            "scope" => self.scope(),
            "repeat" => self.repeat(arguments),
            "delegate" => self.delegate(arguments),
            "return" => self.hand_back(arguments),
            "collect" => self.collect(arguments).await,
            // Waiting decides nothing, so it is not recorded.
            "wait" => return Ok(self.wait(arguments).await?),
            _ => Err(Refusal::new(
                Control::Access,
                "unknown_name",
                "There is no such tool; list them again.",
            )),
        };
        match answer {
            Ok(reply) => Ok(reply),
            Err(refusal) => Err(self
                .gateway
                .refuse(self.run, &subject, None, refusal)
                .await
                .into()),
        }
    }

    fn request_access(&self, arguments: Json<'_>) -> Result<Reply, Refusal> {
        let Access {
            grants,
            reason,
            ttl,
        } = parse(arguments)?;
        let additions: Vec<Addition> = self
            .gateway
            .authority
            .read_grants(grants.get())?
            .into_iter()
            .map(Addition::from)
            .collect();
        match self
            .gateway
            .request_access(self.run, &additions, ttl, &reason)?
        {
            Expanded::Held => Ok(replies::allowed("This run already holds that.", None)),
            Expanded::Granted { needs_relaunch } => Ok(replies::allowed(
                &format!(
                    "Granted by policy.{}",
                    if needs_relaunch { RELAUNCH } else { "" }
                ),
                None,
            )),
            Expanded::Asked { approval, .. } => {
                self.tell(&self.gateway.authority.home.entry(&approval.id)?)
            }
            Expanded::Cut(cuts) => {
                let cuts: Vec<_> = cuts
                    .iter()
                    .map(|cut| format!("{}: {}", cut.what.as_deref().unwrap_or_default(), cut.why))
                    .collect();
                let reason = format!(
                    "Nobody can grant this ({}). Go on without it.",
                    cuts.join("; ")
                );
                Err(Refusal::new(Control::Access, "ceiling", reason))
            }
        }
    }

    fn scope(&self) -> Result<Reply, Refusal> {
        self.run.refresh(&self.gateway.authority)?;
        let known = self.run.standing();
        let manifest = known.scope.manifest();
        let grants = manifest
            .grants
            .iter()
            .filter(|held| now() < held.expires)
            .map(|held| {
                let mut grant = json!(held.grant);
                let used = held.used(&known.usage);
                grant
                    .as_object_mut()
                    .into_iter()
                    .filter(|_| !used.is_empty())
                    .for_each(|grant| drop(grant.insert("used".into(), json!(used))));
                grant
            });
        let open = self
            .gateway
            .authority
            .home
            .store
            .approvals_of(&self.run.id, now())
            .map_err(Error::from)?;
        let open = open.iter().filter(|approval| approval.is_open());
        let family = self
            .gateway
            .authority
            .home
            .find_run(Some(&self.run.id))?
            .family;
        Ok(replies::structured(&json!({
            "run": manifest.run,
            "parent": family.parent,
            "children": family.children,
            "intent": manifest.intent,
            "seconds_left": manifest.expires.saturating_sub(now()) / 1000,
            "grants": grants.collect::<Vec<Value>>(),
            "untrusted": known.label.is_untrusted(),
            "confidential": known.label.classes.iter().map(|class| &class.name).collect::<Vec<_>>(),
            "approvals": open.map(|it| json!({ "approval": it.id, "kind": it.kind, "state": it.state })).collect::<Vec<_>>(),
        })))
    }

    async fn wait(&self, arguments: Json<'_>) -> Result<Reply, Refusal> {
        let About { approval, seconds } = parse(arguments)?;
        self.own_approval(&approval)?;
        self.gateway
            .wait_for(self.run, &approval, patience(seconds))
            .await?;
        self.tell(&self.own_approval(&approval)?)
    }

    fn repeat(&self, arguments: Json<'_>) -> Result<Reply, Refusal> {
        let approval = self
            .own_approval(&parse::<About>(arguments)?.approval)?
            .approval;
        let is_done = matches!(
            approval.state,
            ApprovalState::Succeeded | ApprovalState::Failed | ApprovalState::Verified
        );
        if approval.kind != ApprovalKind::Action || !is_done {
            let reason = format!(
                "Only an action with a known outcome can be repeated, and this one is {}.",
                approval.state
            );
            return Err(Refusal::new(Control::Approval, "malformed", reason));
        }
        self.gateway
            .authority
            .home
            .store
            .spend_approval(&approval.id)
            .map_err(Error::from)?;
        Ok(replies::allowed(
            "Make the call again. It is decided as a new action.",
            None,
        ))
    }

    /// Another run's approval looks like none at all.
    fn own_approval(&self, id: &str) -> Result<Entry, Refusal> {
        let home = &self.gateway.authority.home;
        let found = home
            .store
            .approval(id, now())
            .ok()
            .filter(|it| it.id == id && it.run.as_deref() == Some(&self.run.id));
        let missing = || {
            Refusal::new(
                Control::Approval,
                "unknown_name",
                "This run has no such approval.",
            )
        };
        Ok(home.entry(&found.ok_or_else(missing)?.id)?)
    }

    /// Says where a request stands, and what to do next.
    fn tell(
        &self,
        Entry {
            approval, request, ..
        }: &Entry,
    ) -> Result<Reply, Refusal> {
        use ApprovalState::*;
        let (id, state) = (&approval.id, standing(approval));
        let text = match (approval.state, request) {
            (Pending | Dispatched, _) => {
                let next = "Call bailiwick__wait with that id, or go on with other work.";
                return Err(Refusal::pending(
                    id,
                    format!("Approval {id} is {state}. {next}"),
                ));
            }
            (Denied | Expired | Voided | Unknown, _) => {
                let next = if matches!(approval.state, Denied | Unknown) {
                    "Go on without it."
                } else {
                    "Ask again if you still need it."
                };
                let refusal = Refusal::new(
                    Control::Approval,
                    "denied",
                    format!("Approval {id} is {state}. {next}"),
                );
                return Err(Refusal {
                    approval: Some(id.clone()),
                    ..refusal
                });
            }
            (_, Asked::Expansion(expansion)) => {
                self.run.refresh(&self.gateway.authority)?;
                format!(
                    "Approved, and in force.{}",
                    if expansion.needs_relaunch {
                        RELAUNCH
                    } else {
                        ""
                    }
                )
            }
            (Approved, _) => "Approved. Repeat the call unchanged.".to_owned(),
            (Succeeded | Failed | Verified, _) => {
                format!("It was sent, and is {state}. Repeat the call for its result.")
            }
        };
        Ok(replies::allowed(&text, Some(approval)))
    }
}

pub(super) fn patience(seconds: Option<u64>) -> Duration {
    Duration::from_secs(seconds.unwrap_or(USUAL_WAIT).min(LONGEST_WAIT))
}

pub(super) fn parse<'a, T: Deserialize<'a>>(arguments: Json<'a>) -> Result<T, Refusal> {
    // The parser's own message could repeat a value.
    let wrong = |_| {
        Refusal::new(
            Control::Access,
            "malformed",
            "The arguments do not fit this tool's schema.",
        )
    };
    serde_json::from_str(arguments.text()).map_err(wrong)
}
