//! Why a call is refused, worded for the agent and the person behind it.

use crate::text::{quoted, visible};
use crate::{Amount, Grant, Unreadable, Verb};

/// The five separate checks. Passing one never passes another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    /// Who is asking.
    Identity,
    /// May they touch this object.
    Access,
    /// Was this very action agreed to.
    Approval,
    /// What can the code reach.
    Reach,
    /// What may leave.
    Egress,
}

impl Control {
    pub fn as_str(self) -> &'static str {
        match self {
            Control::Identity => "identity",
            Control::Access => "access",
            Control::Approval => "approval",
            Control::Reach => "reach",
            Control::Egress => "egress",
        }
    }
}

/// A refusal. Each sentence says why, and what to do next.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Denial {
    #[error("This run has ended or expired. Ask the user to start a new one.")]
    RunOver,
    #[error("This call cannot be checked: {0}.")]
    Unreadable(#[from] Unreadable),
    #[error("This run may not {}. Go on without it, or ask with bailiwick__request_access.", listed(.needs))]
    NotGranted { needs: Vec<Grant> },
    #[error("The operator's ceiling lets no run {}. Go on without it.", visible(.effect))]
    PastCeiling { effect: String },
    #[error("No run may {}: the policy says never {}. Go on without it.", visible(.effect), quoted(.rule))]
    Never { effect: String, rule: String },
    #[error("No run may {}: that touches {}, which Bailiwick protects. Leave it to the user.", visible(.effect), quoted(.pattern))]
    Protected { effect: String, pattern: String },
    #[error("This run may not {}: that touches {}, which makes git run programs, so it takes a grant that names it. Leave it to the user.", visible(.effect), quoted(.pattern))]
    MustBeNamed { effect: String, pattern: String },
    #[error("The files that {} would touch cannot be checked: {cause}. Name a smaller folder.", quoted(.effect))]
    Unwalkable { effect: String, cause: String },
    #[error("The grant {} has expired. Go on without it, or ask for it again.", quoted(.grant))]
    GrantExpired { needs: Vec<Grant>, grant: String },
    #[error("Under the grant {}, {} must be {}. Change it, or ask for more.", quoted(.grant), quoted(.argument), visible(.bound))]
    OutOfBounds {
        needs: Vec<Grant>,
        grant: String,
        argument: String,
        bound: String,
    },
    #[error("The grant {} has used all {limit} of its calls. Go on without it, or ask for more.", quoted(.grant))]
    Exhausted {
        needs: Vec<Grant>,
        grant: String,
        limit: u64,
    },
    #[error("The grant {} has a budget, so {} must be a number, zero or more.", quoted(.grant), quoted(.argument))]
    BadAmount { grant: String, argument: String },
    #[error("The grant {} has {left} left of its budget of {limit} for {}. Lower the amount, or ask for more.", quoted(.grant), quoted(.argument))]
    OverBudget {
        needs: Vec<Grant>,
        grant: String,
        argument: String,
        left: Amount,
        limit: Amount,
    },
    #[error("The grant {} covers only what this run created, which {} is not. Go on without it, or ask for it.", quoted(.grant), quoted(.resource))]
    NotOwn {
        needs: Vec<Grant>,
        grant: String,
        resource: String,
    },
    #[error("The text links to {}, a host that this run does not name. Remove the link.", quoted(.host))]
    Link { needs: Vec<Grant>, host: String },
    #[error("A parent of this run does not hold {}, so this run cannot either. Go on without it.", quoted(.effect))]
    PastParent { effect: String },
    #[error("A package launcher may only download, so it may not {}.", visible(.effect))]
    InstallerSends { effect: String },
    #[error("The grant {} needs a person to approve each use.", quoted(.grant))]
    Unconfirmed { grant: String },
    #[error("This run has read untrusted text ({}), and the plan left the destination of {} open, so a person must approve it.", visible(.read), quoted(.effect))]
    OpenDestination { effect: String, read: String },
    #[error("This run holds the confidential class {} (from {}), which may not reach {}, so a person must approve it.", quoted(.class), visible(.read), quoted(.effect))]
    Confidential {
        class: String,
        read: String,
        effect: String,
    },
    #[error("This run holds the confidential class {} (from {}), which may not go to this model. Start a new run that does not read it.", quoted(.class), visible(.read))]
    NotToModel { class: String, read: String },
}

impl Denial {
    /// The check that failed, and a stable name for the cause.
    pub fn classify(&self) -> (Control, &'static str) {
        match self {
            Denial::RunOver => (Control::Identity, "run_over"),
            Denial::Unreadable(_) | Denial::Unwalkable { .. } => (Control::Access, "unreadable"),
            Denial::NotGranted { .. } => (Control::Access, "not_granted"),
            Denial::PastCeiling { .. } => (Control::Access, "ceiling"),
            Denial::PastParent { .. } => (Control::Access, "parent"),
            Denial::Never { .. } => (Control::Access, "never"),
            Denial::Protected { .. } | Denial::MustBeNamed { .. } => (Control::Access, "protected"),
            Denial::GrantExpired { .. } => (Control::Access, "grant_expired"),
            Denial::NotOwn { .. } => (Control::Access, "own"),
            Denial::OutOfBounds { .. } => (Control::Access, "where"),
            Denial::Exhausted { .. } => (Control::Access, "max_calls"),
            Denial::BadAmount { .. } | Denial::OverBudget { .. } => (Control::Access, "budget"),
            Denial::OpenDestination { .. } => (Control::Egress, "open_destination"),
            Denial::Confidential { .. } | Denial::NotToModel { .. } => {
                (Control::Egress, "confidential")
            }
            Denial::Link { .. } => (Control::Egress, "link"),
            Denial::InstallerSends { .. } => (Control::Egress, "installer"),
            Denial::Unconfirmed { .. } => (Control::Approval, "confirm"),
        }
    }

    /// The smallest grants that would have allowed the call, where a grant would.
    pub fn needs(&self) -> &[Grant] {
        match self {
            Denial::NotGranted { needs }
            | Denial::GrantExpired { needs, .. }
            | Denial::NotOwn { needs, .. }
            | Denial::OutOfBounds { needs, .. }
            | Denial::Exhausted { needs, .. }
            | Denial::OverBudget { needs, .. }
            | Denial::Link { needs, .. } => needs,
            _ => &[],
        }
    }

    /// Puts `all` in place of the grant that a refusal by a limit asks for.
    pub(crate) fn needing(mut self, all: impl FnOnce() -> Vec<Grant>) -> Denial {
        if let Denial::GrantExpired { needs, .. }
        | Denial::NotOwn { needs, .. }
        | Denial::OutOfBounds { needs, .. }
        | Denial::Exhausted { needs, .. }
        | Denial::OverBudget { needs, .. }
        | Denial::Link { needs, .. } = &mut self
            && !needs.is_empty()
        {
            *needs = all();
        }
        self
    }
}

fn listed(needs: &[Grant]) -> String {
    const SHOWN: usize = 3;
    let effects = needs.iter().flat_map(|g| {
        g.resources
            .iter()
            .map(move |r| format!("{} {r}", phrase(&g.verb)))
    });
    let mut effects: Vec<String> = effects.collect();
    if effects.len() > SHOWN {
        let more = effects.split_off(SHOWN).len();
        effects.push(format!("{more} more"));
    }
    visible(&effects.join(" or ")).into_owned()
}

fn phrase(verb: &Verb) -> &str {
    if *verb == Verb::Send {
        "send to"
    } else {
        verb.as_str()
    }
}
