//! Records as OCSF 1.3 API Activity events, one a line.

use std::io::Write;
use std::ops::ControlFlow;

use anyhow::Result;
use bailiwick_store::{Decision, Event, Filter, Record, Store, Verdict};
use serde_json::{Value, json};

const API_ACTIVITY: u32 = 6003;
const OTHER: u32 = 99;

pub(super) fn write(store: &Store, filter: &Filter, out: &mut dyn Write) -> Result<u64> {
    let mut events = 0;
    for run in store.select(filter)?.runs {
        let mut user = String::new();
        let mut written = Ok(());
        store.each_record(&run, |seq, record| {
            if let Event::Authorized(authorized) = &record.event {
                user = authorized.user.to_string();
            }
            if filter.admits(&record) {
                events += 1;
                written = writeln!(out, "{}", event(&run, seq, &user, &record));
            }
            match written {
                Ok(()) => ControlFlow::Continue(()),
                Err(_) => ControlFlow::Break(()),
            }
        })?;
        written?;
    }
    Ok(events)
}

fn event(run: &str, seq: u64, user: &str, record: &Record<'_>) -> Value {
    let own = json!(record.event);
    let kind = own.as_object().and_then(|fields| fields.keys().next());
    let activity = match &record.event {
        Event::Decision(decision) => activity(decision),
        _ => OTHER,
    };
    let mut event = json!({
        "category_uid": 6,
        "class_uid": API_ACTIVITY,
        "activity_id": activity,
        "type_uid": API_ACTIVITY * 100 + activity,
        "severity_id": 1,
        "action_id": 0,
        "time": record.time,
        "metadata": {
            "version": "1.3.0",
            "profiles": ["security_control"],
            "uid": format!("{run}/{seq}"),
            "correlation_uid": run,
            "product": {
                "name": "Bailiwick",
                "vendor_name": "Bailiwick",
                "version": env!("CARGO_PKG_VERSION"),
            },
        },
        "actor": { "user": { "name": user }, "session": { "uid": run } },
        "src_endpoint": { "uid": run },
        "api": { "operation": kind },
        "unmapped": own,
    });
    if let Event::Decision(decision) = &record.event {
        add_decision(&mut event, decision);
    }
    event
}

fn add_decision(event: &mut Value, decision: &Decision<'_>) {
    let operation = decision.tool.as_ref().unwrap_or(&decision.method);
    event["api"] = match &decision.server {
        Some(server) => json!({ "operation": operation, "service": { "name": server } }),
        None => json!({ "operation": operation }),
    };
    if let Some(reason) = &decision.reason {
        event["message"] = json!(reason);
    }
    let resources = decision.effects.iter();
    event["resources"] = resources.map(|it| json!({ "uid": it.resource })).collect();
    let (action, severity) = match decision.verdict {
        Verdict::Allow => (1, 1),
        Verdict::Deny => (2, 2),
        Verdict::Pending | Verdict::Replay => (OTHER, 1),
    };
    event["action_id"] = json!(action);
    event["severity_id"] = json!(severity);
    if action == OTHER {
        event["action"] = json!(decision.verdict);
    }
}

/// OCSF has one activity for an event, so a call whose effects differ is "other".
fn activity(decision: &Decision<'_>) -> u32 {
    let mut each = decision.effects.iter().map(|it| match &*it.verb {
        "read" => 2,
        "write" => 3,
        "delete" => 4,
        _ => OTHER,
    });
    let first = each.next();
    first
        .filter(|first| each.all(|other| other == *first))
        .unwrap_or(OTHER)
}
