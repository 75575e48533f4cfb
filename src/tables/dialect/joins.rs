//! Refuses the join conditions that polars would get wrong, and finds those that it runs badly.

use std::ops::ControlFlow;

use anyhow::{Result, bail, ensure};
use sqlparser::ast::{
    BinaryOperator, Expr, Join, JoinConstraint, JoinOperator, Query, Select, TableFactor, Visit,
    Visitor,
};

use super::syntax::{Flow, flow, has_column};

/// Returns whether the query joins on anything but equal keys.
pub fn check(query: &Query) -> Result<bool> {
    let mut joins = Joins { any_is_loose: false };
    query.visit(&mut joins).continue_ok()?;
    Ok(joins.any_is_loose)
}

struct Joins {
    any_is_loose: bool,
}

impl Visitor for Joins {
    type Break = anyhow::Error;

    fn pre_visit_select(&mut self, select: &Select) -> Flow {
        self.any_is_loose |= select.from.len() > 1;
        let mut joins = select.from.iter().flat_map(|table| &table.joins);
        flow(joins.try_for_each(|join| self.check(join)))
    }

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> Flow {
        let TableFactor::NestedJoin { table_with_joins, .. } = table else {
            return ControlFlow::Continue(());
        };
        flow(table_with_joins.joins.iter().try_for_each(|join| self.check(join)))
    }
}

impl Joins {
    fn check(&mut self, join: &Join) -> Result<()> {
        use JoinOperator::*;
        let (constraint, is_inner) = match &join.join_operator {
            Join(on) | Inner(on) => (on, true),
            Right(on) | RightOuter(on) | FullOuter(on) => {
                // Polars would take the shared column from the left side, even where that is null.
                ensure!(matches!(on, JoinConstraint::On(_)), "a right or full join needs ON");
                (on, false)
            }
            Left(on) | LeftOuter(on) | Semi(on) | LeftSemi(on) | RightSemi(on) => (on, false),
            Anti(on) | LeftAnti(on) | RightAnti(on) => (on, false),
            _ => (&JoinConstraint::None, true),
        };
        self.any_is_loose |= *constraint == JoinConstraint::None;
        let JoinConstraint::On(condition) = constraint else { return Ok(()) };
        let mut conditions = vec![condition];
        while let Some(condition) = conditions.pop() {
            match condition {
                Expr::Nested(inner) => conditions.push(inner),
                Expr::BinaryOp { left, op: BinaryOperator::And, right } => {
                    conditions.extend([left.as_ref(), right.as_ref()])
                }
                Expr::BinaryOp { left, op, right } => {
                    let sides = [left, right].map(|operand| Side::of(operand, &join.relation));
                    let is_key = *op == BinaryOperator::Eq;
                    self.any_is_loose |= !is_key;
                    ensure!(
                        if is_key {
                            Side::are_keys(sides)
                        } else {
                            is_inner && !sides.contains(&Side::Both)
                        },
                        "this join cannot take {condition}; move that to WHERE or into a subquery"
                    );
                }
                _ => bail!("a join takes only comparisons; move {condition} to WHERE"),
            }
        }
        Ok(())
    }
}

/// The side of a join that an operand's columns come from.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Left,
    Right,
    Both,
    Unqualified,
    Constant,
}

impl Side {
    fn of(operand: &Expr, joined: &TableFactor) -> Side {
        let name = match joined {
            TableFactor::Table { alias: Some(alias), .. }
            | TableFactor::Derived { alias: Some(alias), .. } => alias.name.value.clone(),
            other => other.to_string(),
        };
        let is_from = |is_joined| {
            has_column(operand, |it| {
                it.table.is_some_and(|table| (table.value == name) == is_joined)
            })
        };
        match (is_from(false), is_from(true)) {
            (true, true) => Side::Both,
            (true, false) => Side::Left,
            (false, true) => Side::Right,
            _ if has_column(operand, |_| true) => Side::Unqualified,
            _ => Side::Constant,
        }
    }

    /// Polars takes any equality as a pair of keys, one from each side.
    fn are_keys(sides: [Side; 2]) -> bool {
        use Side::{Left, Right, Unqualified};
        matches!(
            sides,
            [Left | Unqualified, Right | Unqualified] | [Right | Unqualified, Left | Unqualified]
        )
    }
}
