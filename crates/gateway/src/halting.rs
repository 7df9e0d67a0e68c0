//! What `revoke` and `disable` do to a run's calls.
//!
//! The names that a call relies on are given as closures, which run only if something is disabled.

use bailiwick_authority::first_disabled;
use bailiwick_core::text::quoted;
use bailiwick_core::{Control, Denial};
use bailiwick_mcp::wire::List;

use crate::refusal::Refusal;
use crate::run::{Run, Standing};

impl Standing {
    /// The refusal of whatever relies on these names, if one of them is disabled.
    pub(crate) fn disables(&self, relies_on: impl FnOnce() -> Vec<String>) -> Option<Refusal> {
        if self.disabled.is_empty() {
            return None;
        }
        let name = quoted(&first_disabled(&self.disabled, &relies_on())?.name);
        let reason = format!(
            "An operator has disabled {name} for every run. Go on without it, and tell the user."
        );
        Some(Refusal::new(Control::Access, "disabled", reason))
    }
}

impl Run {
    /// Resolves once the run is over, or one of the names is disabled.
    pub(crate) async fn halted(&self, relies_on: impl Fn() -> Vec<String>) -> Refusal {
        let mut news = self.over.subscribe();
        loop {
            let is_over = *news.borrow_and_update();
            let disabled = self.standing().disables(&relies_on);
            match disabled {
                Some(refusal) => return refusal,
                None if is_over || news.changed().await.is_err() => return Denial::RunOver.into(),
                None => {}
            }
        }
    }

    /// Acts on a change to what is disabled.
    pub(crate) fn follow_switches(&self) {
        self.over.send_modify(|_| {});
        List::ALL
            .into_iter()
            .for_each(|list| drop(self.changes.send(list)));
        self.egress
            .get()
            .into_iter()
            .for_each(|egress| egress.close_idle());
    }
}
