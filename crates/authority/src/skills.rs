//! Skills: folders of instructions and scripts, pinned file by file and shown read-only.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{fs, io};

use bailiwick_core::text::quoted;
use bailiwick_core::{Digest, Files, Grant, Manifest, Resource, Step, Template, Verb};
use bailiwick_planner::resolve_grant;
use bailiwick_sandbox::View;
use serde::Deserialize;

use crate::lock::{PIN_ADVICE, Pins, SkillPin};
use crate::{Authority, Config, Disk, Error, Source};

const MAX_FILES: usize = 10_000;

/// The front matter of `SKILL.md`. Its other keys are the host's business.
#[derive(Default, Deserialize)]
#[serde(default)]
struct FrontMatter {
    grants: Vec<Grant<Template>>,
}

impl Config {
    /// What using a skill adds to a plan, to be cut and reviewed like the rest. `None` if it is no skill.
    pub(crate) fn skill_grants(&self, name: &str) -> Option<Result<Vec<Grant>, Error>> {
        let folder = self.skills.get(name)?;
        Some(asked_for(folder).and_then(|(source, asked)| {
            let resolve = |grant| resolve_grant(grant, &BTreeMap::new(), &self.context());
            let mut grants = vec![Grant::new(Verb::Read, [Resource::tree(folder)?])];
            for grant in &asked {
                grants.push(Grant {
                    from: None,
                    ..resolve(grant).map_err(|mistake| source.mistake(mistake))?
                });
            }
            Ok(grants)
        }))
    }

    pub(crate) fn skill_pins(&self) -> Result<BTreeMap<String, SkillPin>, Error> {
        self.skills
            .iter()
            .map(|(name, folder)| Ok((name.clone(), pin_of(folder)?)))
            .collect()
    }
}

impl Authority {
    /// Checks each skill that a run uses against its pin, or pins it.
    pub(crate) fn check_skills(&self, run: &Manifest) -> Result<(), Error> {
        for (name, folder) in self
            .config
            .skills
            .iter()
            .filter(|(name, _)| run.bundles.contains(name))
        {
            let present = pin_of(folder)?;
            self.pin_first(Pins {
                skills: [(name.clone(), present.clone())].into(),
                ..Pins::default()
            })?;
            if self.lock()?.pin(run, |pins| pins.skills.get(name)) != Some(&present) {
                let name = quoted(name);
                return Err(Error::Pin(format!(
                    "skill {name} is not the version that is pinned, so it was not used. {PIN_ADVICE}"
                )));
            }
        }
        Ok(())
    }

    /// Shows a copy of each pinned skill, so that no later edit reaches the program. One that has
    /// drifted is masked, whatever grant would have opened it.
    pub(crate) fn guard_skills(
        &self,
        run: Option<&Manifest>,
        view: &mut View,
    ) -> Result<(), Error> {
        for (name, folder) in &self.config.skills {
            let path = Path::new(folder);
            if !view
                .rules
                .iter()
                .any(|(open, _)| path.starts_with(open) || open.starts_with(path))
            {
                continue;
            }
            let lock = self.lock()?;
            let pinned = run.map_or_else(
                || lock.pinned.skills.get(name),
                |run| lock.pin(run, |pins| pins.skills.get(name)),
            );
            let Some(pinned) = pinned else { continue };
            match self.verified_copy(folder, pinned) {
                Some(copy)
                    if view
                        .rules
                        .iter()
                        .any(|(open, rights)| rights.read && path.starts_with(open)) =>
                {
                    view.copies.push((path.to_owned(), copy))
                }
                Some(_) => {}
                None => {
                    log::warn!(
                        "skill {} is not the version that is pinned, so it is hidden. {PIN_ADVICE}",
                        quoted(name)
                    );
                    view.masked.push(path.to_owned());
                }
            }
        }
        Ok(())
    }

    /// The copy is what is hashed last, so an edit during copying cannot slip in.
    fn verified_copy(&self, folder: &str, pinned: &SkillPin) -> Option<PathBuf> {
        pin_of(folder).ok().filter(|present| present == pinned)?;
        let copies = self.home.directory.join("skills");
        let kept = copies.join(Digest::of(serde_json::to_vec(pinned).ok()?).to_string());
        if !kept.exists() {
            fs::create_dir_all(&copies).ok()?;
            let draft = tempfile::tempdir_in(&copies).ok()?;
            pinned
                .files
                .keys()
                .try_for_each(|file| copy(&Path::new(folder).join(file), &draft.path().join(file)))
                .ok()?;
            pin_of(draft.path().to_str()?)
                .ok()
                .filter(|copied| copied == pinned)?;
            // Another process may have made the same copy meanwhile.
            let _ = fs::rename(draft.path(), &kept);
        }
        kept.exists().then_some(kept)
    }
}

fn pin_of(folder: &str) -> Result<SkillPin, Error> {
    let failed = |cause| Error::Path {
        path: folder.into(),
        cause,
    };
    let mut names = Vec::new();
    let walked = Disk.walk(folder, &mut |name| {
        names.push(name.to_owned());
        if names.len() > MAX_FILES {
            Step::Stop
        } else {
            Step::Descend
        }
    });
    walked.map_err(failed)?;
    if names.len() > MAX_FILES {
        return Err(failed(io::Error::other(format!(
            "a skill has at most {MAX_FILES} entries"
        ))));
    }
    let mut files = BTreeMap::new();
    for name in names {
        let digest = digest_of(&Path::new(folder).join(&name)).map_err(failed)?;
        files.extend(digest.map(|digest| (name, digest)));
    }
    Ok(SkillPin {
        files,
        grants: serde_json::to_string(&asked_for(folder)?.1)?,
    })
}

/// `None` for a folder. A link is pinned by where it points, and never followed.
fn digest_of(path: &Path) -> io::Result<Option<Digest>> {
    let entry = fs::symlink_metadata(path)?;
    if entry.is_symlink() {
        return Ok(Some(Digest::of_joined([
            b"link\0",
            fs::read_link(path)?.as_os_str().as_bytes(),
        ])));
    }
    if !entry.is_file() {
        return Ok(None);
    }
    let kind: &[u8] = if entry.permissions().mode() & 0o100 == 0 {
        b"file\0"
    } else {
        b"exec\0"
    };
    Ok(Some(Digest::of_joined([
        kind,
        &Digest::of_reader(fs::File::open(path)?)?.0,
    ])))
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    match fs::read_link(from) {
        Ok(target) => symlink(target, to),
        Err(_) => fs::copy(from, to).map(drop),
    }
}

fn asked_for(folder: &str) -> Result<(Source, Vec<Grant<Template>>), Error> {
    let path = Path::new(folder).join("SKILL.md");
    let whole = Source::read(&path)?;
    let front = whole
        .text()
        .strip_prefix("---")
        .and_then(|rest| rest.split_once("\n---"));
    // Hosts accept front matter that is not quite YAML, which is no matter if it asks for nothing.
    let front = front
        .map(|(front, _)| front)
        .filter(|front| front.contains("\ngrants:"));
    let source = Source::new(path, front.unwrap_or("{}"));
    let asked = source.parse::<FrontMatter>()?.grants;
    Ok((source, asked))
}
