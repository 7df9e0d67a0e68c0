//! Grouping terms into clauses.

use std::ops::Range;

use super::clauses::{Clause, Link, Mention, Said};
use super::language::{Action, Marker};
use super::paths::Path;
use super::stance::{Joint, Stance};
use super::terms::{Meaning, Term};
use super::tokens::Shape;
use super::values::Value;

pub(super) fn parse(intent: &str, terms: &[Term], cited: &[Range<usize>]) -> Vec<Clause> {
    let mut parser = Parser {
        intent,
        ..Parser::default()
    };
    for (position, term) in terms.iter().enumerate() {
        parser.cite(cited.iter().any(|range| range.contains(&term.span.start)));
        parser.take(term, terms.get(position + 1).map(|next| &next.meaning));
    }
    parser.end_clause();
    parser.done
}

#[derive(Default)]
struct Parser<'i> {
    intent: &'i str,
    done: Vec<Clause>,
    clause: Clause,
    span: Option<Range<usize>>,
    last_span: Option<Range<usize>>,
    stance: Stance,
    before_brackets: Vec<Stance>,
    link: Link,
    joint: Joint,
    /// How many values the list that was just read holds.
    listed: usize,
    /// The words being read are not the user's own commands.
    is_cited: bool,
    /// A number here could be an amount even with no currency.
    expects_amount: bool,
}

