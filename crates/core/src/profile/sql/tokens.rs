//! Splitting SQL into tokens, and refusing text that a server might split otherwise.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, Tokenizer, Whitespace};

use super::Dialect;
use crate::ResourceError;
use crate::resource::invalid;

const MOST_TOKENS: usize = 4000;
const DEEPEST_BRACKETS: usize = 12;
/// Set operations and subscripts nest the tree without brackets around them.
const MOST_CHAINED: usize = 64;
/// PostgreSQL cuts a longer name short, which could make it another table's.
const LONGEST_NAME: usize = 63;

/// The tokens of one statement, without spaces, comments or its closing semicolon.
pub(super) fn read(sql: &str, dialect: Dialect) -> Result<Vec<Token>, ResourceError> {
    check_text(sql)?;
    let Ok(mut tokens) = Tokenizer::new(dialect.grammar(), sql).tokenize() else {
        return invalid("it is not valid SQL");
    };
    tokens.iter().try_for_each(|token| check(token, dialect))?;
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    tokens.pop_if(|token| *token == Token::SemiColon);
    if tokens.contains(&Token::SemiColon) {
        return invalid("send one statement at a time");
    }
    check_size(&tokens)?;
    Ok(tokens)
}

pub(super) fn keyword(token: &Token) -> Keyword {
    match token {
        Token::Word(word) => word.keyword,
        _ => Keyword::NoKeyword,
    }
}

fn check_text(sql: &str) -> Result<(), ResourceError> {
    let is_odd = |c: char| (c.is_control() || c.is_whitespace()) && !" \t\n".contains(c);
    if sql.replace("\r\n", "\n").contains(is_odd) {
        return invalid("it holds a control character or an unusual space");
    }
    if sql.contains("\\'") {
        return invalid("a backslash before a quote is ambiguous; double the quote");
    }
    let follows_operator = |[before, a, b]: &[u8; 3]| {
        b"+<>=~!@#%^&|?".contains(before) && matches!(&[*a, *b], b"--" | b"/*")
    };
    match sql.as_bytes().array_windows().any(follows_operator) {
        true => invalid("put a space between an operator and a comment"),
        false => Ok(()),
    }
}

fn check(token: &Token, dialect: Dialect) -> Result<(), ResourceError> {
    let is_plain = match token {
        Token::Whitespace(
            space @ (Whitespace::SingleLineComment { .. } | Whitespace::MultiLineComment(_)),
        ) => {
            // Some servers split at every semicolon, and only some databases nest comments.
            let comment = space.to_string();
            return match comment.contains(';') || comment.rfind("/*").is_some_and(|at| at > 0) {
                true => invalid("a comment cannot hold a semicolon or another comment"),
                false => Ok(()),
            };
        }
        Token::Word(word) if word.value.len() > LONGEST_NAME => false,
        Token::Word(word) => match word.quote_style {
            None => word.value.chars().all(|c| c.is_alphanumeric() || c == '_'),
            Some(quote) => quote == '"' || (quote == '`' && dialect == Dialect::Sqlite),
        },
        Token::Whitespace(_) | Token::SingleQuotedString(_) => true,
        Token::Number(_, is_long) => !is_long,
        // Any other token must be an operator. In SQLite, `:`, `@`, `#` and `?` start variables.
        other => {
            let text = other.to_string();
            let fits = |c: char| {
                "(){},.;+-*/%<>=!|&~".contains(c)
                    || (dialect == Dialect::Postgresql && "[]:@#?^".contains(c))
            };
            text.chars().all(fits) && !text.contains("--") && !text.contains("/*")
        }
    };
    match is_plain {
        true => Ok(()),
        false => invalid("use plain 'strings' and \"names\" of up to 63 bytes, and no variables"),
    }
}

fn check_size(tokens: &[Token]) -> Result<(), ResourceError> {
    let (mut depth, mut deepest, mut chained) = (0_usize, 0, 0);
    for token in tokens {
        match (token, keyword(token)) {
            (Token::LParen, _) => depth += 1,
            (Token::RParen, _) => depth = depth.saturating_sub(1),
            (Token::LBracket, _)
            | (_, Keyword::UNION | Keyword::EXCEPT | Keyword::INTERSECT | Keyword::MINUS)
            | (_, Keyword::PIVOT | Keyword::UNPIVOT | Keyword::INTERVAL) => chained += 1,
            _ => {}
        }
        deepest = depth.max(deepest);
    }
    match tokens.len() > MOST_TOKENS || deepest > DEEPEST_BRACKETS || chained > MOST_CHAINED {
        true => invalid("it is too long or too deeply nested"),
        false => Ok(()),
    }
}
