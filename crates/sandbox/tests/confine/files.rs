//! What a confined program can do to files.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use bailiwick_sandbox::{PRIVATE, PRIVATE_HOME, Rights};

use crate::support::{Outcome, Project, python};

const DENIED: &str = "Permission denied";
const READ_ONLY: &str = "Read-only";
const ABSENT: &str = "No such file";
const BUSY: &str = "busy";

pub(crate) async fn all() -> Outcome {
    for parent in ["/tmp", "/var/tmp", "/dev/shm"] {
        only_what_is_granted_exists(parent).await?;
        each_right_is_held_alone(parent).await?;
        protected_paths_stay_in_place(parent).await?;
    }
    the_whole_host_can_be_granted().await?;
    private_things_appear().await?;
    a_link_is_never_followed()
}

async fn only_what_is_granted_exists(parent: &str) -> Outcome {
    let mut project = Project::new(parent, &["in/a", "in/out/a", "one", "secret"])?;
    project.view.rules = vec![
        (project.path("in"), Rights::READ),
        (project.path("in/out"), Rights::ALL),
        (project.path("one"), Rights::READ),
        (project.path("missing"), Rights::ALL),
    ];
    project
        .allows(&[
            "cat in/a one /etc/passwd; ls / .",
            "echo new > in/out/b && rm in/out/a",
            "touch /tmp/t /dev/shm/t ~/t && test $TMPDIR = /tmp",
            "test ! -e ~/t",
            "echo > /dev/null && echo > /dev/stderr && head -c1 /dev/urandom",
        ])
        .await?;
    project
        .refuses(&[
            ("cat secret", ABSENT),
            ("ls /etc/shadow", ABSENT),
            ("touch new", READ_ONLY),
            ("touch /new", READ_ONLY),
            ("echo > one", READ_ONLY),
            ("chmod 777 in/a", READ_ONLY),
            ("echo name > /proc/self/comm", READ_ONLY),
        ])
        .await?;
    assert_eq!(fs::read_to_string(project.path("in/out/b"))?, "new\n");
    Ok(())
}

async fn each_right_is_held_alone(parent: &str) -> Outcome {
    let mut project = Project::new(parent, &["write/a", "list/a", "keep/a", "file"])?;
    let none = Rights::default();
    project.view.rules = vec![
        (
            project.path("write"),
            Rights {
                write: true,
                ..none
            },
        ),
        (project.path("list"), Rights { list: true, ..none }),
        (
            project.path("keep"),
            Rights {
                delete: false,
                ..Rights::ALL
            },
        ),
        (
            project.path("file"),
            Rights {
                write: true,
                ..none
            },
        ),
    ];
    project
        .allows(&[
            "echo > write/a && mkdir write/b && echo > file",
            "ls list && cat keep/a && mktemp",
        ])
        .await?;
    project
        .refuses(&[
            ("cat write/a", DENIED),
            ("ls write", DENIED),
            ("rm write/a", DENIED),
            ("cat list/a", DENIED),
            ("mv keep/a keep/b", DENIED),
            ("cat file", DENIED),
            ("touch new", READ_ONLY),
        ])
        .await
}

async fn protected_paths_stay_in_place(parent: &str) -> Outcome {
    let files = ["a/b/.env", "a/b/code", "keys/id", "git/hooks/run", "policy"];
    let mut project = Project::new(parent, &files)?;
    let odd = project.path(OsStr::from_bytes(b"odd\xff"));
    fs::write(&odd, "text")?;
    project.view.rules = vec![
        (project.path(""), Rights::ALL),
        (project.path("keys/id"), Rights::ALL),
        (project.path("git/hooks/run"), Rights::ALL),
    ];
    project.view.masked = vec![project.path("a/b/.env"), project.path("keys"), odd];
    project.view.frozen = vec![project.path("git/hooks"), project.path("policy")];
    let moves = python("os.rename('a/b/code', 'git/code'); os.link('git/code', 'a/code')");
    project
        .allows(&["cat policy git/hooks/run", &moves])
        .await?;
    project
        .refuses(&[
            ("cat a/b/.env", DENIED),
            ("cat odd*", DENIED),
            ("cat keys/id", ABSENT),
            ("touch keys/new", READ_ONLY),
            ("chmod 600 a/b/.env", READ_ONLY),
            ("rm -f a/b/.env", BUSY),
            ("mv a/b a/c", BUSY),
            ("mv a c", BUSY),
            ("mv git c", BUSY),
            ("mv a/code policy", BUSY),
            ("echo > policy", READ_ONLY),
            ("echo > git/hooks/run", READ_ONLY),
            ("ln policy alias", "cross-device"),
        ])
        .await
}

async fn the_whole_host_can_be_granted() -> Outcome {
    let mut project = Project::new("/tmp", &["open", "secret"])?;
    project.view.rules = vec![("/".into(), Rights::READ)];
    project.view.masked = vec![project.path("secret")];
    project
        .allows(&["cat open && ls /var && mktemp && touch ~/t"])
        .await?;
    project
        .refuses(&[("cat secret", DENIED), ("touch new", READ_ONLY)])
        .await
}

async fn private_things_appear() -> Outcome {
    let mut project = Project::new("/tmp", &["cache/old"])?;
    project.view.stores = vec![(
        format!("{PRIVATE_HOME}/.cache").into(),
        project.path("cache"),
    )];
    project.view.files = vec![(format!("{PRIVATE}/ca.pem").into(), "authority".into())];
    project.view.links = vec![("/opt/tool/sh".into(), "/bin/sh".into())];
    project.view.folders = vec!["/srv/empty".into()];
    project
        .allows(&[
            &format!("grep authority {PRIVATE}/ca.pem"),
            "/opt/tool/sh -c 'cd /srv/empty'",
            "mv ~/.cache/old ~/.cache/new",
        ])
        .await?;
    assert!(project.path("cache/new").exists());
    Ok(())
}

fn a_link_is_never_followed() -> Outcome {
    let mut project = Project::new("/tmp", &["secret/a"])?;
    symlink("secret", project.path("granted"))?;
    project.view.rules = vec![(project.path("granted/a"), Rights::READ)];
    let error = project
        .shell("true")
        .spawn_piped()
        .err()
        .ok_or("it started")?;
    assert!(
        error.to_string().contains("a link is on that path"),
        "{error}"
    );
    Ok(())
}
