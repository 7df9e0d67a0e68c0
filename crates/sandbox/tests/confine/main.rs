//! Runs without the test harness, because the supervisor is this binary started again.

#[cfg(target_os = "linux")]
mod files;
#[cfg(target_os = "linux")]
mod processes;
#[cfg(target_os = "linux")]
mod support;
#[cfg(target_os = "linux")]
mod terminal;

#[cfg(target_os = "linux")]
fn main() -> support::Outcome {
    use std::os::unix::process::CommandExt;
    const NOBODY: u32 = 65534;

    bailiwick_sandbox::supervisor_main();
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build()?.block_on(async {
        if let Ok(script) = std::env::var(terminal::SCRIPT) {
            let mut attached = support::shell(&script, "/", Default::default()).spawn_attached()?;
            let code = attached.wait().await?;
            std::process::exit(code);
        }
        files::all().await?;
        processes::all().await?;
        terminal::all()
    })?;
    if rustix::process::geteuid().is_root() {
        let mut again = std::process::Command::new("/proc/self/exe");
        assert!(
            again
                .uid(NOBODY)
                .gid(NOBODY)
                .current_dir("/")
                .status()?
                .success()
        );
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn main() {
    assert!(bailiwick_sandbox::probe().iter().all(|check| !check.ok));
}
