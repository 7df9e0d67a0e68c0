//! The one verifier. The store and an export both feed it checkpoints, and then runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use bailiwick_core::{Digest, Envelope, MANIFEST_TYPE, Policy, PublicKey};

use super::verdicts::Recomputer;
use super::walk::Walk;
use super::{Problem, Verification};
use crate::Head;
use crate::chain::Line;
use crate::checkpoint::Checkpoint;

pub(crate) struct Verifier {
    /// The only key that may sign the next checkpoint.
    pub(crate) key: PublicKey,
    retired: Vec<PublicKey>,
    policy: Option<Arc<Policy>>,
    previous: Option<Digest>,
    /// Every signed head of the runs still to check. The newest alone would not do: a later
    /// checkpoint signs a rewritten chain in good faith.
    signed: BTreeMap<String, Vec<Head>>,
    pub(crate) found: Verification,
}

/// A run whose records are being read.
pub(crate) struct RunCheck {
    pub(crate) walk: Walk,
    /// The digest of each manifest, if it is well signed.
    manifests: Vec<Option<Digest>>,
    recomputer: Recomputer,
}

impl Verifier {
    pub(crate) fn new(first_key: PublicKey, policy: Option<Arc<Policy>>) -> Verifier {
        Verifier {
            key: first_key,
            retired: Vec::new(),
            policy,
            previous: None,
            signed: BTreeMap::new(),
            found: Verification::default(),
        }
    }

    pub(crate) fn checkpoint(&mut self, line: &[u8], is_wanted: impl Fn(&str) -> bool) {
        self.found.checkpoints += 1;
        let (checkpoint, problems) = (self.found.checkpoints, &mut self.found.problems);
        let expected = self.previous.replace(Digest::of(line));
        let Some(opened) = Checkpoint::open(line, &self.key) else {
            return problems.push(Problem::ForgedCheckpoint { checkpoint });
        };
        if opened.previous != expected {
            problems.push(Problem::CheckpointGap { checkpoint });
        }
        for (run, head) in opened.heads.into_iter().filter(|(run, _)| is_wanted(run)) {
            self.expect(run, head);
        }
        for run in opened.statement.pruned.iter().flat_map(|it| &it.runs) {
            self.found.pruned += u64::from(self.signed.remove(run).is_some());
        }
        if let Some(next) = opened.statement.next_key {
            self.retired.push(std::mem::replace(&mut self.key, next));
            self.found.rotations += 1;
        }
    }

    /// Notes a head that the run's chain must pass through.
    pub(crate) fn expect(&mut self, run: String, head: Head) {
        self.signed.entry(run).or_default().push(head);
    }

    pub(crate) fn expects(&self, run: &str) -> bool {
        self.signed.contains_key(run)
    }

    pub(crate) fn begin(&mut self, run: &str) -> RunCheck {
        self.found.runs += 1;
        RunCheck {
            walk: Walk::new(run, self.signed.remove(run).unwrap_or_default()),
            manifests: Vec::new(),
            recomputer: Recomputer::new(run, self.policy.clone()),
        }
    }

    /// Takes the run's next manifest, and returns its digest if it is well signed.
    pub(crate) fn manifest(&self, check: &mut RunCheck, envelope: Envelope) -> Option<Digest> {
        let mut keys = self.retired.iter().chain([&self.key]).rev();
        let opened =
            keys.find_map(|key| Some((*key, Digest::of(envelope.open(MANIFEST_TYPE, key).ok()?))));
        check.manifests.push(opened.map(|(_, digest)| digest));
        let (key, digest) = opened?;
        check.recomputer.add_manifest(digest, envelope, key);
        Some(digest)
    }

    pub(crate) fn record(&mut self, check: &mut RunCheck, line: Option<Line<'_>>) {
        if let Some((seq, record)) = check.walk.line(line) {
            check
                .recomputer
                .record(seq, record, &mut self.found.verdicts);
        }
    }

    pub(crate) fn end(&mut self, check: RunCheck) {
        let RunCheck {
            walk,
            manifests,
            recomputer,
        } = check;
        self.found.records += walk.records;
        self.found.uncovered += walk.records.saturating_sub(walk.covered);
        let run = walk.run.clone();
        let problem = walk.finish().map_or_else(Some, |authorized| {
            let bad = (0..authorized.len().max(manifests.len()).max(1)).find(|&index| {
                let signed = manifests.get(index).and_then(Option::as_ref);
                signed.is_none() || signed != authorized.get(index)
            });
            let number = bad.map(|index| index + 1);
            number
                .map(|number| Problem::BadManifest { run, number })
                .or(recomputer.problem)
        });
        self.found.problems.extend(problem);
    }

    pub(crate) fn finish(mut self) -> Verification {
        for (run, heads) in self.signed {
            let signed = heads.iter().map(|head| head.seq).max().unwrap_or(0);
            let missing = Problem::MissingRun { run, signed };
            self.found.problems.push(missing);
        }
        self.found
    }
}
