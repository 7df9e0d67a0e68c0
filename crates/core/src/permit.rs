//! What a decision gives back.

use crate::{Addition, Call, Charge, Denial, Filter, Flow, Resource};

#[must_use]
#[derive(Debug)]
pub enum Decision<'a> {
    Allow(Permit<'a>),
    /// Every check passed but one: a person must agree to this very call.
    Ask(Unconfirmed<'a>),
    Deny(Call<'a>, Denial),
}

/// A call that becomes a permit once an approval is named for it.
#[derive(Debug)]
pub struct Unconfirmed<'a> {
    pub(crate) permit: Permit<'a>,
    pub why: Denial,
    /// What would let the run use the same destinations without asking. Empty if nothing would.
    pub destinations: Vec<Addition>,
}

impl<'a> Unconfirmed<'a> {
    pub fn call(&self) -> &Call<'a> {
        &self.permit.call
    }

    /// The permit holds only if its commit also uses the approval up.
    pub fn confirmed(self, approval: String) -> Permit<'a> {
        self.permit.under(approval)
    }

    pub fn withdraw(self) -> Call<'a> {
        self.permit.call
    }
}

/// Leave to send one call. Only [`Scope::decide`](crate::Scope::decide) makes one, and it cannot be copied.
#[must_use]
#[derive(Debug)]
pub struct Permit<'a> {
    pub(crate) call: Call<'a>,
    pub(crate) terms: Terms,
}

/// What an allowed call relies on.
#[derive(Debug, Default)]
pub struct Terms {
    /// Each effect's position, with the id of a manifest grant that governs it.
    pub grants: Vec<(usize, u32)>,
    /// These must be stored before the call is sent.
    pub charges: Vec<Charge>,
    /// This must be taken out of the result.
    pub hidden: Option<Hidden>,
    /// A web request may go to an internal address.
    pub private: bool,
    /// The approval that must be used up before the call is sent.
    pub approval: Option<String>,
    /// The labels that must move with it.
    pub flow: Flow,
}

/// Names that a listing must not reveal.
#[derive(Clone, Debug)]
pub struct Hidden {
    pub layout: Filter,
    /// The directory that the listing's relative paths start from.
    pub root: String,
    pub(crate) patterns: Vec<Resource>,
}

impl Hidden {
    /// Whether a path in the listing, absolute or relative to the root, must be left out.
    ///
    /// A line may wrap its paths as `git status` does: `renamed:    old -> "new name"`.
    pub fn hides(&self, line: &str) -> bool {
        let unlabelled = line.split_once(": ").map_or(line, |(_, paths)| paths);
        let wrapped = unlabelled
            .split(" -> ")
            .map(|path| path.trim().trim_matches('"'));
        let mut wrapped = wrapped.filter(|path| self.layout == Filter::Lines && *path != line);
        self.matches(line) || wrapped.any(|path| self.matches(path))
    }

    fn matches(&self, path: &str) -> bool {
        let absolute = if path.starts_with('/') {
            path.to_owned()
        } else {
            format!("{}/{path}", self.root)
        };
        let resource = Resource::from_path(&absolute);
        resource.map_or(true, |found| {
            self.patterns.iter().any(|pattern| pattern.contains(&found))
        })
    }
}

impl<'a> Permit<'a> {
    pub fn call(&self) -> &Call<'a> {
        &self.call
    }

    pub fn terms(&self) -> &Terms {
        &self.terms
    }

    /// Ties it to an approval, so that it is sent at most once.
    pub fn under(mut self, approval: String) -> Permit<'a> {
        self.terms.approval = Some(approval);
        self
    }

    /// Gives the call back, to be decided again on newer facts.
    pub fn withdraw(self) -> Call<'a> {
        self.call
    }
}
