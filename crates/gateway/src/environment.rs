//! What a program that Bailiwick starts inherits of its environment.

use std::ffi::OsString;

/// None of these holds a secret. Names that start with `LC_` pass too.
const INHERITED: &str = "PATH HOME USER LOGNAME SHELL TMPDIR TZ LANG LANGUAGE TERM COLORTERM \
    TERM_PROGRAM TERM_PROGRAM_VERSION NO_COLOR FORCE_COLOR CI EDITOR VISUAL PAGER \
    VIRTUAL_ENV PYENV_ROOT PYENV_VERSION NVM_DIR CONDA_PREFIX RUSTUP_HOME RUSTUP_TOOLCHAIN CARGO_HOME \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS";

/// The stated list of variables, plus those named in `also`.
pub fn inherited_environment(also: &[String]) -> Vec<(OsString, OsString)> {
    let passes = |name: &str| {
        name.starts_with("LC_")
            || INHERITED
                .split(' ')
                .chain(also.iter().map(String::as_str))
                .any(|known| known == name)
    };
    std::env::vars_os()
        .filter(|(name, _)| name.to_str().is_some_and(passes))
        .collect()
}
