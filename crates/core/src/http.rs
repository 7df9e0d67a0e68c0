//! HTTP requests as effects, and who may make them.

use crate::resource::parse_url;
use crate::rules::Entry;
use crate::{Call, Ceiling, Class, Denial, Effect, Grant, Operation, Policy, Resource};
use crate::{ResourceError, Site, Unreadable, Verb};

/// Whose request it is.
#[derive(Clone, Copy, Debug, Default)]
pub enum Requester<'a> {
    #[default]
    Agent,
    /// A confined server. It has what the operator declared that it needs, and what the run holds.
    Server { needs: &'a [Grant] },
    /// A package launcher. It can see no user file or secret, so it may read any public address.
    Installer,
}

/// All that a decision looks at in a request.
#[derive(Clone, Copy, Debug)]
pub struct HttpRequest<'a> {
    pub method: &'a str,
    /// The whole URL, with its query.
    pub url: &'a str,
    /// It has a body, or opens a WebSocket.
    pub carries_data: bool,
    /// The other methods that its headers ask the server to use.
    pub overrides: &'a [String],
    pub by: Requester<'a>,
}

impl<'a> HttpRequest<'a> {
    pub fn lower(self) -> Result<Call<'a>, Unreadable> {
        let (resource, query) = parse_url(self.url).map_err(unreadable)?;
        let is_delete = |method: &str| method.eq_ignore_ascii_case("DELETE");
        let is_bare = !self.carries_data && self.overrides.is_empty();
        let verb = match self.method {
            "GET" | "HEAD" if is_bare => Verb::Read,
            "DELETE" if self.overrides.is_empty() => Verb::Delete,
            _ => Verb::Send,
        };
        let may_delete = is_delete(self.method) || self.overrides.iter().any(|m| is_delete(m));
        let also = (may_delete && verb != Verb::Delete)
            .then(|| effect(Verb::Delete, resource.clone(), query.clone()));
        let effects = [effect(verb, resource, query)].into_iter().chain(also);
        Ok(call(self.method, self.by, effects.collect()))
    }
}

impl Site {
    /// A tunnel to this site, as a read of all of it. It is decided only to be refused.
    pub fn lower_tunnel<'a>(&self, by: Requester<'a>) -> Result<Call<'a>, Unreadable> {
        let whole = self.whole().map_err(unreadable)?;
        let effects = vec![effect(Verb::Read, whole, String::new())];
        Ok(call("CONNECT", by, effects))
    }
}

impl Requester<'_> {
    /// Decides an effect that needs no grant of the run, and says if it may reach an internal
    /// address. `None` leaves the effect to the manifest.
    pub(crate) fn own_leave(
        self,
        effect: &Effect,
        policy: &Policy,
    ) -> Option<Result<bool, Denial>> {
        match (self, &policy.ceiling) {
            (Requester::Agent, _) => None,
            (Requester::Server { needs }, _) => covering(needs.iter(), effect)
                .map(|(grant, pattern)| opens_internal(grant, pattern))
                .reduce(|one, other| one || other)
                .map(Ok),
            (Requester::Installer, _) if effect.verb != Verb::Read => {
                let effect = effect.to_string();
                Some(Err(Denial::InstallerSends { effect }))
            }
            (Requester::Installer, Ceiling::Any) => Some(Ok(false)),
            (Requester::Installer, Ceiling::Only(ceiling)) => {
                let mut above = covering(ceiling.grants(), effect);
                Some(Ok(above.any(|(_, pattern)| pattern.host().is_some())))
            }
        }
    }
}

impl Entry<'_> {
    pub(crate) fn opens_internal(&self) -> bool {
        opens_internal(&self.rule.grant, self.pattern)
    }
}

fn opens_internal(grant: &Grant, pattern: &Resource) -> bool {
    grant.limits.private || pattern.names_internal_address()
}

fn covering<'g>(
    grants: impl Iterator<Item = &'g Grant>,
    effect: &Effect,
) -> impl Iterator<Item = (&'g Grant, &'g Resource)> {
    grants
        .filter(|grant| grant.verb.covers(&effect.verb))
        .flat_map(|grant| grant.resources.iter().map(move |pattern| (grant, pattern)))
        .filter(|(_, pattern)| pattern.contains(&effect.resource))
}

fn call<'a>(method: &'a str, by: Requester<'a>, effects: Vec<Effect>) -> Call<'a> {
    Call::new(Operation::Http { method, by }, effects, Default::default())
}

fn effect(verb: Verb, resource: Resource, query: String) -> Effect {
    Effect {
        query: Some(query),
        ..Effect::new(verb, Class::Outward, resource.into())
    }
}

fn unreadable(cause: ResourceError) -> Unreadable {
    let what = "the URL".to_owned();
    Unreadable::Resource { what, cause }
}
