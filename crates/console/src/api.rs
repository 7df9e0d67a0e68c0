//! The API: what the pages and the commands do, as JSON. `openapi.json` describes it.

use bailiwick_store::{Approvals, Run};
use http::header::WWW_AUTHENTICATE;
use http::request::Parts;
use http::{HeaderValue, StatusCode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::exchange::{
    MAX_RUNS, Problem, Reply, Route, Visit, answer_named, reason, reply, state_of,
};
use crate::{Console, admission};

pub(crate) const ROOT: &str = "/api/v1";
const JSON: &str = "application/json";
const DOCUMENT: &str = include_str!("../openapi.json");

const ROUTES: &[Route] = &[
    ("GET", "/approvals", approvals),
    ("GET", "/approvals/{id}", approval),
    ("POST", "/approvals/{id}/answer", give_answer),
    ("GET", "/runs", runs),
    ("GET", "/runs/{id}/report", report),
    ("POST", "/runs/{id}/revoke", revoke),
    ("GET", "/measures", measures),
    ("GET", "/disabled", disabled),
    ("POST", "/disable", disable),
    ("POST", "/enable", enable),
    ("GET", "/openapi.json", document),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GivenAnswer {
    answer: String,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Named {
    name: String,
}

pub(crate) fn answer(console: &Console, head: &Parts, body: &[u8]) -> Result<Reply, Problem> {
    admission::check_key(head, &console.home().operator_key()?)?;
    Visit {
        console,
        head,
        body,
        base: ROOT,
        subject: String::new(),
    }
    .follow(ROUTES)
}

pub(crate) fn refusal(Problem { status, message }: &Problem) -> Reply {
    let mut reply = reply(*status, JSON, json!({ "error": message }).to_string());
    if *status == StatusCode::UNAUTHORIZED {
        reply
            .headers_mut()
            .insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    reply
}

fn approvals(visit: &Visit<'_>) -> Result<Reply, Problem> {
    let which = match visit.query("all").as_deref() {
        None | Some("false") => Approvals::Pending,
        Some("true") => Approvals::All,
        Some(_) => return Err(Problem::bad_request("`all` is true or false")),
    };
    ok(&visit.console.home().inbox(which)?)
}

fn approval(visit: &Visit<'_>) -> Result<Reply, Problem> {
    ok(&visit.console.home().entry(&visit.subject)?)
}

fn give_answer(visit: &Visit<'_>) -> Result<Reply, Problem> {
    let (home, given): (_, GivenAnswer) = (visit.console.home(), read(visit)?);
    let (answer, reason) = (
        answer_named(&given.answer)?,
        reason(given.reason.as_deref())?,
    );
    ok(&home.answer(&visit.subject, answer, &home.user, reason)?)
}

fn runs(visit: &Visit<'_>) -> Result<Reply, Problem> {
    let summary = |run: &Run| {
        json!({
            "id": run.id,
            "user": run.user,
            "intent": run.intent,
            "workflow": run.workflow,
            "started": run.started,
            "expires": run.expires,
            "state": state_of(run),
        })
    };
    let runs = visit.console.home().store.runs(MAX_RUNS)?;
    ok(&runs.iter().map(summary).collect::<Vec<_>>())
}

fn report(visit: &Visit<'_>) -> Result<Reply, Problem> {
    let home = visit.console.home();
    ok(&home.report(&home.find_run(Some(&visit.subject))?)?)
}

fn measures(visit: &Visit<'_>) -> Result<Reply, Problem> {
    ok(&visit.measures()?)
}

fn revoke(visit: &Visit<'_>) -> Result<Reply, Problem> {
    let (run, revoked) = visit.console.revoke(&visit.subject)?;
    ok(&json!({ "run": run, "revoked": revoked }))
}

fn disabled(visit: &Visit<'_>) -> Result<Reply, Problem> {
    ok(&visit.console.home().disabled()?)
}

fn disable(visit: &Visit<'_>) -> Result<Reply, Problem> {
    let (home, Named { name }) = (visit.console.home(), read(visit)?);
    let name = visit.console.authority.config.switch_name(&name)?;
    let changed = home.disable(&name, &home.user)?;
    home.checkpoint()?;
    ok(&json!({ "name": name, "disabled": true, "changed": changed }))
}

fn enable(visit: &Visit<'_>) -> Result<Reply, Problem> {
    let (home, Named { name }) = (visit.console.home(), read(visit)?);
    // It may have left the configuration since it was disabled.
    let name = match home.disabled()?.iter().any(|off| off.name == name) {
        true => name,
        false => visit.console.authority.config.switch_name(&name)?,
    };
    let changed = home.enable(&name, &home.user)?;
    home.checkpoint()?;
    ok(&json!({ "name": name, "disabled": false, "changed": changed }))
}

fn document(_: &Visit<'_>) -> Result<Reply, Problem> {
    Ok(reply(StatusCode::OK, JSON, DOCUMENT))
}

fn read<T: DeserializeOwned>(visit: &Visit<'_>) -> Result<T, Problem> {
    serde_json::from_slice(visit.body).map_err(Problem::bad_request)
}

fn ok(value: &impl Serialize) -> Result<Reply, Problem> {
    Ok(reply(
        StatusCode::OK,
        JSON,
        serde_json::to_vec(value).map_err(Problem::internal)?,
    ))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_document_describes_exactly_the_routes() {
        let document: serde_json::Value = serde_json::from_str(DOCUMENT).unwrap();
        let mut described = BTreeSet::new();
        for (path, item) in document["paths"].as_object().unwrap() {
            let methods = item.as_object().unwrap().keys();
            described.extend(methods.map(|method| format!("{} {path}", method.to_uppercase())));
        }
        let served = ROUTES
            .iter()
            .map(|(method, path, _)| format!("{method} {path}"));
        assert_eq!(described, served.collect());
        assert_eq!(document["servers"][0]["url"], ROOT);
    }
}
