//! Reaching one configured server, with the credential that the gateway holds for it.

use std::io;
use std::sync::Arc;

use bailiwick_authority::{Authority, Secret, ServerConfig, Transport};
use bailiwick_mcp::upstream::{self, HttpEndpoint, Options, Pipes, Upstream};
use bailiwick_mcp::wire::List;
use bailiwick_sandbox::{Piped, Program};
use http::{HeaderMap, HeaderName, HeaderValue};
use parking_lot::Mutex;
use tokio::sync::broadcast;
use tokio::time::Instant;

use crate::{Secrets, inherited_environment};

/// A server as configured. One that is misconfigured fails its own calls and no others.
pub(crate) struct Backend {
    route: Result<Route, String>,
    /// Present if one process or session serves all runs.
    shared: Option<Arc<Connection>>,
}

enum Route {
    Program(Arc<Program>),
    Endpoint(HttpEndpoint),
}

/// One process or session.
pub(crate) struct Connection {
    pub(crate) upstream: Upstream,
    /// When the oldest listing that it has not answered began.
    pub(crate) awaited_since: Mutex<Option<Instant>>,
}

impl Backend {
    pub(crate) fn new(
        entry: &ServerConfig,
        authority: &Authority,
        secrets: &Secrets,
        changes: &broadcast::Sender<List>,
    ) -> Backend {
        let route = route(entry, &authority.config.directory, secrets).map_err(|cause| {
            let problem = format!("server `{}` is unavailable: {cause}", entry.server.name);
            log::warn!("{problem}");
            problem
        });
        let mut backend = Backend {
            route,
            shared: None,
        };
        backend.shared = entry
            .shared
            .then(|| backend.connect(entry, changes).ok())
            .flatten();
        backend
    }

    /// A connection for one run. Nothing starts until it is used.
    pub(crate) fn connect(
        &self,
        entry: &ServerConfig,
        changes: &broadcast::Sender<List>,
    ) -> Result<Arc<Connection>, String> {
        if let Some(shared) = &self.shared {
            return Ok(Arc::clone(shared));
        }
        let transport = match self.route.as_ref().map_err(String::clone)? {
            Route::Endpoint(endpoint) => upstream::Transport::Http(endpoint.clone()),
            Route::Program(program) => {
                let program = Arc::clone(program);
                upstream::Transport::Stdio(Box::new(move || launch(&program)))
            }
        };
        let options = Options {
            name: entry.server.name.clone(),
            timeout: entry.timeout.into(),
            changes: changes.clone(),
        };
        Ok(Arc::new(Connection {
            upstream: Upstream::new(transport, options),
            awaited_since: Mutex::default(),
        }))
    }
}

fn route(
    entry: &ServerConfig,
    directory: &str,
    secrets: &Secrets,
) -> Result<Route, Box<dyn std::error::Error>> {
    let secret: Option<Secret> = entry
        .credential
        .as_ref()
        .map(|credential| credential.fetch())
        .transpose()?;
    secret.iter().for_each(|secret| secrets.add(secret));
    let credential = entry.credential.as_ref().zip(secret);
    Ok(match &entry.transport {
        Transport::Stdio { command, env } => {
            let mut environment = inherited_environment(&[]);
            environment.extend(env.iter().map(|(name, value)| (name.into(), value.into())));
            environment
                .extend(credential.map(|(credential, secret)| {
                    ((&credential.env).into(), secret.expose().into())
                }));
            let argv = command.iter().map(Into::into).collect();
            Route::Program(Arc::new(Program {
                argv,
                directory: directory.into(),
                environment,
            }))
        }
        Transport::Http(url) => {
            let mut headers = HeaderMap::new();
            if let Some((credential, secret)) = credential {
                let (name, value) = credential.header(&secret);
                let mut value = HeaderValue::try_from(value)?;
                value.set_sensitive(true);
                headers.insert(HeaderName::try_from(name)?, value);
            }
            Route::Endpoint(HttpEndpoint::new(url.clone(), headers)?)
        }
    })
}

fn launch(program: &Program) -> io::Result<Pipes> {
    let Piped {
        stdin,
        stdout,
        stderr,
        tether,
    } = program.spawn_piped()?;
    Ok(Pipes {
        stdin,
        stdout,
        stderr,
        guard: Box::new(tether),
    })
}
