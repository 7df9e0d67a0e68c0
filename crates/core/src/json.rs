//! JSON that every parser reads alike, kept as the text that arrived.
//!
//! Values are never rebuilt, so numbers keep their digits and unknown fields survive.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// The deepest nesting that [`Json::strict`] accepts.
pub const MAX_DEPTH: usize = 64;

/// Why a text is not acceptable JSON.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct JsonError(#[from] serde_json::Error);

/// The text of one well-formed JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Json<'a>(&'a str);

impl<'a> Json<'a> {
    /// An object with no members.
    pub const EMPTY: Json<'static> = Json("{}");

    /// Accepts text from an agent: no deep nesting, and no keys that repeat in any letter case.
    pub fn strict(text: &'a str) -> Result<Self, JsonError> {
        let mut parser = serde_json::Deserializer::from_str(text);
        Unambiguous { depth: 0 }.deserialize(&mut parser)?;
        parser.end()?;
        Ok(Json(text.trim_ascii()))
    }

    /// Accepts any well-formed text. For what is relayed and not decided on.
    pub fn lenient(text: &'a str) -> Result<Self, JsonError> {
        Ok(serde_json::from_str(text)?)
    }

    /// The value as it was written.
    pub fn text(self) -> &'a str {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    pub fn as_object(self) -> Option<Object<'a>> {
        self.read_if('{')
    }

    pub fn as_array(self) -> Option<Vec<Json<'a>>> {
        self.read_if('[')
    }

    pub fn as_str(self) -> Option<Cow<'a, str>> {
        self.read_if('"').map(|Text(text)| text)
    }

    /// The digits of a number, as written.
    pub fn as_number(self) -> Option<&'a str> {
        let numeric = self.0.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        numeric.then_some(self.0)
    }

    /// A string's content, or a number or boolean as written.
    pub fn as_scalar(self) -> Option<Cow<'a, str>> {
        match self.0.as_bytes().first()? {
            b'"' => self.as_str(),
            b'{' | b'[' | b'n' => None,
            _ => Some(Cow::Borrowed(self.0)),
        }
    }

    /// One text for all spellings of a value: keys sorted, no spacing, numbers as written.
    pub fn canonical(self) -> String {
        let mut out = Vec::with_capacity(self.0.len());
        write_canonical(self, 0, &mut out);
        String::from_utf8_lossy(&out).into_owned()
    }

    /// Shows `visit` every string value at any depth.
    pub fn each_string(self, visit: &mut dyn FnMut(&str)) {
        if let Some(text) = self.as_str() {
            visit(&text);
        } else if let Some(object) = self.as_object() {
            object
                .iter()
                .for_each(|(_, value)| value.each_string(visit));
        } else {
            let items = self.as_array().unwrap_or_default();
            items.into_iter().for_each(|item| item.each_string(visit));
        }
    }

    fn read_if<T: Deserialize<'a>>(self, opening: char) -> Option<T> {
        let text = self.0.starts_with(opening).then_some(self.0)?;
        serde_json::from_str(text).ok()
    }
}

impl<'a> From<&'a RawValue> for Json<'a> {
    fn from(raw: &'a RawValue) -> Self {
        Json(raw.get())
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Json<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(Json::from)
    }
}

/// An object's members in their order, each value still as text.
#[derive(Clone, Debug, Default)]
pub struct Object<'a>(Vec<(Cow<'a, str>, Json<'a>)>);

impl<'a> Object<'a> {
    /// Splits any well-formed object in one pass. For what is relayed and not decided on.
    pub fn lenient(text: &'a str) -> Result<Self, JsonError> {
        Ok(serde_json::from_str(text)?)
    }

