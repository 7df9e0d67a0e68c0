//! Reaching one configured server, with the credential that the gateway holds for it.

use std::io;
use std::sync::{Arc, OnceLock, Weak};

use bailiwick_authority::{Authority, Credential, Secret, ServerConfig, Transport, first_disabled};
use bailiwick_mcp::upstream::{self, HttpEndpoint, Options, Upstream};
use bailiwick_mcp::wire::List;
use bailiwick_sandbox::Program;
use bailiwick_store::Disabled;
use http::HeaderMap;
use parking_lot::Mutex;
use tokio::sync::broadcast;
use tokio::time::Instant;

use crate::run::Run;
use crate::{Gateway, Secrets, inherited_environment};

/// A server as configured. One that is misconfigured fails its own calls and no others.
pub(crate) struct Backend {
    route: OnceLock<Result<Route, String>>,
    /// Used if one process or session serves all runs.
    shared: OnceLock<Arc<Connection>>,
    shared_changes: broadcast::Sender<List>,
}

enum Route {
    Program(Arc<Program>),
    Endpoint(HttpEndpoint),
}

/// One process or session.
pub(crate) struct Connection {
    pub(crate) upstream: Upstream,
    /// Disabling any of these names ends it.
    pub(crate) relies_on: Vec<String>,
    pub(crate) is_program: bool,
    pub(crate) is_shared: bool,
    /// Its sandbox was built from the run's file grants, for tools that name files.
    pub(crate) holds_files: bool,
    /// When the oldest listing that it has not answered began.
    pub(crate) awaited_since: Mutex<Option<Instant>>,
}

impl Connection {
    pub(crate) fn close_if_among(&self, disabled: &[Disabled]) {
        if first_disabled(disabled, &self.relies_on).is_some() {
            self.upstream.close();
        }
    }
}

impl Backend {
    pub(crate) fn new(
        entry: &ServerConfig,
        authority: &Authority,
        secrets: &Secrets,
        changes: &broadcast::Sender<List>,
    ) -> Backend {
        let backend = Backend {
            route: OnceLock::new(),
            shared: OnceLock::new(),
            shared_changes: changes.clone(),
        };
        // A missing credential is reported at once, but a command waits until it is needed.
        if !entry.credential.iter().any(Credential::runs_a_command) {
            let _ = backend.route(entry, authority, secrets);
        }
        backend
    }

    fn route(
        &self,
        entry: &ServerConfig,
        authority: &Authority,
        secrets: &Secrets,
    ) -> Result<&Route, String> {
        let find = || {
            route(entry, authority, secrets).map_err(|cause| {
                let problem = format!("server `{}` is unavailable: {cause}", entry.server.name);
                log::warn!("{problem}");
                problem
            })
        };
        self.route.get_or_init(find).as_ref().map_err(String::clone)
    }

    pub(crate) fn shared(&self) -> Option<&Arc<Connection>> {
        self.shared.get()
    }

    /// A connection for one run. Nothing starts until it is used.
    pub(crate) fn connect(
        &self,
        gateway: &Gateway,
        run: &Arc<Run>,
        entry: &ServerConfig,
    ) -> Result<Arc<Connection>, String> {
        let route = self.route(entry, &gateway.authority, &gateway.secrets)?;
        Ok(match entry.shared {
            true => Arc::clone(
                self.shared
                    .get_or_init(|| route.connect(gateway, None, entry, &self.shared_changes)),
            ),
            false => route.connect(gateway, Some(Arc::downgrade(run)), entry, &run.changes),
        })
    }
}

impl Route {
    fn connect(
        &self,
        gateway: &Gateway,
        run: Option<Weak<Run>>,
        entry: &ServerConfig,
        changes: &broadcast::Sender<List>,
    ) -> Arc<Connection> {
        let transport = match self {
            Route::Endpoint(endpoint) => upstream::Transport::Http(endpoint.clone()),
            Route::Program(program) => {
                let (gateway, name, program) = (
                    gateway.itself.clone(),
                    entry.server.name.clone(),
                    Arc::clone(program),
                );
                upstream::Transport::Stdio(Box::new(move || {
                    let (gateway, run, name, program) = (
                        gateway.upgrade(),
                        run.clone(),
                        name.clone(),
                        Program::clone(&program),
                    );
                    Box::pin(async move {
                        let run =
                            run.map_or_else(|| gateway.as_ref()?.any_run(), |run| run.upgrade());
                        let (gateway, run) = gateway
                            .zip(run)
                            .ok_or_else(|| io::Error::other("the run has ended"))?;
                        gateway.launch_server(run, name, program).await
                    })
                }))
            }
        };
        let options = Options {
            name: entry.server.name.clone(),
            timeout: entry.timeout.into(),
            changes: changes.clone(),
        };
        Arc::new(Connection {
            upstream: Upstream::new(transport, options),
            relies_on: gateway.authority.config.server_names(&entry.server.name),
            is_program: matches!(self, Route::Program(_)),
            is_shared: entry.shared,
            holds_files: matches!(self, Route::Program(_))
                && gateway.confines_servers
                && entry.sandbox
                && !entry.shared
                && entry.server.profile.names_files(),
            awaited_since: Mutex::default(),
        })
    }
}

fn route(
    entry: &ServerConfig,
    authority: &Authority,
    secrets: &Secrets,
) -> Result<Route, Box<dyn std::error::Error>> {
    let secret: Option<Secret> = entry
        .credential
        .as_ref()
        .map(|credential| credential.fetch())
        .transpose()?;
    secret
        .iter()
        .for_each(|secret| secrets.add(secret, Some(&entry.server.name)));
    let credential = entry.credential.as_ref().zip(secret);
    Ok(match &entry.transport {
        Transport::Local => return Err("its tools are run by the agent".into()),
        Transport::Stdio { command, env } => {
            let mut environment = inherited_environment(&[]);
            environment.extend(env.iter().map(|(name, value)| (name.into(), value.into())));
            environment.extend(credential.map(|(credential, secret)| {
                (credential.variable().into(), secret.expose().into())
            }));
            let argv = command.iter().map(Into::into).collect();
            Route::Program(Arc::new(Program {
                argv,
                directory: authority.config.directory.as_str().into(),
                environment,
                view: None,
            }))
        }
        Transport::Http(url) => {
            let mut headers = HeaderMap::new();
            if let Some((credential, secret)) = credential {
                headers.extend([secrets.header(credential, &secret)?]);
            }
            let mut endpoint = HttpEndpoint::new(url.clone(), headers)?;
            if let Some(login) = &entry.oauth {
                let (name, state) = (&entry.server.name, &authority.home.directory);
                endpoint = endpoint.with_bearer(crate::oauth::bearer(name, login, state, secrets));
            }
            Route::Endpoint(endpoint)
        }
    })
}
