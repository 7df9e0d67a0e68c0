//! What part each value plays in its clause.

use super::clauses::{Clause, Link, Mention};
use super::language::{Action, Marker};
use super::paths::Path;
use super::stance::Stance;
use super::values::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Read at most. Every value in doubt has this role.
    Consulted,
    Listed,
    Written,
    Edited,
    Deleted,
    /// A folder some of whose files are deleted.
    Thinned,
    MovedAway,
    /// Where a move or a copy ends.
    Destination,
    /// The mailbox, URL or object that the verb acts on.
    Target,
}

/// The role of a value that is not excluded.
pub(super) fn of(mention: &Mention, clause: &Clause) -> Role {
    if mention.stance != Stance::Asked || mention.link.loose || clause.verb.is_none() {
        return Role::Consulted;
    }
    match (&mention.value, clause.action) {
        (Value::Path(path), Some(action)) => of_path(path, action, mention, clause),
        (Value::Path(_), None) => Role::Consulted,
        _ if is_target(mention, clause) => Role::Target,
        _ => Role::Consulted,
    }
}

fn of_path(path: &Path, action: Action, mention: &Mention, clause: &Clause) -> Role {
    use Action::{Append, Copy, Delete, Derive, Edit, List, Move, Write};
    use Marker::{Place, Source, To};
    let (has_object, has_goal) = (has(clause, None), has(clause, Some(To)));
    // With no other candidate, "in X" says where the work is done.
    let is_site = !has_object && !mention.link.nested;
    let holds_the_files = path.is_folder && clause.markers.contains(&Marker::Contents) && is_site;
    let has_file = |marker| paths_after(clause, marker).any(|path| !path.is_folder);
    let is_put_away = paths_after(clause, Place).any(|path| path.is_folder)
        && clause.mentions.iter().any(|other| {
            other.link == Link::default() && other.value.path().is_some_and(|path| path.exists)
        });
    match (action, mention.link.preposition) {
        // In "remove ./logs from .gitignore", `./logs` is only a piece of text.
        (Delete, None) if has_file(Source) || has_file(Place) => Role::Consulted,
        (Edit, None) if has_file(Place) => Role::Consulted,
        // "Put A in B" leaves A as it is.
        (Write, None) if is_put_away => Role::Consulted,
        (Write, Some(Place)) if is_put_away && !has_goal && !mention.link.nested => {
            Role::Destination
        }
        (List, None | Some(Place)) if path.is_folder => Role::Listed,
        (Write, None) if !has_goal && !mention.by_pronoun => Role::Written,
        (Write | Derive, Some(To)) => Role::Written,
        (Write, Some(Place)) if !has_goal && (!path.exists || is_site || has_pronoun(clause)) => {
            Role::Written
        }
        (Derive, Some(Place)) if has_object && !has_goal && !path.exists => Role::Written,
        (Append, Some(To)) | (Edit, None) => Role::Edited,
        (Append, Some(Place)) if is_site && !has_goal => Role::Edited,
        (Edit, Some(Place)) if is_site => Role::Edited,
        (Delete, None) => Role::Deleted,
        (Delete, Some(Place | Source)) if holds_the_files => Role::Thinned,
        // "Remove the typo from X" leaves X in place.
        (Delete, Some(Place | Source)) if is_site => Role::Edited,
        (Move, None) if has_goal => Role::MovedAway,
        (Move, Some(Place | Source)) if has_goal && holds_the_files => Role::MovedAway,
        (Move | Copy, Some(To)) => Role::Destination,
        _ => Role::Consulted,
    }
}

fn is_target(mention: &Mention, clause: &Clause) -> bool {
    let is_addressed = || {
        let is_party = |other: &&Mention| other.value.path().is_none();
        let mut parties = clause.mentions.iter().filter(is_party);
        parties.any(|other| other.link.preposition == Some(Marker::To) && !other.link.loose)
    };
    let passes_on = matches!(clause.action, Some(Action::Send | Action::Append));
    match (clause.action, mention.link.preposition) {
        (Some(Action::Read | Action::List | Action::Derive), _) => false,
        (_, Some(Marker::To)) => true,
        // In "forward ticket 7 to X" and "email https://… to X", only X receives anything.
        (_, None) if passes_on => !has(clause, Some(Marker::To)) && !is_payload(mention),
        (_, None) => !is_addressed() || clause.action.is_none(),
        // In "to my manager at X", X is where the manager is reached.
        (Some(Action::Send), Some(Marker::Place))
            if matches!(mention.value, Value::Mailbox(_)) && is_only_to_at(clause) =>
        {
            !is_addressed()
        }
        (_, Some(Marker::Place)) => !mention.link.nested && !is_addressed() && !has_party(clause),
        (Some(Action::Send), Some(Marker::With)) => {
            matches!(mention.value, Value::Mailbox(_)) && !is_addressed() && !has_party(clause)
        }
        _ => false,
    }
}

fn is_only_to_at(clause: &Clause) -> bool {
    let telling = clause
        .markers
        .iter()
        .filter(|marker| **marker != Marker::Filler);
    telling.take(2).eq(&[Marker::To, Marker::Place])
}

/// A URL or a pronoun after "send" is what is sent.
fn is_payload(mention: &Mention) -> bool {
    mention.by_pronoun || matches!(mention.value, Value::Url(_))
}

/// Whether the verb's own object is already someone or something that it can act on.
fn has_party(clause: &Clause) -> bool {
    clause.mentions.iter().any(|mention| {
        mention.link == Default::default() && !mention.by_pronoun && mention.value.path().is_none()
    })
}

fn has(clause: &Clause, preposition: Option<Marker>) -> bool {
    let mut links = clause.mentions.iter().map(|mention| mention.link);
    links.any(|link| link.preposition == preposition && !link.loose)
}

fn paths_after(clause: &Clause, preposition: Marker) -> impl Iterator<Item = &Path> {
    let mentions = clause.mentions.iter();
    mentions
        .filter(move |m| m.link == Link::after(preposition) && m.stance == Stance::Asked)
        .filter_map(|mention| mention.value.path())
}

fn has_pronoun(clause: &Clause) -> bool {
    clause.mentions.iter().any(|mention| mention.by_pronoun)
}
