//! Gives each column of a `VALUES` list a type that holds all of its rows.
//!
//! Polars takes the type from the first row, so that 1 makes a later 2.5 into 2. It allows no cast
//! there, so a row of the widest constants goes first and is then skipped.

use anyhow::{Context, Result, ensure};
use sqlparser::ast::{Expr, Query, SetExpr, Values, VisitMut, VisitorMut};

use super::syntax::{Flow, flow, parser};

pub fn widen(query: &mut Query) -> Result<()> {
    query.visit(&mut Lists).continue_ok()
}

struct Lists;

impl VisitorMut for Lists {
    type Break = anyhow::Error;

    fn post_visit_query(&mut self, query: &mut Query) -> Flow {
        flow(widen_in(&mut query.body))
    }
}

fn widen_in(body: &mut SetExpr) -> Result<()> {
    match body {
        SetExpr::Values(list) => *body = SetExpr::Query(widened(list)?),
        SetExpr::SetOperation { left, right, .. } => {
            widen_in(left)?;
            widen_in(right)?;
        }
        _ => {}
    }
    Ok(())
}

fn widened(list: &Values) -> Result<Box<Query>> {
    let width = list.rows.first().map_or_default(|row| row.len());
    ensure!(
        list.rows.iter().all(|row| row.len() == width),
        "the rows of VALUES differ in length; give each the same columns"
    );
    let widest = |column: usize| {
        let cells = list.rows.iter().map(|row| stand_in(&row[column]));
        cells.max().map_or_default(|(_, constant)| constant)
    };
    let first: Vec<_> = (0..width).map(widest).collect();
    let rows = list.to_string();
    let sql = format!("VALUES ({}),{} OFFSET 1", first.join(", "), rows.trim_prefix("VALUES"));
    let query = parser().try_with_sql(&sql).and_then(|mut it| it.parse_query());
    query.context("VALUES takes rows of constants, such as (1, 'a'), (2, 'b')")
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Null,
    Whole,
    Fraction,
    Other,
}

/// The widest constant of a cell's kind.
fn stand_in(cell: &Expr) -> (Kind, String) {
    match cell.to_string() {
        text if text == "NULL" => (Kind::Null, text),
        text if text.parse::<i64>().is_ok() => (Kind::Whole, i64::MAX.to_string()),
        text if text.parse::<f64>().is_ok() => (Kind::Fraction, text),
        text => (Kind::Other, text),
    }
}
