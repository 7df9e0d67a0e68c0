//! Starting agents and servers inside the sandbox, with the gateway as their only way out.

use std::ffi::OsString;
use std::io;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bailiwick_authority::{Footprint, ServerConfig, is_launcher, launcher_environment};
use bailiwick_core::Digest;
use bailiwick_mcp::upstream::Pipes;
use bailiwick_sandbox::{Attached, PRIVATE, Piped, Program, View};
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy, sink};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::Gateway;
use crate::egress::{self, Client};
use crate::run::Run;

/// Inside a sandbox every port is free, so these are fixed.
const GATEWAY_PORT: u16 = 7411;
const PROXY_PORT: u16 = 7412;

/// An agent that has been started, with the listeners that serve it.
pub struct Agent {
    pub process: Attached,
    pub footprint: Footprint,
    _serving: JoinSet<()>,
}

impl Gateway {
    /// Starts an agent for a run, confined unless its manifest says that it is advisory.
    pub async fn launch_agent(
        self: &Arc<Self>,
        run: &Arc<Run>,
        token: &str,
        mut program: Program,
    ) -> io::Result<Agent> {
        let scope = Arc::clone(&run.standing().scope);
        let mut serving = JoinSet::new();
        let mut serve = |listener| {
            let gateway = Arc::clone(self);
            serving.spawn(async move { match gateway.serve(listener).await {} });
        };
        let (mut footprint, mut port) = (Footprint::default(), GATEWAY_PORT);
        if scope.manifest().advisory {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
            port = listener.local_addr()?.port();
            serve(listener);
        } else {
            footprint = self
                .authority
                .confine_agent(&mut program, scope.manifest())
                .map_err(io::Error::other)?;
            self.add_proxy(run, &mut program)?;
            program
                .view
                .get_or_insert_default()
                .ports
                .push(GATEWAY_PORT);
        }
        let mcp_url = format!("http://127.0.0.1:{port}/mcp");
        crate::hosts::equip(&mut program, &self.authority.config, &mcp_url)?;
        program
            .environment
            .push(("BAILIWICK_MCP_URL".into(), mcp_url.into()));
        program
            .environment
            .push(("BAILIWICK_TOKEN".into(), token.into()));
        let mut process = program.spawn_attached()?;
        let mut listeners = std::mem::take(&mut process.listeners);
        if let Some(listener) = listeners.pop() {
            serve(TcpListener::from_std(listener)?);
        }
        self.serve_proxy(run, listeners, Client::Agent, &mut serving)?;
        Ok(Agent {
            process,
            footprint,
            _serving: serving,
        })
    }

    /// Starts a server's program. A shared one is given nothing of the run that first needs it.
    pub(crate) async fn launch_server(
        self: Arc<Self>,
        run: Arc<Run>,
        name: String,
        mut program: Program,
    ) -> io::Result<Pipes> {
        let entry = self.server(&name).ok_or(io::ErrorKind::NotFound)?;
        self.check_program(&run, &name).await?;
        let is_shared = entry.shared;
        if self.confines_servers && entry.sandbox {
            if is_launcher(&program.argv) {
                self.use_launcher_cache(&run, entry, &mut program).await?;
            }
            let (authority, scope, name) = (
                Arc::clone(&self.authority),
                Arc::clone(&run.standing().scope),
                name.clone(),
            );
            // Searching the granted folders for forbidden files can take a while.
            let confining = tokio::task::spawn_blocking(move || {
                let entry = authority
                    .config
                    .servers
                    .get(&name)
                    .ok_or(io::ErrorKind::NotFound)?;
                let manifest = (!is_shared).then(|| &**scope.manifest());
                authority
                    .confine_server(&mut program, entry, manifest)
                    .map_err(io::Error::other)?;
                io::Result::Ok(program)
            });
            program = confining.await??;
            if !is_shared {
                self.add_proxy(&run, &mut program)?;
            }
        }
        self.spawn_piped(&run, &program, Client::Server(name))
    }

    /// Lets a launcher such as `npx` download while it holds nothing, so that later it need not.
    async fn use_launcher_cache(
        self: &Arc<Self>,
        run: &Arc<Run>,
        entry: &ServerConfig,
        program: &mut Program,
    ) -> io::Result<()> {
        let identity = format!("{}#{}", self.authority.config.path, entry.digest);
        let kept = self
            .authority
            .home
            .directory
            .join("launchers")
            .join(Digest::of(identity).short());
        let (filled, inside) = (
            kept.with_extension("filled"),
            Path::new(PRIVATE).join("launcher"),
        );
        std::fs::create_dir_all(&kept)?;
        program.view = Some(View {
            stores: vec![(inside.clone(), kept)],
            ..View::default()
        });
        if !filled.exists() {
            let mut installer = program.clone();
            let credential = entry
                .credential
                .as_ref()
                .map(|credential| credential.variable());
            installer
                .environment
                .retain(|(name, _)| Some(name.as_os_str()) != credential.map(AsRef::as_ref));
            installer
                .environment
                .extend(launcher_environment(&inside, false));
            self.authority
                .confine_installer(&mut installer)
                .map_err(io::Error::other)?;
            self.add_proxy(run, &mut installer)?;
            let mut pipes = self.spawn_piped(
                run,
                &installer,
                Client::Installer(entry.server.name.clone()),
            )?;
            if answers(&mut pipes).await {
                std::fs::write(filled, "")?;
            }
        }
        program
            .environment
            .extend(launcher_environment(&inside, true));
        Ok(())
    }

    fn spawn_piped(
        self: &Arc<Self>,
        run: &Arc<Run>,
        program: &Program,
        client: Client,
    ) -> io::Result<Pipes> {
        let Piped {
            stdin,
            stdout,
            stderr,
            tether,
            listeners,
        } = program.spawn_piped()?;
        let mut serving = JoinSet::new();
        self.serve_proxy(run, listeners, client, &mut serving)?;
        Ok(Pipes {
            stdin,
            stdout,
            stderr,
            guard: Box::new((tether, serving)),
        })
    }

    fn add_proxy(self: &Arc<Self>, run: &Arc<Run>, program: &mut Program) -> io::Result<()> {
        let authority_file = PathBuf::from(format!("{PRIVATE}/ca.pem"));
        let variables: Vec<(OsString, OsString)> =
            egress::environment(PROXY_PORT, &authority_file.to_string_lossy());
        program.environment.extend(variables);
        let view = program.view.get_or_insert_default();
        view.files.push((
            authority_file,
            self.egress(run)
                .map_err(io::Error::other)?
                .certificate()
                .to_owned(),
        ));
        view.files.extend(egress::files());
        view.ports.push(PROXY_PORT);
        Ok(())
    }

    fn serve_proxy(
        self: &Arc<Self>,
        run: &Arc<Run>,
        mut listeners: Vec<std::net::TcpListener>,
        client: Client,
        serving: &mut JoinSet<()>,
    ) -> io::Result<()> {
        if let Some(listener) = listeners.pop() {
            serving.spawn(
                self.egress(run)
                    .map_err(io::Error::other)?
                    .serve(TcpListener::from_std(listener)?, client),
            );
        }
        Ok(())
    }
}

/// Whether a server got as far as answering. One that needs its credential to start will not.
async fn answers(pipes: &mut Pipes) -> bool {
    let _ = pipes
        .stdin
        .write_all(b"{\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"ping\"}\n")
        .await;
    let drain = async {
        let _ = copy(&mut pipes.stderr, &mut sink()).await;
        std::future::pending().await
    };
    tokio::select! {
        first = pipes.stdout.read_u8() => first.is_ok(),
        never = drain => never,
    }
}
