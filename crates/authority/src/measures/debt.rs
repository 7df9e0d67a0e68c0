//! Granted against used, in resources: a wildcard counts for all that it covers.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::ops::AddAssign;
use std::sync::{Arc, Mutex, PoisonError};

use bailiwick_core::{Files, Resource, Step};
use serde::{Deserialize, Serialize};

use crate::{Disk, GrantUse};

/// A pattern whose folder holds more entries than this is open-ended.
const MAX_COUNTED: usize = 10_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Debt {
    pub granted: u64,
    pub used: u64,
    /// The wildcards that cover more than can be counted.
    pub open_ended: u64,
    /// The patterns that the agent reaches through the kernel. They are in no other figure.
    pub unobserved: u64,
}

type Members = Option<Arc<HashSet<Resource>>>;

/// The files that each pattern covers. Many runs share a pattern, so it is walked once.
#[derive(Default)]
pub(crate) struct Census(Mutex<HashMap<Resource, Members>>);

impl Debt {
    pub fn unused(&self) -> u64 {
        self.granted.saturating_sub(self.used)
    }
}

impl AddAssign for Debt {
    fn add_assign(&mut self, other: Debt) {
        self.granted += other.granted;
        self.used += other.used;
        self.open_ended += other.open_ended;
        self.unobserved += other.unobserved;
    }
}

impl fmt::Display for Debt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} used", self.used, self.granted)?;
        let others = [
            (self.open_ended, "open-ended"),
            (self.unobserved, "unobserved"),
        ];
        let mut present = others.iter().filter(|(count, _)| *count > 0);
        present.try_for_each(|(count, what)| write!(f, ", {count} {what}"))
    }
}

impl Census {
    pub(super) fn debt(&self, grant: &GrantUse) -> Debt {
        let mut debt = Debt {
            unobserved: grant.debt.unobserved,
            ..Debt::default()
        };
        let used: Vec<Resource> = match grant.observed.iter().all(Resource::is_literal) {
            true => Vec::new(),
            false => grant.used.iter().filter_map(|it| it.parse().ok()).collect(),
        };
        for pattern in &grant.observed {
            if pattern.is_literal() {
                debt.granted += 1;
                debt.used += u64::from(!grant.unused.contains(pattern));
                continue;
            }
            let is_under =
                |it: &&Resource| pattern.contains(it) || (!it.is_literal() && pattern.overlaps(it));
            let under: Vec<&Resource> = used.iter().filter(is_under).collect();
            // With `own` it covers only what the run made, which is no standing authority.
            let (used, unused) = match (!grant.own).then(|| self.members(pattern)).flatten() {
                Some(files) => split(&files, &under),
                None => {
                    debt.open_ended += u64::from(!grant.own);
                    (under.len(), 0)
                }
            };
            debt.used += used as u64;
            debt.granted += (used + unused) as u64;
        }
        debt
    }

    fn members(&self, pattern: &Resource) -> Members {
        let root = pattern.root_path()?;
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let members = known.entry(pattern.clone());
        members
            .or_insert_with(|| files_under(&root, pattern))
            .clone()
    }
}

/// How many resources were used, and how many of `files` were not. A search uses all it covers.
fn split(files: &HashSet<Resource>, used: &[&Resource]) -> (usize, usize) {
    let (literals, sets): (Vec<&Resource>, Vec<_>) = used.iter().partition(|it| it.is_literal());
    let mut touched: HashSet<&Resource> = literals.into_iter().collect();
    for set in sets {
        touched.extend(files.iter().filter(|file| set.contains(file)));
    }
    let present = touched.iter().filter(|it| files.contains(**it)).count();
    (touched.len(), files.len() - present)
}

fn files_under(root: &str, pattern: &Resource) -> Members {
    let (mut files, mut entries) = (HashSet::new(), 0);
    let mut visit = |relative: &str| {
        entries += 1;
        let path = format!("{root}/{relative}");
        let is_covered = |file: &Resource| pattern.contains(file) && !Disk.is_directory(&path);
        files.extend(Resource::path(&path).ok().filter(is_covered));
        if entries > MAX_COUNTED {
            Step::Stop
        } else {
            Step::Descend
        }
    };
    Disk.walk(root, &mut visit).ok()?;
    (entries <= MAX_COUNTED).then(|| Arc::new(files))
}
