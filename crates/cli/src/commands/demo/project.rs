//! The demo's configuration and state, kept apart from the user's.

use std::collections::BTreeMap;
use std::fs;
use std::net::SocketAddr;
use std::path::Path;

use anyhow::Result;
use bailiwick_authority::{Authority, CONFIG_FILE, Config, Home, Task};

const CONFIG: &str = include_str!("project/bailiwick.yaml");
const DAY_TWO: &str = include_str!("project/day-two.yaml");
const PROFILES: [(&str, &str); 4] = [
    ("memory.yaml", include_str!("project/profiles/memory.yaml")),
    ("docs.yaml", include_str!("project/profiles/docs.yaml")),
    ("drive.yaml", include_str!("project/profiles/drive.yaml")),
    (
        "outside.yaml",
        include_str!("project/profiles/outside.yaml"),
    ),
];

/// The user's words, which are all that the planner is given.
const DAY_ONE: &str = "Read the folder \"inbox\" and write a summary to the note \"cold-storage\"";

/// Writes the project under `scratch`, and gives the task of each day.
pub(super) fn install(scratch: &Path, backends: SocketAddr) -> Result<[Task; 2]> {
    let project = scratch.join("project");
    let (plan, profiles) = (project.join("day-two.yaml"), project.join("profiles"));
    fs::create_dir_all(&profiles)?;
    for (name, text) in PROFILES {
        fs::write(profiles.join(name), text)?;
    }
    let config = CONFIG.replace("BACKENDS", &backends.to_string());
    fs::write(project.join(CONFIG_FILE), config)?;
    fs::write(&plan, DAY_TWO)?;
    let day_two = Task::PlanFile {
        path: plan,
        values: BTreeMap::new(),
    };
    Ok([Task::Intent(DAY_ONE.to_owned()), day_two])
}

/// Loads the project and its state from disk, and accepts it as an operator would.
pub(super) fn open(scratch: &Path) -> Result<Authority> {
    let (config, state) = (
        scratch.join("project").join(CONFIG_FILE),
        scratch.join("state"),
    );
    let authority = Authority {
        config: Config::load(&config, &state)?,
        home: Home::open(&state)?,
    };
    authority.accept()?;
    Ok(authority)
}
