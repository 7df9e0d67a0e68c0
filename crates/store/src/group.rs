//! The rule of the conditional commit, applied to a group inside one transaction.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;
use std::sync::Arc;

use bailiwick_core::{Amount, Label};

use crate::chain::Batch;
use crate::error::{CommitError, Result, StoreError};
use crate::{Head, Record};

/// A decision's record, with what the decision relied on.
#[derive(Debug)]
pub struct Commit<'a> {
    pub run: Arc<str>,
    pub revision: u64,
    pub record: &'a Record<'a>,
    pub charges: Vec<Charge>,
    /// What the call adds to its run's label.
    pub raise: Option<Label>,
    /// Whether it must survive a power cut. Every commit survives the death of the process.
    pub durable: bool,
}

/// An amount to add to a counter, or to give back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Charge {
    /// The counter's owner, which may be an ancestor of the calling run.
    pub run: Arc<str>,
    pub counter: String,
    pub amount: Amount,
    pub limit: Amount,
}

/// A record waiting to be written.
pub(crate) struct Entry {
    pub(crate) run: Arc<str>,
    pub(crate) json: Vec<u8>,
    pub(crate) terms: Terms,
}

pub(crate) enum Terms {
    Conditional {
        revision: u64,
        charges: Vec<Charge>,
        raise: Option<Label>,
    },
    Unconditional {
        refunds: Vec<Charge>,
    },
}

/// An entry's sequence number, or why it alone was left out.
pub(crate) type Written = Result<u64, CommitError>;

/// A transaction in which no other writer can change what has been read.
pub(crate) trait Ledger {
    fn run_state(&self, run: &str) -> Result<RunState>;
    fn counter(&self, run: &str, name: &str) -> Result<Amount>;
    fn set_counter(&self, run: &str, name: &str, used: Amount) -> Result<()>;
    fn label(&self, run: &str) -> Result<Label>;
    fn set_label(&self, run: &str, label: &Label, raises_revision: bool) -> Result<()>;
    fn add_batch(&self, run_number: u64, batch: &Batch) -> Result<()>;
}

pub(crate) struct RunState {
    pub(crate) number: u64,
    pub(crate) revision: u64,
    pub(crate) ended: bool,
    pub(crate) head: Head,
}

/// Applies the entries in order, reading and writing each run and each counter once.
pub(crate) fn apply(ledger: &impl Ledger, entries: &[Entry]) -> Result<Vec<Written>> {
    let mut group = Group {
        ledger,
        runs: BTreeMap::new(),
        counters: Counters::default(),
    };
    let mut written = Vec::with_capacity(entries.len());
    for entry in entries {
        written.push(match group.add(entry) {
            Ok(seq) => seq.ok_or(CommitError::Stale),
            // One run's trouble must not hold up the others.
            Err(own @ (StoreError::NotFound { .. } | StoreError::Damaged(_))) => Err(own.into()),
            Err(shared) => return Err(shared),
        });
    }
    for (state, batch) in group.runs.values() {
        if !batch.text.is_empty() {
            ledger.add_batch(state.number, batch)?;
        }
    }
    for ((run, name), counter) in group.counters.0 {
        if counter.used != counter.stored {
            ledger.set_counter(run, name, counter.used)?;
        }
    }
    Ok(written)
}

struct Group<'a, L> {
    ledger: &'a L,
    runs: BTreeMap<&'a str, (RunState, Batch)>,
    counters: Counters<'a>,
}

impl<'a, L: Ledger> Group<'a, L> {
    /// The entry's sequence number, or `None` if it is stale.
    fn add(&mut self, entry: &'a Entry) -> Result<Option<u64>> {
        let (state, batch) = match self.runs.entry(&entry.run) {
            Slot::Occupied(slot) => slot.into_mut(),
            Slot::Vacant(slot) => {
                let state = self.ledger.run_state(&entry.run)?;
                let batch = Batch::after(state.head);
                slot.insert((state, batch))
            }
        };
        match &entry.terms {
            Terms::Conditional {
                revision,
                charges,
                raise,
            } => {
                let current = !state.ended && state.revision == *revision;
                if !current || !self.counters.charge(self.ledger, charges)? {
                    return Ok(None);
                }
                if let Some(raise) = raise {
                    state.revision += u64::from(raise_label(self.ledger, &entry.run, raise)?);
                }
            }
            Terms::Unconditional { refunds } => self.counters.refund(self.ledger, refunds)?,
        }
        Ok(Some(batch.push(&entry.json)))
    }
}

/// Says whether the run's revision rose, which it does if decisions would now differ.
fn raise_label(ledger: &impl Ledger, run: &str, raise: &Label) -> Result<bool> {
    let before = ledger.label(run)?;
    let mut label = before.clone();
    if label.join(raise) {
        ledger.set_label(run, &label, !label.is_like(&before))?;
    }
    Ok(!label.is_like(&before))
}

#[derive(Default)]
struct Counters<'a>(BTreeMap<(&'a str, &'a str), Counter>);

struct Counter {
    stored: Amount,
    used: Amount,
    /// What `used` becomes if every charge of the present commit fits.
    trial: Amount,
}

impl<'a> Counters<'a> {
    /// Makes all of the charges or none. Two on one counter must fit together.
    fn charge(&mut self, ledger: &impl Ledger, charges: &'a [Charge]) -> Result<bool> {
        for charge in charges {
            let counter = self.load(ledger, charge)?;
            counter.trial = counter.used;
        }
        for charge in charges {
            let counter = self.load(ledger, charge)?;
            match counter.trial.checked_add(charge.amount) {
                Some(sum) if sum <= charge.limit => counter.trial = sum,
                _ => return Ok(false),
            }
        }
        for charge in charges {
            let counter = self.load(ledger, charge)?;
            counter.used = counter.trial;
        }
        Ok(true)
    }

    fn refund(&mut self, ledger: &impl Ledger, refunds: &'a [Charge]) -> Result<()> {
        for refund in refunds {
            let counter = self.load(ledger, refund)?;
            if let Some(rest) = counter.used.checked_sub(refund.amount) {
                counter.used = rest.min(counter.used).max(Amount::ZERO);
            }
        }
        Ok(())
    }

    fn load(&mut self, ledger: &impl Ledger, charge: &'a Charge) -> Result<&mut Counter> {
        Ok(match self.0.entry((&charge.run, &charge.counter)) {
            Slot::Occupied(slot) => slot.into_mut(),
            Slot::Vacant(slot) => {
                let stored = ledger.counter(&charge.run, &charge.counter)?;
                slot.insert(Counter {
                    stored,
                    used: stored,
                    trial: stored,
                })
            }
        })
    }
}

impl TryFrom<Commit<'_>> for Entry {
    type Error = StoreError;

    fn try_from(commit: Commit<'_>) -> Result<Entry> {
        let Commit {
            run,
            revision,
            record,
            charges,
            raise,
            ..
        } = commit;
        if charges.iter().any(|charge| charge.amount < Amount::ZERO) {
            return Err(StoreError::Invalid("a charge is negative".into()));
        }
        Ok(Entry {
            run,
            json: record.to_json()?,
            terms: Terms::Conditional {
                revision,
                charges,
                raise,
            },
        })
    }
}
