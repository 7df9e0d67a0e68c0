//! What the profiles offer, indexed by the words that people use for it.

use std::collections::{BTreeSet, HashMap};

use bailiwick_core::{Context, Server, Verb};

use super::language::{Action, Language};
pub(super) use super::offer::Offer;

/// Kinds whose values are known by their form, not by a word before them.
const SELF_EVIDENT: [&str; 3] = ["file", "mail", "url"];

pub(super) struct Catalog<'a> {
    pub(super) context: Context<'a>,
    pub(super) language: &'a Language,
    pub(super) offers: Vec<Offer<'a>>,
    kinds: HashMap<String, &'a str>,
    verbs: BTreeSet<String>,
}

impl<'a> Catalog<'a> {
    pub(super) fn new(
        servers: &[&'a Server],
        context: Context<'a>,
        language: &'a Language,
    ) -> Self {
        let mut catalog = Catalog {
            context,
            language,
            offers: Vec::new(),
            kinds: HashMap::new(),
            verbs: BTreeSet::new(),
        };
        for &server in servers {
            for (tool_name, tool) in &server.profile.tools {
                for rule in &tool.effects {
                    catalog.add(Offer {
                        server,
                        tool_name,
                        tool,
                        rule,
                    });
                }
            }
        }
        catalog
    }

    fn add(&mut self, offer: Offer<'a>) {
        let kind = offer.rule.resource.kind();
        if !SELF_EVIDENT.contains(&kind) && offer.arguments().next().is_some() {
            let declared = offer.server.profile.kinds.get(kind);
            for word in declared.iter().flat_map(|declared| &declared.words) {
                self.kinds.entry(word.to_lowercase()).or_insert(kind);
            }
            self.kinds.insert(spoken(kind), kind);
        }
        if offer.rule.resource.kind() != "file" {
            self.verbs.insert(offer.leading_word().to_owned());
        }
        self.verbs.insert(spoken(offer.rule.verb.as_str()));
        let words = offer.tool.words.iter();
        self.verbs.extend(words.map(|word| word.to_lowercase()));
        self.offers.push(offer);
    }

    pub(super) fn kind(&self, phrase: &str) -> Option<&'a str> {
        let glossed = || {
            // English says "case 12" only of a kind whose profile lists the word.
            let mut glosses = self.language.glosses(phrase).filter(|_| !phrase.is_ascii());
            glosses.find_map(|gloss| self.kinds.get(gloss))
        };
        self.kinds.get(phrase).or_else(glossed).copied()
    }

    pub(super) fn is_verb(&self, phrase: &str) -> bool {
        self.language.verbs.contains_key(phrase) || self.verbs.contains(phrase)
    }

    /// The effects on a resource of this kind that the caller picks.
    pub(super) fn on(&self, kind: &str) -> impl Iterator<Item = &Offer<'a>> {
        self.offers.iter().filter(move |offer| {
            offer.rule.resource.kind() == kind && offer.arguments().next().is_some()
        })
    }

    /// The changes and sends on `kind` that the profiles themselves call `word`.
    pub(super) fn called(&self, word: &str, kind: &str) -> BTreeSet<Verb> {
        let glosses = self.language.glosses(word).filter(|_| !word.is_ascii());
        let mut found = [word]
            .into_iter()
            .chain(glosses)
            .map(|word| self.called_exactly(word, kind));
        found.find(|verbs| !verbs.is_empty()).unwrap_or_default()
    }

    fn called_exactly(&self, word: &str, kind: &str) -> BTreeSet<Verb> {
        let by_verb = self.acting_on(kind, |offer| spoken(offer.rule.verb.as_str()) == word);
        if !by_verb.is_empty() {
            return by_verb;
        }
        let by_word = self.acting_on(kind, |offer| offer.has_word(word));
        if !by_word.is_empty() {
            return by_word;
        }
        unambiguous(self.acting_on(kind, |offer| offer.leading_word() == word))
    }

    /// The one change or send on `kind` that is a way to do `action`.
    pub(super) fn meaning(&self, action: Action, kind: &str) -> BTreeSet<Verb> {
        let means = |word: &str| self.language.verbs.get(word) == Some(&action);
        unambiguous(self.acting_on(kind, |offer| {
            means(offer.rule.verb.as_str()) || means(offer.leading_word())
        }))
    }

    /// The kinds on which some verb of the profiles means `action`.
    pub(super) fn kinds_meaning(&self, action: Action) -> BTreeSet<&'a str> {
        let means = |offer: &&Offer<'a>| {
            self.language.verbs.get(offer.rule.verb.as_str()) == Some(&action)
                && offer.arguments().next().is_some()
        };
        self.offers
            .iter()
            .filter(means)
            .map(|offer| offer.rule.resource.kind())
            .collect()
    }

    fn acting_on(&self, kind: &str, wanted: impl Fn(&Offer<'_>) -> bool) -> BTreeSet<Verb> {
        let offers = self.on(kind).filter(|offer| wanted(offer));
        let verbs = offers.map(|offer| offer.rule.verb.clone());
        verbs.filter(|verb| !Verb::Read.covers(verb)).collect()
    }
}

fn unambiguous(verbs: BTreeSet<Verb>) -> BTreeSet<Verb> {
    match verbs.len() {
        1 => verbs,
        _ => BTreeSet::new(),
    }
}

fn spoken(name: &str) -> String {
    name.replace(['_', '-'], " ")
}
