//! Reading and making pieces of a query.

use std::ops::ControlFlow;

use anyhow::{Context, Result};
use sqlparser::ast::{
    Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, OrderByExpr,
    OrderByKind, Query, Select, SelectItem, SetExpr, Value, Visit, visit_expressions,
};
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::{Parser, ParserOptions};

/// What a visitor that may refuse the query returns.
pub type Flow = ControlFlow<anyhow::Error>;

/// Such as `Expr::IsDistinctFrom`.
pub type Relation = fn(Box<Expr>, Box<Expr>) -> Expr;

pub fn flow(outcome: Result<()>) -> Flow {
    outcome.map_or_else(ControlFlow::Break, ControlFlow::Continue)
}

/// Quoted text keeps its escapes, so that it prints as it was typed.
pub fn parser() -> Parser<'static> {
    let options = ParserOptions::new().with_trailing_commas(true).with_unescape(false);
    Parser::new(&GenericDialect).with_options(options)
}

/// `sql` is made of expressions that have been parsed before. Were one to print as something
/// that does not parse, it stays as a name, which polars reports as unknown.
pub fn parsed(sql: &str) -> Expr {
    let parsed = parser().try_with_sql(sql).and_then(|mut it| it.parse_expr());
    parsed.unwrap_or_else(|_| Expr::Identifier(Ident::with_quote('"', sql)))
}

pub fn text(text: String) -> Expr {
    Expr::value(Value::SingleQuotedString(text))
}

pub fn taken(expr: &mut Expr) -> Box<Expr> {
    Box::new(std::mem::replace(expr, Expr::value(Value::Null)))
}

pub fn select_from(columns: &str, rows: &Select) -> Result<Select> {
    let sql = format!("SELECT {columns} FROM ({rows}) AS _rows");
    let select = parser().try_with_sql(&sql).and_then(|mut it| it.parse_select());
    select.context("the query is nested too deeply")
}

/// Selects `expr` under a name that starts with `prefix`, and gives that column.
pub fn add_column(columns: &mut Vec<SelectItem>, prefix: &str, expr: Expr) -> Expr {
    let alias = Ident::new(format!("{prefix}{}", columns.len() + 1));
    columns.push(SelectItem::ExprWithAlias { expr, alias: alias.clone() });
    Expr::Identifier(alias)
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

pub fn output_name(item: &SelectItem) -> Option<&Ident> {
    match item {
        SelectItem::ExprWithAlias { alias, .. } => Some(alias),
        other => Some(Column::of(expression(other)?)?.name),
    }
}

/// The selected expression that a key names by its name in the result or by its place.
pub fn selected_as<'a>(select: &'a Select, key: &Expr) -> Option<&'a Expr> {
    let item = match key {
        Expr::Identifier(name) => (select.projection.iter())
            .find(|item| output_name(item).is_some_and(|own| own.value == name.value)),
        Expr::Value(place) => {
            select.projection.get(place.to_string().parse::<usize>().ok()?.checked_sub(1)?)
        }
        _ => None,
    };
    expression(item?)
}

/// Whether a sort key is a place or a name in the result.
pub fn is_output(select: &Select, key: &Expr) -> bool {
    matches!(key, Expr::Value(_)) || selected_as(select, key).is_some()
}

/// The column of the result that holds `expr`.
pub fn column_holding(columns: &[SelectItem], expr: &Expr) -> Option<Expr> {
    let is_it = |item: &&SelectItem| expression(item).is_some_and(|own| are_alike(own, expr));
    output_name(columns.iter().find(is_it)?).cloned().map(Expr::Identifier)
}

#[derive(Clone, Copy)]
pub struct Column<'a> {
    pub table: Option<&'a Ident>,
    pub name: &'a Ident,
}

impl Column<'_> {
    pub fn of(expr: &Expr) -> Option<Column<'_>> {
        match expr {
            Expr::Identifier(name) => Some(Column { table: None, name }),
            Expr::CompoundIdentifier(names) => {
                Some(Column { table: names.first(), name: names.last()? })
            }
            _ => None,
        }
    }
}

/// Whether two expressions are the same, however they are bracketed or a column is qualified.
pub fn are_alike(one: &Expr, other: &Expr) -> bool {
    if let (Expr::Nested(inner), rest) | (rest, Expr::Nested(inner)) = (one, other) {
        return are_alike(inner, rest);
    }
    let Some((a, b)) = Column::of(one).zip(Column::of(other)) else { return one == other };
    a.name.value == b.name.value && a.table.zip(b.table).is_none_or(|(a, b)| a.value == b.value)
}

/// Whether `test` holds for `whole` or any expression in it.
pub fn has_part(whole: &impl Visit, test: impl Fn(&Expr) -> bool) -> bool {
    let stop_if = |found| if found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    visit_expressions(whole, |part| stop_if(test(part))).is_break()
}

pub fn has_column(expr: &Expr, test: impl Fn(Column<'_>) -> bool) -> bool {
    has_part(expr, |part| Column::of(part).is_some_and(&test))
}

pub fn is_one_of(function: &Function, names: &[&str]) -> bool {
    names.contains(&function.name.to_string().as_str())
}

pub fn arguments(function: &mut Function) -> Vec<&mut Expr> {
    let FunctionArguments::List(list) = &mut function.args else { return Vec::new() };
    let expressions = list.args.iter_mut().filter_map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(expr),
        _ => None,
    });
    expressions.collect()
}
