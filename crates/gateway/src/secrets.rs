//! Keeping the gateway's credentials out of replies, records and logs.

use std::borrow::Cow;
use std::sync::Arc;

use bailiwick_authority::Secret;
use bytes::Bytes;
use memchr::memmem::Finder;
use parking_lot::RwLock;

const MARK: &str = "[redacted]";
/// Anything shorter is no secret, and would match by chance.
const SHORTEST: usize = 8;

/// Every credential that this process has fetched.
#[derive(Clone, Default)]
pub struct Secrets(Arc<RwLock<Vec<Finder<'static>>>>);

impl Secrets {
    pub(crate) fn add(&self, secret: &Secret) {
        let plain = secret.expose();
        let in_json = serde_json::Value::from(plain).to_string();
        let mut held = self.0.write();
        for form in [plain, in_json.trim_matches('"')] {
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

    fn without_secrets(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let mut cleaned: Option<Vec<u8>> = None;
        for secret in self.0.read().iter() {
            let mut rest = cleaned.as_deref().unwrap_or(bytes);
            let mut out = Vec::new();
            while let Some((before, found)) =
                secret.find(rest).and_then(|at| rest.split_at_checked(at))
            {
                out.extend_from_slice(before);
                out.extend_from_slice(MARK.as_bytes());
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
