//! Plans: what a task asks for, before anyone has approved it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Grant;
use crate::text::quoted;

/// A task with its grants resolved. It authorizes nothing until it is signed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub intent: String,
    pub ttl: Lifetime,
    /// The bundles that it uses. Once it is proposed, their grants are among `grants`.
    #[serde(default, rename = "use", skip_serializing_if = "Vec::is_empty")]
    pub bundles: Vec<String>,
    pub grants: Vec<Grant>,
}

/// How often a workflow may start, over a sliding window.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rate {
    pub runs: std::num::NonZeroU32,
    pub per: Lifetime,
}

/// A length of time, written like `90s`, `15m`, `1h30m` or `7d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lifetime {
    seconds: u32,
}

const UNITS: [(char, u32); 4] = [('d', 86_400), ('h', 3_600), ('m', 60), ('s', 1)];

impl Lifetime {
    pub const fn minutes(count: u16) -> Lifetime {
        Lifetime {
            seconds: count as u32 * 60,
        }
    }

    pub fn millis(self) -> u64 {
        u64::from(self.seconds) * 1000
    }
}

impl From<Lifetime> for std::time::Duration {
    fn from(lifetime: Lifetime) -> Self {
        Self::from_millis(lifetime.millis())
    }
}

impl FromStr for Lifetime {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let add = |total: u32, term: &str| {
            let (count, size) = UNITS
                .iter()
                .find_map(|(unit, size)| Some((term.strip_suffix(*unit)?, *size)))?;
            total.checked_add(count.trim().parse::<u32>().ok()?.checked_mul(size)?)
        };
        let seconds = text.split_inclusive(char::is_alphabetic).try_fold(0, add);
        let wrong = || {
            format!(
                "{} is not a length of time such as 90s, 15m, 8h or 7d",
                quoted(text)
            )
        };
        Ok(Lifetime {
            seconds: seconds.filter(|seconds| *seconds > 0).ok_or_else(wrong)?,
        })
    }
}

impl fmt::Display for Lifetime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut left = self.seconds;
        for (unit, size) in UNITS {
            if left >= size {
                write!(f, "{}{unit}", left / size)?;
                left %= size;
            }
        }
        Ok(())
    }
}

crate::serde_as_text!(Lifetime);
