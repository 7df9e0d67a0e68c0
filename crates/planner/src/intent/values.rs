//! The typed values that an intent can name.

use bailiwick_core::{Context, Resource, ResourceError, Template, Verb, looks_like_host};

use super::PlanError;
use super::catalog::Catalog;
use super::paths::Path;
use super::tokens::{Shape, Token};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Path(Path),
    Url(String),
    Mailbox(String),
    Id { kind: String, id: String },
}

impl Value {
    /// The value that a token is by its form, or by naming something in the project folder.
    pub(super) fn of(token: &Token<'_>, catalog: &Catalog<'_>) -> Option<Value> {
        let text = token.text;
        if !text.contains(char::is_whitespace) {
            let (prefix, rest) = text.split_once(':').unwrap_or_default();
            match prefix.to_lowercase().as_str() {
                "http" | "https" => return Some(Value::Url(text.split(['?', '#']).next()?.into())),
                "mail" | "mailto" => return Some(Value::Mailbox(rest.split('?').next()?.into())),
                "file" => return Path::of(rest, &catalog.context).map(Value::Path),
                word => {
                    if let Some(kind) = catalog.kind(word) {
                        return Some(Value::id(kind, rest));
                    }
                }
            }
            if is_mailbox(text) {
                return Some(Value::Mailbox(text.to_owned()));
            }
            if let Some(account) = super::ids::account(text, catalog) {
                return Some(account);
            }
            let address = text.split(['?', '#']).next()?;
            let (host, path) = address.split_once('/').unwrap_or((address, ""));
            let is_name = host.starts_with(char::is_alphabetic) && !host.contains([':', '*', '_']);
            let is_on_disk = || Path::new(host, &catalog.context).exists;
            // "ASP.NET" is a name, though `net` is a domain.
            let is_lower = !host.rsplit('.').next()?.contains(char::is_uppercase);
            if is_name && is_lower && looks_like_host(host, !path.is_empty()) && !is_on_disk() {
                return Some(Value::Url(format!("https://{address}")));
            }
        }
        Path::of(text, &catalog.context).map(Value::Path)
    }

    pub(super) fn id(kind: &str, id: &str) -> Value {
        let (kind, id) = (kind.to_owned(), id.to_owned());
        Value::Id { kind, id }
    }

    pub(super) fn kind(&self) -> &str {
        match self {
            Value::Path(_) => "file",
            Value::Url(_) => "url",
            Value::Mailbox(_) => "mail",
            Value::Id { kind, .. } => kind,
        }
    }

    pub(super) fn path(&self) -> Option<&Path> {
        match self {
            Value::Path(path) => Some(path),
            _ => None,
        }
    }

    /// The resources that this value is to the tools, under each verb that `wanted` accepts.
    pub(super) fn resources(
        &self,
        wanted: impl Fn(&Verb) -> bool,
        catalog: &Catalog<'_>,
    ) -> Result<Vec<Resource>, PlanError> {
        let context = &catalog.context;
        let (kind, id) = match self {
            Value::Path(path) => return Ok(vec![path.resource(context)?]),
            Value::Url(url) => return Ok(vec![literal("url:{value}", url, context)?]),
            Value::Mailbox(address) => return Ok(vec![literal("mail:{value}", address, context)?]),
            Value::Id { kind, id } => (kind, id.as_str()),
        };
        let mut resources = Vec::new();
        for offer in catalog.on(kind).filter(|offer| wanted(&offer.rule.verb)) {
            let count = offer.arguments().count();
            let parts: Vec<&str> = id.splitn(count, '/').collect();
            if parts.len() == count {
                resources.push(offer.fill(&parts, context).map_err(unusable(id))?);
            }
        }
        Ok(resources)
    }
}

/// The id that a token is when it follows a kind. A plain word is not taken for one.
pub(super) fn id_in<'i>(token: &Token<'i>) -> Option<&'i str> {
    let text = token.text;
    let marks_id = |c: char| c.is_ascii_digit() || matches!(c, '#' | '_' | '/');
    match token.shape {
        // A quotation with a blank to fill in is not yet an id.
        Shape::Quotation => Some(text).filter(|text| !text.contains('{')),
        Shape::Word if text.starts_with(['.', '/', '~']) || text.contains([':', ',']) => None,
        Shape::Word if text.contains(marks_id) => Some(text.strip_prefix('#').unwrap_or(text)),
        _ => None,
    }
    .filter(|id| !id.is_empty())
}

fn is_mailbox(text: &str) -> bool {
    let is_domain = |domain: &str| {
        let top = domain.rsplit_once('.').map(|(_, top)| top);
        // In "bob@a.example's report", Bob is only the owner.
        top.is_some_and(|top| top.starts_with(char::is_alphabetic) && !top.contains(['\'', '’']))
    };
    !text.contains(['/', ':', '*'])
        && text
            .split_once('@')
            .is_some_and(|(name, domain)| !name.is_empty() && is_domain(domain))
}

/// Fills a template's placeholder, so that the value cannot act as a pattern.
pub(super) fn literal(
    template: &str,
    value: &str,
    context: &Context<'_>,
) -> Result<Resource, PlanError> {
    template
        .parse::<Template>()
        .and_then(|template| template.resolve(&|_| Some(value), context))
        .map_err(unusable(value))
}

pub(super) fn unusable(value: &str) -> impl FnOnce(ResourceError) -> PlanError {
    move |cause| PlanError::Unusable {
        value: value.to_owned(),
        cause,
    }
}
