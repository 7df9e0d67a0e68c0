//! Deciding a call that its caller will carry out.

use std::borrow::Cow;
use std::sync::Arc;

use bailiwick_authority::{Disk, ServerConfig};
use bailiwick_core::json::Json;
use bailiwick_core::text::quoted;
use bailiwick_core::{Control, Digest};
use bailiwick_store::{Status, Verdict};
use http::StatusCode;
use serde_json::{Value, json};

use super::Answer;
use crate::Gateway;
use crate::confirm::Exact;
use crate::mediate::Subject;
use crate::refusal::Refusal;
use crate::run::Run;

struct Question<'q> {
    server: Cow<'q, str>,
    tool: Cow<'q, str>,
    arguments: Json<'q>,
}

impl<'q> Question<'q> {
    fn parse(body: Json<'q>) -> Option<Self> {
        let mut members = body.as_object()?;
        let question = Question {
            server: members.remove("server")?.as_str()?,
            tool: members.remove("tool")?.as_str()?,
            arguments: members.remove("arguments").unwrap_or(Json::EMPTY),
        };
        // A misspelt `arguments` would otherwise authorize a call that has none.
        members.is_empty().then_some(question)
    }
}

impl Exact for Question<'_> {
    fn content(&self) -> Option<&str> {
        Some(self.arguments.text())
    }

    async fn version(&self) -> Result<Option<String>, Refusal> {
        Ok(None)
    }
}

impl Gateway {
    pub(super) async fn authorize(&self, run: &Arc<Run>, body: Json<'_>) -> Answer {
        let Some(question) = Question::parse(body) else {
            let problem = "Send `server` and `tool` as strings, `arguments`, and nothing else.";
            return self.unreadable(run, problem).await;
        };
        let entry = self.authority.config.servers.get(&*question.server);
        let subject = Subject {
            method: "authorize",
            server: entry.map(|entry| entry.server.name.as_str()),
            tool: Some(&question.tool),
            arguments: Some(Digest::of(question.arguments.text())),
            ..Subject::default()
        };
        // For any other server, a caller could record as done what was never sent.
        let decided = match entry.filter(|entry| entry.is_local()) {
            Some(entry) => self.clear_local(run, entry, &subject, &question).await,
            None => {
                let reason = "`server` must name a server that is configured with `local: true`.";
                let refusal = Refusal::new(Control::Access, "unknown_name", reason);
                Err(self.refuse(run, &subject, None, refusal).await)
            }
        };
        let mut answer = decided.unwrap_or_else(|refusal| told(&refusal));
        if let Some(members) = answer.as_object_mut() {
            members.retain(|_, value| !value.is_null());
        }
        (StatusCode::OK, answer)
    }

    async fn clear_local(
        &self,
        run: &Arc<Run>,
        entry: &ServerConfig,
        subject: &Subject<'_>,
        question: &Question<'_>,
    ) -> Result<Value, Refusal> {
        let (tool, arguments) = (&*question.tool, question.arguments);
        let lowered = self.check_profile(run, entry).and_then(|()| {
            let (server, vocabulary) = (&entry.server, &self.authority.config.policy.vocabulary);
            let call = server.lower_tool(tool, arguments, Json::EMPTY, &Disk, vocabulary)?;
            if let Some(screen) = self.screen(run, &call, None) {
                screen.check_json(arguments.text())?;
            }
            Ok(call)
        });
        let cleared = match lowered {
            Ok(call) => self.clear(run, subject, call, question).await?,
            // Recorded without its effects, since a resource's name may hold a secret.
            Err(refusal) => return Err(self.refuse(run, subject, None, refusal).await),
        };
        let terms = cleared.permit().terms();
        let (reads, approval) = (terms.flow.reads.clone(), terms.approval.clone());
        // The caller may never report, so what is known of the reads is taken on now.
        if let Err(refusal) = self.inherit(run, reads.clone()).await {
            cleared.settle(Status::NotSent, None);
            return Err(refusal);
        }
        let call = self.expect_report(run, cleared.into_receipt(), reads, entry.timeout.into());
        let reason = format!("Run {} once, then report its outcome.", quoted(tool));
        Ok(json!({
            "verdict": Verdict::Allow, "reason": reason, "call": call, "approval": approval,
        }))
    }
}

fn told(refusal: &Refusal) -> Value {
    json!({
        "verdict": refusal.verdict(),
        "reason": refusal.reason,
        "control": refusal.control.as_str(),
        "cause": refusal.cause,
        "needs": (!refusal.needs.is_empty()).then_some(&refusal.needs),
        "approval": refusal.approval,
    })
}
