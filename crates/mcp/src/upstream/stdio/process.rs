//! One running server, with its replies matched to the calls that wait for them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::process::{ChildStderr, ChildStdout};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::Launch;
use super::input::Input;
use super::output::{Line, Lines};
use crate::upstream::cancel::{Cancel, unless};
use crate::upstream::error::{Cause, Fault, excerpt};
use crate::upstream::link::Task;
use crate::upstream::message::{self, Incoming};
use crate::upstream::peer::Era;
use crate::upstream::server::Server;
use crate::wire::{MAX_REPLY_BYTES, Progress, Reply, Request};

/// How long a server that closed one pipe gets to finish with the others.
const LAST_WORDS: Duration = Duration::from_millis(200);
const MAX_STDERR_LINE_BYTES: usize = 2048;

pub(in crate::upstream) struct Process {
    shared: Arc<Shared>,
    _supervisor: Task,
}

struct Shared {
    server: Arc<Server>,
    input: Input,
    running: AtomicBool,
    calls: Mutex<Calls>,
    last_stderr: Mutex<Option<Bytes>>,
    guard: Mutex<Option<Box<dyn Send + Sync>>>,
}

#[derive(Default)]
struct Calls {
    waiting: HashMap<u64, Waiter>,
    exit: Option<Cause>,
}

struct Waiter {
    reply: oneshot::Sender<Result<Reply, Cause>>,
    progress: Option<Progress>,
}

impl Process {
    pub(super) async fn start(launch: &Launch, server: &Arc<Server>) -> Result<Process, Cause> {
        let pipes = launch()
            .await
            .map_err(|error| Cause::Launch(excerpt(error.to_string())))?;
        let shared = Arc::new(Shared {
            server: Arc::clone(server),
            input: Input::new(pipes.stdin),
            running: AtomicBool::new(true),
            calls: Mutex::default(),
            last_stderr: Mutex::default(),
            guard: Mutex::new(Some(pipes.guard)),
        });
        Ok(Process {
            _supervisor: Task::spawn(Arc::clone(&shared).supervise(pipes.stdout, pipes.stderr)),
            shared,
        })
    }

    pub(in crate::upstream) fn is_running(&self) -> bool {
        self.shared.running.load(Ordering::Acquire)
    }

    pub(in crate::upstream) async fn call(
        &self,
        request: &Request<'_>,
        era: Era,
        cancel: Option<&Cancel>,
    ) -> Result<Reply, Fault> {
        self.exchange(request, era, true, cancel).await
    }

    /// Sends an opening request, which the protocol does not allow to be cancelled.
    pub(super) async fn open_with(&self, request: &Request<'_>, era: Era) -> Result<Reply, Fault> {
        self.exchange(request, era, false, None).await
    }

    /// Sends a message that awaits no reply.
    pub(super) fn tell(&self, message: Vec<u8>) {
        self.shared.input.send(None, message);
    }

    async fn exchange(
        &self,
        request: &Request<'_>,
        era: Era,
        cancellable: bool,
        cancel: Option<&Cancel>,
    ) -> Result<Reply, Fault> {
        let shared = &*self.shared;
        let id = shared.server.next_id();
        let (reply, mut replied) = oneshot::channel();
        {
            let mut calls = shared.calls.lock();
            if let Some(exit) = &calls.exit {
                return Err(exit.clone().unsent());
            }
            let progress = request.progress.clone();
            calls.waiting.insert(id, Waiter { reply, progress });
        }
        let mut in_flight = InFlight {
            shared,
            id,
            cancellable,
        };
        let text = message::request(id, request, era);
        shared.input.send(Some(id), text);
        let outcome = match unless(cancel, &mut replied).await {
            Some(outcome) => outcome,
            None if in_flight.cancel() => return Err(Cause::Cancelled.unsent()),
            None => replied.await,
        };
        let outcome = outcome.unwrap_or(Err(Cause::Exited(None)));
        outcome.map_err(|cause| Fault {
            cause,
            sent: !shared.input.withdraw(id),
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // The supervisor only lets go when the runtime next gets to it.
        self.shared.guard.lock().take();
    }
}

/// Cancels a call that is dropped before its reply.
struct InFlight<'a> {
    shared: &'a Shared,
    id: u64,
    cancellable: bool,
}

impl InFlight<'_> {
    /// Tells the server, once. Returns true if the request could be taken back unsent instead.
    fn cancel(&mut self) -> bool {
        let is_unsent = self.shared.input.withdraw(self.id);
        if std::mem::take(&mut self.cancellable) && !is_unsent {
            self.shared.input.send(None, message::cancellation(self.id));
        }
        is_unsent
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        let is_abandoned = self.shared.calls.lock().waiting.remove(&self.id).is_some();
        if is_abandoned {
            self.cancel();
        }
    }
}

