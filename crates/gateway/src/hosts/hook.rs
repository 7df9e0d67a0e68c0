//! Deciding the calls of Claude Code's built-in tools, which its hook reports.

use std::path::{Component, Path};
use std::sync::LazyLock;

use bailiwick_authority::{Disk, Source};
use bailiwick_core::json::Json;
use bailiwick_core::{Control, Digest, Profile, Server};
use bailiwick_mcp::front::Body;
use bailiwick_sandbox::PRIVATE_HOME;
use bailiwick_store::Status;
use bytes::Bytes;
use http::{Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;

use crate::Gateway;
use crate::confirm::Exact;
use crate::mediate::Subject;
use crate::refusal::Refusal;
use crate::run::Run;

/// Where `bailiwick hook` posts what it is given.
pub const HOOK_PATH: &str = "/hooks/claude-code";

const HOST: &str = "claude-code";
const LONGEST_EVENT: usize = 16 << 20;
const UNASKED: &str =
    r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow"}}"#;

/// These touch only the conversation, or go to the gateway's MCP endpoint.
const INERT: &str = "AskUserQuestion EnterPlanMode ExitPlanMode TodoWrite TaskCreate TaskGet \
    TaskList TaskUpdate TaskOutput TaskStop ToolSearch Skill StructuredOutput \
    ListMcpResourcesTool ReadMcpResourceTool";

static PROFILE: LazyLock<Result<Profile, String>> = LazyLock::new(|| {
    let source = Source::new(HOST, include_str!("claude-code.yaml"));
    source.parse().map_err(|error| error.to_string())
});

/// A tool's input, which is all that an approval can bind.
struct Input<'a>(Json<'a>);

impl Exact for Input<'_> {
    fn content(&self) -> Option<&str> {
        Some(self.0.text())
    }

    async fn version(&self) -> Result<Option<String>, Refusal> {
        Ok(None)
    }
}

impl Gateway {
    /// Answers 200 with the hook's output if the tool may run, and otherwise 403 with the reason.
    pub(crate) async fn answer_hook(&self, request: Request<Incoming>) -> Response<Body> {
        let (status, text) = match self.hear(request).await {
            Ok(output) => (StatusCode::OK, output.to_owned()),
            Err(reason) => (StatusCode::FORBIDDEN, reason),
        };
        let text = self.secrets.scrub(text.into()).into_owned();
        let mut response = Response::new(Bytes::from(text).into());
        *response.status_mut() = status;
        response
    }

    async fn hear(&self, request: Request<Incoming>) -> Result<&'static str, String> {
        let (head, body) = request.into_parts();
        let authorization = head.headers.get(header::AUTHORIZATION);
        let token = authorization.and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        let run = token.and_then(|token| self.run_of(token).ok());
        let run = run.ok_or("The run has ended, or this is not its token.")?;
        let body = Limited::new(body, LONGEST_EVENT).collect().await;
        let body = body.map_err(|cause| format!("The call cannot be read: {cause}."))?;
        let decided = self.decide_event(&run, &body.to_bytes()).await;
        decided.map_err(|refusal| refusal.reason)?;
        // With no sandbox behind the hook, the host's own prompts must stay.
        Ok(if is_confined(&run) { UNASKED } else { "" })
    }

    async fn decide_event(&self, run: &Run, body: &[u8]) -> Result<(), Refusal> {
        let subject = Subject {
            method: "PreToolUse",
            server: Some(HOST),
            ..Subject::default()
        };
        let text = str::from_utf8(body).unwrap_or_default();
        let event = Json::strict(text).ok().and_then(Json::as_object);
        let field = |key| event.as_ref()?.get(key);
        let (Some(tool), Some(input), Some(directory), Ok(profile)) = (
            field("tool_name").and_then(Json::as_str),
            field("tool_input"),
            field("cwd").and_then(Json::as_str),
            &*PROFILE,
        ) else {
            let reason = "The hook needs a JSON object with `tool_name`, `tool_input` and `cwd`.";
            let refusal = Refusal::new(Control::Access, "malformed", reason);
            return Err(self.refuse(run, &subject, None, refusal).await);
        };
        if needs_no_decision(&tool, input, is_confined(run)) {
            return Ok(());
        }
        let subject = Subject {
            tool: Some(&tool),
            arguments: Some(Digest::of(input.text())),
            ..subject
        };
        let config = &self.authority.config;
        let host = Server {
            name: HOST.to_owned(),
            profile: profile.clone(),
            directory: Some(directory.into_owned()),
            home: config.home.clone(),
            ..Server::default()
        };
        let vocabulary = &config.policy.vocabulary;
        let call = match host.lower_tool(&tool, input, Json::EMPTY, &Disk, vocabulary) {
            // A sandbox has its own /tmp, so a redirection may not mean the gateway's file.
            Ok(call) if tool == "Bash" && is_confined(run) => call.leaving_files_to_the_kernel(),
            Ok(call) => call,
            Err(cause) => return Err(self.refuse(run, &subject, None, cause.into()).await),
        };
        let reads = call.reads();
        let cleared = self.clear(run, &subject, call, &Input(input)).await?;
        self.inherit(run, reads).await?;
        // The host runs the tool, so the gateway never sees its outcome.
        cleared.settle(Status::Unknown, None);
        Ok(())
    }
}

fn is_confined(run: &Run) -> bool {
    !run.standing().scope.manifest().advisory
}

/// What the MCP endpoint or the proxy will decide must not be charged or asked about here too.
fn needs_no_decision(tool: &str, input: Json<'_>, is_confined: bool) -> bool {
    tool.starts_with("mcp__bailiwick__")
        || INERT.split(' ').any(|inert| inert == tool)
        || (is_confined && (tool == "WebFetch" || is_own_note(tool, input)))
}

/// Claude Code keeps plans and long results in its private home, which the gateway cannot see.
fn is_own_note(tool: &str, input: Json<'_>) -> bool {
    let path = input
        .as_object()
        .and_then(|it| it.get("file_path")?.as_str());
    matches!(tool, "Read" | "Write" | "Edit")
        && path.is_some_and(|path| {
            let path = Path::new(&*path);
            path.starts_with(Path::new(PRIVATE_HOME).join(".claude"))
                && path.components().all(|part| part != Component::ParentDir)
        })
}
