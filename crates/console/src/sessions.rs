//! Sign-in links, and the browser sessions that they are exchanged for.
//!
//! A browser sends a host's cookies to all of its ports, and an agent's server may be on one. So a
//! session is two secrets: a path, and a cookie that is sent only under that path. Another port
//! never gets the cookie, and an address from the history or a screenshot opens nothing.

use std::collections::{BTreeMap, VecDeque};
use std::io;

use aws_lc_rs::hmac;
use parking_lot::Mutex;

use crate::admission::is_same_secret;

const LINK_MILLIS: u64 = 5 * 60 * 1000;
const SESSION_MILLIS: u64 = 12 * 60 * 60 * 1000;
const MAX_SESSIONS: usize = 64;
const COOKIE: &str = "bailiwick_session";

#[derive(Default)]
pub(crate) struct Sessions {
    /// Oldest first.
    live: Mutex<VecDeque<Session>>,
    /// Tickets that were used, until they expire.
    spent: Mutex<BTreeMap<String, u64>>,
}

#[derive(Clone)]
pub(crate) struct Session {
    /// The path that all of its pages are under.
    pub(crate) base: String,
    cookie: String,
    expires: u64,
}

/// The secret of a sign-in link. Only the console `instance` takes it, so only it need remember it.
pub(crate) fn ticket(key: &str, instance: &str, now: u64) -> io::Result<String> {
    let claim = format!("{}.{}", now + LINK_MILLIS, random_hex()?);
    Ok(format!("{claim}.{}", seal(key, instance, &claim)))
}

impl Sessions {
    /// Whether the ticket is good. It is so only once.
    pub(crate) fn redeem(&self, ticket: &str, key: &str, instance: &str, now: u64) -> bool {
        let (claim, given) = ticket.rsplit_once('.').unwrap_or_default();
        let expires = claim
            .split('.')
            .next()
            .and_then(|time| time.parse().ok())
            .unwrap_or(0);
        let mut spent = self.spent.lock();
        spent.retain(|_, expires| now < *expires);
        is_same_secret(given, &seal(key, instance, claim))
            && now < expires
            && spent.insert(claim.to_owned(), expires).is_none()
    }

    pub(crate) fn open(&self, now: u64) -> io::Result<Session> {
        let session = Session {
            base: format!("/s/{}", random_hex()?),
            cookie: random_hex()?,
            expires: now + SESSION_MILLIS,
        };
        let mut live = self.live.lock();
        if live.len() >= MAX_SESSIONS {
            live.pop_front();
        }
        live.push_back(session.clone());
        Ok(session)
    }

    /// Another port can set a cookie of the same name, so any one of those sent may be the one.
    pub(crate) fn find<'c>(
        &self,
        path: &str,
        cookie_headers: impl Iterator<Item = &'c [u8]>,
        now: u64,
    ) -> Option<Session> {
        let is_here = |session: &&Session| {
            now < session.expires
                && path
                    .get(..session.base.len())
                    .is_some_and(|base| is_same_secret(base, &session.base))
        };
        let session = self.live.lock().iter().find(is_here)?.clone();
        let wanted = format!("{COOKIE}={}", session.cookie);
        let mut cookies = cookie_headers.flat_map(|header| header.split(|byte| *byte == b';'));
        cookies
            .any(|cookie| {
                str::from_utf8(cookie).is_ok_and(|cookie| is_same_secret(cookie.trim(), &wanted))
            })
            .then_some(session)
    }

    pub(crate) fn close(&self, base: &str) {
        self.live.lock().retain(|session| session.base != base);
    }
}

impl Session {
    /// `Strict` would withhold it after a link clicked in a terminal that is itself a web page.
    pub(crate) fn set_cookie(&self, is_secure: bool) -> String {
        let (Session { base, cookie, .. }, seconds) = (self, SESSION_MILLIS / 1000);
        let secure = if is_secure { "; Secure" } else { "" };
        format!(
            "{COOKIE}={cookie}; Path={base}/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"
        )
    }
}

fn seal(key: &str, instance: &str, claim: &str) -> String {
    let key = hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes());
    hex::encode(hmac::sign(
        &key,
        format!("sign-in {instance} {claim}").as_bytes(),
    ))
}

pub(crate) fn random_hex() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(hex::encode(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_is_good_once_in_time_and_at_its_own_console() {
        let (sessions, ticket) = (Sessions::default(), ticket("key", "here", 0).unwrap());
        assert!(!sessions.redeem(&ticket, "other key", "here", 1));
        assert!(!sessions.redeem(&ticket, "key", "elsewhere", 1));
        assert!(!sessions.redeem(&ticket, "key", "here", LINK_MILLIS));
        assert!(!sessions.redeem(&format!("9{ticket}"), "key", "here", LINK_MILLIS));
        assert!(sessions.redeem(&ticket, "key", "here", LINK_MILLIS - 1));
        assert!(!sessions.redeem(&ticket, "key", "here", LINK_MILLIS - 1));
    }

    #[test]
    fn a_session_expires() {
        let sessions = Sessions::default();
        let session = sessions.open(0).unwrap();
        let cookie = format!("{COOKIE}={}", session.cookie);
        let find = |now| sessions.find(&session.base, [cookie.as_bytes()].into_iter(), now);
        assert!(find(SESSION_MILLIS - 1).is_some());
        assert!(find(SESSION_MILLIS).is_none());
    }
}
