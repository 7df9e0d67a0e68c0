//! Grants, as written and as held.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::text::{quoted, suggestion};
use crate::{Amount, Bound, Resource, Selector, Verb};

/// One verb on some resources, which share its limits. `R` is `Template` until it is resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct Grant<R = Resource> {
    pub verb: Verb,
    pub resources: Vec<R>,
    pub limits: Limits,
    /// The words of the intent that it came from. Shown at the review, never decided on.
    pub from: Option<String>,
}

/// What a grant asks of each call, beyond its verb and resource.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limits {
    pub bounds: BTreeMap<Selector, Bound>,
    pub max_calls: Option<u64>,
    pub budget: BTreeMap<Selector, Amount>,
    /// Each use needs an action approval.
    pub confirm: bool,
    /// Text that it sends may link to any host.
    pub links: bool,
    /// What it sends may hold secrets in well-known formats.
    pub secrets: bool,
    /// Its hosts may be at loopback, private and link-local addresses.
    pub private: bool,
    /// A confined agent may read its confidential files itself, and so starts with their classes.
    pub direct: bool,
    /// It covers only what this run's own calls created.
    pub own: bool,
}

impl Limits {
    /// Whether some call that the grant matches could still be refused by it.
    pub fn restricts(&self) -> bool {
        !self.bounds.is_empty()
            || self.max_calls.is_some()
            || !self.budget.is_empty()
            || self.confirm
            || self.own
    }

    /// Each limit as a short phrase.
    pub fn phrases(&self) -> Vec<String> {
        let calls = self.max_calls.map(|most| match most {
            1 => "once".to_owned(),
            _ => format!("at most {most} calls"),
        });
        let bounds = self
            .bounds
            .iter()
            .map(|(argument, bound)| format!("{argument} is {bound}"));
        let budget = self
            .budget
            .iter()
            .map(|(name, most)| format!("{name} totals at most {most}"));
        let links = self.links.then(|| "text may link anywhere".to_owned());
        let private = self
            .private
            .then(|| "may reach private addresses".to_owned());
        calls
            .into_iter()
            .chain(self.own.then(|| "only what this run created".to_owned()))
            .chain(bounds)
            .chain(budget)
            .chain(links)
            .chain(self.secrets.then(|| "may send secrets".to_owned()))
            .chain(private)
            .chain(
                self.direct
                    .then(|| "confidential files included".to_owned()),
            )
            .collect()
    }
}

impl<R> Grant<R> {
    pub fn new(verb: Verb, resources: impl IntoIterator<Item = R>) -> Self {
        let resources = resources.into_iter().collect();
        Grant {
            verb,
            resources,
            limits: Limits::default(),
            from: None,
        }
    }

    /// The same verb and limits on other resources.
    pub fn on<T>(&self, resources: Vec<T>) -> Grant<T> {
        let (verb, limits, from) = (self.verb.clone(), self.limits.clone(), self.from.clone());
        Grant {
            verb,
            resources,
            limits,
            from,
        }
    }
}

/// The verb and resources, without the limits.
impl<R: fmt::Display> fmt::Display for Grant<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let resources: Vec<String> = self.resources.iter().map(R::to_string).collect();
        write!(f, "{} {}", self.verb, resources.join(", "))
    }
}

impl<R: Serialize> Serialize for Grant<R> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Limits {
            bounds,
            max_calls,
            budget,
            confirm,
            links,
            secrets,
            private,
            direct,
            own,
        } = &self.limits;
        let mut map = serializer.serialize_map(None)?;
        match self.resources.as_slice() {
            [only] => map.serialize_entry(&self.verb, only)?,
            several => map.serialize_entry(&self.verb, several)?,
        }
        if !bounds.is_empty() {
            map.serialize_entry("where", bounds)?;
        }
        if let Some(most) = max_calls {
            map.serialize_entry("max_calls", most)?;
        }
        if !budget.is_empty() {
            map.serialize_entry("budget", budget)?;
        }
        for (flag, _) in [
            ("confirm", confirm),
            ("links", links),
            ("secrets", secrets),
            ("private", private),
            ("direct", direct),
            ("own", own),
        ]
        .iter()
        .filter(|(_, on)| **on)
        {
            map.serialize_entry(flag, &true)?;
        }
        if let Some(words) = &self.from {
            map.serialize_entry("from", words)?;
        }
        map.end()
    }
}

