//! The HTTP proxy that is a sandbox's only route out.
//!
//! A request is read here in the clear, lowered, decided and recorded. Only then is its host
//! looked up and dialled.

mod address;
mod bound;
mod certificates;
mod credentials;
mod der;
mod dial;
mod environment;
mod forward;
mod headers;
mod hold;
mod masking;
mod onward;
mod prompts;
mod replies;
mod screening;
mod session;
mod target;
mod tunnel;
mod websocket;

use std::io;
use std::sync::{Arc, Weak};
use std::time::Duration;

use bailiwick_authority::now;
use bailiwick_core::Requester;
use bailiwick_mcp::front::Front;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use self::address::Listeners;
use self::certificates::RunAuthority;
use self::credentials::Credentials;
use self::dial::Pools;
pub(crate) use self::environment::{environment, files};
use crate::Gateway;
use crate::mediate::Subject;
use crate::run::Run;

/// One client's connections. Further ones wait, so that it cannot use up the gateway's files.
const MAX_CONNECTIONS: usize = 256;

/// A request's body: streamed, or read whole to be shown to a person.
type Payload = http_body_util::Either<screening::Screened, http_body_util::Full<bytes::Bytes>>;

trait Stream: AsyncRead + AsyncWrite + Send + Unpin + 'static {}
impl<S: AsyncRead + AsyncWrite + Send + Unpin + 'static> Stream for S {}

/// Who is behind a listener.
#[derive(Clone, Debug)]
pub(crate) enum Client {
    Agent,
    Server(String),
    /// A server's package launcher, which runs with no user file or secret.
    Installer(String),
}

/// What the proxies of all runs share.
#[derive(Default)]
pub(crate) struct Shared {
    pub(crate) listeners: Listeners,
    credentials: Credentials,
}

/// The proxy of one run.
pub(crate) struct Egress {
    gateway: Weak<Gateway>,
    run: Weak<Run>,
    authority: RunAuthority,
    pools: Pools,
    /// Held while a request looks for a prompt about its host, and raises one.
    prompting: tokio::sync::Mutex<()>,
}

/// The proxy as one client has it.
struct Proxy {
    egress: Arc<Egress>,
    gateway: Arc<Gateway>,
    run: Arc<Run>,
    client: Client,
    front: Front<Gateway>,
}

impl Gateway {
    /// The run's proxy, made on first use.
    pub(crate) fn egress(&self, run: &Arc<Run>) -> io::Result<Arc<Egress>> {
        if let Some(egress) = run.egress.get() {
            return Ok(Arc::clone(egress));
        }
        let made = Egress::new(self, run)?;
        Ok(Arc::clone(run.egress.get_or_init(|| made)))
    }
}

impl Egress {
    fn new(gateway: &Gateway, run: &Arc<Run>) -> io::Result<Arc<Egress>> {
        Ok(Arc::new(Egress {
            gateway: gateway.itself.clone(),
            run: Arc::downgrade(run),
            authority: RunAuthority::new()?,
            pools: Pools::default(),
            prompting: Default::default(),
        }))
    }

    /// The certificate that this run's sandboxes must trust, in PEM.
    pub(crate) fn certificate(&self) -> &str {
        self.authority.pem()
    }

    pub(crate) fn close_idle(&self) {
        self.pools.close();
    }

    /// Serves until the run is over or the future is dropped. Either closes every connection.
    pub(crate) async fn serve(self: Arc<Self>, listener: TcpListener, client: Client) {
        let Some((gateway, run)) = self.gateway.upgrade().zip(self.run.upgrade()) else {
            return;
        };
        gateway.proxies.listeners.add_other(&listener);
        let proxy = Arc::new(Proxy {
            front: Front::new(Arc::clone(&gateway)),
            egress: self,
            gateway,
            run,
            client,
        });
        tokio::select! {
            () = proxy.run.over() => {}
            () = expiry(&proxy.run) => {}
            () = proxy.accept_all(&listener) => {}
        }
        proxy.egress.close_idle();
    }
}

impl Proxy {
    async fn accept_all(self: &Arc<Self>, listener: &TcpListener) {
        let mut sessions = JoinSet::new();
        loop {
            tokio::select! {
                Some(_) = sessions.join_next() => {}
                stream = crate::http::accept(listener), if sessions.len() < MAX_CONNECTIONS => {
                    sessions.spawn(Arc::clone(self).attend(stream));
                }
            }
        }
    }

    fn requester(&self) -> Requester<'_> {
        match &self.client {
            Client::Agent => Requester::Agent,
            Client::Installer(_) => Requester::Installer,
            Client::Server(name) => Requester::Server {
                needs: self.gateway.server(name).map_or(&[], |entry| &entry.needs),
            },
        }
    }

    fn subject_of<'s>(&'s self, target: &'s target::Target) -> Subject<'s> {
        Subject {
            parent: target.parent,
            ..self.subject(target.method.as_str())
        }
    }

    fn subject<'s>(&'s self, method: &'s str) -> Subject<'s> {
        let (server, tool) = match &self.client {
            Client::Agent => (None, None),
            Client::Server(name) => (Some(name.as_str()), Some("(network)")),
            Client::Installer(name) => (Some(name.as_str()), Some("(installer)")),
        };
        Subject {
            method,
            server,
            tool,
            is_web: true,
            ..Subject::default()
        }
    }
}

/// The gateway sweeps for expired runs only now and then, which is too late for an open stream.
async fn expiry(run: &Run) {
    while !run.has_expired() {
        let expires = run.standing().scope.manifest().expires;
        tokio::time::sleep(Duration::from_millis(expires.saturating_sub(now()))).await;
    }
}
