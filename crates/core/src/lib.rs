//! Resources, grants and the pure decision at the heart of Bailiwick.

#![forbid(unsafe_code)]

mod amount;
mod digest;
mod envelope;
pub mod json;
pub mod text;

pub use amount::{Amount, NotAnAmount};
pub use digest::Digest;
pub use envelope::{Envelope, PublicKey, SignatureError, SigningKey};

/// Stores a type as the text of its `Display` and `FromStr`.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?
                    .parse()
                    .map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_text;
