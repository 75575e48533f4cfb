//! Computes sort keys beside the selected columns.
//!
//! Polars computes them afterwards, when `r.bytes` or `bytes + 1` means the result's `bytes`.

use std::ops::ControlFlow;

use anyhow::Result;
use sqlparser::ast::{Expr, OrderByExpr, Query, Select, VisitMut, VisitorMut};

use super::syntax::{
    Flow, add_column, column_holding, flow, is_output, select_from, sorted_select,
};

pub fn select_keys(query: &mut Query) -> Result<()> {
    query.visit(&mut SelectKeys).continue_ok()
}

struct SelectKeys;

impl VisitorMut for SelectKeys {
    type Break = anyhow::Error;

    fn post_visit_query(&mut self, query: &mut Query) -> Flow {
        let Some((select, keys)) = sorted_select(query) else { return ControlFlow::Continue(()) };
        for key in keys.iter_mut().filter(|key| !is_output(select, &key.expr)) {
            if let Some(column) = column_holding(&select.projection, &key.expr) {
                key.expr = column;
            }
        }
        // Distinct rows are sorted only by what is selected.
        if select.distinct.is_some() || !keys.iter().any(|key| is_computed(&key.expr)) {
            return ControlFlow::Continue(());
        }
        flow(add_hidden_columns(select, keys))
    }
}

fn add_hidden_columns(select: &mut Select, keys: &mut [OrderByExpr]) -> Result<()> {
    let mut hidden = Vec::new();
    for key in keys {
        if !is_output(select, &key.expr) {
            key.expr = add_column(&mut select.projection, "_sort_", key.expr.clone());
            hidden.push(key.expr.to_string());
        }
    }
    *select = select_from(&format!("* EXCLUDE ({})", hidden.join(", ")), select)?;
    Ok(())
}

fn is_computed(key: &Expr) -> bool {
    !matches!(key, Expr::Identifier(_) | Expr::Value(_))
}
