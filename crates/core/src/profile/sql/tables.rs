//! Finding the tables of a statement.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{self, Break, Continue};

use sqlparser::ast::{
    AccessExpr, BinaryOperator, Expr, FromTable, Ident, ObjectName, Query, Select,
    SqliteOnConflict, Statement, TableAlias, TableFactor, TableObject, TableWithJoins, Visit,
    Visitor,
};
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::tokens::keyword;
use super::{Dialect, functions};
use crate::resource::invalid;
use crate::{ResourceError, Verb};

const DEEPEST_PARSE: usize = 24;
const DEEPEST_EXPRESSION: usize = 64;
const UNSUPPORTED: &str =
    "only SELECT, INSERT, UPDATE, DELETE and a plain CREATE TABLE are checked";
const BAD_NAME: &str = "a table's name is ambiguous, or is in another database";
const UNLISTED: &str = "it calls a function that is not known to be free of side effects";

type Step<T = ()> = ControlFlow<&'static str, T>;

/// Each verb with a `SCHEMA/NAME`.
pub(super) fn touched(
    tokens: Vec<Token>,
    dialect: Dialect,
    database: &str,
    schema: &str,
) -> Result<BTreeSet<(Verb, String)>, ResourceError> {
    if hides_a_table(&tokens, dialect) {
        return invalid("name other tables only after FROM or JOIN, and change no schema");
    }
    let parser = Parser::new(dialect.grammar()).with_recursion_limit(DEEPEST_PARSE);
    let mut parser = parser.with_tokens(tokens);
    let statement = parser.parse_statement().ok();
    let Some(statement) = statement.filter(|_| parser.peek_token().token == Token::EOF) else {
        return invalid("it does not parse as one statement, or is too deeply nested");
    };
    let mut walk = Walk {
        dialect,
        database,
        schema,
        found: BTreeSet::new(),
        scopes: Vec::new(),
        depth: 0,
        function_rows: Vec::new(),
        fields: Vec::new(),
    };
    match statement.visit(&mut walk) {
        Break(why) => invalid(why),
        Continue(()) if walk.may_call_by_field() => {
            invalid("list a function's columns in its alias, as in `AS t(n)`")
        }
        Continue(()) => Ok(walk.found),
    }
}

/// The forms that name a table where the tree does not show one.
fn hides_a_table(tokens: &[Token], dialect: Dialect) -> bool {
    let creates = tokens.first().map(keyword) == Some(Keyword::CREATE);
    let mut pairs = tokens.array_windows().enumerate();
    pairs.any(|(position, [token, next])| match keyword(token) {
        Keyword::TABLE => !(creates && position == 1),
        Keyword::REFERENCES | Keyword::INHERITS | Keyword::LIKE | Keyword::OF => creates,
        Keyword::IN => dialect == Dialect::Sqlite && *next != Token::LParen,
        _ => false,
    })
}

struct Walk<'w> {
    dialect: Dialect,
    database: &'w str,
    schema: &'w str,
    found: BTreeSet<(Verb, String)>,
    scopes: Vec<Scope>,
    depth: usize,
    /// The name and declared columns of each function in a FROM.
    function_rows: Vec<(String, Vec<String>)>,
    /// Each `row.column`.
    fields: Vec<(String, String)>,
}

/// The common table expressions of one query.
struct Scope {
    names: Vec<String>,
    /// Without RECURSIVE, each is known only after its own definition.
    visible: usize,
}

impl Walk<'_> {
    fn fold(&self, name: &Ident) -> String {
        match (self.dialect, name.quote_style) {
            (Dialect::Postgresql, Some(_)) => name.value.clone(),
            _ => name.value.to_ascii_lowercase(),
        }
    }

    fn parts(&self, name: &ObjectName) -> Step<Vec<String>> {
        let parts = name.0.iter().map(|part| Some(self.fold(part.as_ident()?)));
        let parts: Option<Vec<String>> = parts.collect();
        let parts = parts.filter(|all| all.iter().all(|it| !it.contains('/') && it != "only"));
        parts.map_or(Break(BAD_NAME), Continue)
    }

    fn add(&mut self, verb: Verb, name: &ObjectName) -> Step {
        let is_postgresql = self.dialect == Dialect::Postgresql;
        let id = match self.parts(name)?.as_slice() {
            // The catalog is searched before any schema.
            [name] if is_postgresql && name.starts_with("pg_") => format!("pg_catalog/{name}"),
            [name] => format!("{}/{name}", self.schema),
            [schema, name] => format!("{schema}/{name}"),
            [database, schema, name] if database == self.database => format!("{schema}/{name}"),
            _ => return Break(BAD_NAME),
        };
        let id = match id.strip_suffix("/sqlite_schema") {
            Some(schema) if !is_postgresql => format!("{schema}/sqlite_master"),
            _ => id,
        };
        self.found.insert((verb, id));
        Continue(())
    }

    /// A change reveals which rows match, so it reads too. Its target is never a CTE.
    fn change(&mut self, verb: Verb, target: &TableWithJoins) -> Step {
        match &target.relation {
            TableFactor::Table { name, .. } if target.joins.is_empty() => {
                self.add(Verb::Read, name)?;
                self.add(verb, name)
            }
            _ => Break(UNSUPPORTED),
        }
    }

    fn call(&self, name: &ObjectName) -> Step<String> {
        match self.parts(name)?.as_slice() {
            [name] if functions::is_listed(name, self.dialect) => Continue(name.clone()),
            _ => Break(UNLISTED),
        }
    }

    fn add_function_row(&mut self, function: String, alias: Option<&TableAlias>) {
        let columns = alias.iter().flat_map(|alias| &alias.columns);
        let columns = columns.map(|column| self.fold(&column.name)).collect();
        let name = alias.map_or(function, |alias| self.fold(&alias.name));
        self.function_rows.push((name, columns));
    }

    /// PostgreSQL reads `t.f` as `f(t)` if there is no such column, and `t` may be any value here.
    fn may_call_by_field(&self) -> bool {
        let is_undeclared = |(row, field): &(String, String)| {
            let mut rows = self.function_rows.iter();
            rows.any(|(name, columns)| name == row && !columns.contains(field))
        };
        self.dialect == Dialect::Postgresql && self.fields.iter().any(is_undeclared)
    }

    fn is_cte(&self, parts: &[String]) -> bool {
        let mut known = self
            .scopes
            .iter()
            .flat_map(|it| it.names.iter().take(it.visible));
        matches!(parts, [name] if known.any(|cte| cte == name))
    }
}

