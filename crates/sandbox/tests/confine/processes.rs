//! What a confined program can do to other processes, sockets and the kernel.

use std::fs::File;
use std::net::TcpListener;
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::process::Command;
use std::time::Duration;

use bailiwick_sandbox::{Rights, Signal, probe};
use rustix::io::{FdFlags, fcntl_setfd};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use crate::support::{Outcome, Project, python};

pub(crate) async fn all() -> Outcome {
    let checks = probe();
    assert!(
        checks.len() == 4 && checks.iter().all(|check| check.ok),
        "{checks:?}"
    );
    nothing_is_inherited().await?;
    only_its_own_sockets_are_in_reach().await?;
    a_port_leads_to_the_caller().await?;
    nothing_survives().await?;
    the_caller_learns_how_it_ended().await
}

async fn nothing_is_inherited() -> Outcome {
    let project = Project::new("/tmp", &["secret"])?;
    let leaked = File::open(project.path("secret"))?;
    fcntl_setfd(&leaked, FdFlags::empty())?;
    let mut outsider = Command::new("sleep").arg("20").spawn()?;
    project
        .allows(&[
            &format!("test $(id -u) = {}", rustix::process::geteuid().as_raw()),
            "test $(grep -c '^Cap.*0000000000000000' /proc/self/status) = 5",
            "grep 'NoNewPrivs:.1' /proc/self/status",
            &format!("test ! -e /proc/self/fd/{}", leaked.as_raw_fd()),
        ])
        .await?;
    project
        .refuses(&[
            (&format!("kill -0 {}", outsider.id()), "No such process"),
            ("cat /proc/1/environ", "Permission denied"),
            ("unshare --user true", "not permitted"),
            (&python("socket.socket(socket.AF_VSOCK)"), "not supported"),
        ])
        .await?;
    outsider.kill()?;
    outsider.wait()?;
    Ok(())
}

async fn only_its_own_sockets_are_in_reach() -> Outcome {
    let mut project = Project::new("/tmp", &[])?;
    project.view.rules = vec![(project.path(""), Rights::ALL)];
    let _stream = UnixListener::bind(project.path("stream"))?;
    let _datagram = UnixDatagram::bind(project.path("datagram"))?;
    let tcp = TcpListener::bind("127.0.0.1:0")?;
    let port = tcp.local_addr()?.port();
    project
        .refuses(&[
            (
                &python("socket.socket(socket.AF_UNIX).connect('stream')"),
                "denied",
            ),
            (
                &python("socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', 'datagram')"),
                "denied",
            ),
            (
                &python(&format!("socket.create_connection(('localhost', {port}))")),
                "refused",
            ),
        ])
        .await?;
    project
        .allows(&[
            &python("import asyncio; asyncio.run(asyncio.to_thread(int))"),
            &python("import multiprocessing as m; m.get_context('fork').Pool(1).map(abs, [1])"),
            &python("assert [name for _, name in socket.if_nameindex()][0] == 'lo'; os.openpty()"),
        ])
        .await?;
    if probe()
        .iter()
        .any(|check| check.detail.contains("own Unix sockets work"))
    {
        let own = "s = socket.create_server('own', family=socket.AF_UNIX)\n\
                   socket.socket(socket.AF_UNIX).connect('own')";
        project.allows(&[&python(own)]).await?;
    }
    Ok(())
}

async fn a_port_leads_to_the_caller() -> Outcome {
    let mut project = Project::new("/tmp", &[])?;
    project.view.ports = vec![80, 80];
    let twice = project.shell("true").spawn_piped();
    assert!(twice.is_err_and(|error| error.to_string().contains("port 80")));
    project.view.ports = vec![80, 3128];
    let client = python("print(socket.create_connection(('localhost', 3128)).recv(2).decode())");
    let mut piped = project.shell(&client).spawn_piped()?;
    assert_eq!(piped.listeners.len(), 2);
    let listener = tokio::net::TcpListener::from_std(piped.listeners.remove(1))?;
    listener.accept().await?.0.write_all(b"hi").await?;
    let mut printed = String::new();
    piped.stdout.read_to_string(&mut printed).await?;
    assert_eq!(printed, "hi\n");
    Ok(())
}

async fn nothing_survives() -> Outcome {
    let project = Project::new("/tmp", &[])?;
    let stray = "trap '' TERM; (setsid sh -c 'echo; exec sleep 20' &); sleep 20";
    let mut piped = project.shell(stray).spawn_piped()?;
    piped.stdout.read_u8().await?;
    drop(piped.tether);
    // The pipe closes only when the stray has gone.
    timeout(
        Duration::from_secs(5),
        piped.stdout.read_to_end(&mut Vec::new()),
    )
    .await??;
    Ok(())
}

async fn the_caller_learns_how_it_ended() -> Outcome {
    let project = Project::new("/tmp", &[])?;
    assert_eq!(project.shell("exit 7").spawn_attached()?.wait().await?, 7);
    let mut attached = project.shell("exec sleep 20").spawn_attached()?;
    attached.signal(Signal::TERM);
    assert_eq!(attached.wait().await?, 128 + 15);
    let mut missing = project.shell("");
    missing.argv = vec!["no-such-program".into()];
    assert!(
        missing
            .spawn_piped()
            .is_err_and(|error| error.to_string().contains("not found"))
    );
    Ok(())
}
