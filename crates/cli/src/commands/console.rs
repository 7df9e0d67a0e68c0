//! `console`, and what `serve` and `run` need to serve one.

use std::sync::Arc;

use anyhow::{Context, Result};
use bailiwick_console::{Address, Console};
use bailiwick_gateway::Pages;
use serde_json::json;

use crate::args::Common;
use crate::output::{sentence, show};

pub(super) fn console(common: &Common, wants_key: bool) -> Result<()> {
    let home = super::home()?;
    if wants_key {
        let key = home.operator_key()?;
        return show(common.json, &json!({ "key": key }), |_| sentence(&key));
    }
    let address = Address::find(&home).context(
        "no console is being served; `bailiwick serve` and `bailiwick run` each serve one",
    )?;
    let url = address.sign_in_link(&home)?;
    let found = json!({ "url": url, "api_url": address.api_url() });
    show(common.json, &found, |_| sentence(&url))
}

pub(super) fn pages(console: Arc<Console>) -> Pages {
    Arc::new(move |request| Box::pin(Arc::clone(&console).respond(request)))
}
