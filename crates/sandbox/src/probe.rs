//! Finds out whether this host can confine a program, by trying.

use serde::Serialize;

/// One layer of the sandbox, and whether it works here.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub ok: bool,
    pub detail: String,
    /// The narrowest change that would make it work.
    pub remedy: Option<String>,
}

/// Builds an empty sandbox, and reports on each layer. Blocks for a few milliseconds.
///
/// The binary must call [`supervisor_main`](crate::supervisor_main).
#[cfg(target_os = "linux")]
pub fn probe() -> Vec<Check> {
    use crate::confine::{Failure, Host, Layer, abi, diagnose, try_landlock, try_seccomp};

    let host = Host::observe();
    let check = |name, outcome: Result<String, Failure>| match outcome {
        Ok(detail) => Check {
            name,
            ok: true,
            detail,
            remedy: None,
        },
        Err(failure) => {
            let found = diagnose(&failure, &host);
            Check {
                name,
                ok: false,
                detail: found.detail,
                remedy: Some(found.remedy),
            }
        }
    };
    let landlock = try_landlock().and_then(|()| abi()).map(|abi| {
        let sockets = match abi.tells_sockets_apart() {
            true => "the sandbox's own Unix sockets work",
            false => "before ABI 9, Unix sockets work only as connected pairs",
        };
        format!("ABI {}; {sockets}", abi.0)
    });
    let seccomp = try_seccomp().map(|()| "the system call filter installs".to_owned());

    // A trial stops at its first failure, and leaves the later layers untried.
    let mut checks = Vec::new();
    let trial = crate::tether::try_confinement().err();
    let failed_in = |layers: &[Layer]| trial.clone().filter(|f| layers.contains(&f.layer));
    let namespaces = failed_in(&[Layer::Namespaces, Layer::Network]);
    let kinds = "user, mount, PID, network, IPC, UTS and cgroup";
    checks.push(check(
        "namespaces",
        namespaces.map_or(Ok(kinds.into()), Err),
    ));
    match trial {
        None => checks.push(check(
            "mounts",
            Ok("a new root with its own /proc and /dev".into()),
        )),
        Some(failure) => match failure.layer {
            Layer::Namespaces | Layer::Network => {}
            Layer::Landlock if landlock.is_err() => {}
            Layer::Seccomp if seccomp.is_err() => {}
            Layer::Mounts | Layer::Proc | Layer::Files => {
                checks.push(check("mounts", Err(failure)))
            }
            _ => checks.push(check("sandbox", Err(failure))),
        },
    }
    checks.extend([check("landlock", landlock), check("seccomp", seccomp)]);
    checks
}

/// Reports that this system has no sandbox.
#[cfg(not(target_os = "linux"))]
pub fn probe() -> Vec<Check> {
    vec![Check {
        name: "sandbox",
        ok: false,
        detail: "confinement needs Linux".to_owned(),
        remedy: Some("pass --no-sandbox for an advisory run".to_owned()),
    }]
}
