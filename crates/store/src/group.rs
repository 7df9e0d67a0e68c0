//! The rule of the conditional commit, applied to a group inside one transaction.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;
use std::sync::Arc;

use bailiwick_core::{Amount, Flow, Resource};

use crate::chain::Batch;
use crate::error::{CommitError, Result, StoreError};
use crate::labels::{Exposure, Inherited, Labels, Spread};
use crate::{Event, Head, Record};

/// A decision's record, with what the decision relied on.
#[derive(Debug)]
pub struct Commit<'a> {
    pub run: Arc<str>,
    pub revision: u64,
    pub record: &'a Record<'a>,
    pub charges: Vec<Charge>,
    /// The labels that move before the call is sent, if any do.
    pub flow: Option<Flow>,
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
    pub(crate) time: u64,
    /// Empty for an entry that only moves labels.
    pub(crate) json: Vec<u8>,
    pub(crate) terms: Terms,
}

pub(crate) enum Terms {
    Conditional {
        revision: u64,
        charges: Vec<Charge>,
        flow: Option<Box<Flow>>,
    },
    /// A result is released only once the run has the labels of what it read.
    Read {
        reads: Vec<Resource>,
    },
    Exposed(Box<Exposure>),
    Unconditional {
        refunds: Vec<Charge>,
    },
}

/// What came of an entry, or why it alone was left out.
pub(crate) type Written = Result<Done, CommitError>;

#[derive(Clone)]
pub(crate) struct Done {
    pub(crate) seq: u64,
    pub(crate) inherited: Vec<Inherited>,
}

/// A transaction in which no other writer can change what has been read.
pub(crate) trait Ledger: Labels {
    fn run_state(&self, run: &str) -> Result<RunState>;
    fn counter(&self, run: &str, name: &str) -> Result<Amount>;
    fn set_counter(&self, run: &str, name: &str, used: Amount) -> Result<()>;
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
    runs: BTreeMap<Arc<str>, (RunState, Batch)>,
    counters: Counters<'a>,
}

impl<'a, L: Ledger> Group<'a, L> {
    /// `None` if the entry is stale.
    fn add(&mut self, entry: &'a Entry) -> Result<Option<Done>> {
        let mut spread = Spread::new(self.ledger, entry.time);
        let inherited = self.meet_terms(entry, &mut spread)?;
        let seq = match inherited.is_some() && !entry.json.is_empty() {
            true => self.chain(&entry.run)?.1.push(&entry.json),
            false => 0,
        };
        for (run, gain) in spread.raised {
            let record = Record {
                time: entry.time,
                event: Event::Label(gain),
            };
            self.chain(&run.into())?.1.push(&record.to_json()?);
        }
        for (run, (state, _)) in self.runs.iter_mut().filter(|_| spread.mattered) {
            state.revision = self.ledger.run_state(run)?.revision;
        }
        Ok(inherited.map(|inherited| Done { seq, inherited }))
    }

    fn meet_terms(
        &mut self,
        entry: &'a Entry,
        spread: &mut Spread<'a, L>,
    ) -> Result<Option<Vec<Inherited>>> {
        let (state, _) = self.chain(&entry.run)?;
        match &entry.terms {
            Terms::Conditional { revision, .. } if state.ended || state.revision != *revision => {
                return Ok(None);
            }
            Terms::Conditional { charges, flow, .. } => {
                let admitted = flow
                    .as_ref()
                    .map(|flow| spread.admit(&entry.run, flow))
                    .transpose()?;
                if matches!(admitted, Some(None)) || !self.counters.charge(self.ledger, charges)? {
                    return Ok(None);
                }
                if let Some((flow, carried)) = flow.as_ref().zip(admitted.flatten()) {
                    spread.apply(&entry.run, flow, &carried)?;
                }
            }
            Terms::Read { reads } => return spread.read(&entry.run, reads).map(Some),
            Terms::Exposed(exposure) => spread.expose(&entry.run, exposure)?,
            Terms::Unconditional { refunds } => self.counters.refund(self.ledger, refunds)?,
        }
        Ok(Some(Vec::new()))
    }

    fn chain(&mut self, run: &Arc<str>) -> Result<&mut (RunState, Batch)> {
        Ok(match self.runs.entry(Arc::clone(run)) {
            Slot::Occupied(slot) => slot.into_mut(),
            Slot::Vacant(slot) => {
                let state = self.ledger.run_state(run)?;
                let batch = Batch::after(state.head);
                slot.insert((state, batch))
            }
        })
    }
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
            flow,
            ..
        } = commit;
        if charges.iter().any(|charge| charge.amount < Amount::ZERO) {
            return Err(StoreError::Invalid("a charge is negative".into()));
        }
        Ok(Entry {
            run,
            time: record.time,
            json: record.to_json()?,
            terms: Terms::Conditional {
                revision,
                charges,
                flow: flow.map(Box::new),
            },
        })
    }
}
