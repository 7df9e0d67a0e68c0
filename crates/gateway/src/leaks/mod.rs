//! Finding secrets in what is about to leave.

mod detector;
mod formats;

use std::borrow::Cow;
use std::sync::Arc;

use bailiwick_authority::Disk;
use bailiwick_core::json::Json;
use bailiwick_core::{Call, Control, Exposure};
use percent_encoding::percent_decode;

pub(crate) use self::detector::Detector;
use self::detector::Meaning;
use crate::Gateway;
use crate::refusal::Refusal;
use crate::run::Run;

/// What one call is searched for.
pub(crate) struct Screen {
    detector: Arc<Detector>,
    exposure: Exposure,
    /// The server that sends the request, if one does.
    sender: Option<String>,
}

impl Gateway {
    /// `None` for a call that takes nothing out.
    pub(crate) fn screen(
        &self,
        run: &Run,
        call: &Call<'_>,
        sender: Option<&str>,
    ) -> Option<Screen> {
        Some(Screen {
            exposure: run.standing().scope.exposure(call, &Disk)?,
            detector: self.secrets.detector(),
            sender: sender.map(str::to_owned),
        })
    }
}

impl Screen {
    /// How much of a stream must be held back for no part of a secret to go.
    pub(crate) fn reach(&self) -> usize {
        self.detector.reach()
    }

    /// Searches JSON with its escapes decoded, keys and repeated members included.
    pub(crate) fn check_json(&self, text: &str) -> Result<(), Refusal> {
        self.check(text.as_bytes())?;
        let mut rest = text;
        while let Some(from_quote) = rest.find('"').and_then(|at| rest.get(at..)) {
            let mut strings =
                serde_json::Deserializer::from_str(from_quote).into_iter::<Json<'_>>();
            let string = strings.next().and_then(Result::ok).and_then(Json::as_str);
            if let Cow::Owned(decoded) = string.ok_or_else(unsearchable)? {
                self.check(decoded.as_bytes())?;
            }
            rest = from_quote.get(strings.byte_offset()..).unwrap_or_default();
        }
        Ok(())
    }

    pub(crate) fn check(&self, bytes: &[u8]) -> Result<(), Refusal> {
        self.check_window(bytes, false)
    }

    /// A window that `continues` a stream may start inside a word, which was judged before.
    pub(crate) fn check_window(&self, bytes: &[u8], continues: bool) -> Result<(), Refusal> {
        self.search(bytes, continues)?;
        match memchr::memchr(b'%', bytes).map(|_| Cow::from(percent_decode(bytes))) {
            Some(Cow::Owned(decoded)) => self.search(&decoded, continues),
            _ => Ok(()),
        }
    }

    fn search(&self, bytes: &[u8], continues: bool) -> Result<(), Refusal> {
        let (automaton, meanings) = self.detector.automaton().ok_or_else(unsearchable)?;
        for found in automaton.find_overlapping_iter(bytes) {
            let before = bytes.get(..found.start()).unwrap_or_default();
            let after = bytes.get(found.end()..).unwrap_or_default();
            match meanings.get(found.pattern().as_usize()) {
                Some(Meaning::Credential { holders }) if !self.is_own_errand(holders) => {
                    return Err(never_leaves("one of the gateway's credentials"));
                }
                // A token that an agent has seen is in every later request to its model.
                Some(Meaning::RunToken) if self.exposure != Exposure::Model => {
                    return Err(never_leaves("a run token"));
                }
                Some(Meaning::Format(format))
                    if self.exposure == Exposure::Outside
                        && !(continues && before.is_empty())
                        && format.fits(before, after) =>
                {
                    return Err(ungranted(format.kind));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn is_own_errand(&self, holders: &[String]) -> bool {
        self.exposure == Exposure::ServerNeed
            && self
                .sender
                .as_ref()
                .is_some_and(|name| holders.contains(name))
    }
}

fn never_leaves(kind: &str) -> Refusal {
    let reason = format!("The request holds {kind}, which no grant lets out. Remove it.");
    Refusal::new(Control::Egress, "own_credential", reason)
}

fn ungranted(kind: &str) -> Refusal {
    let reason = format!(
        "The request holds what looks like {kind}. Remove it, or ask for the grant with `secrets: true`."
    );
    Refusal::new(Control::Egress, "secret", reason)
}

fn unsearchable() -> Refusal {
    let reason = "The request cannot be searched for secrets, so it was not sent.";
    Refusal::new(Control::Egress, "unsearchable", reason)
}
