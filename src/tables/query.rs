//! Answers a query from as little of the tables as it needs.

use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};

use anyhow::{Context, Result, anyhow, ensure};
use polars::prelude::*;
use polars::sql::{SQLContext, extract_table_identifiers};

use super::answer::Answer;
use super::demand::{Demand, Probe};
use super::dialect::{self, Prepared};
use super::table::{Origin, Purpose, Table};
use crate::report::Coverage;
use crate::units;

/// What polars says of some SQL that PostgreSQL takes, and what to write instead.
const OTHER_WORDINGS: [(&str, &str); 9] = [
    ("mixed asc/desc", "negate a number instead, as in order by -bytes, lsn_number"),
    ("dtype `duration", "subtract two epochs, as in extract(epoch from time)"),
    ("sub operation not supported for dtypes `str`", "to subtract LSNs, use lsn_number"),
    ("duplicate output name", "give one of them another name with AS"),
    ("subquery comparisons", "use a window, such as avg(bytes) over (), or join the subquery"),
    ("'date_trunc'", "write strftime(time, '%Y-%m-%d %H:%M') for the minute"),
    ("'percentile_cont'", "write quantile_cont(bytes, 0.99)"),
    ("'now'", "write a time in UTC, such as '2027-01-02 14:00:00', or use --last"),
    ("\"lsn_number\"", "LSNs are compared and sorted by it, so select it too"),
];

/// A query that is known to be well formed.
pub struct Query {
    statement: Prepared,
    demands: Vec<(Table, Demand)>,
}

impl Query {
    /// Finds the mistakes in `sql` before any WAL is read.
    pub fn plan(sql: &str) -> Result<Query> {
        let statement = dialect::prepare(sql)?;
        let context = SQLContext::new();
        let mut probes = Vec::new();
        for table in Table::ALL {
            let probe = Probe::new(with_plain_text(table.whole().empty()?).collect_schema()?);
            context.register(table.name(), probe.table()?);
            probes.push((table, probe));
        }
        execute(&statement, context, Engine::InMemory)?;
        let demand = |(table, probe): (Table, Arc<Probe>)| Some((table, probe.take_demand()?));
        let mut demands: Vec<_> = probes.into_iter().filter_map(demand).collect();
        if demands.is_empty() {
            // The answer still says which WAL it is about.
            demands.push((Table::Records, Demand { limit: Some(0), ..Demand::default() }));
        }
        Ok(Query { statement, demands })
    }

    /// Fails once the tables take more than `max_memory` bytes.
    pub fn run(&self, origin: Origin<'_>, max_memory: u64) -> Result<Answer> {
        let context = SQLContext::new();
        let mut budget = Budget { used: 0, limit: max_memory };
        let mut coverages = Vec::new();
        for table in Table::ALL {
            let mut frame = DataFrame::empty();
            if let Some((_, demand)) = self.demands.iter().find(|(asked, _)| *asked == table) {
                let coverage;
                (frame, coverage) = self.load(table, demand, origin, &mut budget)?;
                coverages.push(coverage);
            }
            context.register(table.name(), with_plain_text(widened(table, frame)?));
        }
        // Streaming takes less memory, but with a subquery its time is the product of the two sides.
        let engine = if self.statement.has_subquery { Engine::InMemory } else { Engine::Streaming };
        let frame = execute(&self.statement, context, engine)?;
        // A table with a limit may have stopped short of the others.
        let coverage = coverages.into_iter().max_by_key(|coverage| coverage.end_lsn);
        Ok(Answer { coverage: coverage.context("no table was read")?, frame })
    }

