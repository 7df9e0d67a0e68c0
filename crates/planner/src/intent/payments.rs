//! Amounts in an intent, and the limits that they put on a payment.

use bailiwick_core::{Amount, Bound, Limits, Selector, Verb};

use super::catalog::Catalog;
use super::clauses::Clause;
use super::language::Language;
use super::tokens::Token;

/// A number that is not an id.
#[derive(Clone, Copy, Debug)]
pub(super) struct Figure {
    amount: Amount,
    /// A currency stands beside it.
    pub(super) is_money: bool,
}

impl Figure {
    /// The figure that the tokens start with, and how many of them it takes.
    pub(super) fn starting(tokens: &[Token<'_>], language: &Language) -> Option<(Figure, usize)> {
        let word = tokens.first()?.folded()?;
        let next = tokens.get(1).and_then(Token::folded).unwrap_or_default();
        let currencies = &language.currencies;
        let number = |text: &str| match text.split_once(',') {
            // Where a comma is the decimal mark, "1,200" could be either.
            Some((_, part)) if language.decimal_comma && part.len() > 2 => None,
            Some((whole, part)) if language.decimal_comma => number(&format!("{whole}.{part}")),
            _ => number(text),
        };
        let attached = currencies.iter().find_map(|sign| {
            let digits = word.strip_prefix(sign).or(word.strip_suffix(sign))?;
            number(digits)
        });
        let (amount, is_money, length) = match attached {
            Some(amount) => (amount, true, 1),
            None if currencies.contains(&word) => (number(&next)?, true, 2),
            None if currencies.contains(&next) => (number(&word)?, true, 2),
            None => (number(&word)?, false, 1),
        };
        Some((Figure { amount, is_money }, length))
    }
}

/// Commas may only group thousands, so that "12,50" is never read as 1250.
fn number(text: &str) -> Option<Amount> {
    let whole = text.split('.').next()?;
    let is_plain = text.chars().all(|c| matches!(c, '0'..='9' | ',' | '.'))
        && whole.split(',').skip(1).all(|group| group.len() == 3)
        && whole.matches(',').count() == text.matches(',').count();
    is_plain.then(|| text.replace(',', "").parse().ok())?
}

/// The amount for the payee at `position` among `payees`. In doubt, the least one named.
pub(super) fn share(clause: &Clause, position: usize, payees: usize) -> Option<Amount> {
    let any_money = clause.figures.iter().any(|figure| figure.is_money);
    let figures = clause.figures.iter().filter(|f| f.is_money == any_money);
    let amounts: Vec<Amount> = figures.map(|figure| figure.amount).collect();
    match amounts.len() == payees {
        true => amounts.get(position).copied(),
        false => amounts.into_iter().min(),
    }
}

/// Bounds the amount argument of the tools that do `verb` to `kind`, if they have one.
/// With no amount to bound it by, a person must see each payment.
pub(super) fn limits(
    verb: &Verb,
    kind: &str,
    amount: Option<Amount>,
    catalog: &Catalog<'_>,
) -> Limits {
    let is_amount = |argument: &&Selector| {
        let path = argument.to_string();
        let name = path.rsplit('.').next().unwrap_or_default();
        catalog
            .language
            .amount_arguments
            .iter()
            .any(|known| known == name)
    };
    let offers = catalog.on(kind).filter(|offer| offer.rule.verb == *verb);
    let mut limits = Limits::default();
    if let Some(argument) = offers.flat_map(|offer| &offer.tool.inert).find(is_amount) {
        let Some(amount) = amount else {
            limits.confirm = true;
            return limits;
        };
        let bound = Bound {
            max: Some(amount),
            ..Bound::default()
        };
        limits.bounds.insert(argument.clone(), bound);
        limits.budget.insert(argument.clone(), amount);
    }
    limits
}
