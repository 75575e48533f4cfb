//! Spells the times that `time` is compared with in the one way that polars reads: as UTC with no zone.

use std::ops::ControlFlow;

use sqlparser::ast::{DataType, Expr, Query, visit_expressions_mut};

use super::syntax::{Column, text};

pub fn respell(query: &mut Query) {
    let ControlFlow::Continue(()) = visit_expressions_mut(query, |expr| {
        let operands = match expr {
            Expr::BinaryOp { left, right, .. } => vec![left, right],
            Expr::Between { expr, low, high, .. } => vec![expr, low, high],
            _ => Vec::new(),
        };
        if operands.iter().any(|it| Column::of(it).is_some_and(|it| it.name.value == "time")) {
            for operand in operands {
                if let Some(time) = constant(operand) {
                    **operand = text(time.parse().map_or(time, in_utc));
                }
            }
        }
        ControlFlow::<!>::Continue(())
    });
}

fn constant(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Value(value) => value.clone().into_string(),
        Expr::TypedString(typed) if matches!(typed.data_type, DataType::Timestamp(..)) => {
            typed.value.clone().into_string()
        }
        Expr::Cast { expr, data_type: DataType::Timestamp(..), .. } => constant(expr),
        _ => None,
    }
}

fn in_utc(time: jiff::Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M:%S%.6f").to_string()
}
