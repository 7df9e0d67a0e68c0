//! The layers of the sandbox. Each is applied by a process to itself, and none can be undone.

mod access;
mod diagnosis;
mod failure;
mod layout;
mod mounts;
mod namespaces;
mod network;
mod privileges;
mod root;
mod seccomp;

use std::os::fd::OwnedFd;
use std::path::Path;
use std::{env, io, thread};

use self::access::Access;
pub(crate) use self::access::abi;
pub(crate) use self::diagnosis::{Host, diagnose};
pub(crate) use self::failure::{Failure, Layer, Step};
use self::layout::Layout;
pub(crate) use self::namespaces::enter_namespaces;
pub(crate) use self::network::make_network;
use crate::View;

/// Confines the child of a process that called [`enter_namespaces`], and gives its folder for
/// temporary files. `network` waits for the namespace from [`make_network`].
pub(crate) fn confine(
    view: &View,
    network: impl FnOnce() -> io::Result<OwnedFd>,
) -> Result<&'static Path, Failure> {
    namespaces::enter_remaining()?;
    let directory = env::current_dir().step(Layer::Files, "finding the working directory")?;
    let layout = Layout::new(view, &directory);
    let abi = abi()?;
    let mut access = Access::new(abi)?;

    // These two need the capabilities that came with the user namespace.
    root::enter(view, &layout, &mut access)?;
    namespaces::join_network(network().step(Layer::Network, "waiting for the network")?)?;

    privileges::drop_all()?;
    env::set_current_dir(&directory).step_at(Layer::Files, "entering", &directory)?;
    access.enforce()?;
    seccomp::enforce(abi.tells_sockets_apart())?;
    Ok(layout.temporary_folder())
}

/// Applies Landlock to a thread that then ends. This needs no namespace.
pub(crate) fn try_landlock() -> Result<(), Failure> {
    on_spare_thread(Layer::Landlock, || Access::new(abi()?)?.enforce())
}

/// Applies the filter to a thread that then ends. This needs no namespace.
pub(crate) fn try_seccomp() -> Result<(), Failure> {
    on_spare_thread(Layer::Seccomp, || seccomp::enforce(false))
}

fn on_spare_thread(layer: Layer, attempt: fn() -> Result<(), Failure>) -> Result<(), Failure> {
    let spare = thread::Builder::new().spawn(attempt);
    let outcome = spare.step(layer, "starting a thread")?.join();
    outcome.unwrap_or_else(|_| Err(Failure::new(layer, "the trial ended abruptly")))
}
