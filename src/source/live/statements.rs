//! Which statements wrote a window's WAL, by the change in pg_stat_statements.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;

use super::Link;
use crate::pg::{Param, Row, query, script, text_at};
use crate::report::server::Statement;

const MOST_STATEMENTS: usize = 50;
const LONGEST_TEXT: usize = 2000;
const NORMALISED: [&str; 6] = ["select", "insert", "update", "delete", "merge", "with"];

/// A database and a query id.
type Key = (u32, i64);

pub struct Statements {
    schema: String,
    /// Calls, rows, records, images and bytes.
    totals: BTreeMap<Key, [u64; 5]>,
}

impl Statements {
    /// `None` where the extension is not installed.
    pub fn read(link: &Link) -> Result<Option<Statements>> {
        let Some(row) = link.query(query!("statements_schema"), &[])?.pop() else {
            return Ok(None);
        };
        let schema: String = row.try_get(0)?;
        let mut totals = BTreeMap::new();
        for row in link.query(&query!("statements").replace("{schema}", &schema), &[])? {
            let mut values = [0; 5];
            for (column, value) in (2..).zip(&mut values) {
                *value = row.try_get::<_, i64>(column)?.cast_unsigned();
            }
            totals.insert(key(&row)?, values);
        }
        Ok(Some(Statements { schema, totals }))
    }

    /// Those that wrote the most WAL since `before`, largest first.
    pub fn top_since(&self, before: &Statements, link: &Link) -> Result<Vec<Statement>> {
        let growth = |(key, now): (&Key, &[u64; 5])| {
            // An entry that shrank was reset or evicted, and has been counting from zero.
            let earlier = before
                .totals
                .get(key)
                .filter(|earlier| earlier.iter().zip(now).all(|(a, b)| a <= b));
            let [calls, rows, wal_records, wal_fpi, wal_bytes] = std::array::from_fn(|index| {
                now[index] - earlier.map_or(0, |earlier| earlier[index])
            });
            let (database_oid, query_id) = *key;
            Statement {
                query_id,
                database_oid,
                calls,
                rows,
                wal_records,
                wal_fpi,
                wal_bytes,
                ..Statement::default()
            }
        };
        let mut top: Vec<_> =
            self.totals.iter().map(growth).filter(|statement| statement.wal_bytes > 0).collect();
        top.sort_by_key(|statement| Reverse(statement.wal_bytes));
        top.truncate(MOST_STATEMENTS);

        let ids: Vec<_> = top.iter().map(|statement| statement.query_id.to_string()).collect();
        let sql = query!("statement_texts").replace("{schema}", &self.schema);
        let rows = link.query(&sql, &[Param::Text(&ids.join(","))])?;
        let texts = rows.iter().map(|row| Ok((key(row)?, text_at(row, 2)?)));
        let texts: BTreeMap<Key, _> = texts.collect::<Result<_>>()?;
        top.retain_mut(|statement| {
            let text =
                texts.get(&(statement.database_oid, statement.query_id)).map_or("", AsRef::as_ref);
            (statement.command, statement.query) = publishable(text);
            !text.contains(query!())
        });
        Ok(top)
    }
}

fn key(row: &Row) -> Result<Key> {
    Ok((row.try_get(0)?, row.try_get(1)?))
}

/// A statement's first keyword, and its text if that can hold no secret. Even DML keeps its
/// literals when its entry was evicted while it ran.
fn publishable(text: &str) -> (String, Option<String>) {
    let statement = script::Statement(text);
    let command = statement.words().next().unwrap_or_default();
    let is_safe = NORMALISED.contains(&command.as_str()) && !statement.has_string_literal();
    (
        command.to_uppercase(),
        is_safe.then(|| statement.compact().chars().take(LONGEST_TEXT).collect()),
    )
}
