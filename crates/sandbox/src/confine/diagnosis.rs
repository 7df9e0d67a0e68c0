//! From a failed step and the host's settings to the cause and the narrowest remedy.

use std::path::{Path, PathBuf};
use std::{env, fs};

use libc::{EACCES, EINVAL, ELOOP, ENOSPC, ENOSYS, EOPNOTSUPP, EPERM};

use super::{Failure, Layer};

/// What the host says about itself.
#[derive(Default)]
pub(crate) struct Host {
    apparmor_restricts: bool,
    unprivileged_clone_off: bool,
    no_user_namespaces: bool,
    has_seccomp_filter: bool,
    proc_is_masked: bool,
    executable: PathBuf,
}

impl Host {
    pub(crate) fn observe() -> Self {
        let read = |name| fs::read_to_string(Path::new("/proc").join(name)).unwrap_or_default();
        let is = |name, value| read(name).trim() == value;
        let is_filtered = |line: &str| line.split_whitespace().eq(["Seccomp:", "2"]);
        Host {
            apparmor_restricts: is("sys/kernel/apparmor_restrict_unprivileged_userns", "1"),
            unprivileged_clone_off: is("sys/kernel/unprivileged_userns_clone", "0"),
            no_user_namespaces: is("sys/user/max_user_namespaces", "0"),
            has_seccomp_filter: read("self/status").lines().any(is_filtered),
            proc_is_masked: masks_proc(&read("self/mounts")),
            executable: env::current_exe().unwrap_or_default(),
        }
    }
}

fn masks_proc(mounts: &str) -> bool {
    let mut targets = mounts.lines().filter_map(|line| line.split(' ').nth(1));
    // The folder for `binfmt_misc` is always empty, so the kernel does not count a mount on it.
    targets.any(|target| target.starts_with("/proc/") && !target.ends_with("/binfmt_misc"))
}

pub(crate) struct Diagnosis {
    /// The step that failed, and why if that is known.
    pub(crate) detail: String,
    pub(crate) remedy: String,
}

pub(crate) fn diagnose(failure: &Failure, host: &Host) -> Diagnosis {
    use Layer::{Files, Landlock, Mounts, Namespaces, Network, Privileges, Proc, Seccomp};
    let (cause, remedy): (&str, &str) = match (failure.layer, failure.errno) {
        (Namespaces, ENOSPC) if host.no_user_namespaces => (
            "user.max_user_namespaces is 0",
            "run `sudo sysctl user.max_user_namespaces=1024`",
        ),
        (Namespaces, ENOSPC) => (
            "a limit on namespaces has been reached",
            "raise the lowest of the `user.max_*_namespaces` sysctls",
        ),
        (Namespaces, EPERM) if host.unprivileged_clone_off => (
            "kernel.unprivileged_userns_clone is 0",
            "run `sudo sysctl kernel.unprivileged_userns_clone=1`",
        ),
        (Proc, EPERM) if host.proc_is_masked => (
            "parts of /proc are masked, as in a container",
            "start the container with `--security-opt systempaths=unconfined` (Docker), \
             `--security-opt 'unmask=/proc/*'` (Podman) or `procMount: Unmasked` (Kubernetes)",
        ),
        (Namespaces | Network | Mounts | Landlock, EPERM | ENOSYS) if host.has_seccomp_filter => (
            "a seccomp filter is in force, as in a container or another sandbox",
            "give the container a seccomp profile that allows unshare, sethostname, pivot_root, \
             and the mount and Landlock calls; `--security-opt seccomp=unconfined` allows all",
        ),
        // AppArmor lets the namespace be made, and then denies the first use of a capability.
        (Namespaces | Network | Mounts | Privileges, EPERM | EACCES) if host.apparmor_restricts => {
            (
                "AppArmor restricts user namespaces (kernel.apparmor_restrict_unprivileged_userns)",
                &apparmor_profile(&host.executable),
            )
        }
        (Namespaces | Network | Mounts | Proc, EPERM | EACCES) => (
            "a security module or a chroot forbids it",
            "find the denial in the kernel's audit log, and allow it for this program",
        ),
        (Namespaces, EINVAL) => (
            "the kernel lacks a kind of namespace",
            "use a kernel with user, PID, network, IPC, UTS and cgroup namespaces",
        ),
        (Landlock, EOPNOTSUPP) => (
            "Landlock is built in but switched off",
            "add `landlock` to the `lsm=` list on the kernel's command line, and reboot",
        ),
        (Landlock, _) | (_, ENOSYS) => ("", "use Linux 6.2 or later, with Landlock"),
        (Seccomp, _) => (
            "",
            "use a kernel with seccomp filters on x86-64, AArch64 or RISC-V",
        ),
        (Files, ELOOP) => (
            "a link is on that path",
            "name the path that the link leads to",
        ),
        (Files, _) => ("", "check that path and the grant that names it"),
        _ => ("", "pass --no-sandbox for an advisory run"),
    };
    let detail = match cause {
        "" => failure.message.clone(),
        cause => format!("{}; {cause}", failure.message),
    };
    Diagnosis {
        detail,
        remedy: remedy.to_owned(),
    }
}

