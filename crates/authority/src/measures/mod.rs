//! The three measures: granted against used, denials and expansions.

mod debt;
mod flags;
mod history;
mod tally;

use std::num::NonZeroUsize;
use std::thread;

use bailiwick_store::Summary;

pub(crate) use self::debt::Census;
pub use self::debt::Debt;
pub use self::flags::Flag;
pub(crate) use self::history::start_of;
pub use self::history::{Cause, Example, Measures, Point, WorkflowMeasures};
pub(crate) use self::tally::Tally;
use crate::{Error, Home};

/// A shorter run is counted again sooner than its tally is stored, or shared between threads.
const LONG_RUN: u64 = 1000;
const MAX_THREADS: usize = 8;

impl Home {
    /// Counts a run's records up to `seq`, going on from `kept` if that holds a tally.
    pub(crate) fn tally(
        &self,
        run: &str,
        seq: u64,
        kept: Option<&Summary>,
        census: &Census,
    ) -> Result<Tally, Error> {
        let earlier = kept.filter(|kept| kept.seq <= seq).and_then(|kept| {
            let tally: Tally = serde_json::from_str(kept.tally.as_deref()?).ok()?;
            Some((kept.seq, tally))
        });
        let (after, mut tally) = earlier.unwrap_or_default();
        if after == seq {
            return Ok(tally);
        }
        let blank = Tally::blank(&self.manifests_of(run)?);
        let step = (seq - after).div_ceil(threads() as u64).max(LONG_RUN);
        let starts =
            std::iter::successors(Some(after), |from| Some(from + step).filter(|it| *it < seq));
        let parts = at_once(starts, |from| {
            let mut part = blank.clone();
            let range = (from, seq.min(from + step));
            self.store.each_gist(run, range, |gist| part.count(gist))?;
            Ok(part)
        })?;
        parts.into_iter().for_each(|part| tally.absorb(part));
        for grant in tally.grants.values_mut() {
            grant.debt = census.debt(grant);
        }
        Ok(tally)
    }

    /// A report is right without its summaries, so a failure here costs only time.
    pub(crate) fn keep(&self, summaries: &[Summary]) {
        if let Err(error) = self.store.keep_summaries(summaries) {
            log::debug!("summaries were not kept: {error}");
        }
    }
}

impl Tally {
    pub(crate) fn summary(&self, run: &str, seq: u64) -> Result<Summary, Error> {
        Ok(Summary {
            run: run.to_owned(),
            seq,
            brief: serde_json::to_string(&history::Brief::of(self))?,
            tally: (seq >= LONG_RUN)
                .then(|| serde_json::to_string(self))
                .transpose()?,
        })
    }
}

fn threads() -> usize {
    static COUNT: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| thread::available_parallelism().map_or(1, NonZeroUsize::get));
    MAX_THREADS.min(*COUNT)
}

/// Works on the first item here, and on each other in a thread of its own.
fn at_once<I: Send, T: Send>(
    mut items: impl Iterator<Item = I>,
    work: impl Fn(I) -> Result<T, Error> + Sync,
) -> Result<Vec<T>, Error> {
    let (first, work) = (items.next(), &work);
    thread::scope(|scope| {
        let others: Vec<_> = items.map(|item| scope.spawn(move || work(item))).collect();
        let joined = others.into_iter().map(|thread| {
            thread
                .join()
                .unwrap_or_else(|cause| std::panic::resume_unwind(cause))
        });
        first.map(work).into_iter().chain(joined).collect()
    })
}
