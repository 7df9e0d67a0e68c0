//! Where a person answers for runs: the pages, the same as an API, and word that a request waits.

#![forbid(unsafe_code)]

mod admission;
mod announce;
mod api;
mod console;
mod exchange;
mod listing;
mod metrics;
mod pages;
mod sessions;

pub use admission::public_origin;
pub use announce::Announcer;
pub use console::Console;
pub use listing::{Address, Listing};
