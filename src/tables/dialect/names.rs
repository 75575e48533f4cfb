//! Names the columns of a result, and keeps the tables' names for the tables.

use std::ops::ControlFlow;

use anyhow::{Result, anyhow};
use foldhash::HashSet;
use sqlparser::ast::{Ident, Query, Select, SelectItem, VisitMut, VisitorMut};

use super::syntax::{Column, Flow};
use crate::tables::table::Table;

/// Computed columns are named as the user wrote them, so this comes before any other rewriting.
pub fn assign(query: &mut Query) -> Result<()> {
    query.visit(&mut Names).continue_ok()
}

struct Names;

impl VisitorMut for Names {
    type Break = anyhow::Error;

    /// Polars would read the table, not the subquery.
    fn pre_visit_query(&mut self, query: &mut Query) -> Flow {
        let subqueries = query.with.iter().flat_map(|with| &with.cte_tables);
        let mut names = subqueries.map(|subquery| &subquery.alias.name.value);
        match names.find(|&name| Table::ALL.iter().any(|table| table.name() == name)) {
            Some(name) => {
                ControlFlow::Break(anyhow!("{name} is a table; give the WITH query another name"))
            }
            None => ControlFlow::Continue(()),
        }
    }

    /// Polars would call both `sum(bytes)` and `max(t.bytes)` "bytes", and then refuse the pair.
    fn pre_visit_select(&mut self, select: &mut Select) -> Flow {
        let mut taken = HashSet::default();
        for item in &mut select.projection {
            if let SelectItem::UnnamedExpr(expr) = item
                && !Column::of(expr).is_some_and(|column| taken.insert(column.name.value.clone()))
            {
                let alias = Ident::with_quote('"', expr.to_string().replace(['"', '\\'], ""));
                *item = SelectItem::ExprWithAlias { expr: expr.clone(), alias };
            }
        }
        ControlFlow::Continue(())
    }
}