    fn load(
        &self,
        table: Table,
        demand: &Demand,
        origin: Origin<'_>,
        budget: &mut Budget,
    ) -> Result<(DataFrame, Coverage)> {
        let selection = table.select(demand.columns.iter().map(PlSmallStr::as_str))?;
        let mut loaded = selection.empty()?;
        let pass_on = |frame, next: &mut DataFrame| {
            *next = frame;
            Ok(())
        };
        let coverage = selection.read(origin, Purpose::Query, pass_on, |next| {
            let mut frame = std::mem::take(next);
            if let Some(filter) = &demand.filter {
                frame = attempt(&self.statement.sql, || passing(&frame, filter))?;
            }
            budget.spend(&frame)?;
            loaded.vstack_mut_owned(frame)?;
            let is_enough = demand.limit.is_some_and(|limit| loaded.height() >= limit);
            Ok(if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        Ok((loaded, coverage))
    }
}

fn execute(statement: &Prepared, mut context: SQLContext, engine: Engine) -> Result<DataFrame> {
    attempt(&statement.sql, || {
        let plan = context.execute(&statement.sql)?;
        // In polars 0.55, dropping the unused side of a cross join can change its number of rows,
        // and the streaming engine panics on one with a condition.
        let answer = if statement.has_loose_join {
            plan.with_projection_pushdown(false).collect_with_engine(Engine::InMemory)
        } else {
            plan.collect_with_engine(engine)
        };
        Ok(answer?.unwrap_single())
    })
}

struct Budget {
    used: u64,
    limit: u64,
}

impl Budget {
    fn spend(&mut self, frame: &DataFrame) -> Result<()> {
        // Polars' estimate for text leaves out the 16 bytes that point to each string.
        let texts = frame.columns().iter().filter(|column| column.dtype().is_string()).count();
        self.used += (frame.estimated_size() + 16 * texts * frame.height()) as u64;
        ensure!(
            self.used <= self.limit,
            "the rows and columns that this query needs take more than {}; name fewer columns, \
             add a WHERE, narrow the window, raise --max-memory, or use `waltax export`",
            units::size_setting(self.limit)
        );
        Ok(())
    }
}

fn passing(frame: &DataFrame, filter: &Expr) -> PolarsResult<DataFrame> {
    let verdict = with_plain_text(frame.clone()).select([filter.clone()]).collect()?;
    frame.filter(verdict[0].bool()?)
}

/// All of the table's columns, so that the query plans as it did before. Those that were not
/// loaded are a single null each, and are never read.
fn widened(table: Table, frame: DataFrame) -> PolarsResult<DataFrame> {
    let column = |like: &Column| {
        let absent = || Column::full_null(like.name().clone(), frame.height(), like.dtype());
        frame.column(like.name()).cloned().unwrap_or_else(|_| absent())
    };
    DataFrame::new(frame.height(), table.whole().empty()?.columns().iter().map(column).collect())
}

/// Labels are stored as codes, but SQL's text functions take only text. The engine converts them
/// as they stream by.
fn with_plain_text(frame: DataFrame) -> LazyFrame {
    let labels = frame.columns().iter().filter(|column| column.dtype().is_categorical());
    let casts: Vec<_> =
        labels.map(|column| col(column.name().clone()).cast(DataType::String)).collect();
    frame.lazy().with_columns(casts)
}

/// Words polars' errors for the user. It panics on some SQL that it does not support, and that
/// is an error like any other.
fn attempt<T>(sql: &str, work: impl FnOnce() -> PolarsResult<T>) -> Result<T> {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    panic::set_hook(hook);
    let result = outcome.map_err(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str);
        let cause = cause.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        anyhow!("the SQL engine cannot run this query ({cause}); word it another way")
    })?;
    result.map_err(|error| explain(sql, &error))
}

fn explain(sql: &str, error: &PolarsError) -> anyhow::Error {
    // After the cause comes a dump of the plan, or a list of columns or advice that ours replaces.
    let text = error.to_string();
    let cause = text.lines().next().unwrap_or_default();
    let ends = ["; valid columns", ". It's possible"];
    let cause = ends.iter().find_map(|end| cause.split_once(end)).map_or(cause, |parts| parts.0);
    // An expression that it does not know comes as a dump of its syntax tree.
    if let Some((kind, _)) =
        cause.strip_prefix("expression ").and_then(|it| it.split_once(['(', ' ']))
    {
        return anyhow!(
            "the SQL engine cannot run this query's {kind} expression; word it another way"
        );
    }
    if let Some((_, instead)) = OTHER_WORDINGS.iter().find(|(sign, _)| cause.contains(sign)) {
        return anyhow!("the query failed: {cause}; {instead}");
    }
    let named = extract_table_identifiers(sql, false, true).unwrap_or_default();
    let mut tables = Table::ALL.to_vec();
    if tables.iter().any(|table| named.iter().any(|name| name == table.name())) {
        tables.retain(|table| named.iter().any(|name| name == table.name()));
    }
    let columns = |table: &Table| format!("\n  {}: {}", table.name(), table.columns().join(", "));
    let reminder: String = tables.iter().map(columns).collect();
    anyhow!("the query failed: {cause}{reminder}")
}
