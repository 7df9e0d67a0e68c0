//! Keeping a run to one waiting prompt for each host.

use bailiwick_authority::{Error, Expanded, Request, now, standing};
use bailiwick_core::{Addition, Control, Resource, Site};
use bailiwick_store::ApprovalState;

use super::Proxy;
use super::bound::Bound;
use crate::confirm::Exact;
use crate::refusal::Refusal;

/// A bound request as it is decided. It raises no prompt while its host has another.
pub(super) struct InTurn<'t>(pub(super) &'t Proxy, pub(super) &'t Bound);

impl Exact for InTurn<'_> {
    fn content(&self) -> Option<&str> {
        Some(&self.1.content)
    }

    async fn version(&self) -> Result<Option<String>, Refusal> {
        let InTurn(
            proxy,
            Bound {
                target, content, ..
            },
        ) = self;
        proxy.check_turn(&target.site, Some(content)).map(|()| None)
    }
}

impl Proxy {
    /// Asks for a destination for the rest of the run. `Ok` means that nobody need be asked.
    pub(super) async fn ask_for_host(
        &self,
        site: &Site,
        destinations: &[Addition],
    ) -> Result<(), Refusal> {
        let _turn = self.egress.prompting.lock().await;
        self.check_turn(site, None)?;
        match self
            .gateway
            .request_access(&self.run, destinations, None, "")?
        {
            Expanded::Asked { approval, .. } if approval.state == ApprovalState::Denied => {
                let (id, answer) = (&approval.id, standing(&approval));
                let reason =
                    format!("A person has answered approval {id}: {answer}. Go on without {site}.");
                Err(Refusal {
                    approval: Some(approval.id),
                    ..Refusal::new(Control::Approval, "denied", reason)
                })
            }
            Expanded::Asked { approval, .. } => Err(waiting(site, &approval.id)),
            Expanded::Held | Expanded::Granted { .. } | Expanded::Cut(_) => Ok(()),
        }
    }

    /// Fails with the site's pending prompt, unless `content` has an open approval of its own.
    ///
    /// The store is asked, so that a resumed run finds the prompts of its earlier launch.
    fn check_turn(&self, site: &Site, content: Option<&str>) -> Result<(), Refusal> {
        let home = &self.gateway.authority.home;
        let approvals = home
            .store
            .approvals_of(&self.run.id, now())
            .map_err(Error::from)?;
        let is_here = |resource: &Resource| resource.site().as_ref() == Some(site);
        let mut ahead = None;
        for approval in approvals.iter().filter(|approval| approval.is_open()) {
            let entry = home.entry(&approval.id)?;
            let is_about_site = match &entry.request {
                Request::Action(action)
                    if entry.approval.is_open() && content == Some(&action.arguments) =>
                {
                    return Ok(());
                }
                Request::Action(action) => action
                    .binding
                    .targets
                    .iter()
                    .flat_map(|target| target.parse())
                    .any(|target| is_here(&target)),
                Request::Expansion(expansion) => expansion
                    .additions
                    .iter()
                    .flat_map(|addition| &addition.grant.resources)
                    .any(is_here),
                Request::Plan(_) => false,
            };
            if is_about_site && entry.approval.state == ApprovalState::Pending {
                ahead = Some(&approval.id);
            }
        }
        ahead.map_or(Ok(()), |id| Err(waiting(site, id)))
    }
}

pub(super) fn waiting(site: &Site, approval: &str) -> Refusal {
    let reason = format!(
        "This request is waiting for approval {approval}, which concerns {site}. Once that is settled, repeat the request unchanged."
    );
    Refusal::pending(approval, reason)
}
