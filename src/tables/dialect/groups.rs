//! Splits a query with aggregates in two: one makes the groups, and the other computes on them.
//!
//! In a single query, polars runs a window function, or mixes a key with an aggregate, on each
//! group's own rows.

use std::mem::take;
use std::ops::ControlFlow;

use anyhow::{Result, anyhow, ensure};
use sqlparser::ast::{
    Expr, GroupByExpr, OrderByExpr, Query, Select, SelectItem, SetExpr, VisitMut, VisitorMut,
};

use super::syntax::{
    Column, Flow, add_column, are_alike, column_holding, expression, flow, has_column, has_part,
    is_one_of, is_output, output_name, parsed, select_from, selected_as, sorted_select,
};
use crate::tables::table::Table;

/// All that polars has.
#[rustfmt::skip]
const AGGREGATES: [&str; 26] = [
    "array_agg", "avg", "corr", "count", "covar", "covar_pop", "covar_samp", "first", "group_concat",
    "last", "listagg", "max", "median", "min", "quantile_cont", "quantile_disc", "stddev", "stddev_samp",
    "stdev", "stdev_samp", "string_agg", "sum", "total", "var", "var_samp", "variance",
];

pub fn split(query: &mut Query) -> Result<()> {
    query.visit(&mut Split).continue_ok()
}

pub fn is_grouped(select: &Select) -> bool {
    !matches!(&select.group_by, GroupByExpr::Expressions(keys, _) if keys.is_empty())
        || select.having.is_some()
        || select.projection.iter().filter_map(expression).any(has_aggregate)
}

pub fn is_aggregate(expr: &Expr) -> bool {
    matches!(expr, Expr::Function(call) if call.over.is_none() && is_one_of(call, &AGGREGATES))
}

fn has_aggregate(expr: &Expr) -> bool {
    has_part(expr, is_aggregate)
}

struct Split;

impl VisitorMut for Split {
    type Break = anyhow::Error;

    fn post_visit_query(&mut self, query: &mut Query) -> Flow {
        if let Some((select, sort_keys)) = sorted_select(query) {
            return flow(split_select(select, sort_keys));
        }
        let mut bodies = vec![query.body.as_mut()];
        while let Some(body) = bodies.pop() {
            match body {
                SetExpr::Select(select) => flow(split_select(select, &mut []))?,
                SetExpr::SetOperation { left, right, .. } => {
                    bodies.extend([left.as_mut(), right.as_mut()])
                }
                _ => {}
            }
        }
        ControlFlow::Continue(())
    }
}

fn split_select(select: &mut Select, sort_keys: &mut [OrderByExpr]) -> Result<()> {
    if !is_grouped(select) {
        return Ok(());
    }
    let mut groups = Groups::default();
    let keys = keys(select);
    for key in &keys {
        ensure!(
            !matches!(
                key,
                Expr::Rollup(_) | Expr::Cube(_) | Expr::GroupingSets(_) | Expr::Tuple(_)
            ),
            "cannot group by {key}; list plain keys, and add totals with UNION ALL"
        );
        groups.column_for(key);
    }
    // With only constant keys, polars makes a group even of no rows.
    ensure!(
        keys.is_empty() || keys.iter().any(|key| has_column(key, |_| true)),
        "GROUP BY has only constants; leave it out"
    );
    let places = (1..=groups.columns.len()).map(|place| parsed(&place.to_string())).collect();
    for key in sort_keys.iter_mut().filter(|key| !is_output(select, &key.expr)) {
        key.visit(&mut groups).continue_ok()?;
    }
    let mut shown = Vec::new();
    for item in take(&mut select.projection) {
        let named = expression(&item).cloned().zip(output_name(&item).cloned());
        let (expr, alias) = named.ok_or_else(|| anyhow!("name the columns of a grouped query"))?;
        shown.push(SelectItem::ExprWithAlias { expr, alias });
    }
    let (mut selection, mut qualify) = (select.having.take(), select.qualify.take());
    let distinct = select.distinct.take();
    shown.visit(&mut groups).continue_ok()?;
    selection.visit(&mut groups).continue_ok()?;
    qualify.visit(&mut groups).continue_ok()?;

    select.projection = groups.columns;
    let (GroupByExpr::All(modifiers) | GroupByExpr::Expressions(_, modifiers)) =
        &mut select.group_by;
    select.group_by = GroupByExpr::Expressions(places, take(modifiers));
    *select =
        Select { projection: shown, selection, qualify, distinct, ..select_from("*", select)? };
    Ok(())
}

/// What the rows are grouped by, with places and aliases spelled out.
fn keys(select: &Select) -> Vec<Expr> {
    let GroupByExpr::Expressions(keys, _) = &select.group_by else {
        let selected = select.projection.iter().filter_map(expression);
        return selected.filter(|expr| !has_aggregate(expr)).cloned().collect();
    };
    let spelled_out = |key: &Expr| {
        // A name means a column of the rows before one of the result.
        let is_of_rows = |selected: &Expr| {
            Column::of(key).is_some_and(|column| {
                has_part(selected, |part| are_alike(part, key))
                    || Table::ALL
                        .iter()
                        .any(|table| table.columns().contains(&column.name.value.as_str()))
            })
        };
        let selected = selected_as(select, key);
        selected.filter(|expr| !has_aggregate(expr) && !is_of_rows(expr)).unwrap_or(key).clone()
    };
    keys.iter().map(spelled_out).collect()
}

/// Moves the keys and aggregates of an expression to the query that makes the groups.
#[derive(Default)]
struct Groups {
    columns: Vec<SelectItem>,
    /// How many subqueries deep the visit is. They have their own columns.
    depth: usize,
}

impl Groups {
    const PREFIX: &str = "_group_";

    fn column_for(&mut self, expr: &Expr) -> Expr {
        column_holding(&self.columns, expr)
            .unwrap_or_else(|| add_column(&mut self.columns, Self::PREFIX, expr.clone()))
    }

    fn take_over(&mut self, expr: &mut Expr) -> Result<()> {
        if is_aggregate(expr) || column_holding(&self.columns, expr).is_some() {
            *expr = self.column_for(expr);
            return Ok(());
        }
        ensure!(
            Column::of(expr).is_none(),
            "{expr} must be in GROUP BY, or inside one of the aggregates {}",
            AGGREGATES.join(", ")
        );
        Ok(())
    }
}

impl VisitorMut for Groups {
    type Break = anyhow::Error;

    fn pre_visit_query(&mut self, _: &mut Query) -> Flow {
        self.depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> Flow {
        self.depth -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> Flow {
        flow(if self.depth == 0 { self.take_over(expr) } else { Ok(()) })
    }
}
