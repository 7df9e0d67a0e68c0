//! URLs and host names.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use url::Host;

use super::glob::{WILD, segments};
use super::{Resource, ResourceError, invalid};

/// Holds a wildcard's place while the host parser runs.
const STAND_IN: &str = "zz0wild0zz";
const ESCAPED_IN_PATHS: &AsciiSet = &CONTROLS.remove(0).add(b' ').add(b'%').add(b'?').add(b'#');

/// Parses a URL and returns its query apart. Forms that URL parsers read differently are refused.
pub(super) fn parse(text: &str) -> Result<(Resource, String), ResourceError> {
    if text.contains(|c: char| c == '\\' || (c.is_control() && c != WILD)) {
        return invalid("a URL cannot hold a backslash or a control character");
    }
    let (scheme, rest) = text.split_once("://").unwrap_or_default();
    let scheme = scheme.to_ascii_lowercase();
    let Some(usual_port) = usual_port(&scheme) else {
        return invalid("a URL must start with https:// or http://");
    };
    let rest = rest.split('#').next().unwrap_or_default();
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    if authority.contains('@') {
        return invalid("a URL cannot hold a user name or password");
    }
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !port.ends_with(']') => (host, port),
        _ => (authority, usual_port),
    };
    let port = match port.parse::<u16>() {
        Ok(number) if !port.starts_with('+') => number.to_string(),
        _ if port == "\0" => port.to_owned(),
        _ => return invalid("the port must be a number or `*`"),
    };
    let parts = [&*host_labels(host)?, &port, &decoded_path(path)?];
    Ok((Resource::from_parts(&scheme, &parts)?, query.to_owned()))
}

/// The canonical labels of a host, from the right, separated by `/`.
pub(crate) fn host_labels(host: &str) -> Result<String, ResourceError> {
    let is_pattern = host.contains(WILD);
    let parsed = match Host::parse(&host.replace(WILD, STAND_IN)) {
        Ok(Host::Ipv6(address)) => address
            .to_ipv4_mapped()
            .map_or(Host::Ipv6(address), Host::Ipv4),
        Ok(parsed) if !host.contains('%') => parsed,
        _ => return invalid("the host name is not valid"),
    };
    let mut name = parsed.to_string();
    if is_pattern {
        name = name.replace(STAND_IN, "\0");
    }
    let name = name.strip_suffix('.').unwrap_or(&name);
    let garbled = |label: &str| label.starts_with("xn--") && label.contains(WILD);
    if name
        .split('.')
        .any(|label| label.is_empty() || garbled(label))
        || name.matches(WILD).count() != host.matches(WILD).count()
    {
        return invalid("the host name is not valid");
    }
    Ok(name.rsplit('.').collect::<Vec<_>>().join("/"))
}

/// Turns [`host_labels`] back into a host name.
pub(super) fn dotted(labels: &str) -> String {
    segments(labels).rev().collect::<Vec<_>>().join(".")
}

/// A URL's text after the scheme's colon.
pub(super) fn written(scheme: &str, host: &str, port: &str, path: &str) -> String {
    let (host, path) = (dotted(host), utf8_percent_encode(path, ESCAPED_IN_PATHS));
    match usual_port(scheme) == Some(port) {
        true => format!("//{host}/{path}"),
        false => format!("//{host}:{port}/{path}"),
    }
}

fn usual_port(scheme: &str) -> Option<&'static str> {
    match scheme {
        "https" => Some("443"),
        "http" => Some("80"),
        _ => None,
    }
}

/// Decodes before splitting, since many servers do, and `%2F` must not hide a step upward.
fn decoded_path(path: &str) -> Result<String, ResourceError> {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    let climbs = |segment: &str| matches!(segment.split(';').next(), Some("." | ".."));
    if path.contains("%00") || decoded.split(['/', '\\']).any(climbs) {
        return invalid("a URL's path cannot hold `.`, `..` or a null byte");
    }
    let decoded = decoded.replace('\\', "/");
    Ok(segments(&decoded).collect::<Vec<_>>().join("/"))
}
