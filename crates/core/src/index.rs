//! Finding the patterns that contain a resource, in time that does not grow with their number.

use foldhash::HashMap;

use crate::Resource;

/// Patterns, each with a value, keyed by the part before their first wildcard.
#[derive(Debug)]
pub(crate) struct Index<T> {
    entries: Vec<(Resource, T)>,
    by_prefix: HashMap<Box<str>, Vec<usize>>,
    /// One bit per prefix length, modulo 128, which spares most of the hashing.
    lengths: u128,
}

fn length_bit(prefix: &str) -> u128 {
    1 << (prefix.len() % 128)
}

impl<T> FromIterator<(Resource, T)> for Index<T> {
    fn from_iter<I: IntoIterator<Item = (Resource, T)>>(entries: I) -> Self {
        let entries: Vec<_> = entries.into_iter().collect();
        let (mut by_prefix, mut lengths) = (HashMap::<Box<str>, Vec<usize>>::default(), 0);
        for (position, (pattern, _)) in entries.iter().enumerate() {
            lengths |= length_bit(pattern.fixed_prefix());
            by_prefix
                .entry(pattern.fixed_prefix().into())
                .or_default()
                .push(position);
        }
        Index {
            entries,
            by_prefix,
            lengths,
        }
    }
}

impl<T> Index<T> {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Resource, &T)> {
        self.entries.iter().map(|(pattern, value)| (pattern, value))
    }

    /// The entries whose value is `wanted` and whose pattern contains `resource`.
    pub(crate) fn containing(
        &self,
        resource: &Resource,
        wanted: impl Fn(&T) -> bool,
    ) -> impl Iterator<Item = (&Resource, &T)> {
        let prefixes = resource
            .prefixes()
            .filter(|prefix| self.lengths & length_bit(prefix) != 0);
        let positions = prefixes
            .filter_map(|prefix| self.by_prefix.get(prefix))
            .flatten();
        let entries = positions.filter_map(|position| self.entries.get(*position));
        entries
            .filter(move |(pattern, value)| wanted(value) && pattern.contains(resource))
            .map(|(pattern, value)| (pattern, value))
    }
}
