//! Compiling a manifest into what a confined program can reach directly.

mod carve;
mod direct;
mod exposure;
mod footprint;
mod hints;
mod inert;
mod search;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bailiwick_core::{Files, Grant, Manifest, Origin, Verb};
use bailiwick_sandbox::{PRIVATE_HOME, Program, Rights, View};

pub use footprint::Footprint;

use self::carve::Carver;
use crate::{Authority, Disk, Error, ServerConfig, bundles, toolchain};

/// One path that the kernel is to open.
#[derive(Clone, Debug)]
struct Opening {
    path: String,
    rights: Rights,
    /// Whether it is searched for forbidden files. A toolchain is not: it is large and holds no work.
    is_searched: bool,
}

impl Authority {
    /// Confines an agent to the grants that its manifest hands to the kernel.
    ///
    /// Keep the footprint until the agent has ended.
    pub fn confine_agent(
        &self,
        program: &mut Program,
        manifest: &Manifest,
    ) -> Result<Footprint, Error> {
        let mut view = View::default();
        self.ensure_lock_file()?;
        let mut footprint = Footprint::default();
        for grant in manifest
            .direct
            .iter()
            .filter(|grant| grant.verb == Verb::Write)
        {
            grant
                .resources
                .iter()
                .filter_map(|tree| tree.root_path())
                .try_for_each(|path| footprint.make(&path))?;
        }
        let prepared = bundles::prepare(
            &manifest.bundles,
            &self.config,
            &self.home.directory,
            &mut view,
            &mut program.environment,
        );
        prepared.map_err(|cause| Error::Home {
            directory: self.home.directory.clone(),
            cause,
        })?;
        let grants: Vec<Grant> = manifest
            .grants
            .iter()
            .map(|held| held.grant.clone())
            .collect();
        self.expose(manifest, &manifest.direct)?;
        let carver = self.confine(program, view, exact_openings(manifest), &grants, true)?;
        self.guard_skills(Some(manifest), program.view.get_or_insert_default())?;
        footprint.watch(carver);
        Ok(footprint)
    }

    /// Confines a server to its declared needs, and to the grants of the run that it serves.
    pub fn confine_server(
        &self,
        program: &mut Program,
        entry: &ServerConfig,
        run: Option<&Manifest>,
    ) -> Result<(), Error> {
        let mut openings: Vec<Opening> = enclosing_openings(&entry.needs).collect();
        let mut grants = entry.needs.clone();
        let profile = &entry.server.profile;
        let names_files = profile.names_files();
        if let Some(manifest) = run {
            let held: Vec<Grant> = manifest
                .grants
                .iter()
                .map(|held| held.grant.clone())
                .collect();
            if names_files {
                // The gateway checks each path exactly, so here the kernel only backs it up.
                let mut enclosing: Vec<Opening> = enclosing_openings(&held).collect();
                enclosing.iter_mut().for_each(|opening| {
                    opening.is_searched = !is_toolchain(manifest, &opening.path)
                });
                openings.extend(
                    profile
                        .reads_around
                        .iter()
                        .flat_map(|marker| around(&enclosing, marker)),
                );
                openings.extend(enclosing);
                grants.extend(
                    held.iter()
                        .map(|grant| Grant::new(grant.verb.clone(), grant.resources.clone())),
                );
            } else {
                let direct = self.config.direct(&manifest.lasting_grants());
                self.expose(manifest, &direct)?;
                openings.extend(exact_openings(&Manifest {
                    direct,
                    ..manifest.clone()
                }));
                grants.extend(held);
            }
        }
        let mut view = program.view.take().unwrap_or_default();
        // It must read `~` in an argument as the gateway did.
        view.home = entry
            .server
            .home
            .as_ref()
            .filter(|_| names_files)
            .map(PathBuf::from);
        for word in program.argv.iter().skip(1) {
            let folder = show_folder(&program.directory.join(word), &mut view);
            // It looks through the folders above a path for names in another Unicode form.
            let listed = folder
                .filter(|path| names_files && run.is_some() && path != "/")
                .zip(rights(&Verb::List));
            openings.extend(listed.map(|(path, rights)| Opening {
                path,
                rights,
                is_searched: false,
            }));
        }
        self.confine(program, view, openings, &grants, !names_files)?;
        self.guard_skills(run, program.view.get_or_insert_default())
    }

    /// Confines a package launcher that fills its cache. It gets no file of the user's.
    pub fn confine_installer(&self, program: &mut Program) -> Result<(), Error> {
        let view = program.view.take().unwrap_or_default();
        self.confine(program, view, Vec::new(), &[], true).map(drop)
    }

