//! Finding and signalling the processes below the supervisor, and no others.

pub(super) use platform::{any_unadopted, keep_hold_of, signal_all};

/// The supervisor adopts every orphan, so following parents finds all descendants.
#[cfg(target_os = "linux")]
mod platform {
    use std::collections::HashMap;
    use std::os::unix::process::CommandExt;
    use std::process::Command;
    use std::{fs, io};

    use rustix::process::{
        Pid, PidfdFlags, Signal, getpid, kill_process, pidfd_open, pidfd_send_signal,
        set_child_subreaper, set_parent_process_death_signal,
    };

    pub(crate) fn keep_hold_of(command: &mut Command) -> io::Result<()> {
        set_child_subreaper(Some(getpid()))?;
        let die_with_supervisor = || Ok(set_parent_process_death_signal(Some(Signal::KILL))?);
        #[expect(unsafe_code, reason = "only the child can ask for this")]
        // SAFETY: between fork and exec the closure makes one system call and does not allocate.
        unsafe {
            command.pre_exec(die_with_supervisor)
        };
        Ok(())
    }

    pub(crate) fn any_unadopted(_program: Pid) -> bool {
        false
    }

    pub(crate) fn signal_all(_program: Pid, _is_unreaped: bool, signals: &[Signal]) {
        let supervisor = getpid();
        let mut children = children_by_parent();
        let mut parents = vec![supervisor];
        while let Some(parent) = parents.pop() {
            for child in children.remove(&parent).unwrap_or_default() {
                parents.push(child);
                if parent == supervisor {
                    // Its pid cannot be reused until we reap it.
                    for &signal in signals {
                        let _ = kill_process(child, signal);
                    }
                } else if let Ok(pinned) = pidfd_open(child, PidfdFlags::empty())
                    && parent_of(child).is_some_and(|now| now == parent || now == supervisor)
                {
                    // The descriptor pins the process, so a reused pid cannot be hit. One that is
                    // missed here becomes our child when its parent dies.
                    for &signal in signals {
                        let _ = pidfd_send_signal(&pinned, signal);
                    }
                }
            }
        }
    }

    /// Reads every process, since not all kernels have `/proc/PID/task/TID/children`.
    fn children_by_parent() -> HashMap<Pid, Vec<Pid>> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let mut children = HashMap::<_, Vec<_>>::new();
        for pid in entries.filter_map(|entry| parse_pid(entry.file_name().to_str()?)) {
            if let Some(parent) = parent_of(pid) {
                children.entry(parent).or_default().push(pid);
            }
        }
        children
    }

    fn parent_of(pid: Pid) -> Option<Pid> {
        parent_in(&fs::read(format!("/proc/{}/stat", pid.as_raw_nonzero())).ok()?)
    }

    /// The name in parentheses can hold any bytes. After it come the state and the parent.
    fn parent_in(stat: &[u8]) -> Option<Pid> {
        let fields = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
        parse_pid(fields.split_ascii_whitespace().nth(1)?)
    }

    fn parse_pid(text: &str) -> Option<Pid> {
        Pid::from_raw(text.parse().ok().filter(|number| *number > 0)?)
    }

    #[cfg(test)]
    mod tests {
        use super::*;

        #[test]
        fn a_process_cannot_rename_its_way_out() {
            assert_eq!(parent_in(b"9 (\xff) S 1 (x) S 42 9 9"), Pid::from_raw(42));
        }
    }
}

/// Orphans cannot be adopted here, so only the program and the group that it leads are reached.
#[cfg(not(target_os = "linux"))]
mod platform {
    use std::io;
    use std::process::Command;

    use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};

    pub(crate) fn keep_hold_of(_command: &mut Command) -> io::Result<()> {
        Ok(())
    }

    pub(crate) fn any_unadopted(program: Pid) -> bool {
        test_kill_process_group(program).is_ok()
    }

    pub(crate) fn signal_all(program: Pid, is_unreaped: bool, signals: &[Signal]) {
        for &signal in signals {
            if kill_process_group(program, signal).is_err() && is_unreaped {
                let _ = kill_process(program, signal);
            }
        }
    }
}
