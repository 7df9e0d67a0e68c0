//! The run that an attached editor works under.

use bailiwick_store::{Exposure, Run};

use crate::{Authority, Bearer, Error, now};

/// How many of the newest live runs are looked at first. Nearly always that is enough.
const FIRST_PAGE: usize = 8;

impl Authority {
    /// The newest live top-level run that this user started on this configuration's gateway.
    /// A lookup's run is for a gateway of its own, so it never counts.
    pub fn current_run(&self) -> Result<Option<Run>, Error> {
        let audience = self.serving_audience();
        let is_own = |run: &Run| {
            run.gateway == audience && run.user == self.home.user && run.family.parent.is_none()
        };
        let mut limit = FIRST_PAGE;
        loop {
            let live = self.home.store.live_runs(now(), limit)?;
            let is_all = live.len() < limit;
            match live.into_iter().find(is_own) {
                None if !is_all => limit = limit.saturating_mul(FIRST_PAGE),
                found => return Ok(found),
            }
        }
    }

    /// Gives `run` the label of an earlier one, whose results are still in the same context.
    pub fn carry_label(&self, earlier: &str, run: &Run) -> Result<(), Error> {
        let held = self.home.find_run(Some(earlier))?.label;
        let has_distrust = run.label.is_untrusted() || !held.is_untrusted();
        if has_distrust && run.label.has_classes_of(&held) {
            return Ok(());
        }
        let exposure = Exposure {
            reads: Vec::new(),
            writes: Vec::new(),
            label: held.read_from(&format!("run:{earlier}"), &run.id, now()),
        };
        Ok(self.home.store.expose(&run.id, &exposure, now())?)
    }

    /// A token that lasts as long as the run now does.
    pub fn token_for(&self, run: &Run) -> Result<String, Error> {
        let bearer = Bearer {
            run: run.id.clone(),
            expires: run.expires,
        };
        Ok(self.home.tokens.issue(&bearer, &run.gateway)?)
    }
}
