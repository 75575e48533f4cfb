//! Makes every whole number 64 bits wide, and mends the operators that polars gets wrong.
//!
//! Its counts and constants have 32 bits and the parts of a time have 8, and all wrap around in silence.

use std::ops::ControlFlow;

use anyhow::{Result, ensure};
use sqlparser::ast::{
    BinaryOperator, CastKind, DataType, ExactNumberInfo, Expr, Function, Query, Select, SelectItem,
    UnaryOperator, Value, VisitMut, VisitorMut,
};

use super::syntax::{Flow, Relation, arguments, flow, has_column, is_one_of, parsed, taken};

#[rustfmt::skip]
const NARROW_FUNCTIONS: [&str; 11] = [
    "bit_length", "char_length", "character_length", "count", "date_part",
    "dense_rank", "length", "octet_length", "rank", "row_number", "strpos",
];

pub fn rewrite(query: &mut Query) -> Result<()> {
    query.visit(&mut Values).continue_ok()
}

struct Values;

impl VisitorMut for Values {
    type Break = anyhow::Error;

    fn post_visit_select(&mut self, select: &mut Select) -> Flow {
        for item in &mut select.projection {
            if let SelectItem::ExprWithAlias { expr, .. } = item {
                widen_constant(expr);
            }
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> Flow {
        flow(mend(expr))
    }
}

fn mend(expr: &mut Expr) -> Result<()> {
    use BinaryOperator::{Minus, Multiply, Plus};
    match expr {
        Expr::Function(call) => {
            mend_arguments(call)?;
            if is_one_of(call, &NARROW_FUNCTIONS) {
                widen(expr);
            }
        }
        Expr::Extract { .. } | Expr::Position { .. } => widen(expr),
        Expr::BinaryOp { left, op: Plus | Minus | Multiply, right } => {
            widen_constant(left);
            widen_constant(right);
        }
        Expr::Case { conditions, else_result, .. } => {
            let results = conditions.iter_mut().map(|when| &mut when.result);
            results.chain(else_result.as_deref_mut()).for_each(widen_constant);
        }
        Expr::Cast { kind, expr: operand, data_type, .. } if is_whole(data_type) => {
            *expr = rounded(operand, kind)
        }
        Expr::Cast { data_type: to @ DataType::Numeric(ExactNumberInfo::None), .. } => {
            *to = DataType::DoublePrecision
        }
        // Polars would give null for null.
        Expr::IsTrue(test) => *expr = distinctness(Expr::IsNotDistinctFrom, test, true),
        Expr::IsFalse(test) => *expr = distinctness(Expr::IsNotDistinctFrom, test, false),
        Expr::IsNotTrue(test) => *expr = distinctness(Expr::IsDistinctFrom, test, true),
        Expr::IsNotFalse(test) => *expr = distinctness(Expr::IsDistinctFrom, test, false),
        Expr::Like { pattern, .. } | Expr::ILike { pattern, .. } => ensure!(
            !pattern.to_string().contains('\\'),
            "LIKE takes no escapes; for {pattern}, use ~ and a regular expression"
        ),
        _ => {}
    }
    Ok(())
}

fn mend_arguments(call: &mut Function) -> Result<()> {
    let name = call.name.to_string();
    match (name.as_str(), arguments(call).as_mut_slice()) {
        // Polars would add it once, not once for each row.
        ("sum", [term]) => {
            ensure!(has_column(term, |_| true), "sum() needs a column; multiply count(*) instead")
        }
        ("pow" | "power", [base, _]) => cast(base, DataType::DoublePrecision),
        ("log", [base, number]) => std::mem::swap(*base, *number),
        _ => {}
    }
    Ok(())
}

pub fn is_whole(data_type: &DataType) -> bool {
    use DataType::{BigInt, Int, Int2, Int4, Int8, Integer, SmallInt};
    matches!(data_type, SmallInt(_) | Int(_) | Integer(_) | BigInt(_) | Int2(_) | Int4(_) | Int8(_))
}

/// Polars would cut a fraction off. Past 2^53 there is none, and rounding would lose digits.
fn rounded(operand: &Expr, kind: &CastKind) -> Expr {
    let cast = match kind {
        CastKind::Cast | CastKind::DoubleColon => "CAST",
        CastKind::TryCast | CastKind::SafeCast => "TRY_CAST",
    };
    let fraction = format!("{cast}({operand} AS DOUBLE PRECISION)");
    parsed(&format!(
        "CASE WHEN abs({fraction}) < {} THEN TRY_CAST(round({fraction}) AS BIGINT) \
         ELSE {cast}({operand} AS BIGINT) END",
        1_u64 << f64::MANTISSA_DIGITS
    ))
}

const BIGINT: DataType = DataType::BigInt(None);

fn cast(expr: &mut Expr, data_type: DataType) {
    let (kind, operand) = (CastKind::Cast, taken(expr));
    *expr = Expr::Cast { kind, expr: operand, data_type, array: false, format: None };
}

/// Unlike a cast, adding a wide zero leaves a fraction as it is.
fn widen(expr: &mut Expr) {
    let (left, right) = (taken(expr), Box::new(parsed("CAST(0 AS BIGINT)")));
    *expr = Expr::Nested(Box::new(Expr::BinaryOp { left, op: BinaryOperator::Plus, right }));
}

fn widen_constant(expr: &mut Expr) {
    match expr {
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } | Expr::Nested(expr) => {
            widen_constant(expr)
        }
        Expr::Value(value) if value.to_string().parse::<i64>().is_ok() => cast(expr, BIGINT),
        _ => {}
    }
}

fn distinctness(relation: Relation, test: &mut Expr, to: bool) -> Expr {
    let (test, value) = (Expr::Nested(taken(test)), Expr::value(Value::Boolean(to)));
    Expr::Nested(Box::new(relation(Box::new(test), Box::new(value))))
}