impl Parser<'_> {
    fn cite(&mut self, is_cited: bool) {
        if std::mem::replace(&mut self.is_cited, is_cited) && !is_cited {
            self.punctuation(Shape::Stop);
        }
        self.hold_back_cited();
    }

    /// Cited words may rule something out, but ask for nothing.
    fn hold_back_cited(&mut self) {
        if self.is_cited && !self.stance.excludes() {
            self.stance = Stance::Reported;
        }
    }

    fn take(&mut self, term: &Term, next: Option<&Meaning>) {
        let (link, stance) = (self.link, self.stance);
        let leads_to_amount = matches!(
            term.meaning,
            Meaning::Verb(..) | Meaning::Value(_) | Meaning::Marker(Marker::Source | Marker::And)
        );
        let expects_amount = std::mem::replace(&mut self.expects_amount, leads_to_amount);
        match &term.meaning {
            Meaning::Punctuation(shape) => return self.punctuation(*shape),
            Meaning::Marker(Marker::LeadIn) => return,
            Meaning::Marker(marker @ (Marker::And | Marker::Or)) => {
                self.joint.and = *marker == Marker::And;
                return self.continue_list();
            }
            Meaning::Marker(Marker::To) if matches!(next, Some(Meaning::Verb(..))) => {
                return self.infinitive();
            }
            Meaning::Marker(Marker::Pronoun) => self.pronoun(),
            Meaning::Marker(Marker::Recipient) => self.recipient(),
            // A ban may follow its object, as in "./logs не удаляй".
            Meaning::Marker(Marker::Prohibition)
                if self.listed > 0
                    && !(self.joint.pause || self.joint.and)
                    && matches!(
                        next,
                        None | Some(Meaning::Verb(..) | Meaning::Punctuation(_))
                    ) =>
            {
                self.marker(Marker::Disclaimer);
            }
            Meaning::Marker(marker) => self.marker(*marker),
            Meaning::Verb(word, action) => {
                self.stance = self.stance.at_verb(self.joint);
                self.hold_back_cited();
                self.end_clause();
                self.clause.verb = Some(word.clone());
                self.clause.action = *action;
            }
            Meaning::Value(value) => self.value(value, next),
            Meaning::Figure(figure) => {
                // The numbers in "invoice 4711" and "the 2026 rent" are not amounts.
                if figure.is_money || (expects_amount && !matches!(next, Some(Meaning::Word(_)))) {
                    self.clause.figures.push(*figure);
                }
            }
            Meaning::Word(word) => self.word(word),
        }
        self.joint = Joint::default();
        let span = self.span.get_or_insert(term.span.clone());
        *span = span.start.min(term.span.start)..span.end.max(term.span.end);
        let text = match &term.meaning {
            Meaning::Word(word) => word,
            Meaning::Marker(_) => self.intent.get(term.span.clone()).unwrap_or_default(),
            _ => return,
        };
        self.clause.words.push(Said {
            text: text.to_owned(),
            link,
            stance,
            is_quoted: term.is_quoted,
            is_plain: matches!(term.meaning, Meaning::Word(_)),
        });
    }

    fn punctuation(&mut self, shape: Shape) {
        match shape {
            Shape::Open => self.before_brackets.push(self.stance),
            Shape::Close => self.stance = self.before_brackets.pop().unwrap_or(self.stance),
            Shape::Pause => {
                // "Not", then a line break, must still reach the verb on the next line.
                self.joint.pause = self.link.loose || self.stance != Stance::Excepted;
                self.continue_list();
            }
            _ => {
                self.stance = Stance::Asked;
                self.before_brackets.clear();
                self.end_clause();
            }
        }
    }

    fn continue_list(&mut self) {
        self.link.loose &= self.listed == 0;
    }

    /// "Use A to update B" asks for the update. "Write a script to delete B" asks for no deletion.
    fn infinitive(&mut self) {
        let is_purpose = self.clause.action == Some(Action::Read) && self.listed > 0;
        if !is_purpose && !self.stance.excludes() {
            self.stance = Stance::Reported;
        }
    }

    fn marker(&mut self, marker: Marker) {
        use Action::{Append, Copy, Move, Pay, Send};
        use Marker::{Contents, Disclaimer, Filler, Folder, Place, Source, To, Topic, With};
        let marker = match (marker, self.clause.action) {
            (Marker::ToOrPlace, Some(Append | Copy | Move | Pay | Send)) => To,
            (Marker::ToOrPlace, _) => Place,
            (Marker::As, _) if self.clause.markers.contains(&Marker::Likeness) => Topic,
            (Marker::As, _) => To,
            (Marker::That, _) if self.link.preposition.is_some() && !self.link.loose => Filler,
            (Marker::That, _) => Marker::Report,
            _ => marker,
        };
        self.clause.markers.push(marker);
        self.stance = self.stance.after_marker(marker);
        match marker {
            Filler | Folder | Contents | Marker::Likeness => return,
            To | Place | Source | With | Topic => {
                let in_phrase = match self.link.preposition {
                    Some(To) => self.link.loose,
                    preposition => matches!(preposition, Some(Source | With | Topic)),
                };
                self.link = Link {
                    preposition: Some(marker),
                    loose: false,
                    nested: self.listed == 0 && (in_phrase || self.link.nested),
                };
            }
            Marker::PlaceAfter | Marker::TopicAfter => {
                for mention in self.clause.mentions.iter_mut().rev().take(self.listed) {
                    let is_place = marker == Marker::PlaceAfter && mention.link == Link::default();
                    mention.link.preposition = Some(if is_place { Place } else { Topic });
                }
            }
            Marker::Keeping => self.link = Link::after(marker),
            Marker::Kept => {
                for mention in self.clause.mentions.iter_mut().rev().take(self.listed) {
                    mention.link = Link::after(Marker::Keeping);
                }
            }
            Disclaimer => {
                for mention in self.clause.mentions.iter_mut().rev().take(self.listed) {
                    mention.stance = Stance::Excepted;
                }
            }
            _ => self.link.loose = !self.stance.excludes(),
        }
        self.listed = 0;
    }

    fn value(&mut self, value: &Value, next: Option<&Meaning>) {
        let is_subject = matches!(next, Some(Meaning::Marker(Marker::Statement)));
        // In "delete test data", `test` describes the data, even if a folder has that name.
        let is_adjective = value.path().is_some_and(Path::is_plain_word)
            && matches!(next, Some(Meaning::Word(_) | Meaning::Value(_)));
        self.link.loose |= is_subject || is_adjective;
        self.mention(value.clone(), false);
        self.listed += 1;
        // The rest of a list is no closer to the verb than its first value.
        if self.link.loose {
            self.link.preposition = Some(Marker::Topic);
        }
        self.link.loose = true;
    }

    /// Stands for the previous clause's values, if they all had one part in it.
    fn pronoun(&mut self) {
        self.clause.markers.push(Marker::Pronoun);
        let earlier = self.done.last().map(|clause| clause.mentions.clone());
        let earlier = earlier.unwrap_or_default();
        // "Find the typos in X and fix them" changes X. With "delete", it would not be X that goes.
        let edits = self.clause.action == Some(Action::Edit);
        let is_meant = |mention: &Mention| {
            let place = edits && mention.link.preposition == Some(Marker::Place);
            mention.stance == Stance::Asked && (mention.link == Link::default() || place)
        };
        let is_one_list = earlier.array_windows().all(|[a, b]| a.link == b.link);
        if is_one_list && earlier.iter().all(is_meant) {
            for mention in earlier {
                self.mention(mention.value, true);
            }
        }
    }

    /// Reopens the last command for "Her address is X", if it has no party yet.
    fn recipient(&mut self) {
        let lacks_party = |last: &mut Clause| {
            last.verb.is_some()
                && last.stance == Stance::Asked
                && last.mentions.iter().all(|m| m.value.path().is_some())
                && last.words.iter().all(|word| word.stance == Stance::Asked)
        };
        let starts_sentence = self.span.is_none() && self.stance == Stance::Asked;
        let Some(last) = self
            .done
            .pop_if(|last| starts_sentence && lacks_party(last))
        else {
            return self.marker(Marker::Topic);
        };
        self.span = self.last_span.clone();
        self.link.preposition = Some(match last.action {
            Some(Action::Write) => Marker::With,
            _ => Marker::To,
        });
        self.clause = last;
    }

    fn word(&mut self, word: &str) {
        // After a list, "and" with an unknown word most likely starts a command of its own.
        if self.listed > 0 && (self.joint.and || self.joint.pause) && !self.stance.excludes() {
            self.end_clause();
        }
        if self.stance == Stance::Excepted && !self.link.loose {
            // "Except drafts" may name something deeper than the project folder.
            self.mention(Value::Path(Path::unseen(word)), false);
        }
        // The object may follow its goal, as in "add to ticket 7 a comment".
        let follows_goal = self.listed > 0 && self.link.preposition == Some(Marker::To);
        if (self.link.preposition.is_none() || follows_goal) && self.stance == Stance::Asked {
            self.clause.nouns.push(word.to_lowercase());
        }
        // A person's name may stand before an address.
        let is_name =
            self.link.preposition == Some(Marker::To) && word.starts_with(char::is_uppercase);
        self.link.loose |= !is_name;
        self.listed = 0;
    }

    fn mention(&mut self, value: Value, by_pronoun: bool) {
        self.clause.mentions.push(Mention {
            value,
            link: self.link,
            stance: self.stance,
            by_pronoun,
        });
    }

    fn end_clause(&mut self) {
        let mut clause = std::mem::take(&mut self.clause);
        self.last_span = self.span.clone().or(self.last_span.take());
        if let Some(text) = self.span.take().and_then(|span| self.intent.get(span)) {
            clause.text = text.to_owned();
            self.done.push(clause);
        }
        self.clause.stance = self.stance;
        (self.link, self.listed) = (Link::default(), 0);
    }
}
