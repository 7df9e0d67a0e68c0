//! The log on standard error. `BAILIWICK_LOG` sets its level.

use std::io::Write;
use std::sync::LazyLock;

use bailiwick_core::text::visible;
use bailiwick_gateway::Secrets;
use log::{LevelFilter, Log, Metadata, Record};

struct Logger(Secrets);

/// What is added to these is kept out of the log.
pub(crate) fn secrets() -> Secrets {
    static SECRETS: LazyLock<Secrets> = LazyLock::new(Secrets::default);
    SECRETS.clone()
}

/// Installs the log, and gives its [`secrets`].
pub(crate) fn start() -> Secrets {
    let secrets = secrets();
    let level = std::env::var("BAILIWICK_LOG")
        .ok()
        .and_then(|level| level.parse().ok());
    if log::set_boxed_logger(Box::new(Logger(secrets.clone()))).is_ok() {
        log::set_max_level(level.unwrap_or(LevelFilter::Warn));
    }
    secrets
}

impl Log for Logger {
    /// Libraries are left out, since their traces can hold headers and bodies.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("bailiwick")
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            let message = self.0.scrub(record.args().to_string().into());
            let level = record.level().as_str().to_lowercase();
            let _ = writeln!(
                std::io::stderr(),
                "bailiwick: {level}: {}",
                visible(&message)
            );
        }
    }

    fn flush(&self) {}
}