fn apparmor_profile(executable: &Path) -> String {
    format!(
        "allow them for this program alone: put `abi <abi/4.0>, profile bailiwick {executable:?} \
         flags=(unconfined) {{ userns, }}` in /etc/apparmor.d/bailiwick, and run \
         `sudo apparmor_parser -r /etc/apparmor.d/bailiwick`"
    )
}

#[cfg(test)]
mod tests {
    use super::Layer::*;
    use super::*;

    #[test]
    fn each_restriction_is_named_with_its_remedy() {
        type Setting = fn(&mut Host);
        let apparmor: Setting = |host| host.apparmor_restricts = true;
        let docker: Setting = |host| {
            (host.has_seccomp_filter, host.proc_is_masked) = (true, true);
            host.apparmor_restricts = true;
        };
        let debian: Setting = |host| host.unprivileged_clone_off = true;
        let capped: Setting = |host| host.no_user_namespaces = true;
        let plain: Setting = |_| {};
        for (setting, layer, errno, cause, remedy) in [
            (apparmor, Namespaces, EACCES, "AppArmor", "\"/opt/bw\""),
            (apparmor, Network, EPERM, "AppArmor", "userns,"),
            (apparmor, Files, ELOOP, "a link", "leads to"),
            (debian, Namespaces, EPERM, "userns_clone is 0", "clone=1"),
            (capped, Namespaces, ENOSPC, "namespaces is 0", "sysctl"),
            (docker, Namespaces, EPERM, "seccomp", "profile"),
            (docker, Proc, EPERM, "masked", "systempaths"),
            (plain, Mounts, EACCES, "security module", "audit log"),
            (plain, Landlock, EOPNOTSUPP, "switched off", "lsm="),
            (plain, Landlock, ENOSYS, "", "Linux 6.2"),
            (plain, Landlock, 0, "", "Linux 6.2"),
        ] {
            let mut host = Host {
                executable: "/opt/bw".into(),
                ..Host::default()
            };
            setting(&mut host);
            let failure = Failure {
                layer,
                errno,
                message: "the step".into(),
            };
            let found = diagnose(&failure, &host);
            assert!(found.detail.starts_with("the step"));
            assert!(found.detail.contains(cause), "{}", found.detail);
            assert!(found.remedy.contains(remedy), "{}", found.remedy);
        }
    }

    #[test]
    fn binfmt_misc_is_not_a_mask() {
        assert!(!masks_proc(
            "proc /proc proc rw\nb /proc/sys/fs/binfmt_misc autofs rw"
        ));
        assert!(masks_proc("proc /proc proc rw\ntmpfs /proc/kcore tmpfs rw"));
    }
}
