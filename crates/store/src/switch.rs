//! Names that an operator has switched off for every run.

use serde::Serialize;

/// Stands among the ids of changed runs when a name has been disabled or enabled.
pub const SWITCHES: &str = "(switches)";

/// A server, tool, host or credential that no run may use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Disabled {
    pub name: String,
    pub by: String,
    pub time: u64,
}

/// One use of `disable` or `enable`.
#[derive(Clone, Copy, Debug)]
pub struct Switch<'a> {
    pub name: &'a str,
    pub is_on: bool,
    pub by: &'a str,
    pub time: u64,
}

impl Switch<'_> {
    pub(crate) fn record(&self) -> crate::Record<'_> {
        let (name, by, time) = (self.name.into(), self.by.into(), self.time);
        let event = match self.is_on {
            true => crate::Event::Enabled { name, by },
            false => crate::Event::Disabled { name, by },
        };
        crate::Record { time, event }
    }
}
