//! Ed25519 signatures in DSSE envelopes.

use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use crate::Digest;

/// A signed payload. Its content is reached only through [`Envelope::open`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    payload_type: String,
    payload: String,
    signatures: Vec<Signature>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Signature {
    keyid: String,
    sig: String,
}

/// Why an envelope was not made or not opened.
#[derive(Debug, thiserror::Error)]
pub enum SignatureError {
    #[error("the signing key is not a 32-byte Ed25519 seed")]
    BadKey,
    #[error("the envelope holds another type of document, or a newer version of it")]
    WrongType,
    #[error("the signature does not match: the document was altered or signed with another key")]
    Mismatch,
}

/// The private half of an installation's key.
pub struct SigningKey(Ed25519KeyPair);

/// The public half of an installation's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicKey(pub [u8; 32]);

impl SigningKey {
    pub fn from_seed(seed: &[u8]) -> Result<Self, SignatureError> {
        let pair = Ed25519KeyPair::from_seed_unchecked(seed);
        pair.map(SigningKey).map_err(|_| SignatureError::BadKey)
    }

    pub fn public(&self) -> PublicKey {
        let mut bytes = [0; 32];
        bytes.copy_from_slice(self.0.public_key().as_ref());
        PublicKey(bytes)
    }

    pub fn seal(&self, payload_type: &str, payload: &[u8]) -> Envelope {
        let signature = self.0.sign(&signed_bytes(payload_type, payload));
        Envelope {
            payload_type: payload_type.to_owned(),
            payload: STANDARD.encode(payload),
            signatures: vec![Signature {
                keyid: self.public().id(),
                sig: STANDARD.encode(signature),
            }],
        }
    }
}

impl PublicKey {
    pub fn id(&self) -> String {
        Digest::of(self.0).short()
    }
}

/// Sixty-four hexadecimal digits, like a digest.
impl std::fmt::Display for PublicKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Digest(self.0).fmt(f)
    }
}

impl std::str::FromStr for PublicKey {
    type Err = hex::FromHexError;
    fn from_str(digits: &str) -> Result<Self, Self::Err> {
        digits.parse().map(|Digest(bytes)| PublicKey(bytes))
    }
}

crate::serde_as_text!(PublicKey);

impl Envelope {
    /// The payload, if it has this type and `key` signed it.
    pub fn open(&self, payload_type: &str, key: &PublicKey) -> Result<Vec<u8>, SignatureError> {
        if self.payload_type != payload_type {
            return Err(SignatureError::WrongType);
        }
        let payload = STANDARD
            .decode(&self.payload)
            .map_err(|_| SignatureError::Mismatch)?;
        let message = signed_bytes(payload_type, &payload);
        let key = UnparsedPublicKey::new(&ED25519, key.0);
        let mut signatures = self
            .signatures
            .iter()
            .filter_map(|s| STANDARD.decode(&s.sig).ok());
        let signed = signatures.any(|signature| key.verify(&message, &signature).is_ok());
        signed.then_some(payload).ok_or(SignatureError::Mismatch)
    }
}

/// DSSE's pre-authentication encoding.
fn signed_bytes(payload_type: &str, payload: &[u8]) -> Vec<u8> {
    let header = format!(
        "DSSEv1 {} {payload_type} {} ",
        payload_type.len(),
        payload.len()
    );
    [header.as_bytes(), payload].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unaltered_envelope_from_the_right_key_opens() {
        let key = SigningKey::from_seed(&[1; 32]).unwrap();
        let other = SigningKey::from_seed(&[2; 32]).unwrap();
        let mut envelope = key.seal("t", b"grant");
        assert_eq!(envelope.open("t", &key.public()).unwrap(), b"grant");
        assert!(envelope.open("t", &other.public()).is_err());
        assert!(envelope.open("u", &key.public()).is_err());
        envelope.payload = STANDARD.encode("grand");
        assert!(envelope.open("t", &key.public()).is_err());
    }
}
