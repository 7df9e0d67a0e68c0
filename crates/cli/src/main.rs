//! The `bailiwick` command.

#![forbid(unsafe_code)]

mod args;
mod commands;
mod examples;
mod logging;
mod output;
mod screens;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    bailiwick_sandbox::supervisor_main();
    let args = args::Args::parse();
    let secrets = logging::start();
    let json = args.common.json;
    commands::dispatch(args, secrets).unwrap_or_else(|error| {
        output::failure(&error, json);
        ExitCode::FAILURE
    })
}
