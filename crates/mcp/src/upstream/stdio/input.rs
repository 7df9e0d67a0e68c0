//! Writing whole lines to a server's stdin, whatever becomes of the callers.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use tokio::process::ChildStdin;

/// Past this many waiting lines, the server is not reading, and only requests still queue.
const MAX_BACKLOG: usize = 1024;

pub(super) struct Input(Mutex<Queue>);

struct Queue {
    stdin: ChildStdin,
    backlog: VecDeque<Line>,
    flusher: Option<Waker>,
}

struct Line {
    request: Option<u64>,
    text: Vec<u8>,
    written: usize,
}

impl Input {
    pub(super) fn new(stdin: ChildStdin) -> Self {
        Input(Mutex::new(Queue {
            stdin,
            backlog: VecDeque::new(),
            flusher: None,
        }))
    }

    /// Writes a message at once if the pipe has room, and leaves the rest to [`Input::flush`].
    pub(super) fn send(&self, request: Option<u64>, mut text: Vec<u8>) {
        // In JSON a line break can only be spacing, but here it would start another message.
        if memchr::memchr2(b'\n', b'\r', &text).is_some() {
            let breaks = text.iter_mut().filter(|b| matches!(b, b'\n' | b'\r'));
            breaks.for_each(|byte| *byte = b' ');
        }
        text.push(b'\n');
        let mut queue = self.0.lock();
        let waiting = queue.backlog.len();
        if request.is_none() && waiting >= MAX_BACKLOG {
            return;
        }
        queue.backlog.push_back(Line {
            request,
            text,
            written: 0,
        });
        // With lines waiting, the flusher is registered with the pipe and must stay so.
        if waiting == 0 {
            let written = queue.poll_write(&mut Context::from_waker(Waker::noop()));
            if written != Poll::Ready(true)
                && let Some(flusher) = queue.flusher.take()
            {
                flusher.wake();
            }
        }
    }

    /// Takes a request back, if none of it has been written.
    pub(super) fn withdraw(&self, request: u64) -> bool {
        let backlog = &mut self.0.lock().backlog;
        let untouched = |line: &Line| line.request == Some(request) && line.written == 0;
        let position = backlog.iter().position(untouched);
        position.and_then(|at| backlog.remove(at)).is_some()
    }

    /// Writes waiting lines until the pipe breaks.
    pub(super) async fn flush(&self) {
        poll_fn(|cx| {
            let mut queue = self.0.lock();
            queue.flusher = Some(cx.waker().clone());
            match queue.poll_write(cx) {
                Poll::Ready(false) => Poll::Ready(()),
                Poll::Ready(true) | Poll::Pending => Poll::Pending,
            }
        })
        .await;
    }
}

impl Queue {
    /// True once the backlog is empty, and false if the pipe is broken.
    fn poll_write(&mut self, cx: &mut Context<'_>) -> Poll<bool> {
        while let Some(line) = self.backlog.front_mut() {
            let rest = line.text.get(line.written..).unwrap_or_default();
            match ready!(Pin::new(&mut self.stdin).poll_write(cx, rest)) {
                Ok(0) | Err(_) => return Poll::Ready(false),
                Ok(count) if count < rest.len() => line.written += count,
                Ok(_) => drop(self.backlog.pop_front()),
            }
        }
        Poll::Ready(true)
    }
}
