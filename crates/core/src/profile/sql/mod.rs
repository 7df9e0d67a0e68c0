//! Lowering one SQL statement to the tables that it reads and changes.

mod functions;
mod named;
mod tables;
mod tokens;

use serde::Deserialize;
use sqlparser::dialect::{PostgreSqlDialect, SQLiteDialect};

pub use named::NamedQuery;

use super::effects::Lowering;
use super::lower::{effect, unreadable};
use super::{Profile, Tool, Unreadable};
use crate::json::Object;
use crate::resource::invalid;
use crate::{Effect, Resource, Selector};

/// The database that a profile's SQL is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    Postgresql,
    Sqlite,
}

impl Dialect {
    fn grammar(self) -> &'static dyn sqlparser::dialect::Dialect {
        match self {
            Dialect::Postgresql => &PostgreSqlDialect {},
            Dialect::Sqlite => &SQLiteDialect {},
        }
    }
}

impl Profile {
    pub(super) fn check_sql(&self, tool: &Tool) -> Result<(), String> {
        let has_vars = self.vars.contains_key("database") && self.vars.contains_key("schema");
        match (&tool.sql, self.dialect.filter(|_| has_vars)) {
            (None, _) if tool.queries.is_empty() => Ok(()),
            (None, _) => Err("`queries` needs `sql`".into()),
            (_, None) => {
                Err("`sql` needs a `dialect`, and `database` and `schema` in `vars`".into())
            }
            (_, Some(dialect)) => tool.queries.values().try_for_each(|it| it.check(dialect)),
        }
    }
}

impl<'l> Lowering<'l, '_> {
    pub(super) fn lower_sql(
        &self,
        argument: &Selector,
        effects: &mut Vec<Effect>,
    ) -> Result<(), Unreadable> {
        let vars = &self.server.vars;
        let (Some(dialect), Some(database), Some(schema)) = (
            self.server.profile.dialect,
            vars.get("database"),
            vars.get("schema"),
        ) else {
            return invalid("the server's database is not set").map_err(unreadable(argument));
        };
        let tokens = tokens::read(&self.text(argument)?, dialect).map_err(unreadable(argument))?;
        for query in self.tool.queries.values() {
            if let Some(values) = query.values_in(&tokens, dialect) {
                let arguments = &Object::lenient(&values).map_err(|_| Unreadable::NotAnObject)?;
                let bound = Lowering { arguments, ..*self };
                let mut rules = query.effects.iter();
                return rules.try_for_each(|rule| bound.lower(rule, effects));
            }
        }
        let touched = tables::touched(tokens, dialect, database, schema);
        for (verb, id) in touched.map_err(unreadable(argument))? {
            let table = Resource::literal("table", &format!("{database}/{id}"));
            let table = table.map_err(unreadable(argument))?;
            effects.push(effect(&verb, table.into(), self.vocabulary));
        }
        Ok(())
    }
}
