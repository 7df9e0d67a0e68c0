//! The script that an interpreter is given, and the modules that it finds by itself.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::route::Route;
use super::search::{Search, is_executable};
use super::{family, name_of};

/// How an interpreter reads its command line.
struct Interpreter {
    names: &'static [&'static str],
    extensions: &'static [&'static str],
    /// Short options after which no argument is a script.
    inline: &'static str,
    /// Options whose value is the next argument.
    valued: &'static [&'static str],
}

const INTERPRETERS: [Interpreter; 4] = [
    Interpreter {
        names: &["python", "pypy"],
        extensions: &["py", "pyz"],
        inline: "cm",
        valued: &["-W", "-X"],
    },
    Interpreter {
        names: &["node", "nodejs"],
        extensions: &["js", "cjs", "mjs", "ts", "cts", "mts"],
        inline: "ep",
        valued: &["-r", "-C", "--require", "--import", "--loader"],
    },
    Interpreter {
        names: &["sh", "bash", "dash", "ksh", "zsh"],
        extensions: &["sh", "bash", "zsh"],
        inline: "cs",
        valued: &["-o", "-O", "-eo", "-euo", "--rcfile", "--init-file"],
    },
    Interpreter {
        names: &["ruby", "perl"],
        extensions: &["rb", "pl"],
        inline: "eE",
        valued: &["-I", "-r", "-C"],
    },
];

impl Interpreter {
    fn script<'a>(&self, arguments: &'a [OsString]) -> Option<&'a OsStr> {
        let (mut arguments, mut may_be_value) = (arguments.iter(), false);
        loop {
            let argument = arguments.next()?;
            match &*argument.to_string_lossy() {
                "--" => return arguments.next().map(OsString::as_os_str),
                "-" | "--eval" | "--print" => return None,
                long if long.starts_with("--eval=") || long.starts_with("--print=") => return None,
                option if self.valued.contains(&option) => {
                    arguments.next();
                    may_be_value = false;
                }
                long if long.starts_with("--") => may_be_value = !long.contains('='),
                short if short.starts_with('-') => {
                    let has_value = |option: &&str| short.starts_with(option);
                    let is_inline = short.contains(|letter| self.inline.contains(letter));
                    if is_inline && !self.valued.iter().any(has_value) {
                        return None;
                    }
                    may_be_value = false;
                }
                _ if may_be_value && !self.is_source(Path::new(argument)) => return None,
                _ => return Some(argument),
            }
        }
    }

    fn is_source(&self, path: &Path) -> bool {
        let extension = path.extension().and_then(OsStr::to_str);
        extension.is_some_and(|extension| self.extensions.contains(&extension))
    }
}

impl Search<'_> {
    pub(super) fn script(&mut self, program: &Path, arguments: &[OsString]) -> Option<()> {
        let mut known = INTERPRETERS.iter();
        let interpreter = known.find(|known| known.names.contains(&family(program)))?;
        let path = self.directory.join(interpreter.script(arguments)?);
        let route = Route::to(&path).filter(|route| route.end.is_file())?;
        // A script may have been swapped for a link to a secret.
        if route.links.is_empty() || interpreter.is_source(&route.end) || is_executable(&route.end)
        {
            self.take(&route);
            self.modules(program, &route.end);
        }
        Some(())
    }

    pub(super) fn modules(&mut self, interpreter: &Path, script: &Path) {
        match family(interpreter) {
            "python" => self.user_site(script),
            "node" | "nodejs" => self.node_modules(script),
            _ => {}
        }
    }

    fn node_modules(&mut self, script: &Path) {
        if script.iter().any(|name| name == "node_modules") {
            return self.installation(script);
        }
        self.nearest(script, &["package.json"]);
        for folder in script.ancestors().skip(1) {
            let modules = Some(folder.join("node_modules")).filter(|modules| modules.is_dir());
            let route = modules.and_then(|modules| Route::to(&modules));
            if let Some(route) = route.filter(|route| name_of(&route.end) == "node_modules") {
                self.take(&route);
            }
        }
    }
}
