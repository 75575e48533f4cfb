//! Rewrites a query so that LSNs go by position. As text, `0/A0` would be past `0/100`, and
//! `0/000000A0` would not be `0/A0`.

use std::ops::ControlFlow;

use sqlparser::ast::{
    BinaryOperator, Expr, Function, Query, Select, SelectItem, TableAlias, TableFactor, Visit,
    VisitMut, Visitor, VisitorMut, WindowType,
};

use super::groups::is_grouped;
use super::syntax::{
    Column, arguments, expression, is_one_of, parsed, selected_as, sorted_select, text,
};
use crate::wal::Lsn;

/// Each has a twin that ends in `_number`.
const NUMBERED_COLUMNS: [&str; 3] = ["lsn", "first_lsn", "last_lsn"];
const UNNUMBERED_COLUMN: &str = "checkpoint";
/// These give one of the values of their first argument.
const PICKING_FUNCTIONS: [&str; 6] = ["min", "max", "lag", "lead", "first_value", "last_value"];

pub fn rewrite(query: &mut Query) {
    let mut lsns = Lsns::default();
    let ControlFlow::Continue(()) = Visit::visit(&*query, &mut lsns);
    let ControlFlow::Continue(()) = VisitMut::visit(query, &mut lsns);
}

#[derive(Default)]
struct Lsns {
    /// The other names under which the query and its subqueries select LSNs.
    aliases: Vec<String>,
}

impl Visitor for Lsns {
    type Break = !;

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<!> {
        let subqueries = query.with.iter().flat_map(|with| &with.cte_tables);
        subqueries.for_each(|subquery| self.note_renamed(&subquery.query, &subquery.alias));
        ControlFlow::Continue(())
    }

    fn post_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<!> {
        if let TableFactor::Derived { subquery, alias: Some(alias), .. } = table {
            self.note_renamed(subquery, alias);
        }
        ControlFlow::Continue(())
    }

    fn post_visit_select(&mut self, select: &Select) -> ControlFlow<!> {
        for item in &select.projection {
            if let SelectItem::ExprWithAlias { expr, alias } = item
                && (self.is_lsn(expr) || NUMBERED_COLUMNS.contains(&alias.value.as_str()))
            {
                self.aliases.push(alias.value.clone());
            }
        }
        ControlFlow::Continue(())
    }
}

/// Outer parts come first, so that each still sees its inner parts as the user wrote them.
impl VisitorMut for Lsns {
    type Break = !;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<!> {
        let Some((select, keys)) = sorted_select(query) else { return ControlFlow::Continue(()) };
        let is_of_each_row = !is_grouped(select) && select.distinct.is_none();
        for key in keys {
            let sorted = selected_as(select, &key.expr).unwrap_or(&key.expr);
            if self.is_lsn(sorted) {
                let number = self.number(sorted).filter(|_| is_of_each_row);
                key.expr = number.unwrap_or_else(|| sortable(sorted));
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<!> {
        use BinaryOperator::{Eq, Gt, GtEq, Lt, LtEq, NotEq};
        match expr {
            Expr::BinaryOp { left, op: Lt | LtEq | Gt | GtEq, right } => {
                self.compare([left, right])
            }
            Expr::Between { expr, low, high, .. } => self.compare([expr, low, high]),
            Expr::BinaryOp { left, op: Eq | NotEq, right } => {
                self.respell(left, right);
                self.respell(right, left);
            }
            Expr::InList { expr, list, .. } => {
                list.iter_mut().for_each(|item| self.respell(expr, item))
            }
            Expr::Function(function) => {
                if let Some(WindowType::WindowSpec(window)) = &mut function.over {
                    for key in window.order_by.iter_mut().filter(|key| self.is_lsn(&key.expr)) {
                        key.expr = sortable(&key.expr);
                    }
                }
                if let Some(argument) = extreme_of(function).filter(|it| self.is_lsn(it)) {
                    *argument = sortable(argument);
                    *expr = parsed(&format!("substr({expr}, 17)"));
                }
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

impl Lsns {
    /// For a list of names, as in `WITH t (a, b)`.
    fn note_renamed(&mut self, subquery: &Query, alias: &TableAlias) {
        let items = subquery.body.as_select().into_iter().flat_map(|select| &select.projection);
        for (item, column) in items.zip(&alias.columns) {
            if expression(item).is_some_and(|expr| self.is_lsn(expr)) {
                self.aliases.push(column.name.value.clone());
            }
        }
    }

    fn is_lsn(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Nested(inner) => self.is_lsn(inner),
            Expr::Function(function) => {
                is_one_of(function, &PICKING_FUNCTIONS)
                    && arguments(&mut function.clone()).first().is_some_and(|it| self.is_lsn(it))
            }
            column => name_of(column).is_some_and(|name| {
                NUMBERED_COLUMNS.contains(&name) || name == UNNUMBERED_COLUMN || self.is_alias(name)
            }),
        }
    }

    fn is_alias(&self, name: &str) -> bool {
        self.aliases.iter().any(|alias| alias == name)
    }

    /// A column's twin or a literal's position, which are much quicker to compare than [`sortable`].
    fn number(&self, expr: &Expr) -> Option<Expr> {
        if let Some(lsn) = literal(expr) {
            return Some(parsed(&lsn.0.cast_signed().to_string()));
        }
        let name =
            name_of(expr).filter(|name| NUMBERED_COLUMNS.contains(name) && !self.is_alias(name))?;
        let twin = format!("{name}_number");
        Some(parsed(&match expr {
            Expr::CompoundIdentifier(names) => format!("{}.{twin}", names.first()?),
            _ => twin,
        }))
    }

    /// Changes the operands only if each is an LSN or reads as one, and not all are literals.
    fn compare<const N: usize>(&self, operands: [&mut Box<Expr>; N]) {
        if operands.iter().any(|it| self.is_lsn(it))
            && operands.iter().all(|it| self.is_lsn(it) || literal(it).is_some())
        {
            let all_numbered = operands.iter().all(|it| self.number(it).is_some());
            for operand in operands {
                let number = self.number(operand).filter(|_| all_numbered);
                **operand = number.unwrap_or_else(|| sortable(operand));
            }
        }
    }

    fn respell(&self, column: &Expr, other: &mut Expr) {
        if let Some(lsn) = literal(other).filter(|_| self.is_lsn(column)) {
            *other = text(lsn.to_string());
        }
    }
}

/// Sixteen digits that sort as the position does, and then the LSN itself.
fn sortable(lsn: &Expr) -> Expr {
    if let Some(lsn) = literal(lsn) {
        return text(format!("{:016X}{lsn}", lsn.0));
    }
    let lsn = format!("CAST({lsn} AS TEXT)");
    let half = |part| format!("lpad(split_part({lsn}, '/', {part}), 8, '0')");
    parsed(&format!("({} || {} || {lsn})", half(1), half(2)))
}

/// The argument of `min` or `max`.
fn extreme_of(function: &mut Function) -> Option<&mut Expr> {
    let is_extreme = is_one_of(function, &["min", "max"]);
    arguments(function).pop().filter(|_| is_extreme)
}

fn name_of(column: &Expr) -> Option<&str> {
    Column::of(column).map(|column| column.name.value.as_str())
}

fn literal(expr: &Expr) -> Option<Lsn> {
    let Expr::Value(literal) = expr else { return None };
    literal.clone().into_string()?.parse().ok()
}
