//! A change, a send or an approved action, whose answer matters even if its caller has gone.

use std::future::pending;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bailiwick_core::json::Object;
use bailiwick_core::{Digest, Hidden, Operation};
use bailiwick_mcp::upstream::Cancel;
use bailiwick_mcp::wire::Request;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::time::sleep;

use super::outcome::Errand;
use super::release::{Sent, release};
use crate::Gateway;
use crate::backend::Connection;
use crate::cleared::Cleared;
use crate::receipt::Receipt;
use crate::refusal::Refusal;
use crate::run::Run;

/// How long a result is awaited after its call was cancelled.
const LISTENING: Duration = Duration::from_secs(30);
/// How long a program that is to be ended gets to read the cancellation and answer.
const PARTING: Duration = Duration::from_millis(20);

/// Goes on in a task of its own if it is dropped before the answer.
struct Guard(Option<(Flight, Receipt)>);

struct Flight {
    sending: Pin<Box<dyn Future<Output = Sent> + Send>>,
    cancel: Arc<Cancel>,
    gateway: Arc<Gateway>,
    run: Arc<Run>,
    connection: Arc<Connection>,
    relies_on: Vec<String>,
    /// The names of the server and its tool.
    tool: Option<(String, String)>,
    hidden: Option<Hidden>,
    finishing: Option<watch::Receiver<()>>,
    _listening: watch::Receiver<()>,
}

impl Errand<'_> {
    /// Sends the request. If this future is dropped or the call is halted, the answer is recorded
    /// when it comes.
    pub(super) async fn fly(
        &self,
        connection: Arc<Connection>,
        cleared: Cleared<'_>,
        request: Request<'_>,
        pin: Option<Digest>,
    ) -> Result<(Sent, Receipt), Refusal> {
        let stopping = || Refusal::unrecorded("the gateway is stopping");
        let gateway = self.visit.gateway.itself.upgrade().ok_or_else(stopping)?;
        let (call, terms) = (cleared.permit().call(), cleared.permit().terms());
        let cancel = Arc::<Cancel>::default();
        let flight = Flight {
            sending: Box::pin(send(
                Arc::clone(&connection),
                request,
                pin,
                Arc::clone(&cancel),
            )),
            cancel,
            run: Arc::clone(self.visit.run),
            connection,
            relies_on: gateway
                .authority
                .config
                .call_names(Some(&self.entry.server.name), call),
            tool: match call.operation() {
                Operation::Tool { server, name, .. } => Some((server.to_owned(), name.to_owned())),
                _ => None,
            },
            hidden: terms.hidden.clone(),
            finishing: terms
                .approval
                .as_ref()
                .map(|_| gateway.finishing.subscribe()),
            _listening: gateway.listening.subscribe(),
            gateway,
        };
        let mut guard = Guard(None);
        let (flight, _) = guard.0.insert((flight, cleared.into_receipt()));
        let sent = flight.answer().await?;
        let (_, receipt) = guard.0.take().ok_or_else(stopping)?;
        Ok((sent, receipt))
    }
}

fn send(
    connection: Arc<Connection>,
    request: Request<'_>,
    pin: Option<Digest>,
    cancel: Arc<Cancel>,
) -> impl Future<Output = Sent> + use<> {
    let Request {
        method,
        params,
        meta,
        progress,
    } = request;
    let (method, params, meta) = (method.to_owned(), params.to_string(), meta.to_string());
    async move {
        // Both were written from objects just above, so they parse.
        let [params, meta] = [&params, &meta].map(|text| Object::lenient(text).unwrap_or_default());
        let request = Request {
            method: &method,
            params,
            meta,
            progress,
        };
        connection
            .upstream
            .request_as(request, pin, Some(&cancel))
            .await
    }
}

impl Flight {
    async fn answer(&mut self) -> Result<Sent, Refusal> {
        let relies_on = &self.relies_on;
        tokio::select! {
            biased;
            refusal = self.run.halted(|| relies_on.clone()) => Err(refusal),
            sent = &mut self.sending => Ok(sent),
        }
    }

    async fn go_on_unheard(mut self, mut receipt: Receipt) {
        // A host that gives up waiting does not undo a person's approval. Only an operator does.
        if let Some(_finishing) = self.finishing.take()
            && let Ok(sent) = self.answer().await
        {
            return self.record(sent, receipt);
        }
        self.cancel.raise();
        receipt.cancel();
        tokio::select! {
            sent = &mut self.sending => self.record(sent, receipt),
            () = program_ends(&self.run, &self.connection) => {}
            () = sleep(LISTENING) => {}
        }
    }

    fn record(&self, sent: Sent, receipt: Receipt) {
        let names = self.tool.as_ref();
        let tool = names
            .and_then(|(server, tool)| self.gateway.server(server)?.server.profile.tools.get(tool));
        drop(release(
            sent,
            receipt,
            tool,
            self.hidden.as_ref(),
            &self.gateway,
        ));
    }
}

/// Listening must not keep alive a program that was revoked or disabled.
async fn program_ends(run: &Run, connection: &Connection) {
    let relies_on = || connection.relies_on.clone();
    if connection.is_program {
        run.halted(relies_on).await;
        if !connection.is_shared || run.standing().disables(relies_on).is_some() {
            return sleep(PARTING).await;
        }
    }
    pending().await
}

impl Drop for Guard {
    fn drop(&mut self) {
        match (self.0.take(), Handle::try_current()) {
            (Some((flight, receipt)), Ok(runtime)) => {
                drop(runtime.spawn(flight.go_on_unheard(receipt)))
            }
            (Some((_, mut receipt)), Err(_)) => receipt.cancel(),
            (None, _) => {}
        }
    }
}
