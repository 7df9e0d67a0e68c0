//! Running shell lines in a sandbox.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use bailiwick_sandbox::{Program, View};
use tempfile::TempDir;
use tokio::io::AsyncReadExt;

pub(crate) type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// A working directory, and the view that scripts in it are confined to.
pub(crate) struct Project {
    folder: TempDir,
    pub(crate) view: View,
}

impl Project {
    /// Each file holds the word `text`.
    pub(crate) fn new(parent: &str, files: &[&str]) -> Outcome<Self> {
        let folder = tempfile::tempdir_in(fs::canonicalize(parent)?)?;
        for file in files.iter().map(|name| folder.path().join(name)) {
            fs::create_dir_all(file.parent().ok_or("no parent")?)?;
            fs::write(file, "text")?;
        }
        Ok(Project {
            folder,
            view: View::default(),
        })
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name).components().collect()
    }

    pub(crate) fn shell(&self, script: &str) -> Program {
        shell(script, self.folder.path(), self.view.clone())
    }

    pub(crate) async fn allows(&self, scripts: &[&str]) -> Outcome {
        for script in scripts {
            let (code, errors) = self.run(script).await?;
            assert_eq!(code, 0, "`{script}` failed: {errors}");
        }
        Ok(())
    }

    /// Each script must fail, and its error must hold the words beside it.
    pub(crate) async fn refuses(&self, scripts: &[(&str, &str)]) -> Outcome {
        for (script, words) in scripts {
            let (code, errors) = self.run(script).await?;
            assert!(
                code != 0 && errors.contains(words),
                "`{script}` gave {code}: {errors}"
            );
        }
        Ok(())
    }

    async fn run(&self, script: &str) -> Outcome<(i32, String)> {
        let mut piped = self.shell(&format!("({script}\n)")).spawn_piped()?;
        let mut errors = String::new();
        piped.stderr.read_to_string(&mut errors).await?;
        Ok((piped.tether.end().await?, errors))
    }
}

pub(crate) fn shell(script: &str, directory: impl AsRef<Path>, view: View) -> Program {
    Program {
        argv: ["sh", "-c", script].map(Into::into).into(),
        directory: directory.as_ref().into(),
        environment: vec![("PATH".into(), "/usr/bin:/bin".into())],
        view: Some(view),
    }
}

pub(crate) fn python(code: &str) -> String {
    format!("exec python3 - <<'END'\nimport os, socket\n{code}\nEND")
}
