//! Mailboxes and lists of them.

use super::glob::WILD;
use super::{Resource, ResourceError, invalid, web};

/// Parses one bare address. Its name is compared without case, as mail servers do in practice.
pub(super) fn parse(address: &str) -> Result<Resource, ResourceError> {
    if matches!(address, "\0" | "\0\0") {
        return Resource::from_parts("mail", &["\0\0", "\0"]);
    }
    // Quotes, `%` and `!` are left out because relays route on them.
    let plain = |c: char| c.is_alphanumeric() || c == WILD || "._+-='&#$^~".contains(c);
    match address.split_once('@') {
        Some((name, domain)) if !name.is_empty() && name.chars().all(plain) => {
            Resource::from_parts("mail", &[&web::host_labels(domain)?, &name.to_lowercase()])
        }
        _ => invalid("it is not a plain mail address such as name@example.com"),
    }
}

/// The bare addresses in a recipient field, such as `"Ops, EU" <ops@acme.example>, b@acme.example`.
pub(crate) fn mailboxes(field: &str) -> Result<Vec<&str>, ResourceError> {
    if field.contains(|c: char| c.is_control() || c == '\\') {
        return invalid("a recipient cannot hold a backslash or a control character");
    }
    let mut quoted = false;
    let entries = field.split(|c| {
        quoted ^= c == '"';
        !quoted && matches!(c, ',' | ';')
    });
    let entries = entries.map(str::trim).filter(|entry| !entry.is_empty());
    entries
        .map(|entry| {
            match entry
                .strip_suffix('>')
                .and_then(|entry| entry.split_once('<'))
            {
                // A backend that splits on commas would find a second address in such a name.
                Some((name, _)) if name.contains('@') => invalid("a display name cannot hold `@`"),
                Some((_, address)) => Ok(address),
                None => Ok(entry),
            }
        })
        .collect()
}
