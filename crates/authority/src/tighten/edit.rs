//! Changing one resource in a workflow's text, and nothing else.
//!
//! The parser keeps no positions. So each place where the resource is written is tried, and an edit
//! counts only if the result parses to exactly the grants that were meant.

use bailiwick_core::Template;
use bailiwick_planner::WrittenPlan;

use super::Version;
use crate::Source;

pub(super) fn replaced(
    version: &Version,
    (g, r): (usize, usize),
    with: &[Template],
) -> Option<Version> {
    let mut meant = version.plan.grants().to_vec();
    let resources = &mut meant.get_mut(g)?.resources;
    let written = resources.get(r)?.to_string();
    resources.splice(r..=r, with.iter().cloned());
    let is_emptied = resources.is_empty();
    if is_emptied {
        meant.remove(g);
    }
    let text = &version.text;
    let spellings = [
        serde_json::to_string(&written).ok()?,
        format!("'{written}'"),
        written,
    ];
    let places = spellings
        .iter()
        .flat_map(|it| text.match_indices(it.as_str()));
    let edits = places
        .filter_map(|(start, found)| Some((text.get(..start)?, text.get(start + found.len()..)?)));
    let mut texts = edits.flat_map(|(before, after)| match with {
        [] if is_emptied => without_grant(text, before.matches('\n').count()),
        [] => without_item(before, after).into_iter().collect(),
        _ => vec![with_items(before, after, with)],
    });
    texts.find_map(|text| {
        let plan: WrittenPlan = Source::new("", &text).parse().ok()?;
        (plan.grants() == meant).then_some(Version { text, plan })
    })
}

fn with_items(before: &str, after: &str, with: &[Template]) -> String {
    let line = before.rsplit('\n').next().unwrap_or_default();
    let is_in_flow = before.trim_end().ends_with(['[', ',']);
    let is_block_item = line.trim() == "-";
    let needs_list = with.len() > 1 && !is_in_flow && !is_block_item;
    let is_bracketed = is_in_flow || needs_list || line.contains('{');
    let scalar = |template: &Template| {
        let text = template.to_string();
        let is_plain = |c: char| {
            c.is_alphanumeric() || ":/.*@_-~".contains(c) || (!is_bracketed && "{}".contains(c))
        };
        match text.chars().all(is_plain) && !text.ends_with(':') {
            true => text,
            false => serde_json::Value::from(text).to_string(),
        }
    };
    let separator = if is_block_item {
        format!("\n{line}")
    } else {
        ", ".to_owned()
    };
    let items = with.iter().map(scalar).collect::<Vec<_>>().join(&separator);
    match needs_list {
        true => format!("{before}[{items}]{after}"),
        false => format!("{before}{items}{after}"),
    }
}

fn without_item(before: &str, after: &str) -> Option<String> {
    if let Some(after) = after.trim_start().strip_prefix(',') {
        return Some(format!("{before}{}", after.trim_start_matches(' ')));
    }
    if let Some(before) = before.trim_end().strip_suffix(',') {
        return Some(format!("{before}{after}"));
    }
    let (above, _) = before.rsplit_once('\n')?;
    Some(format!(
        "{above}\n{}",
        after.split_once('\n').unwrap_or_default().1
    ))
}

/// The text without each list item that begins at or just above a line. Comment lines stay.
fn without_grant(text: &str, line: usize) -> Vec<String> {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_content = |line: &str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let above = lines.iter().enumerate().take(line + 1).rev();
    let starts = above.filter(|(_, line)| line.trim_start().starts_with('-'));
    let without = |(start, first): (usize, &&str)| {
        let below = lines.iter().skip(start + 1);
        let length = below
            .take_while(|it| !is_content(it) || indent(it) > indent(first))
            .count();
        let stays = |(number, line): &(usize, &&str)| {
            !(start..=start + length).contains(number) || !is_content(line)
        };
        lines
            .iter()
            .enumerate()
            .filter(stays)
            .map(|(_, line)| *line)
            .collect()
    };
    // The resource may be an item of a list within the grant.
    starts.take(2).map(without).collect()
}
