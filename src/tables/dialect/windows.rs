//! Gives window functions their meaning in SQL, and refuses those that polars would get wrong.

use std::ops::ControlFlow;

use anyhow::{Context, Result, bail, ensure};
use sqlparser::ast::{
    Expr, Function, NamedWindowDefinition, NamedWindowExpr, OrderByExpr, Query, Select, VisitMut,
    VisitorMut, WindowFrameBound, WindowFrameUnits, WindowSpec, WindowType,
};

use super::syntax::{Column, Flow, flow, is_one_of, parsed};

/// Ties in the order make no difference to these, or none that SQL defines.
const FRAMELESS: [&str; 6] = ["row_number", "rank", "dense_rank", "lag", "lead", "first_value"];
/// Polars runs these row by row, where SQL by default takes tied rows together.
const RUNNING: [&str; 5] = ["sum", "count", "min", "max", "last_value"];

pub fn rewrite(query: &mut Query) -> Result<()> {
    query.visit(&mut Windows::default()).continue_ok()
}

#[derive(Default)]
struct Windows {
    /// Those of the queries that are being visited, the innermost last.
    named: Vec<Vec<NamedWindowDefinition>>,
}

impl VisitorMut for Windows {
    type Break = anyhow::Error;

    fn pre_visit_select(&mut self, select: &mut Select) -> Flow {
        self.named.push(std::mem::take(&mut select.named_window));
        ControlFlow::Continue(())
    }

    fn post_visit_select(&mut self, _: &mut Select) -> Flow {
        self.named.pop();
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> Flow {
        let Expr::Function(call) = expr else { return ControlFlow::Continue(()) };
        flow(self.mend(call))
    }
}

impl Windows {
    fn mend(&self, call: &mut Function) -> Result<()> {
        let Some(over) = &call.over else { return Ok(()) };
        let mut window = (self.spelled_out(over).filter(|window| window.window_name.is_none()))
            .with_context(|| format!("write out the window of {call}"))?;
        check(call, &window)?;
        if window.partition_by.is_empty() && window.order_by.is_empty() {
            // Otherwise it is a plain aggregate, which gives one row.
            window.partition_by.push(parsed("0"));
        }
        place_nulls(&mut window.order_by)?;
        call.over = Some(WindowType::WindowSpec(window));
        Ok(())
    }

    fn spelled_out(&self, over: &WindowType) -> Option<WindowSpec> {
        let name = match over {
            WindowType::WindowSpec(window) => return Some(window.clone()),
            WindowType::NamedWindow(name) => name,
        };
        match &self.named.last()?.iter().find(|known| known.0.value == name.value)?.1 {
            NamedWindowExpr::WindowSpec(window) => Some(window.clone()),
            NamedWindowExpr::NamedWindow(_) => None,
        }
    }
}

fn check(call: &Function, window: &WindowSpec) -> Result<()> {
    let Some(first) = window.order_by.first() else {
        let runs = window.window_frame.is_some() || is_one_of(call, &["last_value"]);
        ensure!(!runs, "{call} needs an ORDER BY");
        return Ok(());
    };
    ensure!(
        has_own_name(&first.expr) || !is_one_of(call, &["rank", "dense_rank"]),
        "to rank by {}, select it in a subquery",
        first.expr
    );
    if is_one_of(call, &FRAMELESS) {
        return Ok(());
    }
    ensure!(
        is_one_of(call, &RUNNING),
        "{call} is not available: only {} run along an ORDER BY",
        RUNNING.join(", ")
    );
    let is_running = window.window_frame.as_ref().is_some_and(|frame| {
        (frame.units, &frame.start_bound)
            == (WindowFrameUnits::Rows, &WindowFrameBound::Preceding(None))
            && frame.end_bound.as_ref().is_none_or(|end| *end == WindowFrameBound::CurrentRow)
    });
    ensure!(
        is_running,
        "{call} needs ROWS UNBOUNDED PRECEDING after its ORDER BY, the only frame there is"
    );
    Ok(())
}

/// Polars names a key after the column or constant that it starts with, and takes no name twice.
fn has_own_name(key: &Expr) -> bool {
    match key {
        Expr::Nested(first)
        | Expr::BinaryOp { left: first, .. }
        | Expr::Cast { expr: first, .. } => has_own_name(first),
        other => Column::of(other).is_some() || matches!(other, Expr::Function(_)),
    }
}

/// In a window, polars ignores where nulls belong, and gives them no rank. A key put before the first
/// mends that. It starts with a constant, so there can be only one.
fn place_nulls(keys: &mut Vec<OrderByExpr>) -> Result<()> {
    let first = keys.first().filter(|key| has_own_name(&key.expr));
    let mut others = keys.iter().skip(usize::from(first.is_some()));
    if let Some(key) = others.find(|key| key.options.nulls_first.is_some()) {
        bail!("a window cannot sort by {key}; use coalesce() to place the nulls");
    }
    if let Some(key) = first {
        let descends = key.options.asc == Some(false);
        let are_largest = key.options.nulls_first.is_none_or(|first| first == descends);
        let expr = parsed(&format!("{are_largest} = (({}) IS NULL)", key.expr));
        keys.insert(0, OrderByExpr { expr, ..key.clone() });
    }
    Ok(())
}
