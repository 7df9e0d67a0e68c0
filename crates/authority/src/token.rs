//! Run tokens: short-lived JWTs that name one run to one gateway.

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use bailiwick_core::{Digest, SignatureError};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};

pub(crate) struct TokenKeys {
    issuer: String,
    private: EncodingKey,
    public: DecodingKey,
}

#[derive(Serialize, Deserialize)]
struct Claims {
    iss: String,
    aud: String,
    sub: String,
    exp: u64,
}

/// What a valid token says.
#[derive(Clone, Debug)]
pub struct Bearer {
    pub run: String,
    /// Unix milliseconds.
    pub expires: u64,
}

/// Why a token is not accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TokenError {
    #[error("the token is malformed, altered, or from another installation")]
    Invalid,
    #[error("the token is for another gateway")]
    Foreign,
    #[error("the token has expired; start a new run")]
    Expired,
}

impl TokenKeys {
    pub(crate) fn from_seed(seed: &[u8]) -> Result<TokenKeys, SignatureError> {
        let pair = Ed25519KeyPair::from_seed_unchecked(seed).map_err(|_| SignatureError::BadKey)?;
        let document = pair.to_pkcs8().map_err(|_| SignatureError::BadKey)?;
        Ok(TokenKeys {
            issuer: format!(
                "urn:bailiwick:issuer:{}",
                Digest::of(pair.public_key()).short()
            ),
            private: EncodingKey::from_ed_der(document.as_ref()),
            public: DecodingKey::from_ed_der(pair.public_key().as_ref()),
        })
    }

    pub(crate) fn issue(&self, bearer: &Bearer, gateway: &str) -> Result<String, SignatureError> {
        let claims = Claims {
            iss: self.issuer.clone(),
            aud: gateway.to_owned(),
            sub: bearer.run.clone(),
            exp: bearer.expires.div_ceil(1000),
        };
        let token = jsonwebtoken::encode(&Header::new(Algorithm::EdDSA), &claims, &self.private);
        token.map_err(|_| SignatureError::BadKey)
    }

    pub(crate) fn check(&self, token: &str, gateway: &str, now: u64) -> Result<Bearer, TokenError> {
        let mut validation = Validation::new(Algorithm::EdDSA);
        validation.set_issuer(&[&self.issuer]);
        validation.set_audience(&[gateway]);
        validation.set_required_spec_claims(&["iss", "aud", "sub", "exp"]);
        // Checked below, against the caller's clock and with no leeway.
        validation.validate_exp = false;
        let decoded = jsonwebtoken::decode::<Claims>(token, &self.public, &validation);
        let claims = decoded
            .map_err(|error| match error.kind() {
                ErrorKind::InvalidAudience => TokenError::Foreign,
                _ => TokenError::Invalid,
            })?
            .claims;
        let bearer = Bearer {
            run: claims.sub,
            expires: claims.exp.saturating_mul(1000),
        };
        if now < bearer.expires {
            Ok(bearer)
        } else {
            Err(TokenError::Expired)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_holds_for_its_issuer_audience_and_lifetime_only() {
        let keys = TokenKeys::from_seed(&[1; 32]).unwrap();
        let token = keys
            .issue(
                &Bearer {
                    run: "r".into(),
                    expires: 5000,
                },
                "here",
            )
            .unwrap();
        assert_eq!(keys.check(&token, "here", 4999).unwrap().run, "r");
        assert_eq!(
            keys.check(&token, "here", 5000).unwrap_err(),
            TokenError::Expired
        );
        assert_eq!(
            keys.check(&token, "there", 0).unwrap_err(),
            TokenError::Foreign
        );
        let other_issuer = TokenKeys {
            issuer: "other".into(),
            ..keys
        };
        assert_eq!(
            other_issuer.check(&token, "here", 0).unwrap_err(),
            TokenError::Invalid
        );
        let other_key = TokenKeys::from_seed(&[2; 32]).unwrap();
        assert_eq!(
            other_key.check(&token, "here", 0).unwrap_err(),
            TokenError::Invalid
        );
    }
}
