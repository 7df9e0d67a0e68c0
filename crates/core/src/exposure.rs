//! How far the data in a call goes, which settles what it is searched for.

use crate::{Call, Class, Effect, Files, Operation, Requester, Scope, Vocabulary};

/// Where a call takes what it carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exposure {
    /// The agent's model, which receives all that the run reads.
    Model,
    /// A host that the server behind the request declares as a need.
    ServerNeed,
    /// Somewhere whose grants have `secrets: true`.
    SecretsGranted,
    Outside,
}

impl Effect {
    /// Whether what it carries stays where labels follow it.
    pub(crate) fn stays_in(&self, vocabulary: &Vocabulary) -> bool {
        let kind = self.resource.kind();
        match self.class {
            Class::Observe => true,
            Class::Change => kind == "file" || vocabulary.is_private(kind),
            Class::Outward => false,
        }
    }
}

impl Scope {
    /// `None` if nothing leaves. It permits nothing.
    pub fn exposure(&self, call: &Call<'_>, files: &dyn Files) -> Option<Exposure> {
        let policy = &self.policy;
        let requester = match call.operation {
            Operation::Http { by, .. } => Some(by),
            _ => None,
        };
        let leaves = |effect: &&Effect| requester.is_some() || !effect.stays_in(&policy.vocabulary);
        let leaving = || call.effects.iter().filter(leaves);
        leaving().next()?;
        let is_model = |effect: &Effect| policy.labels.model_of(&effect.resource).is_some();
        let is_need = |effect: &Effect| {
            matches!(requester, Some(by @ Requester::Server { .. })
                if by.own_leave(effect, policy).is_some_and(|leave| leave.is_ok()))
        };
        Some(if leaving().all(is_need) {
            Exposure::ServerNeed
        } else if requester.is_some() && leaving().all(is_model) {
            Exposure::Model
        } else if leaving().all(|effect| self.lets_secrets_into(effect, files)) {
            Exposure::SecretsGranted
        } else {
            Exposure::Outside
        })
    }
}