const KEYS: [&str; 10] = [
    "where",
    "max_calls",
    "budget",
    "confirm",
    "links",
    "secrets",
    "private",
    "direct",
    "own",
    "from",
];

impl<'de, R: Deserialize<'de>> Deserialize<'de> for Grant<R> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(GrantVisitor(PhantomData))
    }
}

struct GrantVisitor<R>(PhantomData<R>);

impl<'de, R: Deserialize<'de>> Visitor<'de> for GrantVisitor<R> {
    type Value = Grant<R>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a grant such as `read: file:./reports/**`")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Grant<R>, M::Error> {
        let (mut limits, mut from, mut rule) = (Limits::default(), None, None);
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "where" => limits.bounds = filled(&key, map.next_value()?)?,
                "max_calls" => limits.max_calls = Some(map.next_value()?),
                "budget" => limits.budget = filled(&key, map.next_value()?)?,
                "confirm" => limits.confirm = map.next_value()?,
                "links" => limits.links = map.next_value()?,
                "secrets" => limits.secrets = map.next_value()?,
                "own" => limits.own = map.next_value()?,
                "direct" => limits.direct = map.next_value()?,
                "private" => limits.private = map.next_value()?,
                "from" => from = Some(map.next_value()?),
                _ if rule.is_some() => return Err(second_verb(&key, KEYS)),
                verb => {
                    let verb = verb.parse().map_err(de::Error::custom)?;
                    rule = Some((verb, map.next_value::<OneOrMany<R>>()?.0));
                }
            }
        }
        if limits
            .bounds
            .values()
            .any(|bound| *bound == Bound::default())
        {
            return Err(de::Error::custom(
                "each argument under `where` needs a condition",
            ));
        }
        let missing = || de::Error::custom("a grant needs a verb, as in `read: file:./reports/**`");
        let (verb, resources) = rule.ok_or_else(missing)?;
        Ok(Grant {
            verb,
            resources,
            limits,
            from,
        })
    }
}

fn filled<V, E: de::Error>(
    key: &str,
    map: BTreeMap<Selector, V>,
) -> Result<BTreeMap<Selector, V>, E> {
    match map.is_empty() {
        true => Err(E::custom(format_args!(
            "`{key}` is empty; fill it in or remove it"
        ))),
        false => Ok(map),
    }
}

/// The error for a key that follows the verb and is not one of `known`.
pub(crate) fn second_verb<E: de::Error, const N: usize>(key: &str, known: [&str; N]) -> E {
    let advice = match key.parse() {
        Ok(Verb::Other(_)) | Err(_) => suggestion(key, known),
        Ok(_) => "each verb starts its own list item with `- `".to_owned(),
    };
    E::custom(format_args!("unknown key {}; {advice}", quoted(key)))
}

struct OneOrMany<R>(Vec<R>);

impl<'de, R: Deserialize<'de>> Deserialize<'de> for OneOrMany<R> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OneOrMany(Vec::new()))
    }
}

impl<'de, R: Deserialize<'de>> Visitor<'de> for OneOrMany<R> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a resource such as file:./reports/** (no space after the colon), or a list")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        Ok(OneOrMany(vec![R::deserialize(text.into_deserializer())?]))
    }

    fn visit_seq<S: SeqAccess<'de>>(mut self, mut items: S) -> Result<Self, S::Error> {
        while let Some(item) = items.next_element()? {
            self.0.push(item);
        }
        Ok(self)
    }
}
