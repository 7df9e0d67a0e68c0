//! Resources as keys of a sorted table.

use super::{PART, Resource};

/// Where a label is kept: on one resource, or on all at and below a prefix.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub key: String,
    pub is_tree: bool,
}

impl Resource {
    /// The smallest place that holds all of this resource or pattern.
    pub fn place(&self) -> Place {
        Place {
            key: self.fixed_prefix().to_owned(),
            is_tree: !self.is_literal(),
        }
    }
}

impl Place {
    /// The keys of the trees that hold this place, widest first. Its own key is the last.
    pub fn enclosing(&self) -> impl Iterator<Item = &str> {
        let breaks = self.key.match_indices(['/', PART]);
        breaks
            .filter_map(|(end, _)| self.key.get(..end))
            .chain([&*self.key])
    }

    /// The half-open ranges of the keys below this place.
    pub fn below(&self) -> impl Iterator<Item = (String, String)> {
        let ranges = [(PART, '\u{2}'), ('/', '0')]
            .into_iter()
            .filter(|_| self.is_tree);
        ranges.map(|(from, to)| (format!("{}{from}", self.key), format!("{}{to}", self.key)))
    }

    /// The resource, or the pattern of all that the tree holds.
    pub fn resource(&self) -> Resource {
        if !self.is_tree {
            return Resource {
                key: self.key.as_str().into(),
            };
        }
        let wanted = match self.key.split(PART).next() {
            Some("http" | "https") => 3,
            Some("mail") => 2,
            _ => 1,
        };
        let present = self.key.matches(PART).count();
        // Only a path or a host name goes on with more segments.
        let goes_on = present > 0 && (present != 2 || wanted == 1);
        let mut key = format!("{}{}", self.key, if goes_on { "/\0\0" } else { "" });
        for part in present + 1..=wanted {
            key.extend([PART, '\0']);
            key.extend((part != 2).then_some('\0'));
        }
        Resource { key: key.into() }
    }
}
