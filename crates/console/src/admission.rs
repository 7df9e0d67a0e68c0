//! Telling the operator's requests from those that another site or program makes.

use std::net::IpAddr;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use http::header::{AUTHORIZATION, HOST, ORIGIN};
use http::request::Parts;
use http::uri::Authority;
use http::{HeaderName, StatusCode};

use crate::exchange::Problem;

/// Reads the address of a TLS proxy as the origin that browsers will send.
pub fn public_origin(text: &str) -> Result<String, &'static str> {
    let url = url::Url::parse(text).ok();
    let url = url.filter(|url| url.scheme() == "https" && url.path() == "/");
    Ok(url
        .ok_or("write it as https://HOST, with no path")?
        .origin()
        .ascii_serialization())
}

/// Refuses a name that was rebound to this machine, and a page of any other origin.
pub(crate) fn check_site(head: &Parts, own_origin: &str) -> Result<(), Problem> {
    let refusal = |message| Err(Problem::new(StatusCode::FORBIDDEN, message));
    let host = only(head, HOST).unwrap_or_default();
    let public_host = own_origin.strip_prefix("https://");
    if public_host != Some(host) && !is_loopback(host) {
        return refusal("the console does not answer to this host name");
    }
    // The port is the Host's, not the listener's, since a tunnel may change it.
    let is_own = |origin: &str| {
        origin == own_origin || (is_loopback(host) && origin.strip_prefix("http://") == Some(host))
    };
    if head.headers.contains_key(ORIGIN) && !only(head, ORIGIN).is_some_and(is_own) {
        return refusal("the request came from another site");
    }
    Ok(())
}

/// A browser names the origin of every form that it sends, so one without is not the console's.
pub(crate) fn check_form(head: &Parts) -> Result<(), Problem> {
    match head.method.is_safe() || head.headers.contains_key(ORIGIN) {
        true => Ok(()),
        false => Err(Problem::new(
            StatusCode::FORBIDDEN,
            "the request did not name its origin",
        )),
    }
}

pub(crate) fn check_key(head: &Parts, key: &str) -> Result<(), Problem> {
    let credential = only(head, AUTHORIZATION).and_then(|value| value.split_once(' '));
    match credential {
        Some((scheme, given))
            if scheme.eq_ignore_ascii_case("bearer") && is_same_secret(given, key) =>
        {
            Ok(())
        }
        _ => Err(Problem::new(
            StatusCode::UNAUTHORIZED,
            "this takes the key that `bailiwick console --key` prints, as a bearer token",
        )),
    }
}

pub(crate) fn is_same_secret(given: &str, held: &str) -> bool {
    verify_slices_are_equal(given.as_bytes(), held.as_bytes()).is_ok()
}

fn only(head: &Parts, name: HeaderName) -> Option<&str> {
    let mut values = head.headers.get_all(name).iter();
    values
        .next()
        .filter(|_| values.next().is_none())?
        .to_str()
        .ok()
}

fn is_loopback(host: &str) -> bool {
    !host.contains('@')
        && host.parse::<Authority>().is_ok_and(|authority| {
            let name = authority.host().trim_matches(['[', ']']);
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        })
}
