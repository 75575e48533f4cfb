//! Values on their way to the server and back.

use std::borrow::Cow;
use std::fmt::Display;

use anyhow::Result;
use tokio_postgres::Row;
use tokio_postgres::row::RowIndex;
use tokio_postgres::types::{FromSql, PgLsn, ToSql, Type};

use crate::wal::{Lsn, Xid};

/// The value of a `$n` in a query.
#[derive(Debug, Clone, Copy)]
pub enum Param<'a> {
    Text(&'a str),
    Number(u64),
    Lsn(Lsn),
}

impl<'a> Param<'a> {
    pub(super) fn typed(&self) -> (Box<dyn ToSql + Sync + 'a>, Type) {
        match *self {
            Param::Text(text) => (Box::new(text), Type::TEXT),
            Param::Number(number) => (Box::new(number.cast_signed()), Type::INT8),
            Param::Lsn(lsn) => (Box::new(PgLsn::from(lsn.0)), Type::PG_LSN),
        }
    }
}

pub fn lsn_at(row: &Row, column: impl RowIndex + Display) -> Result<Lsn> {
    Ok(Lsn(row.try_get::<_, PgLsn>(column)?.into()))
}

pub fn xid_at(row: &Row, column: usize) -> Result<Xid> {
    Ok(Xid::from_be_bytes(row.try_get::<_, Wire>(column)?.0.try_into()?))
}

/// For users' text, which may come from a database in any encoding. NULL reads as empty.
pub fn text_at(row: &Row, column: impl RowIndex + Display) -> Result<Cow<'_, str>> {
    let text: Option<Wire> = row.try_get(column)?;
    Ok(String::from_utf8_lossy(text.unwrap_or_default().0))
}

/// A value as the server sent it.
#[derive(Default)]
struct Wire<'a>(&'a [u8]);

impl<'a> FromSql<'a> for Wire<'a> {
    fn from_sql(_: &Type, raw: &'a [u8]) -> Result<Self, Box<dyn std::error::Error + Sync + Send>> {
        Ok(Wire(raw))
    }

    fn accepts(kind: &Type) -> bool {
        [Type::XID, Type::TEXT].contains(kind)
    }
}
