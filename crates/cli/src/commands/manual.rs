//! `completions` and `man`, both made from the definition of the command line.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, anyhow};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::args::Args;
use crate::output::unless_closed;

pub(super) fn completions(shell: Shell) -> Result<()> {
    // The generator panics if a write fails, as it would into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), "bailiwick", &mut script);
    Ok(unless_closed(io::stdout().write_all(&script))?)
}

pub(super) fn man(directory: Option<&Path>) -> Result<()> {
    let Some(directory) = directory else {
        let page = clap_mangen::Man::new(Args::command());
        return Ok(unless_closed(page.render(&mut io::stdout()))?);
    };
    fs::create_dir_all(directory)
        .and_then(|()| clap_mangen::generate_to(Args::command(), directory))
        .map_err(|cause| anyhow!("cannot write to {}: {cause}", directory.display()))
}
