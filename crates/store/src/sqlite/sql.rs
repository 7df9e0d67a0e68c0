//! Cached statements, and conversions between SQLite's values and ours.

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, Error, ErrorCode, OptionalExtension, Params, Row};
use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned};

use crate::error::{Result, StoreError};

pub(super) fn execute(db: &Connection, sql: &str, params: impl Params) -> Result<()> {
    db.prepare_cached(sql)?.execute(params)?;
    Ok(())
}

pub(super) fn first<T>(
    db: &Connection,
    sql: &str,
    params: impl Params,
    read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
) -> Result<Option<T>> {
    Ok(db.prepare_cached(sql)?.query_row(params, read).optional()?)
}

pub(super) fn all<T>(
    db: &Connection,
    sql: &str,
    params: impl Params,
    read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
) -> Result<Vec<T>> {
    let mut statement = db.prepare_cached(sql)?;
    let rows = statement.query_map(params, read)?;
    Ok(rows.collect::<Result<_, _>>()?)
}

/// Runs `work` holding the write lock, and commits if it succeeds.
pub(super) fn writing<T>(db: &Connection, work: impl FnOnce() -> Result<T>) -> Result<T> {
    transaction(db, "BEGIN IMMEDIATE", work)
}

/// Runs `work` on one snapshot.
pub(super) fn reading<T>(db: &Connection, work: impl FnOnce() -> Result<T>) -> Result<T> {
    transaction(db, "BEGIN", work)
}

// The library's own transactions parse BEGIN and COMMIT anew each time.
fn transaction<T>(db: &Connection, begin: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let done = execute(db, begin, []).and_then(|()| {
        let value = work()?;
        execute(db, "COMMIT", [])?;
        Ok(value)
    });
    if !db.is_autocommit() {
        execute(db, "ROLLBACK", [])?;
    }
    done
}

/// A column that holds a digest, an amount or the name of a variant.
pub(super) struct Text<T>(pub(super) T);

impl<T: DeserializeOwned> FromSql for Text<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let text = StrDeserializer::<de::value::Error>::new(value.as_str()?);
        T::deserialize(text).map(Text).map_err(FromSqlError::other)
    }
}

/// A column that holds a JSON document.
pub(super) struct Json<T>(pub(super) T);

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let parsed = serde_json::from_slice(value.as_bytes()?);
        parsed.map(Json).map_err(FromSqlError::other)
    }
}

impl From<Error> for StoreError {
    fn from(error: Error) -> Self {
        let cause = error.to_string();
        match error {
            Error::FromSqlConversionFailure(..)
            | Error::IntegralValueOutOfRange(..)
            | Error::InvalidColumnType(..) => StoreError::Damaged(cause),
            _ => match error.sqlite_error_code() {
                Some(ErrorCode::DatabaseBusy) => StoreError::Busy,
                Some(ErrorCode::ConstraintViolation) => StoreError::Invalid(cause),
                _ => StoreError::Failed(cause),
            },
        }
    }
}
