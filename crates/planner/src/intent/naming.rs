//! Whether a resource appears in the user's own words, whatever is to be done with it.

use bailiwick_core::{Context, Resource};

use super::catalog::Catalog;
use super::language::Language;
use super::paths::{Path, ancestors};
use super::tokens::{self, Shape, Token};
use super::values::Value;

/// Whether `intent` names `resource`, or the folder, host or id that its pattern is rooted at.
pub fn names(intent: &str, resource: &Resource, context: &Context<'_>) -> bool {
    let Ok(language) = Language::of(intent) else {
        return false;
    };
    let catalog = Catalog::new(&[], *context, language);
    let mut tokens = tokens::split(intent, language);
    tokens.retain(|token| matches!(token.shape, Shape::Word | Shape::Quotation));
    if !resource.is_url() && !matches!(resource.kind(), "file" | "mail") {
        return names_id(&tokens, resource, context);
    }
    let values: Vec<Value> = tokens
        .iter()
        .filter_map(|t| Value::of(t, &catalog))
        .collect();
    let paths = || values.iter().filter_map(Value::path);
    // "notes.md in ./out" and "move ./notes.md to ./out" both name ./out/notes.md.
    let placed = paths()
        .filter(|folder| !folder.has_extension())
        .flat_map(|folder| paths().map(|path| Value::Path(Path::placed_in(path, folder, context))));
    let mut named = (values.iter().cloned().chain(placed))
        .filter_map(|value| value.resources(|_| true, &catalog).ok())
        .flatten();
    named.any(|named| is_rooted_at(resource, &named))
}

fn is_rooted_at(resource: &Resource, named: &Resource) -> bool {
    if let Some((root, path)) = resource.root_path().zip(named.root_path()) {
        // A path spells out each folder on the way to it, but not what else those hold.
        return root == path || (resource.is_literal() && ancestors(&path).any(|up| up == root));
    }
    let is_on_named_host = resource.host().is_some() && resource.host() == named.host();
    resource == named || (is_on_named_host && !resource.is_literal())
}

fn names_id(tokens: &[Token<'_>], resource: &Resource, context: &Context<'_>) -> bool {
    let written = resource.to_string();
    let (kind, id) = written.split_once(':').unwrap_or_default();
    let fixed: Vec<&str> = id
        .split('/')
        .take_while(|part| !part.contains('*'))
        .collect();
    // A profile may put a server's own segments before the id that people use.
    let tails = (0..fixed.len()).filter_map(|start| Some(fixed.get(start..)?.join("/")));
    let spellings: Vec<String> = tails.collect();
    let template = format!("{kind}:{{id}}");
    let canonical = |id: &str| super::values::literal(&template, id, context).ok();
    tokens.iter().any(|token| {
        let text = token
            .text
            .strip_prefix(&format!("{kind}:"))
            .unwrap_or(token.text);
        let said = canonical(text.trim_start_matches('#'));
        said.is_some() && spellings.iter().any(|id| canonical(id) == said)
    })
}
