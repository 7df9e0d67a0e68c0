//! An HTTP/1.1 connection driven by whoever is using it, with no task of its own.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};

use super::RequestBody;

/// How often a connection is driven in one poll before other tasks get a turn.
const MAX_ROUNDS: usize = 16;

/// Boxed, because several nested futures would each make room for it.
pub type Outgoing<B> = Box<http::Request<B>>;

pub struct Connection<B> {
    sender: http1::SendRequest<B>,
    /// `None` once the connection has closed.
    driver: Option<Pin<Box<dyn Future<Output = hyper::Result<()>> + Send>>>,
    bell: Arc<Bell>,
    ring: Waker,
}

/// Stands between hyper and the calling task.
///
/// The halves of a hyper connection wake each other several times in each exchange. Both are
/// polled here, so those wake-ups become turns of a loop and never reach the scheduler.
#[derive(Default)]
struct Bell(Mutex<BellState>);

#[derive(Default)]
struct BellState {
    rung: bool,
    sleeper: Option<Waker>,
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let sleeper = {
            let mut state = self.0.lock();
            state.rung = true;
            state.sleeper.take()
        };
        if let Some(sleeper) = sleeper {
            sleeper.wake();
        }
    }
}

impl Bell {
    /// Whether it has rung since the last time. If not, the next ring wakes `sleeper`.
    fn has_rung(&self, sleeper: &Waker) -> bool {
        let mut state = self.0.lock();
        state.sleeper = (!state.rung).then(|| sleeper.clone());
        std::mem::take(&mut state.rung)
    }
}

impl<B: RequestBody> Connection<B> {
    pub async fn over(
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    ) -> hyper::Result<Box<Self>> {
        let handshake = http1::Builder::new()
            .writev(false)
            .handshake(TokioIo::new(stream));
        let (sender, driver) = handshake.await?;
        let bell = Arc::new(Bell::default());
        let mut connection = Box::new(Connection {
            sender,
            driver: Some(Box::pin(driver.with_upgrades())),
            ring: Waker::from(Arc::clone(&bell)),
            bell,
        });
        // The sender is not ready until the driver has run once.
        connection.ring.wake_by_ref();
        connection.settle();
        Ok(connection)
    }

    /// A failure gives the request back if none of it was written.
    pub async fn send(
        &mut self,
        request: Outgoing<B>,
    ) -> Result<http::Response<Incoming>, (hyper::Error, Option<Outgoing<B>>)> {
        let mut head = pin!(self.sender.try_send_request(*request));
        let head = poll_fn(|cx| self.poll_with(cx, |cx| head.as_mut().poll(cx))).await;
        head.map_err(|mut failure| {
            let unwritten = failure.take_message().map(Box::new);
            (failure.into_error(), unwritten)
        })
    }

    /// Drives the connection until `step`, which depends on it, is ready.
    pub fn poll_with<T>(
        &mut self,
        cx: &mut Context<'_>,
        mut step: impl FnMut(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        for _ in 0..MAX_ROUNDS {
            if let Poll::Ready(value) = step(&mut Context::from_waker(&self.ring)) {
                return Poll::Ready(value);
            }
            if !self.bell.has_rung(cx.waker()) {
                return Poll::Pending;
            }
            self.drive();
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    /// Catches up with the socket, and says whether the connection can take a request.
    pub(super) fn settle(&mut self) -> bool {
        if self.bell.has_rung(Waker::noop()) {
            self.drive();
        }
        self.driver.is_some() && self.sender.is_ready()
    }

    fn drive(&mut self) {
        let cx = &mut Context::from_waker(&self.ring);
        // A failure reaches the caller through the response or its body.
        if let Some(driver) = &mut self.driver
            && driver.as_mut().poll(cx).is_ready()
        {
            self.driver = None;
        }
    }
}
