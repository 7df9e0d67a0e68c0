//! The calls and approvals that rest on a tool's old definition.

use std::ops::ControlFlow;

use bailiwick_store::{ApprovalState, Decision, Event, Verdict};

use super::Pins;
use crate::what_if::{RUNS, called};
use crate::{Authority, Changed, Entry, Error, Request};

impl Authority {
    /// The allowed calls, among the `limit` latest, whose tool `pins` remove or change.
    pub(super) fn calls_stopped_by(
        &self,
        pins: &Pins,
        limit: usize,
    ) -> Result<Vec<Changed>, Error> {
        let (mut changed, mut left) = (Vec::new(), limit);
        let (store, now) = (&self.home.store, self.lock()?.newest());
        let runs = store.runs(RUNS)?;
        for run in runs.iter().filter(|run| run.config == self.config.path) {
            store.each_record_newest_first(&run.id, |record, it| {
                if left == 0 {
                    return ControlFlow::Break(());
                }
                if let Event::Decision(decision) = it.event {
                    left -= 1;
                    changed.extend(fate(&decision, &now, pins).map(|after| Changed {
                        run: run.id.clone(),
                        record,
                        called: called(&decision),
                        before: "allowed".to_owned(),
                        after: after.to_owned(),
                    }));
                }
                ControlFlow::Continue(())
            })?;
        }
        Ok(changed)
    }

    /// Voids a run's open approvals of a tool, or of all a server's, so that no rollback revives one.
    pub fn void_drifted(&self, run: &str, server: &str, tool: Option<&str>) -> Result<(), Error> {
        for approval in self.home.store.approvals_of(run, crate::now())? {
            if approval.is_open() {
                let Entry {
                    approval, request, ..
                } = self.home.entry(&approval.id)?;
                if let Request::Action(action) = request
                    && approval.is_open()
                    && action.server == server
                    && tool.is_none_or(|tool| action.tool == tool)
                {
                    let why = "the tool's definition changed";
                    self.home.close(&approval, ApprovalState::Voided, why)?;
                }
            }
        }
        Ok(())
    }
}

fn fate(decision: &Decision<'_>, old: &Pins, new: &Pins) -> Option<&'static str> {
    let (server, tool) = (decision.server.as_deref()?, decision.tool.as_deref()?);
    let pinned = |pins: &Pins| {
        Some(
            pins.servers
                .get(server)?
                .tools
                .as_ref()?
                .get(tool)?
                .digest(),
        )
    };
    let used = decision
        .tool_digest
        .filter(|_| decision.verdict == Verdict::Allow)?;
    match pinned(new) {
        same if same == pinned(old) || same == Some(used) => None,
        Some(_) => Some("sent to another definition of the tool"),
        None => Some("refused: the tool is no longer pinned"),
    }
}
