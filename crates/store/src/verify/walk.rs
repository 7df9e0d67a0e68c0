//! Recomputes one run's chain and finds the first place where it breaks.

use std::cmp::Reverse;

use bailiwick_core::Digest;

use super::Problem;
use crate::chain::Line;
use crate::{Event, Head, Record};

pub(crate) struct Walk {
    pub(super) run: String,
    head: Head,
    /// The signed heads not yet reached, the nearest last.
    signed: Vec<Head>,
    authorized: Vec<Digest>,
    problem: Option<Problem>,
    pub(crate) records: u64,
    /// The last record that matched a signed head.
    pub(super) covered: u64,
}

impl Walk {
    pub(super) fn new(run: &str, mut signed: Vec<Head>) -> Self {
        signed.sort_by_key(|head| Reverse(head.seq));
        Walk {
            run: run.to_owned(),
            head: Head::start(run),
            signed,
            authorized: Vec::new(),
            problem: None,
            records: 0,
            covered: 0,
        }
    }

    /// Takes the next line, and returns its record for as long as the chain holds.
    pub(super) fn line(&mut self, line: Option<Line<'_>>) -> Option<(u64, Record<'static>)> {
        self.records += 1;
        match &self.problem {
            None => match self.link(line) {
                Ok(record) => return Some((self.head.seq, record)),
                Err(problem) => self.problem = Some(problem),
            },
            // A record that seemed removed may turn up later.
            Some(Problem::Removed { run, seq }) if line.is_some_and(|l| l.seq == *seq) => {
                let (run, seq) = (run.clone(), *seq);
                self.problem = Some(Problem::Reordered { run, seq });
            }
            Some(_) => {}
        }
        None
    }

    /// The next record will be chained to a row's head, so that must be the true one.
    pub(super) fn reaches(&mut self, stored: Head) {
        if self.problem.is_none() && stored != self.head {
            let (run, seq) = (self.run.to_owned(), self.head.seq);
            self.problem = Some(if stored.seq > seq {
                Problem::Removed { run, seq: seq + 1 }
            } else {
                Problem::Edited { run, seq }
            });
        }
    }

    /// The digests of the manifests that an intact chain authorized, in order.
    pub(super) fn finish(self) -> Result<Vec<Digest>, Problem> {
        let (run, found) = (self.run.to_owned(), self.head.seq);
        match (self.problem, self.signed.first()) {
            (Some(problem), _) => Err(problem),
            (None, Some(&Head { seq: signed, .. })) => Err(Problem::CutTail { run, found, signed }),
            (None, None) if found == 0 => Err(Problem::Removed { run, seq: 1 }),
            (None, None) => Ok(self.authorized),
        }
    }

    fn link(&mut self, line: Option<Line<'_>>) -> Result<Record<'static>, Problem> {
        let seq = self.head.seq + 1;
        let run = || self.run.to_owned();
        let edited = || Problem::Edited { run: run(), seq };
        let line = line.ok_or_else(edited)?;
        let head = self.head.next(line.json);
        match (line.seq, line.mark == head.mark()) {
            (found, true) if found == seq => {}
            (found, false) if found > seq => return Err(Problem::Removed { run: run(), seq }),
            (seq, false) if seq < head.seq => return Err(Problem::Reordered { run: run(), seq }),
            _ => return Err(edited()),
        }
        let record = Record::from_json(line.json).ok_or_else(|| Problem::Unreadable {
            run: run(),
            cause: format!("record {seq} is in no format that this Bailiwick knows"),
        })?;
        if let Event::Authorized(event) = &record.event {
            self.authorized.push(event.manifest);
        }
        while let Some(signed) = self.signed.pop_if(|signed| signed.seq == seq) {
            if signed != head {
                let (run, from) = (run(), (self.covered + 1).min(seq));
                return Err(Problem::Rewritten { run, from, to: seq });
            }
            self.covered = seq;
        }
        self.head = head;
        Ok(record)
    }
}
