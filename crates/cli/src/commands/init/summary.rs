//! What `init` gathered and left out, and how it tells the user.

use std::path::Path;

use bailiwick_authority::CONFIG_FILE;
use serde::Serialize;

use super::registries::Registries;
use super::server::{Server, stem};
use crate::output::{BOLD, DIM, GOOD, PLAIN, Page, WARN, count};

#[derive(Serialize)]
pub(super) struct Summary {
    config: String,
    pub(super) servers: Vec<Server>,
    pub(super) registries: Registries,
    skipped: Vec<Skipped>,
    next: String,
}

#[derive(Serialize)]
struct Skipped {
    file: String,
    /// `None` when the whole file was skipped.
    server: Option<String>,
    reason: String,
}

impl Summary {
    pub(super) fn new(path: &Path) -> Summary {
        let config = path.display().to_string();
        let mut next = r#"bailiwick plan "Read ./README.md""#.to_owned();
        if config != CONFIG_FILE {
            next += &format!(" --config '{}'", config.replace('\'', r"'\''"));
        }
        Summary {
            config,
            servers: Vec::new(),
            registries: Registries::new(),
            skipped: Vec::new(),
            next,
        }
    }

    pub(super) fn import(&mut self, file: &str, mut server: Server) {
        let file = file.to_owned();
        match self
            .servers
            .iter_mut()
            .find(|known| known.connection == server.connection)
        {
            Some(known) if known.imported_from.contains(&file) => {}
            Some(known) => known.imported_from.push(file),
            None => {
                server.imported_from.push(file);
                self.add(server);
            }
        }
    }

    pub(super) fn add(&mut self, mut server: Server) {
        let is_free = |name: &String| self.servers.iter().all(|known| known.name != *name);
        if !is_free(&server.name) {
            server.notes.push(format!(
                "another server is already called `{}`",
                server.name
            ));
            let stem = stem(&server.name);
            server.name = (2..)
                .map(|number| format!("{stem}-{number}"))
                .find(is_free)
                .unwrap_or(stem);
        }
        let variable = |server: &Server| {
            server
                .connection
                .credential
                .as_ref()
                .map(|held| held.env.clone())
        };
        if let Some(shared) = variable(&server)
            && let Some(other) = self
                .servers
                .iter()
                .find(|known| variable(known).as_ref() == Some(&shared))
        {
            server.notes.push(format!(
                "`{}` gets {shared} too; check that they should share it",
                other.name
            ));
        }
        self.servers.push(server);
    }

    pub(super) fn skip(&mut self, file: &str, server: Option<String>, reason: String) {
        self.skipped.push(Skipped {
            file: file.to_owned(),
            server,
            reason,
        });
    }

    pub(super) fn page(&self) -> Page {
        let servers = self.servers.iter().map(|server| {
            let origin = match server.imported_from.is_empty() {
                true => "added for this folder".to_owned(),
                false => format!("from {}", server.imported_from.join(", ")),
            };
            let profile = server
                .profile
                .map_or("no profile".to_owned(), |name| format!("{name} profile"));
            vec![(BOLD, server.name.clone()), (PLAIN, profile), (DIM, origin)]
        });
        let notes = self.servers.iter().flat_map(|server| {
            server
                .notes
                .iter()
                .map(|note| vec![(BOLD, server.name.clone()), (PLAIN, note.clone())])
        });
        let skipped = self.skipped.iter().map(
            |Skipped {
                 file,
                 server,
                 reason,
             }| {
                let what = server
                    .as_ref()
                    .map_or(file.clone(), |server| format!("{server} in {file}"));
                vec![(WARN, what), (PLAIN, reason.clone())]
            },
        );
        let registries = self.registries.iter().flat_map(|(bundle, patterns)| {
            patterns
                .iter()
                .map(|url| vec![(BOLD, (*bundle).to_owned()), (PLAIN, url.clone())])
        });
        let total = count(self.servers.len() as u64, "server");
        let mut page = Page::default();
        page.line(
            GOOD,
            format!("Wrote {} with {total}. None was started.", self.config),
        );
        page.section("Servers", servers)
            .section("Registries", registries)
            .section("Notes", notes)
            .section("Skipped", skipped);
        page.section(
            "Next, look the file over and try",
            [vec![(PLAIN, self.next.clone())]],
        );
        page
    }
}
