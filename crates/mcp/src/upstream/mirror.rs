//! The headers in which a modern HTTP request repeats parts of its body.

use bailiwick_core::json::{Json, MAX_DEPTH, Object};
use http::{HeaderMap, HeaderName};

use super::Tools;
use super::peer::member;
use crate::headers;
use crate::wire::Request;

const MARK: &str = "x-mcp-header";
const MAX_MIRRORS: usize = 64;
/// Keywords whose value is a schema or an array of schemas.
const HOLDS_SCHEMAS: &str = "additionalItems additionalProperties allOf anyOf contains else if \
    items not oneOf prefixItems propertyNames then unevaluatedItems unevaluatedProperties";
/// Keywords whose value maps names to schemas.
const NAMES_SCHEMAS: &str = "$defs definitions dependentSchemas patternProperties properties";

/// An argument that a tool's schema asks to have repeated in a header.
#[derive(Debug)]
pub(super) struct Mirror {
    header: HeaderName,
    path: Vec<String>,
}

/// Adds `Mcp-Method`, `Mcp-Name` and each `Mcp-Param-*` that the request calls for.
pub(super) fn add_headers(request: &Request<'_>, tools: Option<&Tools>, to: &mut HeaderMap) {
    to.insert(headers::METHOD, headers::encode(request.method));
    let name = headers::named_by(request.method).and_then(|key| request.params.get(key));
    let Some(name) = name.and_then(Json::as_str) else {
        return;
    };
    to.insert(headers::NAME, headers::encode(&name));
    let tool = tools.and_then(|tools| tools.get(&name));
    let Some(tool) = tool.filter(|tool| !tool.mirrors.is_empty()) else {
        return;
    };
    let arguments = member(&request.params, "arguments");
    for mirror in &tool.mirrors {
        if let Some(value) = mirror.find(&arguments).and_then(Json::as_scalar) {
            to.insert(&mirror.header, headers::encode(&value));
        }
    }
}

impl Mirror {
    fn find<'a>(&self, arguments: &Object<'a>) -> Option<Json<'a>> {
        let (first, rest) = self.path.split_first()?;
        let descend = |value: Json<'a>, key: &String| value.as_object()?.get(key);
        rest.iter().try_fold(arguments.get(first)?, descend)
    }
}

/// The arguments that an input schema marks, or `None` if any mark is invalid.
pub(super) fn marked(schema: &Object<'_>) -> Option<Vec<Mirror>> {
    let mut found = Vec::new();
    collect(schema, Some(&[]), 0, &mut found)?;
    Some(found)
}

/// `path` is `None` once the way here has left the chain of `properties`.
fn collect(
    schema: &Object<'_>,
    path: Option<&[String]>,
    depth: usize,
    found: &mut Vec<Mirror>,
) -> Option<()> {
    if let Some(mark) = schema.get(MARK) {
        let path = path.filter(|path| !path.is_empty())?.to_vec();
        let suffix = mark.as_str().filter(|suffix| !suffix.is_empty())?;
        let header = HeaderName::try_from([headers::PARAM_PREFIX, &suffix].concat()).ok()?;
        let repeated = found.iter().any(|mirror| mirror.header == header);
        if repeated || found.len() == MAX_MIRRORS || !is_primitive(schema.get("type")?) {
            return None;
        }
        found.push(Mirror { header, path });
    }
    let mut visit = |inner: Json<'_>, path: Option<&[String]>| match inner.as_object() {
        Some(_) if depth == MAX_DEPTH => None,
        Some(inner) => collect(&inner, path, depth + 1, found),
        None => Some(()),
    };
    for (keyword, value) in schema.iter().filter(|(_, v)| v.text().contains(MARK)) {
        let is_in = |keywords: &str| keywords.split(' ').any(|known| known == keyword);
        if is_in(NAMES_SCHEMAS) {
            let path = path.filter(|_| keyword == "properties");
            for (name, inner) in value.as_object().unwrap_or_default().iter() {
                let path = path.map(|path| [path, &[name.to_owned()]].concat());
                visit(inner, path.as_deref())?;
            }
        } else if is_in(HOLDS_SCHEMAS) {
            for inner in value.as_array().unwrap_or_else(|| vec![value]) {
                visit(inner, None)?;
            }
        }
    }
    Some(())
}

/// The specification leaves out `number`, but its conformance suite and SDKs allow it.
fn is_primitive(declared: Json<'_>) -> bool {
    let types = declared.as_array().unwrap_or_else(|| vec![declared]);
    types.into_iter().all(|name| {
        let name = name.as_str().unwrap_or_default();
        matches!(&*name, "string" | "integer" | "number" | "boolean" | "null")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_primitives_reached_through_properties_may_be_marked() {
        let good = r#"{"type":"string","x-mcp-header":"A"}"#;
        for (properties, expected) in [
            (r#"{"a":GOOD}"#, Some(1)),
            (r#"{"o":{"properties":{"a":GOOD}}}"#, Some(1)),
            (r#"{"x-mcp-header":{"default":GOOD}}"#, Some(0)),
            (r#"{"a":GOOD,"b":GOOD}"#, None),
            (r#"{"a":{"items":GOOD}}"#, None),
            (r#"{"a":{"anyOf":[{"properties":{"b":GOOD}}]}}"#, None),
            (r#"{"a":{"type":"object","x-mcp-header":"A"}}"#, None),
            (r#"{"a":{"type":"string","x-mcp-header":"A B"}}"#, None),
        ] {
            let schema = format!(r#"{{"properties":{}}}"#, properties.replace("GOOD", good));
            let found = marked(&Object::lenient(&schema).unwrap());
            assert_eq!(found.map(|found| found.len()), expected, "{properties}");
        }
    }
}
