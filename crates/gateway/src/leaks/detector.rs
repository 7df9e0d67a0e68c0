//! One automaton over the gateway's credentials, run tokens and the well-known formats.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use super::formats::{FORMATS, Format, REACH};

/// Every run token's claims start so, whichever gateway issued it. Its signature comes later.
const TOKEN_CLAIMS: &str = r#"{"iss":"urn:bailiwick:issue"#;

/// A credential, and the server that is handed it, if one is.
type Held = (String, Option<String>);

pub(super) enum Meaning {
    Credential { holders: Vec<String> },
    RunToken,
    Format(&'static Format),
}

/// It is built on first use, so a run that only reads never pays for it.
#[derive(Default)]
pub(crate) struct Detector {
    credentials: BTreeSet<Held>,
    built: OnceLock<Option<(AhoCorasick, Vec<Meaning>)>>,
}

impl Detector {
    pub(crate) fn with(&self, credential: &str, holder: Option<&str>) -> Detector {
        let mut credentials = self.credentials.clone();
        credentials.insert((credential.to_owned(), holder.map(str::to_owned)));
        Detector {
            credentials,
            built: OnceLock::new(),
        }
    }

    /// The most bytes that a secret takes to be recognised, in base64 and then percent-encoded.
    pub(super) fn reach(&self) -> usize {
        let lengths = self.credentials.iter().map(|(text, _)| text.len());
        4 * lengths.fold(REACH, usize::max)
    }

    pub(super) fn automaton(&self) -> Option<&(AhoCorasick, Vec<Meaning>)> {
        self.built.get_or_init(|| self.build()).as_ref()
    }

    fn build(&self) -> Option<(AhoCorasick, Vec<Meaning>)> {
        let mut needles = Vec::new();
        for (credential, _) in &self.credentials {
            let same = self
                .credentials
                .iter()
                .filter(|(text, _)| text == credential);
            let holders = Vec::from_iter(same.filter_map(|(_, holder)| holder.clone()));
            let meaning = || Meaning::Credential {
                holders: holders.clone(),
            };
            needles.extend(forms(credential).into_iter().map(|form| (form, meaning())));
        }
        let token = forms(&URL_SAFE_NO_PAD.encode(TOKEN_CLAIMS));
        needles.extend(token.into_iter().map(|form| (form, Meaning::RunToken)));
        for format in FORMATS {
            needles.extend(
                format
                    .anchors()
                    .map(|text| (text.into(), Meaning::Format(format))),
            );
        }
        let (needles, meanings): (Vec<String>, _) = needles.into_iter().unzip();
        Some((AhoCorasick::new(needles).ok()?, meanings))
    }
}

/// The text as it is, in JSON, and in base64 at each offset, less what its neighbours affect.
fn forms(plain: &str) -> BTreeSet<String> {
    let in_json = serde_json::Value::from(plain).to_string();
    let mut forms = BTreeSet::from([plain.to_owned(), in_json.trim_matches('"').to_owned()]);
    for offset in 0..3 {
        let shifted = " ".repeat(offset) + plain;
        let own = (offset * 4).div_ceil(3)..shifted.len() * 4 / 3;
        for alphabet in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
            forms.extend(
                alphabet
                    .encode(&shifted)
                    .get(own.clone())
                    .map(str::to_owned),
            );
        }
    }
    forms
}
