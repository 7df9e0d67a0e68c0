//! Installations laid out in a temporary folder.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use super::{Search, is_launcher};

/// A home with a project in it.
struct Machine {
    home: PathBuf,
    _folder: tempfile::TempDir,
}

impl Machine {
    /// Each line is `PATH`, `PATH -> TARGET`, or `PATH = TEXT`. What lies in a `bin` can be run.
    fn with(layout: &str) -> Machine {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        fs::create_dir(home.join("project")).unwrap();
        for line in layout
            .replace('~', home.to_str().unwrap())
            .lines()
            .map(str::trim)
        {
            let path = home.join(line.split(' ').next().unwrap());
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            if let Some((_, target)) = line.split_once(" -> ") {
                symlink(target, path).unwrap();
                continue;
            }
            fs::write(&path, line.split_once(" = ").unwrap_or_default().1).unwrap();
            if line.contains("bin/") {
                fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
            }
        }
        Machine {
            home,
            _folder: folder,
        }
    }

    fn needs(&self, search_path: &str, command: &str) -> String {
        let environment = [("PATH".into(), self.home.join(search_path).into())];
        let project = self.home.join("project");
        let mut search = Search::new(&project, &environment, Some(self.home.clone()));
        search.command(&words(command));
        let relative = search
            .paths
            .iter()
            .map(|path| path.strip_prefix(&self.home).unwrap());
        let mut paths: Vec<_> = relative.map(|path| path.to_str().unwrap()).collect();
        paths.sort_unstable();
        paths.join(" ")
    }
}

fn words(command: &str) -> Vec<OsString> {
    command.split(' ').map(Into::into).collect()
}

#[test]
fn a_tool_in_a_venv_gets_the_venv_and_its_base() {
    let machine = Machine::with(
        ".local/bin/tool -> ~/tools/tool/bin/tool
        tools/tool/bin/tool = #!~/tools/tool/bin/python
        tools/tool/bin/python -> ~/base/bin/python3
        tools/tool/pyvenv.cfg
        tools/tool/pip.conf
        base/bin/python3
        base/lib/python3.12/os.py",
    );
    assert_eq!(
        machine.needs(".local/bin", "tool"),
        "base/bin base/lib tools/tool/bin tools/tool/pyvenv.cfg"
    );
}

#[test]
fn a_conda_prefix_keeps_its_settings_and_other_environments() {
    let machine = Machine::with("c/bin/python\nc/lib/a\nc/conda-meta/a\nc/.condarc\nc/envs/a");
    assert_eq!(machine.needs("c/bin", "python"), "c/bin c/lib");
}

#[test]
fn a_global_package_gets_itself_and_not_its_neighbours() {
    let machine = Machine::with(
        "npm/bin/tool -> ../lib/node_modules/@a/tool/bin/cli.js
        npm/lib/node_modules/@a/tool/bin/cli.js = #!/usr/bin/env -S node --no-warnings
        npm/lib/node_modules/@a/other/index.js
        npm/etc/npmrc",
    );
    assert_eq!(
        machine.needs("npm/bin", "tool"),
        "npm/lib/node_modules/@a/tool"
    );
}

#[test]
fn rustup_comes_without_cargos_credentials() {
    let machine = Machine::with(
        ".cargo/bin/rustup
        .cargo/bin/cargo -> rustup
        .cargo/credentials.toml
        .rustup/settings.toml
        .rustup/toolchains/stable/bin/cargo",
    );
    assert_eq!(
        machine.needs(".cargo/bin", "cargo build"),
        ".cargo/bin/rustup .rustup/settings.toml .rustup/toolchains"
    );
}

#[test]
fn a_home_is_no_installation() {
    let machine = Machine::with("bin/node\nbin/other\nlib/node_modules/a\nlib/notes");
    assert_eq!(machine.needs("bin", "node"), "bin/node");
}

#[test]
fn only_an_interpreters_script_is_added() {
    let machine = Machine::with("project/a.py\nproject/a.js\nproject/secret");
    for (command, needed) in [
        ("python3.12 -u -X dev a.py secret", "project/a.py"),
        ("node --no-warnings a.js secret", "project/a.js"),
        ("cat secret", ""),
        ("python -m secret", ""),
        ("python -Ic secret", ""),
        ("python - secret", ""),
        ("python .", ""),
        ("bash -ec secret", ""),
        ("node --env-file secret a.js", ""),
        ("node --eval=1 secret", ""),
    ] {
        assert_eq!(machine.needs("none", command), needed, "{command}");
    }
}

#[test]
fn links_left_by_an_earlier_run_lead_to_no_secret() {
    let machine = Machine::with(
        ".ssh/key
        project/a.py -> ~/.ssh/key
        project/a.js
        project/package.json -> ~/.ssh/key
        project/node_modules -> ~/.ssh
        project/v/pyvenv.cfg = home = ~/.ssh
        project/v/lib -> ~/.ssh
        project/v/bin/python -> ~/.ssh/key
        project/v/bin/tool = #!~/.ssh/key
        project/loop -> loop",
    );
    for command in ["python a.py", "node a.js", "tool", "./loop", "sh loop"] {
        let needed = machine.needs("project/v/bin", command);
        assert!(!needed.contains(".ssh"), "{command}: {needed}");
    }
}

#[test]
fn launchers_are_told_from_their_package_managers() {
    for command in [
        "/opt/bin/npx -y a",
        "uvx a",
        "npm --yes exec a",
        "pipx run a",
    ] {
        assert!(is_launcher(&words(command)), "{command}");
    }
    for command in ["npm run exec", "uv run a", "pipx", "node npx"] {
        assert!(!is_launcher(&words(command)), "{command}");
    }
}
