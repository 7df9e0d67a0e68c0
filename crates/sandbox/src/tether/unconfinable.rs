//! Takes the place of `confined` on systems that have no sandbox.

use std::io::{self, ErrorKind};
use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::process::Command;

use super::Mode;
use crate::View;

pub(super) fn request(_: &UnixStream, _: &View) -> io::Result<Vec<TcpListener>> {
    let reason = "confinement needs Linux. Pass --no-sandbox for an advisory run";
    Err(io::Error::new(ErrorKind::Unsupported, reason))
}

pub(super) fn supervise(_: &UnixStream, _: Option<Command>, _: Mode) -> Option<i32> {
    None
}
