//! Taking forbidden names out of a listing.

use bailiwick_core::{Filter, Hidden};
use bytes::Bytes;
use serde_json::Value;

/// The result without the hidden names, or `None` if it is not in the stated layout.
pub(super) fn without(hidden: &Hidden, result: Bytes) -> Option<Bytes> {
    let mut parsed: Value = serde_json::from_slice(&result).ok()?;
    // An error is prose, whatever the layout of a success.
    let layout = if parsed.get("isError") == Some(&Value::Bool(true)) {
        Filter::Lines
    } else {
        hidden.layout
    };
    let mut filter = TextFilter {
        hidden,
        layout,
        changed: false,
    };
    for block in parsed.get_mut("content")?.as_array_mut()? {
        filter.apply(block.get_mut("text")?)?;
    }
    if let Some(structured) = parsed.get_mut("structuredContent") {
        structured
            .as_object_mut()?
            .values_mut()
            .try_for_each(|text| filter.apply(text))?;
    }
    Some(if filter.changed {
        parsed.to_string().into()
    } else {
        result
    })
}

struct TextFilter<'h> {
    hidden: &'h Hidden,
    layout: Filter,
    changed: bool,
}

impl TextFilter<'_> {
    fn apply(&mut self, value: &mut Value) -> Option<()> {
        let text = value.as_str()?;
        let kept = match self.layout {
            Filter::Lines => {
                let kept: Vec<&str> = text
                    .split('\n')
                    .filter(|line| !self.reveals(line))
                    .collect();
                let kept = kept.join("\n");
                self.changed |= kept != text;
                kept
            }
            Filter::Tree => {
                let mut tree: Value = serde_json::from_str(text).ok()?;
                self.prune(&mut tree, "")?;
                serde_json::to_string_pretty(&tree).ok()?
            }
        };
        *value = kept.into();
        Some(())
    }

    /// A name written with escapes cannot be compared, so its line goes too.
    fn reveals(&self, line: &str) -> bool {
        line.contains('\\') || self.hidden.hides(line)
    }

    fn prune(&mut self, entries: &mut Value, folder: &str) -> Option<()> {
        let entries = entries.as_array_mut()?;
        for mut entry in std::mem::take(entries) {
            let path = format!("{folder}{}", entry.get("name")?.as_str()?);
            if self.hidden.hides(&path) {
                self.changed = true;
                continue;
            }
            if let Some(children) = entry.get_mut("children") {
                self.prune(children, &format!("{path}/"))?;
            }
            entries.push(entry);
        }
        Some(())
    }
}
