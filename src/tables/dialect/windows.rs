//! Gives window functions their meaning in SQL, and refuses those that polars would get wrong.

use std::ops::ControlFlow;

use anyhow::{Context, Result, bail, ensure};
use sqlparser::ast::{
    Expr, Function, NamedWindowDefinition, NamedWindowExpr, OrderByExpr, Query, Select, VisitMut,
    VisitorMut, WindowSpec, WindowType,
};

use super::syntax::{Column, Flow, flow, is_one_of, outcome, parsed};

/// Ties in the order make no difference to these, or none that SQL defines.
const FRAMELESS: [&str; 6] = ["row_number", "rank", "dense_rank", "lag", "lead", "first_value"];
/// Polars runs these row by row, where SQL by default takes tied rows together.
const RUNNING: [&str; 5] = ["sum", "count", "min", "max", "last_value"];

pub fn rewrite(query: &mut Query) -> Result<()> {
    outcome(query.visit(&mut Windows::default()))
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
    let (is_ordered, is_framed) = (!window.order_by.is_empty(), window.window_frame.is_some());
    if !is_ordered {
        ensure!(!is_framed && !is_one_of(call, &["last_value"]), "{call} needs an ORDER BY");
    } else if !is_one_of(call, &FRAMELESS) {
        ensure!(
            is_one_of(call, &RUNNING),
            "{call} is not available: only {} run along an ORDER BY",
            RUNNING.join(", ")
        );
        ensure!(is_framed, "{call} needs ROWS UNBOUNDED PRECEDING after its ORDER BY");
    }
    Ok(())
}

/// In a window, polars ignores where nulls belong, and gives them no rank. One more key mends that.
/// It names each key after its first column or constant and takes no name twice, so only one can be added.
fn place_nulls(keys: &mut Vec<OrderByExpr>) -> Result<()> {
    let is_named = |key: &&OrderByExpr| {
        Column::of(&key.expr).is_some() || matches!(key.expr, Expr::Function(_))
    };
    let first = keys.first().filter(is_named);
    let mut others = keys.iter().skip(usize::from(first.is_some()));
    if let Some(key) = others.find(|key| key.options.nulls_first.is_some()) {
        bail!("a window cannot sort by {key}; use coalesce() to place the nulls");
    }
    if let Some(key) = first {
        let descends = key.options.asc == Some(false);
        let are_largest = key.options.nulls_first.is_none_or(|first| first == descends);
        let expr = parsed(&format!("{are_largest} = ({} IS NULL)", key.expr));
        keys.insert(0, OrderByExpr { expr, ..key.clone() });
    }
    Ok(())
}
