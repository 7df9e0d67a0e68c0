//! Runs without the test harness, because the supervisor is this binary started again.

use std::error::Error;
use std::io::ErrorKind;
use std::process::Stdio;
use std::time::Duration;

use bailiwick_sandbox::{Program, Signal, supervisor_main};
use rustix::process::{Pid, test_kill_process};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::time::{sleep, timeout};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Starts an orphan in a new session that ignores SIGTERM, and has it print its pid.
const STRAY: &str = if cfg!(target_os = "linux") {
    r#"trap '' TERM; (setsid sh -c 'echo $$; exec sleep 20' &)"#
} else {
    r#"trap '' TERM; (sh -c 'echo $$; exec sleep 20' &)"#
};
const AS_OWNER: &str = "--own-a-stray";

fn main() -> Outcome {
    supervisor_main();
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build()?.block_on(async {
        if std::env::args().any(|argument| argument == AS_OWNER) {
            let mut piped = shell(&format!("{STRAY}; sleep 20")).spawn_piped()?;
            tokio::io::copy(&mut piped.stdout, &mut tokio::io::stdout()).await?;
            return Ok(());
        }
        nothing_survives_the_tether().await?;
        nothing_survives_the_program().await?;
        nothing_survives_a_killed_owner().await?;
        the_environment_is_exactly_as_given().await?;
        an_attached_command_reports_how_it_ended().await?;
        a_failed_start_names_the_program();
        Ok(())
    })
}

async fn nothing_survives_the_tether() -> Outcome {
    let mut piped = shell(&format!("{STRAY}; sleep 20")).spawn_piped()?;
    let stray = read_pid(&mut piped.stdout).await?;
    assert!(test_kill_process(stray).is_ok());
    drop(piped.tether);
    ends_soon(stray).await
}

async fn nothing_survives_the_program() -> Outcome {
    let mut piped = shell(&format!("{STRAY}; read _; exit 3")).spawn_piped()?;
    let stray = read_pid(&mut piped.stdout).await?;
    drop(piped.stdin);
    ends_soon(stray).await?;
    assert_eq!(piped.tether.end().await?, 3);
    Ok(())
}

async fn nothing_survives_a_killed_owner() -> Outcome {
    let mut owner = tokio::process::Command::new(std::env::current_exe()?);
    let mut owner = owner.arg(AS_OWNER).stdout(Stdio::piped()).spawn()?;
    let stray = read_pid(owner.stdout.as_mut().ok_or("no pipe")?).await?;
    owner.kill().await?;
    ends_soon(stray).await
}

async fn the_environment_is_exactly_as_given() -> Outcome {
    let mut piped = program(&["env"]).spawn_piped()?;
    let mut printed = String::new();
    piped.stdout.read_to_string(&mut printed).await?;
    assert_eq!(printed, "PATH=/usr/bin:/bin\n");
    Ok(())
}

async fn an_attached_command_reports_how_it_ended() -> Outcome {
    assert_eq!(shell("exit 7").spawn_attached()?.wait().await?, 7);
    let mut attached = program(&["sleep", "20"]).spawn_attached()?;
    attached.signal(Signal::TERM);
    assert_eq!(attached.wait().await?, 128 + 15);
    Ok(())
}

fn a_failed_start_names_the_program() {
    for (name, kind) in [
        ("no-such-program", ErrorKind::NotFound),
        ("/dev/null", ErrorKind::PermissionDenied),
    ] {
        let error = program(&[name]).spawn_piped().err();
        assert!(error.is_some_and(|e| e.kind() == kind && e.to_string().contains(name)));
    }
}

fn shell(script: &str) -> Program {
    program(&["sh", "-c", script])
}

fn program(argv: &[&str]) -> Program {
    Program {
        argv: argv.iter().map(Into::into).collect(),
        directory: "/".into(),
        environment: vec![("PATH".into(), "/usr/bin:/bin".into())],
        view: None,
    }
}

async fn read_pid(output: impl AsyncRead + Unpin) -> Outcome<Pid> {
    let line = BufReader::new(output).lines().next_line().await?;
    Ok(Pid::from_raw(line.ok_or("no pid was printed")?.parse()?).ok_or("not a pid")?)
}

async fn ends_soon(pid: Pid) -> Outcome {
    let ended = async {
        while test_kill_process(pid).is_ok() {
            sleep(Duration::from_millis(10)).await;
        }
    };
    Ok(timeout(Duration::from_secs(5), ended).await?)
}
