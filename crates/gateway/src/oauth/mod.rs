//! Logging in to OAuth-protected servers, and keeping their tokens fresh.

mod callback;
mod client;
mod discovery;
mod login;
mod renewal;
mod tokens;

use std::io;

pub use login::{Login, logout};
pub(crate) use renewal::bearer;

fn ensure(holds: bool, otherwise: &str) -> io::Result<()> {
    holds
        .then_some(())
        .ok_or_else(|| io::Error::other(otherwise))
}
