//! Editing the servers in a host's file while leaving the rest of its text alone.
//!
//! A parser's own message can quote the file, secrets included, so none is passed on.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;
use toml_edit::{Array, DocumentMut, Item, Table, TableLike};

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(super) struct Document {
    tree: Tree,
    has_mark: bool,
    has_crlf: bool,
}

enum Tree {
    Json(CstRootNode),
    Toml(DocumentMut),
}

impl Document {
    pub(super) fn parse(path: &Path, whole: &str) -> Result<Document> {
        let text = whole.trim_start_matches(BYTE_ORDER_MARK);
        let invalid = |format| anyhow!("{} is not valid {format}", path.display());
        let tree = match path.extension().is_some_and(|ending| ending == "toml") {
            true => Tree::Toml(text.parse().map_err(|_| invalid("TOML"))?),
            false => Tree::Json(
                CstRootNode::parse(text, &Default::default()).map_err(|_| invalid("JSON"))?,
            ),
        };
        Ok(Document {
            tree,
            has_mark: text.len() < whole.len(),
            has_crlf: text.contains("\r\n"),
        })
    }

    pub(super) fn text(&self) -> String {
        let text = match &self.tree {
            Tree::Json(root) => root.to_string(),
            Tree::Toml(root) if self.has_crlf => {
                root.to_string().replace("\r\n", "\n").replace('\n', "\r\n")
            }
            Tree::Toml(root) => root.to_string(),
        };
        format!("{}{text}", if self.has_mark { BYTE_ORDER_MARK } else { "" })
    }

    /// What lies under these keys, or null.
    pub(super) fn get(&self, keys: &[String]) -> Value {
        let whole = match &self.tree {
            Tree::Json(root) => {
                jsonc_parser::parse_to_serde_value(&root.to_string(), &Default::default()).ok()
            }
            Tree::Toml(root) => toml::from_str(&root.to_string()).ok(),
        };
        let whole: Value = whole.unwrap_or_default();
        let found = keys.iter().try_fold(&whole, |value, key| value.get(key));
        found.cloned().unwrap_or_default()
    }

    pub(super) fn remove(&mut self, table: &[String], name: &str) -> Result<()> {
        match &mut self.tree {
            Tree::Json(root) => {
                if let Some(entry) = object(root, table)?.get(name) {
                    entry.remove();
                }
            }
            Tree::Toml(root) => drop(section(root, table)?.remove(name)),
        }
        Ok(())
    }

    pub(super) fn add(&mut self, table: &[String], name: &str, entry: &Value) -> Result<()> {
        match &mut self.tree {
            Tree::Json(root) => drop(object(root, table)?.append(name, to_json(entry))),
            Tree::Toml(root) => {
                let item = match to_toml(entry) {
                    toml_edit::Value::InlineTable(members) => Item::Table(members.into_table()),
                    other => Item::Value(other),
                };
                section(root, table)?.insert(name, item);
            }
        }
        Ok(())
    }
}

fn object(root: &CstRootNode, keys: &[String]) -> Result<CstObject> {
    let top = root.object_value_or_create();
    let found = top.and_then(|top| {
        keys.iter()
            .try_fold(top, |object, key| object.object_value_or_create(key))
    });
    found.with_context(|| format!("`{}` is not an object", keys.join(".")))
}

fn section<'d>(root: &'d mut DocumentMut, keys: &[String]) -> Result<&'d mut dyn TableLike> {
    let mut table: &mut dyn TableLike = root.as_table_mut();
    for key in keys {
        let mut headless = Table::new();
        headless.set_implicit(true);
        let inner = table.entry(key).or_insert(Item::Table(headless));
        let inner = inner.as_table_like_mut();
        table = inner.with_context(|| format!("`{key}` is not a table"))?;
    }
    Ok(table)
}

fn to_json(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_json).collect()),
        Value::Object(members) => {
            let member = |(key, value): (&String, _)| (key.clone(), to_json(value));
            CstInputValue::Object(members.iter().map(member).collect())
        }
    }
}

fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        // What was read from TOML holds no null.
        Value::Null => Array::new().into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => whole.into(),
            None => number.as_f64().unwrap_or_default().into(),
        },
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(to_toml).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, value)| (key, to_toml(value)))
            .collect(),
    }
}
