//! Resources, grants and the pure decision at the heart of Bailiwick.
//!
//! A [`Server`] lowers a request to a [`Call`] and its [`Effect`]s. A [`Scope`], made from a
//! verified [`Manifest`] and the [`Policy`], decides it. Nothing here does I/O or reads a clock:
//! the time, the counters and the disk arrive as [`Facts`].
//!
//! # What the caller must do
//!
//! A decision changes nothing, so limits and labels hold only if its [`Terms`] are kept:
//!
//! - Before sending, add the permit's [`Charge`]s to the run's [`Usage`] and apply its [`Flow`],
//!   in one step with the check that neither has changed since the [`Facts`] were read.
//! - Send the [`Operation`] that the [`Permit`] holds, and not another copy of the request.
//! - After a read returns, give the run the [`Label`] of any run that wrote what it read.
//! - Take the [`Hidden`] names out of a listing.
//! - For [`Decision::Ask`], get a person's approval of that very call, and use it once.
//!
//! The gateway does this for its callers, and has an HTTP API for tools that it does not run.
//!
//! # Example
//!
//! From a profile and a signed manifest to two verdicts. It also needs `serde_json`.
//!
#![cfg_attr(doc, doc = concat!("```\n", include_str!("../examples/decide.rs"), "```"))]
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
