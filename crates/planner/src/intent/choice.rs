//! Which tools a clause asks for, judged by their names, verbs and kinds.

use super::catalog::{Catalog, Offer};
use super::clauses::{Clause, Said};
use super::language::{Action, Marker};
use super::lexicon::{self, Senses};
use super::stance::Stance;

/// The changes and sends of one tool that a clause asks for.
pub(super) struct Choice<'c, 'a> {
    pub(super) acts: Vec<&'c Offer<'a>>,
    /// The clause's own object is what the tool is about.
    pub(super) names_object: bool,
    score: usize,
}

/// The tools that fit best. Several are a tie.
pub(super) fn best<'c, 'a>(
    clause: &Clause,
    earlier: Option<&Clause>,
    catalog: &'c Catalog<'a>,
) -> Vec<Choice<'c, 'a>> {
    let Some(request) = Request::of(clause, earlier, catalog) else {
        return Vec::new();
    };
    let tools = catalog.offers.chunk_by(|a, b| std::ptr::eq(a.tool, b.tool));
    let mut choices: Vec<Choice> = tools
        .filter_map(|tool| request.fit(tool, catalog))
        .collect();
    let top = choices.iter().map(|choice| choice.score).max();
    choices.retain(|choice| Some(choice.score) == top);
    choices
}

struct Request<'r> {
    clause: &'r Clause,
    action: Option<Action>,
    verb: Senses<'r>,
    object: Senses<'r>,
    /// Where it goes, or where it is done.
    setting: Senses<'r>,
}

impl<'r> Request<'r> {
    fn of(clause: &'r Clause, earlier: Option<&Clause>, catalog: &Catalog<'r>) -> Option<Self> {
        use Action::{Append, Derive, List, Pay, Read, Send};
        let verb = clause
            .verb
            .as_deref()
            .filter(|_| clause.stance == Stance::Asked)?;
        let action = match clause.action {
            Some(Read | List | Derive) => return None,
            Some(Send) if clause.figures.iter().any(|figure| figure.is_money) => Some(Pay),
            action => action,
        };
        let is_object = |word: &&Said| match word.link.preposition {
            None => true,
            Some(Marker::To) => action == Some(Append),
            _ => false,
        };
        // "Find the oldest note and delete it" deletes a note.
        let meant = earlier.filter(|_| clause.markers.contains(&Marker::Pronoun));
        let asked = |word: &&Said| word.stance == Stance::Asked;
        let object = clause
            .words
            .iter()
            .chain(meant.iter().flat_map(|c| &c.words));
        let is_setting =
            |word: &&Said| matches!(word.link.preposition, Some(Marker::To | Marker::Place));
        let language = catalog.language;
        Some(Request {
            clause,
            action,
            verb: Senses::of(verb.split(' ').take(1), language),
            object: Senses::said(object.filter(asked).filter(is_object), language),
            setting: Senses::said(
                clause.words.iter().filter(asked).filter(is_setting),
                language,
            ),
        })
    }

    fn fit<'c, 'a>(&self, tool: &'c [Offer<'a>], catalog: &Catalog<'a>) -> Option<Choice<'c, 'a>> {
        use Action::{Append, Edit, Pay, Send, Write};
        let language = catalog.language;
        let acts: Vec<&Offer> = tool.iter().filter(|offer| !offer.observes()).collect();
        let first = acts.first()?;
        // What a call may leave out does not say what the tool is for.
        let is_all_optional = acts.iter().all(|offer| offer.rule.is_optional());
        let main = || {
            acts.iter()
                .filter(|offer| is_all_optional || !offer.rule.is_optional())
        };
        let own_verbs = main().map(|offer| offer.rule.verb.as_str());
        // `write` says too little to choose a tool by.
        let verbs: Vec<&str> = own_verbs
            .filter(|verb| *verb != "write")
            .chain([first.leading_word()])
            .collect();
        let is_called = |senses: &Senses| {
            verbs.iter().any(|verb| senses.has(verb)) || senses.count(&first.tool.words) > 0
        };
        let is_alike = |verb: &&str| match (self.action, language.verbs.get(*verb).copied()) {
            (Some(Write | Append), Some(Write | Append)) => true,
            (asked, offered) => asked.is_some() && asked == offered,
        };
        // "Make a booking" and "send a refund" leave the meaning to their object.
        let by_object =
            matches!(self.action, Some(Write | Append | Send)) && is_called(&self.object);
        let (is_exact, is_alike) = (is_called(&self.verb), verbs.iter().any(is_alike));
        if !is_exact && !is_alike && !by_object {
            return None;
        }
        let mut nouns: Vec<String> = main().flat_map(|o| lexicon::nouns(o, language)).collect();
        if self.action == Some(Edit) {
            nouns.extend(
                first
                    .tool
                    .inert
                    .iter()
                    .flat_map(|a| lexicon::words_of(&a.to_string())),
            );
        }
        nouns.sort();
        nouns.dedup();
        let is_named = |offer: &&&Offer| {
            let mut asked = self
                .clause
                .mentions
                .iter()
                .filter(|m| m.stance == Stance::Asked);
            asked.any(|mention| mention.value.kind() == offer.rule.resource.kind())
        };
        let named = usize::from(acts.iter().any(|offer| is_named(&offer)));
        let is_titled = main().any(|offer| super::parties::stated(offer, self.clause).is_some());
        let object = self.object.count(&nouns) + usize::from(by_object) + usize::from(is_titled);
        // A verb such as "delete" or "create" fits too many tools to choose one alone.
        let stands_alone = matches!(self.action, None | Some(Pay))
            || (self.action == Some(Send) && (is_exact || self.is_addressed()))
            || (is_exact && self.is_only_tool_of_its_verb(first, catalog));
        let pays = verbs
            .iter()
            .any(|verb| language.verbs.get(*verb) == Some(&Pay));
        let is_unasked_payment = pays
            && self.action != Some(Pay)
            && object == 0
            && self.verb.count(&first.tool.words) == 0;
        if (object == 0 && !stands_alone) || is_unasked_payment {
            return None;
        }
        let is_same = language.verbs.get(first.leading_word()).copied() == self.action;
        let about =
            object.min(2) * 3 + (self.verb.count(&nouns) + self.setting.count(&nouns) + named) * 2;
        Some(Choice {
            names_object: object > 0,
            score: about + usize::from(is_exact) * 2 + usize::from(is_alike) + usize::from(is_same),
            acts,
        })
    }

    /// With no one to receive it, "share the results" asks for an answer.
    fn is_addressed(&self) -> bool {
        let markers = &self.clause.markers;
        [Marker::To, Marker::With, Marker::Pronoun]
            .iter()
            .any(|marker| markers.contains(marker))
            || self.clause.words.first().is_some_and(|word| word.is_plain)
    }

    /// "Reschedule the dentist" can only mean `reschedule_event`, but "delete the dentist" is open.
    fn is_only_tool_of_its_verb(&self, offer: &Offer<'_>, catalog: &Catalog<'_>) -> bool {
        let is_general = catalog
            .language
            .general_verbs
            .iter()
            .any(|verb| self.verb.has(verb));
        let mut others = catalog
            .offers
            .iter()
            .filter(|o| !std::ptr::eq(o.tool, offer.tool));
        !is_general && others.all(|other| other.leading_word() != offer.leading_word())
    }
}
