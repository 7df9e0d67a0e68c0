//! Checking one call against one grant's limits.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::json::Json;
use crate::rules::Rule;
use crate::{Amount, Bound, Call, Denial, Effect, Selector};

/// What a run has used of each counter. It may lag, since the store has the last word.
pub type Usage = HashMap<String, Amount>;

/// What a call adds to one counter. The call holds only if the sum stays within `limit`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Charge {
    pub counter: String,
    pub amount: Amount,
    pub limit: Amount,
}

impl Charge {
    /// Counts it in a run that is only imagined. A real run's counters are the store's.
    pub fn add_to(&self, usage: &mut Usage) {
        let used = usage.entry(self.counter.clone()).or_default();
        *used = used.checked_add(self.amount).unwrap_or(self.limit);
    }
}

impl Rule {
    /// The grant to ask for in place of this one. Nobody can loosen the ceiling's.
    pub(crate) fn loosened(&self, loosen: impl FnOnce(&mut crate::Limits)) -> Vec<crate::Grant> {
        let mut grant = crate::Grant {
            from: None,
            ..self.grant.clone()
        };
        loosen(&mut grant.limits);
        Vec::from_iter(self.id.map(|_| grant))
    }

    /// Checks `own`. What is asked for in its place is the one resource, not the whole pattern.
    pub(crate) fn check_own(
        &self,
        effect: &Effect,
        created: &BTreeSet<String>,
    ) -> Result<(), Denial> {
        if !self.grant.limits.own || created.contains(&effect.resource.to_string()) {
            return Ok(());
        }
        let wider = self.loosened(|limits| limits.own = false);
        let just_this = |grant: &crate::Grant| grant.on(vec![effect.resource.clone()]);
        Err(Denial::NotOwn {
            needs: wider.iter().map(just_this).collect(),
            grant: self.grant.to_string(),
            resource: effect.resource.to_string(),
        })
    }

    /// Checks `where`. For a URL, `query` and `query.NAME` refer to its query.
    pub(crate) fn check_bounds(
        &self,
        call: &Call<'_>,
        effect: &Effect,
        first_use: bool,
    ) -> Result<(), Denial> {
        for (selector, bound) in &self.grant.limits.bounds {
            let holds = match effect
                .query
                .as_deref()
                .filter(|_| selector.keys().next() == Some("query"))
            {
                Some(query) => query_admitted(query, selector, bound),
                None if !first_use && selector.keys().next() != Some("query") => true,
                None => selector
                    .select(&call.arguments)
                    .is_some_and(|all| all.into_iter().all(|v| bound.admits(v))),
            };
            if !holds {
                let (grant, argument) = (self.grant.to_string(), selector.to_string());
                return Err(Denial::OutOfBounds {
                    needs: self.loosened(|limits| drop(limits.bounds.remove(selector))),
                    grant,
                    argument,
                    bound: bound.to_string(),
                });
            }
        }
        Ok(())
    }

    /// Adds this call's charges, unless a counter has no room for them.
    pub(crate) fn charge(
        &self,
        call: &Call<'_>,
        usage: &Usage,
        charges: &mut Vec<Charge>,
    ) -> Result<(), Denial> {
        let grant = || self.grant.to_string();
        let mut charge = |counter: String, amount: Amount, limit: Amount| {
            let used = usage.get(&counter).copied().unwrap_or_default();
            if used.checked_add(amount).is_none_or(|total| total > limit) {
                return Err(limit.checked_sub(used).unwrap_or_default());
            }
            charges.push(Charge {
                counter,
                amount,
                limit,
            });
            Ok(())
        };
        if let Some(limit) = self.grant.limits.max_calls {
            let charged = charge(format!("{}.calls", self.name), Amount::ONE, limit.into());
            charged.map_err(|_| Denial::Exhausted {
                needs: self.loosened(|limits| limits.max_calls = Some(limit.saturating_add(1))),
                grant: grant(),
                limit,
            })?;
        }
        for (selector, &limit) in self
            .grant
            .limits
            .budget
            .iter()
            .filter(|_| !call.is_recalled)
        {
            let argument = || selector.to_string();
            let amount = selector.select(&call.arguments).and_then(total);
            let amount = amount.ok_or_else(|| Denial::BadAmount {
                grant: grant(),
                argument: argument(),
            })?;
            let charged = charge(format!("{}.budget.{selector}", self.name), amount, limit);
            let enough = |left| {
                limit
                    .checked_sub(left)
                    .and_then(|used| used.checked_add(amount))
            };
            charged.map_err(|left| Denial::OverBudget {
                needs: self.loosened(|limits| {
                    limits
                        .budget
                        .extend(enough(left).map(|total| (selector.clone(), total)))
                }),
                grant: grant(),
                argument: argument(),
                left,
                limit,
            })?;
        }
        Ok(())
    }
}

fn total(values: Vec<Json<'_>>) -> Option<Amount> {
    values.first()?;
    values.into_iter().try_fold(Amount::ZERO, |sum, value| {
        let amount: Amount = value.as_scalar()?.parse().ok()?;
        sum.checked_add(amount).filter(|_| amount >= Amount::ZERO)
    })
}

fn query_admitted(query: &str, selector: &Selector, bound: &Bound) -> bool {
    let Some(wanted) = selector.keys().nth(1) else {
        return bound.admits_text(query, false);
    };
    let mut values = url::form_urlencoded::parse(query.as_bytes())
        .filter(|(name, _)| name == wanted)
        .peekable();
    (values.peek().is_some() || selector.spread().is_some())
        && values.all(|(_, value)| bound.admits_text(&value, false))
}
