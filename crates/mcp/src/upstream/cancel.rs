//! Cancelling a request while still listening for its reply.

use tokio::sync::SetOnce;

/// Asks a server to stop, without hanging up on it.
#[derive(Default)]
pub struct Cancel(SetOnce<()>);

impl Cancel {
    pub fn raise(&self) {
        // Raising it twice is the same as once.
        let _ = self.0.set(());
    }

    pub(super) fn is_raised(&self) -> bool {
        self.0.initialized()
    }
}

/// The work's outcome, or `None` if the cancellation comes first.
pub(super) async fn unless<T>(cancel: Option<&Cancel>, work: impl Future<Output = T>) -> Option<T> {
    let Some(cancel) = cancel else {
        return Some(work.await);
    };
    tokio::select! {
        biased;
        outcome = work => Some(outcome),
        _ = Box::pin(cancel.0.wait()) => None,
    }
}
