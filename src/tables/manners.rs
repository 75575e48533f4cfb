//! Rewrites a query so that polars does what a user of PostgreSQL means by it.

use std::convert::Infallible;
use std::ops::ControlFlow;

use sqlparser::ast::{
    BinaryOperator, Expr, GroupByExpr, Ident, OrderByExpr, OrderByKind, Query, Select, SelectItem,
    SetExpr, Value, VisitMut, VisitorMut,
};

use crate::wal::Lsn;

/// Each has a twin that ends in `_number`.
const LSN_COLUMNS: [&str; 3] = ["lsn", "first_lsn", "last_lsn"];

/// Returns how many columns at the end of the result are only there to sort by.
pub fn mend(query: &mut Query) -> usize {
    let helpers = select_sort_keys(query);
    let ControlFlow::Continue(()) = query.visit(&mut Mend);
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

struct Mend;

impl VisitorMut for Mend {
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

    /// As text, `0/A0` would be past `0/100`, and `0/000000A0` would not be `0/A0`.
    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Infallible> {
        use BinaryOperator::{Eq, Gt, GtEq, Lt, LtEq, NotEq};
        match expr {
            Expr::BinaryOp { left, op: Lt | LtEq | Gt | GtEq, right } => as_numbers([left, right]),
            Expr::Between { expr, low, high, .. } => as_numbers([expr, low, high]),
            Expr::BinaryOp { left, op: Eq | NotEq, right } if lsn_number(left).is_some() => {
                if let Some(lsn) = lsn_literal(right) {
                    **right = Expr::value(Value::SingleQuotedString(lsn.to_string()));
                }
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<Infallible> {
        if let Some((select, keys)) = sorted_select(query) {
            for key in keys {
                if let Some(better) = sort_key(select, &key.expr) {
                    key.expr = better;
                }
            }
        }
        ControlFlow::Continue(())
    }
}

/// Polars sorts by an aggregate only under its name, and by an LSN as text.
fn sort_key(select: &Select, key: &Expr) -> Option<Expr> {
    let mut named = select.projection.iter().filter_map(|item| match item {
        SelectItem::ExprWithAlias { expr, alias } => Some((expr, Expr::Identifier(alias.clone()))),
        _ => None,
    });
    if is_computed(key) {
        return named.find(|(expr, _)| *expr == key).map(|(_, name)| name);
    }
    let is_of_each_row = !is_grouped(select) && select.distinct.is_none();
    lsn_number(key).filter(|_| is_of_each_row && named.all(|(_, name)| name != *key))
}

/// Changes the operands of a comparison only if all are LSNs, and one of them a column.
fn as_numbers<const N: usize>(operands: [&mut Box<Expr>; N]) {
    let literal = |lsn: Lsn| Expr::value(Value::Number(lsn.0.cast_signed().to_string(), false));
    let number = |operand: &Expr| lsn_number(operand).or_else(|| lsn_literal(operand).map(literal));
    if operands.iter().any(|operand| lsn_number(operand).is_some())
        && let Some(numbers) = operands.iter().map(|it| number(it)).collect::<Option<Vec<_>>>()
    {
        operands.into_iter().zip(numbers).for_each(|(operand, number)| **operand = number);
    }
}

fn lsn_number(column: &Expr) -> Option<Expr> {
    let mut twin = column.clone();
    let name = match &mut twin {
        Expr::Identifier(name) => name,
        Expr::CompoundIdentifier(names) => names.last_mut()?,
        _ => return None,
    };
    LSN_COLUMNS.contains(&name.value.as_str()).then(|| name.value.push_str("_number"))?;
    Some(twin)
}

fn lsn_literal(expr: &Expr) -> Option<Lsn> {
    let Expr::Value(literal) = expr else { return None };
    literal.clone().into_string()?.parse().ok()
}

fn sorted_select(query: &mut Query) -> Option<(&mut Select, &mut [OrderByExpr])> {
    match (query.body.as_mut(), &mut query.order_by.as_mut()?.kind) {
        (SetExpr::Select(select), OrderByKind::Expressions(keys)) => Some((select, keys)),
        _ => None,
    }
}

fn expression(item: &SelectItem) -> Option<&Expr> {
    match item {
        SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => Some(expr),
        _ => None,
    }
}

fn is_grouped(select: &Select) -> bool {
    !matches!(&select.group_by, GroupByExpr::Expressions(keys, _) if keys.is_empty())
}

fn is_computed(expr: &Expr) -> bool {
    !matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_) | Expr::Value(_))
}
