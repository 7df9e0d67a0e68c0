//! Choosing the planner for a task, and asking a model if that is the one.

use std::io::{self, IsTerminal};

use anyhow::{Result, anyhow, bail, ensure};
use bailiwick_authority::{Authority, Draft, PlannerConfig, Task};
use bailiwick_mcp::client;
use bailiwick_planner::model::{MAX_REPLY, ModelError};

use crate::args::{Planner, TaskArgs};
use crate::output::{Page, WARN};

const WITHOUT_MODEL: &str = "Nothing was planned. `--planner built-in` plans without a model.";

/// The task that `args` name, with the model's answer if it takes one. `yes` is `--yes`.
pub(super) fn task(authority: &Authority, args: &TaskArgs, yes: bool) -> Result<Task> {
    let intent = match args.task()? {
        Task::Intent(intent) => intent,
        written => {
            ensure!(
                !args.broad && args.planner.is_none(),
                "--broad and --planner go with an intent"
            );
            return Ok(written);
        }
    };
    let planner = match (args.planner, &authority.config.planner) {
        _ if args.broad => return Ok(Task::Broad(intent)),
        (Some(Planner::Model), None) => bail!("the configuration has no `planner`"),
        (Some(Planner::BuiltIn), _) | (None, None) => return Ok(Task::Intent(intent)),
        (_, Some(planner)) => planner,
    };
    if !authority.is_accepted()? && (yes || agrees_to_configuration(authority)?) {
        authority.accept()?;
    }
    let request = authority.planner_request(planner, &intent)?;
    let draft = match authority.queued_draft(&intent)? {
        Some(draft) => draft,
        None => Draft {
            answer: ask(planner, request)
                .map_err(|why| anyhow!("the planner, {planner}, failed: {why}\n{WITHOUT_MODEL}"))?,
            model: planner.to_string(),
            question: authority.config.question(&intent),
        },
    };
    Ok(Task::Drafted(intent, draft))
}

/// The usual review comes too late for this, since planning already uses the configuration.
fn agrees_to_configuration(authority: &Authority) -> Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(false);
    }
    let Some(new) = authority.unaccepted()? else {
        return Ok(true);
    };
    let auto = (new.auto.iter()).map(|what| ("auto".to_owned(), format!("approves {what}")));
    let rows = new.servers.iter().cloned().chain(auto);
    let mut page = Page::default();
    page.section(
        &format!("Planning needs the new or changed {}", new.path),
        rows.map(|(name, what)| vec![(WARN, name), (WARN, what)]),
    );
    crate::screens::pins::differences(&mut page, &new.pins);
    page.to_stderr()?;
    Ok(super::consent::agrees("Accept it?")?)
}

fn ask(planner: &PlannerConfig, request: String) -> Result<String> {
    let credential = planner.credential.as_ref();
    let secret = credential.map(|it| it.fetch()).transpose()?;
    let proof = (credential.zip(secret.as_ref())).map(|(it, secret)| it.header(secret));
    let mut headers = vec![("content-type", "application/json")];
    headers.extend(planner.api.headers());
    headers.extend(proof.iter().map(|(name, value)| (*name, value.as_str())));

    let runtime = super::runtime(1)?;
    let exchange = client::post(&planner.url, &headers, request, MAX_REPLY);
    let limit = planner.timeout;
    let reply = runtime.block_on(async { tokio::time::timeout(limit.into(), exchange).await });
    // A name lookup that hangs must not outlast the limit.
    runtime.shutdown_background();
    let (status, body) = reply.map_err(|_| anyhow!("it did not answer within {limit}"))??;

    let mut body = String::from_utf8(body.into())
        .map_err(|_| ModelError::Invalid("it is not UTF-8".to_owned()))?;
    // Endpoints quote a key that they reject.
    if let Some(secret) = secret.filter(|_| !status.is_success()) {
        body = body.replace(secret.expose(), "[credential]");
    }
    Ok(planner.api.answer(status.as_u16(), &body)?)
}
