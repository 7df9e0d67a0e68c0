//! The scheme, host and port of a URL.

use std::fmt;
use std::net::IpAddr;

use super::{ANY, Resource, ResourceError, invalid, web};
use crate::AddressClass;

/// Where a request goes. Every spelling of one site parses to the same value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub is_secure: bool,
    /// Canonical, with an IPv6 address in brackets.
    pub host: String,
    pub port: u16,
}

impl Site {
    /// Reads `HOST` or `HOST:PORT`, with the parser that reads grants.
    pub fn parse(is_secure: bool, authority: &str) -> Result<Site, ResourceError> {
        let (resource, _) = web::parse(&format!("{}://{authority}", scheme(is_secure)))?;
        match resource.site() {
            Some(site) if !authority.contains(['/', '?', '#']) => Ok(site),
            _ => invalid("the host name is not valid"),
        }
    }

    pub fn scheme(&self) -> &'static str {
        scheme(self.is_secure)
    }

    /// The host as a resolver or a certificate has it.
    pub fn bare_host(&self) -> &str {
        self.host.trim_matches(['[', ']'])
    }

    /// The address, if the host is written as one.
    pub fn address(&self) -> Option<IpAddr> {
        self.bare_host().parse().ok()
    }

    /// The value of its `Host` header.
    pub fn authority(&self) -> String {
        match (self.is_secure, self.port) {
            (true, 443) | (false, 80) => self.host.clone(),
            (_, port) => format!("{}:{port}", self.host),
        }
    }

    /// Every URL of this site.
    pub fn whole(&self) -> Result<Resource, ResourceError> {
        Resource::url_tree(&self.to_string())
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", self.scheme(), self.authority())
    }
}

impl Resource {
    /// A URL and everything below it.
    pub fn url_tree(url: &str) -> Result<Resource, ResourceError> {
        if url.contains(['?', '#', '*', '\0']) {
            return invalid("it cannot hold a query, a fragment or a wildcard");
        }
        Ok(web::parse(&format!("{url}/{ANY}"))?.0)
    }

    /// The site of a URL, if its host and port are fixed.
    pub fn site(&self) -> Option<Site> {
        Some(Site {
            host: self.host()?,
            port: self.parts().nth(1)?.parse().ok()?,
            is_secure: self.kind() == "https",
        })
    }

    /// Whether this URL's host is `localhost`, or is written as an address that is not public.
    pub fn names_internal_address(&self) -> bool {
        let is_internal = |address| AddressClass::of(address) != AddressClass::Public;
        self.host().is_some_and(|host| {
            host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(is_internal)
        })
    }
}

/// The parts of one URL. A null byte would be read as a wildcard.
pub(crate) fn parse_url(url: &str) -> Result<(Resource, String), ResourceError> {
    match url.contains('\0') {
        true => invalid("a URL cannot hold a null byte"),
        false => web::parse(url),
    }
}

fn scheme(is_secure: bool) -> &'static str {
    if is_secure { "https" } else { "http" }
}
