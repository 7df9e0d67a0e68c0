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

use std::net::TcpListener;
use std::path::PathBuf;
use std::{env, thread};

use self::access::Access;
pub(crate) use self::access::abi;
pub(crate) use self::diagnosis::{Host, diagnose};
pub(crate) use self::failure::{Failure, Layer, Step};
use self::layout::Layout;
pub(crate) use self::namespaces::enter_namespaces;
use crate::View;

/// What the program is to be told, and its caller given, once every layer holds.
pub(crate) struct Confined {
    pub(crate) listeners: Vec<TcpListener>,
    pub(crate) temporary_folder: PathBuf,
}

/// Confines the first process of the namespaces that [`enter_namespaces`] made.
pub(crate) fn confine(view: &View) -> Result<Confined, Failure> {
    let directory = env::current_dir().step(Layer::Files, "finding the working directory")?;
    let layout = Layout::new(view, &directory);
    let abi = abi()?;
    let mut access = Access::new(abi)?;

    // These two need the capabilities that came with the user namespace.
    let listeners = network::listen(&view.ports)?;
    root::enter(view, &layout, &mut access)?;

    privileges::drop_all()?;
    env::set_current_dir(&directory).step_at(Layer::Files, "entering", &directory)?;
    access.enforce()?;
    seccomp::enforce(abi.tells_sockets_apart())?;
    Ok(Confined {
        listeners,
        temporary_folder: layout.temporary_folder().into(),
    })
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