    fn confine(
        &self,
        program: &mut Program,
        mut view: View,
        mut openings: Vec<Opening>,
        grants: &[Grant],
        is_unwatched: bool,
    ) -> Result<Carver, Error> {
        toolchain::needs(
            &program.argv,
            &program.directory,
            &program.environment,
            &mut view,
        );
        let needed = view
            .rules
            .drain(..)
            .filter_map(|(path, rights)| Some((path.into_os_string().into_string().ok()?, rights)));
        openings.extend(needed.map(|(path, rights)| Opening {
            path,
            rights,
            is_searched: false,
        }));
        // A link put there since the manifest was signed must not lead the kernel elsewhere.
        openings.retain_mut(|opening| {
            direct::on_disk(&opening.path)
                .map(|path| opening.path = path)
                .is_some()
        });
        let mut carver = Carver::new(&self.config.policy, grants, openings);
        if is_unwatched {
            carver.mask_confidential(&self.config.policy, grants);
        }
        carver.carve(&mut view)?;
        self.link_home(&mut view);
        program.view = Some(view);
        Ok(carver)
    }

    /// Makes `~/x` lead to the user's `x` wherever that is granted.
    fn link_home(&self, view: &mut View) {
        let Some(home) = &self.config.home else {
            return;
        };
        let mut granted: Vec<&Path> = view
            .rules
            .iter()
            .filter_map(|(path, _)| path.strip_prefix(home).ok())
            .collect();
        granted.retain(|path| !path.as_os_str().is_empty());
        granted.sort();
        granted.dedup_by(|inner, outer| inner.starts_with(outer));
        let links = granted.iter().map(|path| {
            (
                Path::new(PRIVATE_HOME).join(path),
                Path::new(home).join(path),
            )
        });
        view.links.extend(links.collect::<Vec<_>>());
    }
}

/// What a command can read merely in order to start.
pub(crate) fn start_up_needs(command: &[String]) -> Vec<PathBuf> {
    let argv: Vec<OsString> = command.iter().map(Into::into).collect();
    let environment: Vec<_> = std::env::vars_os().collect();
    toolchain::needs(
        &argv,
        &std::env::current_dir().unwrap_or_default(),
        &environment,
        &mut View::default(),
    )
}

fn rights(verb: &Verb) -> Option<Rights> {
    let none = Rights::default();
    match verb {
        Verb::Read => Some(Rights::READ),
        Verb::List => Some(Rights { list: true, ..none }),
        Verb::Write => Some(Rights {
            write: true,
            ..none
        }),
        Verb::Delete => Some(Rights {
            delete: true,
            ..none
        }),
        _ => None,
    }
}

fn file_roots(grants: &[Grant]) -> impl Iterator<Item = (String, Rights)> {
    grants.iter().flat_map(|grant| {
        grant
            .resources
            .iter()
            .filter_map(|pattern| pattern.root_path().zip(rights(&grant.verb)))
    })
}

fn exact_openings(manifest: &Manifest) -> Vec<Opening> {
    let opening = |(path, rights): (String, Rights)| Opening {
        is_searched: !is_toolchain(manifest, &path),
        path,
        rights,
    };
    file_roots(&manifest.direct).map(opening).collect()
}

/// Whether only bundles name this path, and only to read it.
fn is_toolchain(manifest: &Manifest, path: &str) -> bool {
    let names = |grant: &Grant| {
        grant
            .resources
            .iter()
            .any(|pattern| pattern.root_path().as_deref() == Some(path))
    };
    let mut naming = manifest.grants.iter().filter(|held| names(&held.grant));
    naming.all(|held| matches!(held.origin, Origin::Bundle(_)) && held.grant.verb == Verb::Read)
}

/// The smallest folders and files through which a program can use these grants.
fn enclosing_openings(grants: &[Grant]) -> impl Iterator<Item = Opening> {
    file_roots(grants).filter_map(|(path, rights)| {
        let changes = rights.write || rights.delete;
        // Programs replace a file by renaming a new one over it, which takes its folder.
        let fits = |path: &&Path| {
            if changes {
                path.is_dir()
            } else {
                path.exists()
            }
        };
        let path = Path::new(&path)
            .ancestors()
            .take(if changes { usize::MAX } else { 1 })
            .find(fits)?;
        let rights = if changes {
            Rights {
                write: true,
                delete: true,
                ..rights
            }
        } else {
            rights
        };
        (path != Path::new("/")).then(|| Opening {
            path: path.display().to_string(),
            rights,
            is_searched: true,
        })
    })
}

/// For each opening, the nearest folder at or above it that holds `marker`.
fn around(openings: &[Opening], marker: &str) -> Vec<Opening> {
    let work = openings.iter().filter(|opening| opening.is_searched);
    let folders = work.filter_map(|opening| {
        Path::new(&opening.path)
            .ancestors()
            .find(|folder| folder.join(marker).exists())
    });
    folders
        .map(|folder| Opening {
            path: folder.display().to_string(),
            rights: Rights::READ,
            is_searched: true,
        })
        .collect()
}

/// A server may check that a folder on its command line exists before it serves anything.
fn show_folder(written: &Path, view: &mut View) -> Option<String> {
    let real = Disk
        .resolve(written.to_str().filter(|_| written.is_dir())?)
        .ok()?;
    let links = written.ancestors().filter(|path| path.is_symlink());
    view.links.extend(links.filter_map(|link| {
        Some((
            link.parent()?.canonicalize().ok()?.join(link.file_name()?),
            link.canonicalize().ok()?,
        ))
    }));
    view.folders.push(real.clone().into());
    Some(real)
}
