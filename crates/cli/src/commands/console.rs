//! `console`, and what `serve` and `run` need to serve one.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use anyhow::{Context, Result};
use bailiwick_authority::Home;
use bailiwick_console::{Address, Announcer, Console};
use bailiwick_gateway::Pages;
use serde_json::json;

use crate::args::Common;
use crate::output::{sentence, show};

pub(super) fn console(common: &Common, wants_key: bool, wants_metrics_key: bool) -> Result<()> {
    let home = super::home()?;
    if wants_key || wants_metrics_key {
        let key = match wants_key {
            true => home.operator_key()?,
            false => home.metrics_key()?,
        };
        return show(common.json, &json!({ "key": key }), |_| sentence(&key));
    }
    let address = Address::find(&home).context(
        "no console is being served; `bailiwick serve` and `bailiwick run` each serve one",
    )?;
    let url = address.sign_in_link(&home)?;
    let found = json!({ "url": url, "api_url": address.api_url() });
    show(common.json, &found, |_| sentence(&url))
}

/// A sign-in link is a credential, so it is kept out of logs.
pub(super) fn offer_link(address: &Address, home: &Home) -> io::Result<()> {
    if io::stderr().is_terminal() {
        sentence(format!("Console: {}", address.sign_in_link(home)?)).to_stderr()?;
    }
    Ok(())
}

/// Names each request on standard error, unless a program is waiting there for JSON.
pub(super) fn echo_requests(common: &Common, announcer: &mut Announcer) {
    if !common.json || io::stderr().is_terminal() {
        announcer.echo_to(|text| drop(sentence(format!("bailiwick: {text}")).to_stderr()));
    }
}

pub(super) fn pages(console: Arc<Console>) -> Pages {
    Arc::new(move |request| Box::pin(Arc::clone(&console).respond(request)))
}
