//! Keeping the gateway's credentials out of replies, records and logs.

use std::borrow::Cow;
use std::io;
use std::sync::Arc;

use bailiwick_authority::{Credential, Secret};
use bytes::Bytes;
use http::{HeaderName, HeaderValue};
use memchr::memmem::Finder;
use parking_lot::RwLock;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::leaks::Detector;

const MARK: &str = "[redacted]";
/// Anything shorter is no secret, and would match by chance.
const SHORTEST: usize = 8;
const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// Every credential that this process has fetched.
#[derive(Clone, Default)]
pub struct Secrets {
    forms: Arc<RwLock<Vec<Finder<'static>>>>,
    detector: Arc<RwLock<Arc<Detector>>>,
}

impl Secrets {
    /// `holder` is the server that is handed the secret, and so may send it to its needs.
    pub(crate) fn add(&self, secret: &Secret, holder: Option<&str>) {
        self.add_held(secret.expose(), holder);
    }

    /// It is offered before every request, so a known one costs only a look.
    pub(crate) fn add_token(&self, token: &str) {
        let is_it = |known: &Finder<'_>| known.needle() == token.as_bytes();
        let is_known = self.forms.read().iter().any(is_it);
        if !is_known {
            self.add_held(token, None);
        }
    }

    fn add_held(&self, plain: &str, holder: Option<&str>) {
        self.add_text(plain);
        if plain.len() >= SHORTEST {
            let mut detector = self.detector.write();
            *detector = Arc::new(detector.with(plain, holder));
        }
    }

    pub(crate) fn detector(&self) -> Arc<Detector> {
        Arc::clone(&self.detector.read())
    }

    /// Adds a secret, and gives the header that carries it.
    pub(crate) fn header(
        &self,
        credential: &Credential,
        secret: &Secret,
    ) -> io::Result<(HeaderName, HeaderValue)> {
        self.add(secret, None);
        let (name, value) = credential.header(secret);
        let unfit = |_| io::Error::other(format!("its credential, {credential}, is not one line"));
        let mut value = HeaderValue::try_from(value).map_err(unfit)?;
        value.set_sensitive(true);
        Ok((name.try_into().map_err(io::Error::other)?, value))
    }

    fn add_text(&self, plain: &str) {
        let in_url = utf8_percent_encode(plain, ESCAPED_IN_URLS).to_string();
        let in_json = serde_json::Value::from(plain).to_string();
        let mut held = self.forms.write();
        for form in [plain, in_json.trim_matches('"'), &in_url] {
            if form.len() >= SHORTEST && !held.iter().any(|known| known.needle() == form.as_bytes())
            {
                held.push(Finder::new(form).into_owned());
            }
        }
    }

    pub fn scrub<'t>(&self, text: Cow<'t, str>) -> Cow<'t, str> {
        match self.without_secrets(text.as_bytes()) {
            Some(clean) => Cow::Owned(String::from_utf8_lossy(&clean).into_owned()),
            None => text,
        }
    }

    pub(crate) fn scrub_bytes(&self, bytes: Bytes) -> Bytes {
        self.without_secrets(&bytes).map_or(bytes, Bytes::from)
    }

    /// The bytes with stars over each secret, which keeps their length. `None` if they hold none.
    pub(crate) fn masked(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        self.replaced(bytes, |out, length| out.resize(out.len() + length, b'*'))
    }

    pub(crate) fn masker(&self) -> Masker {
        Masker {
            secrets: self.clone(),
            held: Bytes::new(),
        }
    }

    /// Where the longest ending of `bytes` starts that could be the beginning of a secret.
    fn undecided_from(&self, bytes: &[u8]) -> usize {
        let from = |secret: &Finder<'_>| {
            let secret = secret.needle();
            (bytes.len().saturating_sub(secret.len())..bytes.len()).find(|start| {
                bytes
                    .get(*start..)
                    .is_some_and(|end| secret.starts_with(end))
            })
        };
        let earliest = self.forms.read().iter().filter_map(from).min();
        earliest.unwrap_or(bytes.len())
    }

    fn without_secrets(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        self.replaced(bytes, |out, _| out.extend_from_slice(MARK.as_bytes()))
    }

    fn replaced(&self, bytes: &[u8], mark: impl Fn(&mut Vec<u8>, usize)) -> Option<Vec<u8>> {
        let mut cleaned: Option<Vec<u8>> = None;
        for secret in self.forms.read().iter() {
            let mut rest = cleaned.as_deref().unwrap_or(bytes);
            let mut out = Vec::new();
            while let Some((before, found)) =
                secret.find(rest).and_then(|at| rest.split_at_checked(at))
            {
                out.extend_from_slice(before);
                mark(&mut out, secret.needle().len());
                rest = found.get(secret.needle().len()..).unwrap_or_default();
            }
            if !out.is_empty() {
                out.extend_from_slice(rest);
                cleaned = Some(out);
            }
        }
        cleaned
    }
}

/// Masks a stream. It holds back only an ending that the next chunk could make into a secret.
pub(crate) struct Masker {
    secrets: Secrets,
    held: Bytes,
}

impl Masker {
    /// What can be released now that `chunk` has come.
    pub(crate) fn push(&mut self, chunk: Bytes, is_last: bool) -> Bytes {
        let joined = match std::mem::take(&mut self.held) {
            held if held.is_empty() => chunk,
            held => [held, chunk].concat().into(),
        };
        let mut released = self.secrets.masked(&joined).map_or(joined, Bytes::from);
        if !is_last {
            self.held = released.split_off(self.secrets.undecided_from(&released));
        }
        released
    }

    pub(crate) fn held(&self) -> usize {
        self.held.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masker() -> Masker {
        let secrets = Secrets::default();
        secrets.add_text("abab-secret");
        secrets.masker()
    }

    #[test]
    fn chunk_boundaries_make_no_difference() {
        let stream = b"ababab-secretabab-secret, abab-secre";
        for size in 1..=stream.len() {
            let (mut masker, mut seen) = (masker(), Vec::new());
            for chunk in stream.chunks(size) {
                seen.extend(masker.push(Bytes::from_static(chunk), false));
            }
            seen.extend(masker.push(Bytes::new(), true));
            assert_eq!(seen, b"ab**********************, abab-secre", "{size}");
        }
    }

    #[test]
    fn a_whole_event_is_not_held_back() {
        let event = Bytes::from_static(b"data: abab\n\n");
        assert_eq!(masker().push(event.clone(), false), event);
    }
}
