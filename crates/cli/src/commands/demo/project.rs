//! The demo's configuration and state, kept apart from the user's.

use std::fs;
use std::net::SocketAddr;
use std::path::Path;

use anyhow::Result;
use bailiwick_authority::{Authority, CONFIG_FILE, Config, Home};

const CONFIG: &str = include_str!("project/bailiwick.yaml");
const PROFILES: [(&str, &str); 3] = [
    ("docs.yaml", include_str!("project/profiles/docs.yaml")),
    ("drive.yaml", include_str!("project/profiles/drive.yaml")),
    (
        "outside.yaml",
        include_str!("project/profiles/outside.yaml"),
    ),
];

/// Writes the project under `scratch`, then loads and accepts it as an operator would.
pub(super) fn install(scratch: &Path, backends: SocketAddr) -> Result<Authority> {
    let (project, state) = (scratch.join("project"), scratch.join("state"));
    let (config, profiles) = (project.join(CONFIG_FILE), project.join("profiles"));
    fs::create_dir_all(&profiles)?;
    for (name, text) in PROFILES {
        fs::write(profiles.join(name), text)?;
    }
    fs::write(&config, CONFIG.replace("BACKENDS", &backends.to_string()))?;
    let authority = Authority {
        config: Config::load(&config, &state)?,
        home: Home::open(&state)?,
    };
    authority.accept()?;
    Ok(authority)
}
