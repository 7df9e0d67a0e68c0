//! What an agent is told about a call that was not sent.

use bailiwick_authority::{Entry, Error};
use bailiwick_core::{Addition, Control, Denial, Grant};
use bailiwick_store::{StoreError, Verdict};

const PENDING: &str = "pending";
pub(crate) const REPLAY: &str = "replay";
const MOVED: &str = "moved";

#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub(crate) control: Control,
    pub(crate) cause: &'static str,
    pub(crate) reason: String,
    /// The smallest grants that would have allowed the call.
    pub(crate) needs: Vec<Grant>,
    pub(crate) approval: Option<String>,
    /// A person could allow it, but nobody has been asked, and nothing is on the record yet.
    pub(crate) needs_person: bool,
    /// For a call that needs a person but cannot be bound: what would let it through unasked.
    pub(crate) destinations: Box<[Addition]>,
    /// For a repeat: the action as it was first carried out or denied.
    pub(crate) earlier: Option<Box<Entry>>,
}

impl Refusal {
    pub(crate) fn new(control: Control, cause: &'static str, reason: impl Into<String>) -> Refusal {
        Refusal {
            control,
            cause,
            reason: reason.into(),
            needs: Vec::new(),
            approval: None,
            needs_person: false,
            destinations: Box::default(),
            earlier: None,
        }
    }

    pub(crate) fn pending(approval: &str, reason: String) -> Refusal {
        Refusal {
            approval: Some(approval.to_owned()),
            ..Refusal::new(Control::Approval, PENDING, reason)
        }
    }

    pub(crate) fn unrecorded(cause: impl std::fmt::Display) -> Refusal {
        log::error!("a call was refused because it cannot be recorded: {cause}");
        let reason = format!(
            "The call was not sent, because it cannot be recorded: {cause}. Try again shortly."
        );
        Refusal::new(Control::Access, "unrecorded", reason)
    }

    /// For a call that was halted on its way.
    pub(crate) fn after_sending(mut self) -> Refusal {
        self.reason.push_str(
            " The call was already under way and has been cancelled, so it may have taken effect.",
        );
        self
    }

    pub(crate) fn verdict(&self) -> Verdict {
        match self.cause {
            PENDING => Verdict::Pending,
            REPLAY => Verdict::Replay,
            _ => Verdict::Deny,
        }
    }

    /// Whether it only means that the facts moved, and the call is to be decided again.
    pub(crate) fn is_stale(&self) -> bool {
        self.cause == MOVED
    }
}

impl From<Denial> for Refusal {
    fn from(denial: Denial) -> Refusal {
        let (control, cause) = denial.classify();
        Refusal {
            needs: denial.needs().to_vec(),
            ..Refusal::new(control, cause, denial.to_string())
        }
    }
}

impl From<bailiwick_core::Unreadable> for Refusal {
    fn from(cause: bailiwick_core::Unreadable) -> Refusal {
        Denial::from(cause).into()
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        match error {
            Error::Store(StoreError::RunMoved) => Refusal::new(
                Control::Access,
                MOVED,
                "The run changed meanwhile. Try again.",
            ),
            Error::NotDelegated(_) | Error::Store(StoreError::TreeFull) => {
                Refusal::new(Control::Access, "delegation", format!("{error}."))
            }
            Error::NotHandedBack(_) => {
                Refusal::new(Control::Access, "handback", format!("{error}."))
            }
            Error::TooManyRequests => Refusal::new(
                Control::Approval,
                "too_many_requests",
                format!("Nobody was asked: {error}."),
            ),
            Error::BadRequest(_) | Error::Path { .. } => {
                Refusal::new(Control::Access, "malformed", format!("{error}."))
            }
            _ => Refusal::unrecorded(error),
        }
    }
}
