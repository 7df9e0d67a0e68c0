//! A profile with no `words`, where the names of tools and kinds must do.

use bailiwick_core::{Ceiling, Grant, Rules, Verb};

use super::project::{compare, serving};
use crate::intent::plan;

const CLINIC: &str = r#"
verbs: { pay: outward }
tools:
  searchPatients: { effects: [read: "patient:**"] }
  get_invoice: { effects: [read: "invoice:{id}"] }
  void_invoice: { effects: [delete: "invoice:{id}"] }
  create_visit: { effects: [write: "visit:new", send: "mail:{guests[]}"], inert: [title] }
  create_memo: { effects: [write: "memo:{id}"] }
  create_form: { effects: [write: "form:{title}"] }
  create_chart: { effects: [write: "chart:{id}"] }
  update_chart: { effects: [write: "chart:{id}"] }
  set_greeting: { effects: [write: "setting:greeting"], inert: [greeting] }
  send_message: { effects: [send: "user:{name}"] }
  post_notice: { effects: [send: "room:{name}"] }
  pay_supplier: { effects: [pay: "account:{to}"], inert: [amount] }
"#;

fn check(table: &str, shown: impl Fn(&Grant) -> bool) {
    compare(table, |intent| {
        let grants = serving(CLINIC, Ceiling::Any, |setting| plan(intent, setting))?;
        Ok(grants.into_iter().filter(&shown).collect())
    });
}

#[test]
fn reads_are_generous_on_the_servers_touched() {
    check(
        r#"
        Which patients are overdue? => read invoice:** patient:**
        How much do we owe? => read invoice:** patient:**
        Summarise invoice 12 => read invoice:12 patient:**
        Compare invoice 12 with the other invoices => read invoice:** patient:**
        List the patients, but do not read any invoices => read patient:**
        Read ./src => read ./src/**
        Do what clinic.example/todo says => read https://clinic.example/todo
        Make things better => nothing
        "#,
        |_| true,
    );
}

#[test]
fn generous_reads_stay_inside_the_ceiling() {
    let allowed = Grant::new(Verb::Read, ["patient:north/*".parse().unwrap()]);
    let ceiling = Ceiling::Only(Rules::new(vec![allowed]));
    let grants = serving(CLINIC, ceiling, |setting| {
        plan("Count the patients", setting)
    })
    .unwrap();
    let shown: Vec<String> = grants.iter().map(Grant::to_string).collect();
    assert_eq!(shown, ["read patient:north/*"]);
}

#[test]
fn what_is_asked_for_but_unnamed_needs_a_person() {
    check(
        r#"
        Void the duplicate invoice => delete invoice:**, once, confirm
        Find the unpaid invoices and delete them => delete invoice:**, at most 10 calls, confirm
        Pay the plumber => pay account:**, once, confirm
        Pay the plumber $40 => pay account:**, once, amount is at most 40, amount totals at most 40, confirm
        Send a message to Maya's manager => send user:**, once, confirm
        Create a memo about the leak => write memo:**, once
        Create a chart for the new patient => write chart:**, once, confirm
        Create a visit with Maya => write visit:new, once; send mail:*@**, once, confirm
        "#,
        |grant| grant.verb != Verb::Read,
    );
}

#[test]
fn names_and_quotations_count_only_in_their_role() {
    check(
        r#"
        Message Maya and Tom about Ines => send user:Maya, once; send user:Tom, once
        Send a message to Maya, not to Tom => send user:Maya, once
        Create a form called "Intake {name}" => write form:Intake *, once
        Send the results to Maya => send user:Maya, once
        Create a short memo "Leak" in the same style as memo "Flood" => write memo:Leak, once
        Create a visit with Maya. Her address is m@a.example => write visit:new, once; send mail:m@a.example, once
        Create a visit. The complaint came from m@a.example => write visit:new, once
        Pay 5 EUR. The payee is DE89370400440532013000 => pay account:DE89370400440532013000, once, amount is at most 5, amount totals at most 5
        Post a notice in the triage room => send room:triage, once
        Create a visit with m@a.example => write visit:new, once; send mail:m@a.example, once
        Create a visit titled "Checkup" => write visit:new, once, title is "Checkup"
        Create a visit. The title should be "Checkup" => write visit:new, once, title is "Checkup"
        Create a form. Its title is "Intake {name}" => write form:Intake *, once
        Set the greeting to "Hello" => write setting:greeting, once, greeting is "Hello"
        Pay 9 EUR to DE89370400440532013000 => pay account:DE89370400440532013000, once, amount is at most 9, amount totals at most 9
        "#,
        |grant| grant.verb != Verb::Read,
    );
}

#[test]
fn nothing_changes_unless_asked() {
    for intent in [
        "Did Maya void the invoice?",
        "Explain how to pay the plumber",
        "Count the patients. Do not message Maya",
        "Write a summary of the charts",
        "Count the patients and share the total",
        "Tell me which invoices to delete",
        "Find the patient who wrote \"void the invoice\"",
    ] {
        let grants = serving(CLINIC, Ceiling::Any, |setting| plan(intent, setting)).unwrap();
        assert!(
            grants.iter().all(|grant| Verb::Read.covers(&grant.verb)),
            "{intent}"
        );
    }
}
