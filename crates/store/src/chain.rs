//! A run's hash chain, and the lines in which it is stored.

use std::io::Write;

use bailiwick_core::Digest;
use serde::{Deserialize, Serialize};

const FORMAT: &[u8] = b"bailiwick.record.v1\n";

/// The end of a chain. Sequence numbers start at 1, so `seq` is also the chain's length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub seq: u64,
    pub hash: Digest,
}

impl Head {
    pub(crate) fn start(run: &str) -> Head {
        let hash = Digest::of_joined([FORMAT, run.as_bytes()]);
        Head { seq: 0, hash }
    }

    pub(crate) fn next(&self, json: &[u8]) -> Head {
        let seq = self.seq.saturating_add(1);
        let hash = Digest::of_joined([&self.hash.0[..], &seq.to_be_bytes(), json]);
        Head { seq, hash }
    }

    /// The first sixteen digits of the hash. They only locate an edit: the proof is the whole
    /// hash, which the chain carries forward and checkpoints sign.
    pub(crate) fn mark(&self) -> [u8; 16] {
        let digit = |nibble: u8| nibble + if nibble < 10 { b'0' } else { b'a' - 10 };
        let mut mark = [0; 16];
        for (pair, byte) in mark.as_chunks_mut().0.iter_mut().zip(self.hash.0) {
            *pair = [digit(byte >> 4), digit(byte & 15)];
        }
        mark
    }
}

/// Consecutive records of one run, stored as one row.
pub(crate) struct Batch {
    /// The chain's head after the last line.
    pub(crate) head: Head,
    pub(crate) text: Vec<u8>,
}

/// A stored record: `SEQ MARK JSON`.
pub(crate) struct Line<'a> {
    pub(crate) seq: u64,
    pub(crate) mark: &'a [u8],
    pub(crate) json: &'a [u8],
}

impl Batch {
    pub(crate) fn after(head: Head) -> Batch {
        let text = Vec::new();
        Batch { head, text }
    }

    /// Extends the chain and returns the record's sequence number.
    pub(crate) fn push(&mut self, json: &[u8]) -> u64 {
        self.head = self.head.next(json);
        // Writing to a vector cannot fail.
        let _ = write!(self.text, "{} ", self.head.seq);
        self.text.extend_from_slice(&self.head.mark());
        self.text.push(b' ');
        self.text.extend_from_slice(json);
        self.text.push(b'\n');
        self.head.seq
    }

    /// Each line, or `None` for one that is malformed.
    pub(crate) fn lines(&self) -> impl DoubleEndedIterator<Item = Option<Line<'_>>> {
        let lines = self.text.split(|byte| *byte == b'\n');
        lines.filter(|line| !line.is_empty()).map(|line| {
            let mut fields = line.splitn(3, |byte| *byte == b' ');
            Some(Line {
                seq: str::from_utf8(fields.next()?).ok()?.parse().ok()?,
                mark: fields.next()?,
                json: fields.next()?,
            })
        })
    }
}
