//! A notification on the operator's desktop.

use std::env::var_os;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use super::{Announcement, without_markup};

const TITLE: &str = "Bailiwick needs an answer";
const PATIENCE: Duration = Duration::from_secs(5);
/// Not `PATH`, which often holds a project's own folders, where an agent can put a program.
const SYSTEM_FOLDERS: [&str; 3] = ["/usr/bin", "/usr/local/bin", "/run/current-system/sw/bin"];
const SESSION_VARIABLES: [&str; 4] = [
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
];

pub(super) async fn show(announcement: Announcement) {
    let Some(mut command) = command(&announcement.text()) else {
        return;
    };
    // The gateway's own environment holds credentials.
    let kept = SESSION_VARIABLES
        .into_iter()
        .chain(["HOME", "LANG", "XAUTHORITY"]);
    command
        .env_clear()
        .envs(kept.filter_map(|name| Some((name, var_os(name)?))));
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .kill_on_drop(true);
    match tokio::time::timeout(PATIENCE, command.status()).await {
        Ok(Ok(status)) if status.success() => {}
        failure => log::debug!("no desktop notification was shown: {failure:?}"),
    }
}

fn command(text: &str) -> Option<Command> {
    if cfg!(target_os = "macos") {
        let mut command = Command::new("/usr/bin/osascript");
        let script = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";
        command.args(["-e", script, TITLE, text]);
        return Some(command);
    }
    ["DISPLAY", "WAYLAND_DISPLAY"]
        .into_iter()
        .find_map(var_os)?;
    let installed = || {
        SYSTEM_FOLDERS
            .into_iter()
            .map(|folder| Path::new(folder).join("notify-send"))
            .find(|path| path.is_file())
    };
    let mut command = Command::new(
        var_os("BAILIWICK_NOTIFY_SEND")
            .map(PathBuf::from)
            .or_else(installed)?,
    );
    // It reads backslash escapes in the body, which would undo the visible ones.
    let body = without_markup(text).replace('\\', r"\\");
    command.args(["--app-name=Bailiwick", "--", TITLE, &body]);
    Some(command)
}