    pub fn get(&self, key: &str) -> Option<Json<'a>> {
        self.iter().find(|(name, _)| *name == key).map(|(_, v)| v)
    }

    pub fn remove(&mut self, key: &str) -> Option<Json<'a>> {
        let value = self.get(key)?;
        self.retain(|name| name != key);
        Some(value)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str) -> bool) {
        self.0.retain(|(name, _)| keep(name));
    }

    /// Replaces a member's value in place, or adds the member at the end.
    pub fn set(&mut self, key: &'a str, value: Json<'a>) {
        match self.0.iter_mut().find(|(name, _)| name == key) {
            Some((_, held)) => *held = value,
            None => self.0.push((Cow::Borrowed(key), value)),
        }
    }

    /// Adds the members of `defaults` that are absent here and that `wanted` accepts.
    pub(crate) fn add_missing(&mut self, defaults: Self, wanted: impl Fn(&str, Json<'a>) -> bool) {
        for (name, value) in defaults.0 {
            if self.get(&name).is_none() && wanted(&name, value) {
                self.0.push((name, value));
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Json<'a>)> {
        self.0.iter().map(|(name, value)| (name.as_ref(), *value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Finds a key that is not one of `known`, but that a case-blind parser would take for one.
    pub fn lookalike(&self, known: &[&str]) -> Option<&str> {
        self.iter()
            .map(|(name, _)| name)
            .find(|name| !known.contains(name) && known.iter().any(|key| fold(key) == fold(name)))
    }

    /// Appends the object's text.
    pub fn write(&self, out: &mut Vec<u8>) {
        out.push(b'{');
        for (index, (name, value)) in self.iter().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            write_string(name, out);
            out.push(b':');
            out.extend_from_slice(value.0.as_bytes());
        }
        out.push(b'}');
    }
}

impl fmt::Display for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = Vec::new();
        self.write(&mut out);
        f.write_str(&String::from_utf8_lossy(&out))
    }
}

/// Servers that keep schemas in hash maps order them differently at each start.
fn write_canonical(value: Json<'_>, depth: usize, out: &mut Vec<u8>) {
    if depth == MAX_DEPTH {
        out.extend_from_slice(value.text().as_bytes());
    } else if let Some(object) = value.as_object() {
        let mut members: Vec<_> = object.iter().collect();
        members.sort_by_key(|(name, _)| *name);
        out.push(b'{');
        for (index, (name, value)) in members.into_iter().enumerate() {
            out.extend((index > 0).then_some(b','));
            write_string(name, out);
            out.push(b':');
            write_canonical(value, depth + 1, out);
        }
        out.push(b'}');
    } else if let Some(items) = value.as_array() {
        out.push(b'[');
        for (index, item) in items.into_iter().enumerate() {
            out.extend((index > 0).then_some(b','));
            write_canonical(item, depth + 1, out);
        }
        out.push(b']');
    } else if let Some(text) = value.as_str() {
        write_string(&text, out);
    } else {
        out.extend_from_slice(value.text().as_bytes());
    }
}

/// Appends `text` as a JSON string.
pub fn write_string(text: &str, out: &mut Vec<u8>) {
    // Writing a string to a vector cannot fail.
    let _ = serde_json::to_writer(out, text);
}

impl<'de: 'a, 'a> Deserialize<'de> for Object<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;
        impl<'de> Visitor<'de> for Members {
            type Value = Object<'de>;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }
            fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Object<'de>, M::Error> {
                let mut members = Vec::new();
                while let Some((Text(name), value)) = map.next_entry()? {
                    members.push((name, value));
                }
                Ok(Object(members))
            }
        }
        deserializer.deserialize_map(Members)
    }
}

#[derive(serde::Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// Upper case first, because Go's decoder also takes `ſ` for `s`.
fn fold(key: &str) -> Cow<'_, str> {
    if is_folded(key) {
        Cow::Borrowed(key)
    } else {
        Cow::Owned(key.to_uppercase().to_lowercase())
    }
}

fn is_folded(key: &str) -> bool {
    key.bytes().all(|b| b.is_ascii() && !b.is_ascii_uppercase())
}

#[derive(Clone, Copy)]
struct Unambiguous {
    depth: usize,
}

impl Unambiguous {
    fn deeper<E: de::Error>(self) -> Result<Self, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(format_args!(
                "nesting is deeper than {MAX_DEPTH} levels"
            )));
        }
        Ok(Unambiguous {
            depth: self.depth + 1,
        })
    }
}

impl<'de> DeserializeSeed<'de> for Unambiguous {
    type Value = ();
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Unambiguous {
    type Value = ();
    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }
    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }
    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }
    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }
    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }
    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }
    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        Ok(())
    }
    fn visit_seq<S: SeqAccess<'de>>(self, mut items: S) -> Result<(), S::Error> {
        let inner = self.deeper()?;
        while items.next_element_seed(inner)?.is_some() {}
        Ok(())
    }
    fn visit_map<M: MapAccess<'de>>(self, mut members: M) -> Result<(), M::Error> {
        let inner = self.deeper()?;
        let mut keys = Vec::new();
        while let Some(Text(key)) = members.next_key()? {
            keys.push(if key.is_ascii() {
                key
            } else {
                Cow::Owned(fold(&key).into_owned())
            });
            members.next_value_seed(inner)?;
        }
        let lower = |byte: u8| byte.to_ascii_lowercase();
        keys.sort_unstable_by(|a, b| {
            let by_letters = || a.bytes().map(lower).cmp(b.bytes().map(lower));
            a.len().cmp(&b.len()).then_with(by_letters)
        });
        match keys
            .array_windows()
            .find(|[a, b]| a.eq_ignore_ascii_case(b))
        {
            Some([key, _]) => Err(de::Error::custom(format_args!(
                "duplicate key {} (keys that differ only in case count as one)",
                crate::text::quoted(key)
            ))),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ambiguous_keys_are_refused_at_any_depth() {
        for text in [
            r#"{"a":1,"a":2}"#,
            r#"{"x":[{"path":1,"PATH":2}]}"#,
            r#"{"a":1,"\u0061":2}"#,
            r#"{"params":1,"paramſ":2}"#,
            "{\"k\":1,\"\u{212a}\":2}",
        ] {
            let error = Json::strict(text).unwrap_err().to_string();
            assert!(error.contains("duplicate key"), "{text}: {error}");
        }
        assert!(Json::strict(r#"{"a":{"a":1},"a.a":2}"#).is_ok());
    }

    #[test]
    fn nesting_is_limited() {
        let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
        assert!(Json::strict(&nested(MAX_DEPTH)).is_ok());
        assert!(Json::strict(&nested(MAX_DEPTH + 1)).is_err());
    }

    #[test]
    fn values_keep_their_text() {
        let text = r#"{"n":9007199254740993,"d":1.10,"o":{ "z":1, "a":"\u00e9" }}"#;
        let object = Json::strict(text).unwrap().as_object().unwrap();
        assert_eq!(object.to_string(), text);
        assert_eq!(object.lookalike(&["N"]), Some("n"));
    }
}
