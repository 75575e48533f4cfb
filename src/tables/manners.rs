//! Rewrites a query so that polars does what a user of PostgreSQL means by it.

use std::convert::Infallible;
use std::ops::ControlFlow;

use sqlparser::ast::{
    Expr, GroupByExpr, Ident, OrderByExpr, OrderByKind, Query, Select, SelectItem, SetExpr,
    VisitMut, VisitorMut,
};

/// Names each computed column as the user wrote it, which must come before any other rewriting.
pub fn name_columns(query: &mut Query) {
    let ControlFlow::Continue(()) = query.visit(&mut NameColumns);
}

/// Returns how many columns at the end of the result are only there to sort by.
pub fn mend_sorting(query: &mut Query) -> usize {
    let helpers = select_sort_keys(query);
    name_columns(query);
    let ControlFlow::Continue(()) = query.visit(&mut SortByNames);
    helpers
}

/// Polars sorts groups only by what is selected.
fn select_sort_keys(query: &mut Query) -> usize {
    let Some((select, keys)) = sorted_select(query) else { return 0 };
    let shown = select.projection.len();
    if is_grouped(select) && select.distinct.is_none() {
        for key in keys.iter().filter(|key| is_computed(&key.expr)) {
            if !select.projection.iter().any(|item| expression(item) == Some(&key.expr)) {
                select.projection.push(SelectItem::UnnamedExpr(key.expr.clone()));
            }
        }
    }
    select.projection.len() - shown
}

struct NameColumns;

impl VisitorMut for NameColumns {
    type Break = Infallible;

    /// Names a computed column after its expression. Polars would call both `sum(bytes)` and
    /// `max(bytes)` "bytes", and then refuse the pair.
    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Infallible> {
        for item in &mut select.projection {
            if let SelectItem::UnnamedExpr(expr) = item
                && !matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_))
            {
                let alias = Ident::with_quote('"', expr.to_string().replace(['"', '\\'], ""));
                *item = SelectItem::ExprWithAlias { expr: expr.clone(), alias };
            }
        }
        ControlFlow::Continue(())
    }
}

/// Polars sorts by an aggregate only under its name.
struct SortByNames;

impl VisitorMut for SortByNames {
    type Break = Infallible;

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<Infallible> {
        let Some((select, keys)) = sorted_select(query) else { return ControlFlow::Continue(()) };
        for key in keys.iter_mut().filter(|key| is_computed(&key.expr)) {
            let name = select.projection.iter().find_map(|item| match item {
                SelectItem::ExprWithAlias { expr, alias } if *expr == key.expr => Some(alias),
                _ => None,
            });
            if let Some(name) = name {
                key.expr = Expr::Identifier(name.clone());
            }
        }
        ControlFlow::Continue(())
    }
}

pub fn sorted_select(query: &mut Query) -> Option<(&mut Select, &mut [OrderByExpr])> {
    match (query.body.as_mut(), &mut query.order_by.as_mut()?.kind) {
        (SetExpr::Select(select), OrderByKind::Expressions(keys)) => Some((select, keys)),
        _ => None,
    }
}

pub fn expression(item: &SelectItem) -> Option<&Expr> {
    match item {
        SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => Some(expr),
        _ => None,
    }
}

pub fn is_grouped(select: &Select) -> bool {
    !matches!(&select.group_by, GroupByExpr::Expressions(keys, _) if keys.is_empty())
}

fn is_computed(expr: &Expr) -> bool {
    !matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_) | Expr::Value(_))
}
