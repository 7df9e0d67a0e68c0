//! Where word goes that a request waits.

use std::{fmt, io};

use bailiwick_planner::Mistake;
use serde::Deserialize;
use url::{Host, Url};

use super::credential::{Carrier, WrittenCredential};
use super::{Credential, Loader, Secret};
use crate::SourceError;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct WrittenNotify {
    desktop: Option<bool>,
    webhook: Option<WrittenWebhook>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenWebhook {
    url: Option<String>,
    url_from: Option<WrittenCredential>,
    secret: Option<WrittenCredential>,
}

#[derive(Debug)]
pub struct Notify {
    pub desktop: bool,
    pub webhook: Option<Webhook>,
}

#[derive(Clone, Debug)]
pub struct Webhook {
    address: Address,
    secret: Option<Credential>,
}

#[derive(Clone, Debug)]
enum Address {
    Written(Url),
    /// Slack's address is itself the secret.
    Held(Credential),
}

/// A webhook with its secrets fetched.
pub struct WebhookTarget {
    pub url: Url,
    pub secret: Option<Secret>,
}

impl Loader<'_> {
    pub(super) fn notify(&mut self, written: WrittenNotify) -> Result<Notify, SourceError> {
        let webhook = written.webhook.map(|it| self.webhook(it)).transpose();
        Ok(Notify {
            desktop: written.desktop.unwrap_or(true),
            webhook: webhook.map_err(|why| self.source.mistake(Mistake::new("webhook", why)))?,
        })
    }

    fn webhook(&mut self, written: WrittenWebhook) -> Result<Webhook, &'static str> {
        let mut held = |source| self.credential(source, Carrier::Header);
        let address = match (written.url, written.url_from) {
            (Some(url), None) => Address::Written(private_url(&url)?),
            (None, Some(source)) => Address::Held(held(source)?),
            _ => return Err("a webhook has one of `url` and `url_from`"),
        };
        let secret = written.secret.map(held).transpose()?;
        Ok(Webhook { address, secret })
    }
}

impl Notify {
    pub fn credentials(&self) -> impl Iterator<Item = &Credential> {
        self.webhook.iter().flat_map(|webhook| {
            let address = match &webhook.address {
                Address::Written(_) => None,
                Address::Held(credential) => Some(credential),
            };
            address.into_iter().chain(&webhook.secret)
        })
    }
}

impl Webhook {
    /// Blocks for as long as its credentials' sources take.
    pub fn fetch(&self) -> io::Result<WebhookTarget> {
        let fetch = |credential: &Credential| credential.fetch().map_err(io::Error::other);
        let url = match &self.address {
            Address::Written(url) => url.clone(),
            Address::Held(held) => private_url(fetch(held)?.expose()).map_err(io::Error::other)?,
        };
        let secret = self.secret.as_ref().map(fetch).transpose()?;
        Ok(WebhookTarget { url, secret })
    }
}

/// For a review. The path is left out, since it may be a secret.
impl fmt::Display for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.address {
            Address::Written(url) => write!(f, "posts to {}", url.origin().ascii_serialization())?,
            Address::Held(held) => write!(f, "posts to the address in {held}")?,
        }
        self.secret
            .iter()
            .try_for_each(|secret| write!(f, ", signed with {secret}"))
    }
}

pub(super) fn private_url(text: &str) -> Result<Url, &'static str> {
    let url = super::http_url(text)?;
    let is_loopback = match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    match url.scheme() == "https" || is_loopback {
        true => Ok(url),
        false => Err("a webhook on another machine must be https://"),
    }
}