impl Shared {
    async fn supervise(self: Arc<Self>, stdout: ChildStdout, stderr: ChildStderr) {
        let (drained, stderr_ended) = oneshot::channel::<()>();
        let shared = Arc::clone(&self);
        let _drain = Task::spawn(async move {
            shared.drain(stderr).await;
            drop(drained);
        });
        let stdin_broken = async {
            self.input.flush().await;
            self.stop_taking_calls();
            sleep(LAST_WORDS).await;
        };
        tokio::select! {
            () = self.read(stdout) => self.stop_taking_calls(),
            () = stdin_broken => {}
        }
        let _ = timeout(LAST_WORDS, stderr_ended).await;
        self.guard.lock().take();
        let exit = Cause::Exited(self.last_stderr.lock().as_ref().map(excerpt));
        log::debug!("server `{}` {exit}", self.server.name);
        self.calls.lock().exit = Some(exit.clone());
        self.fail_all(&exit);
    }

    fn stop_taking_calls(&self) {
        if self.running.swap(false, Ordering::AcqRel) {
            self.server.forget_tools();
        }
    }

    fn fail_all(&self, cause: &Cause) {
        for (_, waiter) in self.calls.lock().waiting.drain() {
            let _ = waiter.reply.send(Err(cause.clone()));
        }
    }

    async fn read(&self, stdout: ChildStdout) {
        let mut lines = Lines::new(stdout, MAX_REPLY_BYTES);
        while let Some(line) = lines.next().await {
            match line {
                Line::Whole(line) => self.receive(&line),
                // The id may come last or never, so there is no telling whose reply this is.
                Line::Cut(_) => self.fail_all(&Cause::TooLarge),
            }
        }
    }

    fn receive(&self, line: &Bytes) {
        match Incoming::parse(line) {
            Some(Incoming::Response(Some(id), reply)) => {
                let waiter = self.calls.lock().waiting.remove(&id);
                if let Some(waiter) = waiter {
                    let _ = waiter.reply.send(reply);
                }
            }
            Some(Incoming::Progress(id, params)) => {
                let calls = self.calls.lock();
                if let Some(progress) = calls.waiting.get(&id).and_then(|w| w.progress.as_ref()) {
                    let _ = progress.try_send(params);
                }
            }
            Some(Incoming::Changed(list)) => self.server.announce(list),
            Some(Incoming::Updated(uri)) => drop(self.server.updates.send(uri.into())),
            Some(Incoming::Answer(answer)) => self.input.send(None, answer),
            Some(Incoming::Ignored) => {}
            Some(Incoming::Response(None, _)) | None => {
                log::debug!("server `{}` stdout: {}", self.server.name, excerpt(line));
            }
        }
    }

    async fn drain(&self, stderr: ChildStderr) {
        let mut lines = Lines::new(stderr, MAX_STDERR_LINE_BYTES);
        while let Some(Line::Whole(line) | Line::Cut(line)) = lines.next().await {
            if !line.trim_ascii().is_empty() {
                log::debug!("server `{}` stderr: {}", self.server.name, excerpt(&line));
                *self.last_stderr.lock() = Some(line);
            }
        }
    }
}