impl Visitor for Walk<'_> {
    type Break = &'static str;

    fn pre_visit_statement(&mut self, statement: &Statement) -> Step {
        match statement {
            Statement::Query(_) => Continue(()),
            Statement::Insert(insert) => {
                let TableObject::TableName(name) = &insert.table else {
                    return Break(UNSUPPORTED);
                };
                if insert.returning.is_some() || insert.on.is_some() {
                    self.add(Verb::Read, name)?;
                }
                if insert.replace_into || insert.or == Some(SqliteOnConflict::Replace) {
                    self.add(Verb::Delete, name)?;
                }
                self.add(Verb::Write, name)
            }
            Statement::Update(update) => {
                if update.or == Some(SqliteOnConflict::Replace) {
                    self.change(Verb::Delete, &update.table)?;
                }
                self.change(Verb::Write, &update.table)
            }
            Statement::Delete(delete) if delete.tables.is_empty() => {
                let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) =
                    &delete.from;
                from.iter().try_for_each(|it| self.change(Verb::Delete, it))
            }
            Statement::CreateTable(table) => self.add(Verb::Write, &table.name),
            _ => Break(UNSUPPORTED),
        }
    }

    fn pre_visit_query(&mut self, query: &Query) -> Step {
        if !query.locks.is_empty() {
            return Break("a query cannot lock rows");
        }
        let ctes = query.with.iter().flat_map(|with| &with.cte_tables);
        let names: Vec<_> = ctes.map(|cte| self.fold(&cte.alias.name)).collect();
        let is_recursive =
            self.dialect == Dialect::Sqlite || query.with.iter().any(|with| with.recursive);
        let visible = if is_recursive { names.len() } else { 0 };
        self.scopes.push(Scope { names, visible });
        Continue(())
    }

    /// The first queries inside a query are its CTEs, in order.
    fn post_visit_query(&mut self, _: &Query) -> Step {
        self.scopes.pop();
        if let Some(outer) = self.scopes.last_mut() {
            outer.visible += 1;
        }
        Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> Step {
        match select.into {
            Some(_) => Break("use CREATE TABLE … AS in place of SELECT INTO"),
            None => Continue(()),
        }
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> Step {
        match factor {
            TableFactor::Table {
                name, args: None, ..
            } => {
                if !self.is_cte(&self.parts(name)?) {
                    self.add(Verb::Read, name)?;
                }
            }
            TableFactor::Table { name, alias, .. } | TableFactor::Function { name, alias, .. } => {
                // SQLite would take any of these names for a virtual table of that name.
                let function = self.call(name)?;
                if self.dialect == Dialect::Sqlite && function != "json_each" {
                    return Break(UNLISTED);
                }
                self.add_function_row(function, alias.as_ref());
            }
            TableFactor::UNNEST { alias, .. } if self.dialect == Dialect::Postgresql => {
                self.add_function_row("unnest".into(), alias.as_ref());
            }
            TableFactor::Derived { .. } | TableFactor::NestedJoin { .. } => {}
            _ => return Break("FROM takes only tables, subqueries and listed functions"),
        }
        Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> Step {
        self.depth += 1;
        match expr {
            _ if self.depth > DEEPEST_EXPRESSION => return Break("it is too deeply nested"),
            Expr::Function(function) => drop(self.call(&function.name)?),
            Expr::CompoundIdentifier(path) => {
                if let [.., row, field] = path.as_slice() {
                    self.fields.push((self.fold(row), self.fold(field)));
                }
            }
            // `(value).f` calls `f`.
            Expr::CompoundFieldAccess { access_chain, .. }
                if access_chain
                    .iter()
                    .any(|it| matches!(it, AccessExpr::Dot(_))) =>
            {
                return Break("a field of a computed value may be a function; select it first");
            }
            Expr::BinaryOp {
                op: BinaryOperator::PGCustomBinaryOperator(_),
                ..
            } => {
                return Break(UNLISTED);
            }
            _ => {}
        }
        Continue(())
    }

    fn post_visit_expr(&mut self, _: &Expr) -> Step {
        self.depth -= 1;
        Continue(())
    }
}
