//! Starts a program in the sandbox alone, with no manifest, gateway or record.

use std::ffi::OsString;
use std::time::Instant;

use bailiwick_sandbox::{Program, Rights, View};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Print the milliseconds from spawning the command to its end.
    #[arg(long)]
    time: bool,
    #[arg(required = true, last = true)]
    command: Vec<OsString>,
}

/// The view is that of a small coding run: the working directory, one mask and one port.
pub(crate) async fn run(options: Options) -> anyhow::Result<i32> {
    let directory = std::env::current_dir()?;
    let view = View {
        rules: vec![(directory.clone(), Rights::ALL)],
        masked: vec![directory.join(".env")],
        ports: vec![3128],
        ..View::default()
    };
    let program = Program {
        argv: options.command,
        directory,
        environment: std::env::vars_os().collect(),
        view: Some(view),
    };
    let began = Instant::now();
    let code = program.spawn_attached()?.wait().await?;
    if options.time {
        println!("{}", began.elapsed().as_secs_f64() * 1000.0);
    }
    Ok(code)
}
