//! Resources, grants and the pure decision at the heart of Bailiwick.
//!
//! A [`Server`] lowers a request to a [`Call`] and its [`Effect`]s. A [`Scope`], made from a
//! verified [`Manifest`] and the [`Policy`], decides it. Nothing here does I/O or reads a clock:
//! the time, the counters and the disk arrive as [`Facts`].

#![forbid(unsafe_code)]

mod address;
mod amount;
mod bound;
mod call;
mod containment;
mod decide;
mod delegation;
mod denial;
mod digest;
mod envelope;
mod expansion;
mod exposure;
mod flow;
mod grant;
mod http;
mod index;
pub mod json;
mod label;
mod limits;
mod manifest;
mod permit;
mod plan;
mod policy;
mod profile;
mod question;
mod replay;
mod resource;
mod returns;
mod rules;
mod selector;
#[cfg(test)]
mod tests;
pub mod text;
mod verb;

pub use address::AddressClass;
pub use amount::{Amount, NotAnAmount};
pub use bound::{Bound, Shape};
pub use call::{Call, Effect, Operation};
pub use containment::Cut;
pub use decide::{Facts, Scope};
pub use delegation::{Ancestors, Delegation, Maker, ancestor_counter};
pub use denial::{Control, Denial};
pub use digest::Digest;
pub use envelope::{Envelope, PublicKey, SignatureError, SigningKey};
pub use expansion::Addition;
pub use exposure::Exposure;
pub use flow::{Confidential, Flow, Labelling, Reader};
pub use grant::{Grant, Limits};
pub use http::{HttpRequest, Requester};
pub use label::{HeldClass, Label, MAX_SOURCES, Source, Sources};
pub use limits::{Charge, Usage};
pub use manifest::{Held, MANIFEST_TYPE, Manifest, ManifestError, Origin, Verified};
pub use permit::{Decision, Hidden, Permit, Terms, Unconfirmed};
pub use plan::{Lifetime, Plan, Rate};
pub use policy::{Ceiling, Policy, Prohibition};
pub use profile::looks_like_host;
pub use profile::{Created, Dialect, NamedQuery, Probe};
pub use profile::{EffectRule, Filter, MAX_EFFECTS, Profile, ProfileError, RelativePaths};
pub use profile::{Server, Tool, Trust, Unreadable};
pub use replay::{Recomputed, Replay};
pub use resource::Place;
pub use resource::{
    Context, Files, MAX_RESOURCE_BYTES, NameFilter, Resource, ResourceError, Site, Step, Template,
};
pub use returns::{MAX_RETURNED_BYTES, Returns};
pub use rules::Rules;
pub use selector::Selector;
pub use verb::{Class, Kind, Verb, Vocabulary};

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
