//! A call's arguments as a list of values, each whole and with its digits as they were written.

use bailiwick_authority::Action;
use bailiwick_core::json::Json;

/// Under a longer name the rest is shown as JSON, since every value there would repeat the name.
const LONGEST_PATH: usize = 120;

pub(super) struct Argument {
    pub(super) path: String,
    pub(super) value: String,
    pub(super) is_text: bool,
    /// It gives a resource that the task never named.
    pub(super) unnamed: bool,
}

pub(super) fn of(action: &Action) -> Vec<Argument> {
    let mut arguments = Vec::new();
    match Json::lenient(&action.arguments) {
        Ok(json) => flatten(String::new(), json, &mut arguments),
        Err(_) => arguments.push(Argument {
            path: String::new(),
            value: action.arguments.clone(),
            is_text: true,
            unnamed: false,
        }),
    }
    let unnamed = action.effects.iter().filter(|effect| effect.unnamed);
    let unnamed: Vec<&str> = unnamed.map(|effect| effect.resource.as_str()).collect();
    for argument in &mut arguments {
        let gives = |resource: &&str| {
            resource
                .strip_suffix(&argument.value)
                .is_some_and(|kind| kind.is_empty() || kind.ends_with([':', '/']))
        };
        argument.unnamed = !argument.value.is_empty() && unnamed.iter().any(gives);
    }
    arguments
}

fn flatten(path: String, json: Json<'_>, out: &mut Vec<Argument>) {
    let before = out.len();
    if path.len() <= LONGEST_PATH {
        for (key, value) in json.as_object().unwrap_or_default().iter() {
            flatten(member(&path, key), value, out);
        }
        for (index, value) in json.as_array().into_iter().flatten().enumerate() {
            flatten(format!("{path}[{index}]"), value, out);
        }
    }
    if out.len() == before {
        let text = json.as_str();
        out.push(Argument {
            path,
            is_text: text.is_some(),
            value: text.as_deref().unwrap_or(json.text()).to_owned(),
            unnamed: false,
        });
    }
}

/// An odd key is quoted, so that `"a.b"` cannot pass for `b` inside `a`.
fn member(path: &str, key: &str) -> String {
    let is_plain = !key.is_empty()
        && key
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    let dot = if path.is_empty() { "" } else { "." };
    match is_plain {
        true => format!("{path}{dot}{key}"),
        false => format!("{path}{dot}{}", serde_json::Value::from(key)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_is_listed_as_it_was_written() {
        let json = r#"{"a":{"b":[1.10,"x"]},"a.b":12345678901234567890123,"none":[]}"#;
        let mut found = Vec::new();
        flatten(String::new(), Json::lenient(json).unwrap(), &mut found);
        let found: Vec<_> = found
            .iter()
            .map(|it| format!("{} {}", it.path, it.value))
            .collect();
        assert_eq!(
            found,
            [
                "a.b[0] 1.10",
                "a.b[1] x",
                "\"a.b\" 12345678901234567890123",
                "none []"
            ]
        );
    }
}
