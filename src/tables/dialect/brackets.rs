//! Adds the brackets without which the printed query would be read as another.

use std::ops::ControlFlow;

use sqlparser::ast::{BinaryOperator, Expr, Query, visit_expressions_mut};

use super::syntax::{Relation, taken};

pub fn add(query: &mut Query) {
    let ControlFlow::Continue(()) = visit_expressions_mut(query, |expr| {
        match expr {
            // Two minus signs would start a comment.
            Expr::UnaryOp { expr: operand, .. } if matches!(**operand, Expr::UnaryOp { .. }) => {
                **operand = Expr::Nested(taken(operand))
            }
            Expr::IsDistinctFrom(left, right) => *expr = around(Expr::IsDistinctFrom, left, right),
            Expr::IsNotDistinctFrom(left, right) => {
                *expr = around(Expr::IsNotDistinctFrom, left, right)
            }
            _ => {}
        }
        ControlFlow::<!>::Continue(())
    });
}

/// The parser takes all of `b AND c` as what follows `a IS DISTINCT FROM`.
fn around(relation: Relation, left: &mut Expr, right: &mut Expr) -> Expr {
    let mut first = &mut *right;
    while let Expr::BinaryOp { left, op: BinaryOperator::And | BinaryOperator::Or, .. } = first {
        first = left;
    }
    *first = Expr::Nested(Box::new(relation(taken(left), taken(first))));
    *taken(right)
}
