//! Servers that run as child processes, and finding out which era one speaks.

mod input;
mod output;
mod process;

use std::io;
use std::pin::pin;
use std::sync::Arc;

use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::time::{sleep, timeout};

pub(super) use self::process::Process;
use super::error::{Cause, Fault};
use super::link::{Channel, EraHint, Link};
use super::message;
use super::peer::{self, Era, Peer};
use super::server::Server;

/// The standard streams of a started server.
pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
    /// Dropping it ends the process tree.
    pub guard: Box<dyn Send + Sync>,
}

/// Starts a server. It is called on a runtime thread, again for each restart.
pub type Launch = Box<dyn Fn() -> Launching + Send + Sync>;
pub type Launching = std::pin::Pin<Box<dyn Future<Output = io::Result<Pipes>> + Send>>;

pub(super) async fn open(
    launch: &Launch,
    server: &Arc<Server>,
    hint: &EraHint,
) -> Result<Link, Fault> {
    if !hint.is_legacy() {
        let process = Process::start(launch, server).await?;
        // Set beforehand, so that it also holds if the probe hangs the server.
        hint.set_legacy(true);
        match probe(&process, server).await {
            Ok(peer) => return Ok(finish(process, peer, server, hint)),
            // Some legacy servers exit on a method that they do not know.
            Err(fault) if matches!(fault.cause, Cause::Exited(_)) => {}
            Err(fault) => return Err(fault),
        }
    }
    hint.set_legacy(false);
    let process = Process::start(launch, server).await?;
    let peer = match initialize(&process).await {
        Err(fault) if matches!(fault.cause, Cause::Refused(_)) => {
            let discovered = timeout(server.probe_patience(), discover(&process)).await;
            discovered.ok().flatten().ok_or(fault)?
        }
        outcome => outcome?,
    };
    Ok(finish(process, peer, server, hint))
}

async fn probe(process: &Process, server: &Server) -> Result<Peer, Fault> {
    let patience = server.probe_patience();
    let mut discovery = pin!(discover(process));
    match timeout(patience, &mut discovery).await {
        Ok(Some(peer)) => return Ok(peer),
        Ok(None) => return initialize(process).await,
        Err(_) => {}
    }
    // A slow starter and a silent legacy server look alike, so both questions stay open. A server
    // that accepts `initialize` has entered the legacy era, whatever else it answers.
    let mut handshake = pin!(initialize(process));
    tokio::select! {
        biased;
        discovered = &mut discovery => match discovered {
            Some(modern) => tokio::select! {
                legacy = handshake => Ok(legacy.unwrap_or(modern)),
                () = sleep(patience) => Ok(modern),
            },
            None => handshake.await,
        },
        legacy = &mut handshake => match legacy {
            Ok(peer) => Ok(peer),
            Err(fault) => timeout(patience, discovery).await.ok().flatten().ok_or(fault),
        },
    }
}

async fn discover(process: &Process) -> Option<Peer> {
    Peer::discovered(
        &process
            .open_with(&peer::discover(), Era::Modern)
            .await
            .ok()?,
    )
}

async fn initialize(process: &Process) -> Result<Peer, Fault> {
    let reply = process.open_with(&peer::initialize(), Era::Legacy).await?;
    Ok(Peer::initialized(&reply)?)
}

fn finish(process: Process, peer: Peer, server: &Server, hint: &EraHint) -> Link {
    hint.set_legacy(peer.era == Era::Legacy);
    match peer.era {
        Era::Legacy => process.tell(message::INITIALIZED.to_vec()),
        Era::Modern if peer.announced.is_empty() => {}
        Era::Modern => {
            let subscription = peer.subscription();
            let listen = peer::listen(&subscription);
            process.tell(message::request(server.next_id(), &listen, Era::Modern));
        }
    }
    let channel = Channel::Stdio(process);
    Link { peer, channel }
}
