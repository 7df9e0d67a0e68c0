//! Picking runs and writing them out.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::Path;

use bailiwick_core::{Digest, SigningKey};

use super::{CHECKPOINT_PREFIX, Filter, Item, NO_LINES, SEAL_TYPE, Seal, Selection, VERSION};
use super::{fold, record_prefix};
use crate::backend::{Backend, Order};
use crate::chain::Line;
use crate::error::{Result, StoreError, to_json};
use crate::snapshot::{Snapshot, each_run};
use crate::{Event, Record, checkpoint};

/// The runs that have a record which the filter admits.
pub(crate) fn select(backend: &dyn Backend, filter: &Filter) -> Result<Selection> {
    let mut runs = std::collections::BTreeSet::new();
    let mut consider = |run: &str| {
        backend.each_batch(run, Order::OldestFirst, |batch| {
            let lines = batch.lines().flatten();
            for record in lines.filter_map(|line| Record::from_json(line.json)) {
                if let Event::Authorized(it) = &record.event {
                    let differs = |wanted: &Option<String>, actual: Option<&str>| {
                        wanted.is_some() && wanted.as_deref() != actual
                    };
                    if differs(&filter.user, Some(&it.user))
                        || differs(&filter.workflow, it.workflow.as_deref())
                    {
                        return Ok(ControlFlow::Break(()));
                    }
                }
                if filter.admits(&record) {
                    runs.insert(run.to_owned());
                    return Ok(ControlFlow::Break(()));
                }
            }
            Ok(ControlFlow::Continue(()))
        })
    };
    match &filter.run {
        Some(run) => consider(run)?,
        None => each_run(backend, consider)?,
    }
    let filter = filter.clone();
    Ok(Selection { filter, runs })
}

/// Writes the export, and returns how many records it holds.
pub(crate) fn write(
    backend: &dyn Backend,
    checkpoints: &Path,
    selection: Option<&Selection>,
    (key, time): (&SigningKey, u64),
    out: &mut dyn Write,
) -> Result<u64> {
    let mut writer = Writer {
        out,
        digest: NO_LINES,
        records: 0,
    };
    writer.item(&Item::Export {
        version: VERSION,
        selection: selection.cloned(),
    })?;
    checkpoint::each_line(checkpoints, |line| {
        writer.line(&[CHECKPOINT_PREFIX, line, b"}"].concat())
    })?;
    let mut add = |run: &str| writer.run(backend, run);
    match selection {
        Some(selection) => selection.runs.iter().try_for_each(|run| add(run))?,
        None => each_run(backend, add)?,
    }
    let digest = writer.digest;
    let seal = key.seal(SEAL_TYPE, to_json(&Seal { time, digest })?.as_bytes());
    writer.item(&Item::Seal(seal))?;
    Ok(writer.records)
}

struct Writer<'a> {
    out: &'a mut dyn Write,
    digest: Digest,
    records: u64,
}

impl Writer<'_> {
    fn run(&mut self, backend: &dyn Backend, run: &str) -> Result<()> {
        let snapshot = Snapshot::of(backend, run)?;
        self.item(&Item::Chain {
            run: run.to_owned(),
            head: snapshot.head,
        })?;
        for manifest in &snapshot.manifests {
            self.item(&Item::Manifest(manifest.envelope.clone()))?;
        }
        let prefix = record_prefix(run);
        // A malformed line is left out, and the chain shows where.
        snapshot.each_batch(backend, run, |batch| {
            let mut lines = batch.lines().flatten();
            lines.try_for_each(|line| self.record(&prefix, &line))
        })
    }

    fn record(&mut self, prefix: &str, line: &Line<'_>) -> Result<()> {
        self.records += 1;
        write!(self.out, "{prefix}{},\"mark\":\"", line.seq).map_err(unwritten)?;
        self.put(&[line.mark, b"\",\"record\":", line.json, b"}\n"])
    }

    fn item(&mut self, item: &Item) -> Result<()> {
        self.line(to_json(item)?.as_bytes())
    }

    fn line(&mut self, line: &[u8]) -> Result<()> {
        self.digest = fold(self.digest, line);
        self.put(&[line, b"\n"])
    }

    fn put(&mut self, parts: &[&[u8]]) -> Result<()> {
        let written = parts.iter().try_for_each(|part| self.out.write_all(part));
        written.map_err(unwritten)
    }
}

fn unwritten(cause: io::Error) -> StoreError {
    StoreError::Export(format!("cannot be written: {cause}"))
}
