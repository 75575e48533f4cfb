//! A run held against one budget, or against one rule of findings.

use anyhow::Result;

use super::budget::{Limit, Subject};
use super::run::Run;
use super::selection::Selection;
use super::{measure, vacuum};
use crate::analysis::range::Range;
use crate::report::Finding;
use crate::report::comparison::{ALL_RULES, Judgement, Metric, Verdict};
use crate::report::workload::{RelationUse, Workload};

/// Keeps a figure that is exactly at its limit from failing by rounding.
const SLACK: f64 = 1.0 + 1e-9;

const HIDDEN_DATA: &str = "Page images hide some row data, and the range straddles the budget. Read \
                           the WAL from files (--via files), or run with full_page_writes=off, also \
                           for the baseline";
const CROWDED_PAGES: &str = "The excess is updates that found their page full and were not HOT, and \
                             a vacuum ran, which can cause that by itself";

/// The figure that a budget limits.
struct Figure<'a> {
    metric: Metric,
    in_total: bool,
    /// `None` for the whole workload.
    selection: Option<Selection<'a>>,
}

impl Figure<'_> {
    fn of(&self, side: &Workload) -> Range {
        match &self.selection {
            None if self.in_total => measure::total(side, self.metric),
            None => measure::each(side, self.metric),
            Some(selection) if self.in_total => selection.bytes(side),
            Some(selection) => selection.bytes(side).scale(measure::per_unit(side)),
        }
    }

    /// The part of it that a vacuum may have added.
    fn owed_to_vacuum(&self, before: &Workload, after: &Workload) -> f64 {
        let counts = |name: &str, used: &RelationUse| {
            self.selection.as_ref().is_none_or(|selection| selection.holds(name, used))
        };
        let cost = vacuum::possible_cost(before, after, counts);
        let each = match self.metric {
            Metric::OwnBytes => cost.bytes,
            Metric::OwnRecords => cost.records,
            _ => 0.0,
        };
        if self.in_total { each * after.units() as f64 } else { each }
    }

    /// Such as ` per transaction`.
    fn scope(&self, workload: &Workload) -> String {
        match self.metric {
            Metric::LockOnlyShare => String::new(),
            _ if self.in_total => " in total".to_owned(),
            _ => format!(" per {}", workload.unit_name()),
        }
    }
}

pub fn of_budget(
    subject: &Subject,
    Limit { bound, in_total }: Limit,
    run: &Run,
    baseline: Option<&Workload>,
) -> Result<Judgement> {
    let (metric, workload) = (subject.metric(), &run.workload);
    let compared = baseline.filter(|_| bound.needs_baseline());
    let (label, selection) = match subject {
        Subject::Metric(_) => (metric.label().to_owned(), None),
        Subject::Table(name) => {
            let selection = Selection::find(name, &run.catalog, workload, baseline)?;
            let label = format!("own bytes of {name}");
            if let Some(cause) = missing_names(selection.is_some(), run, compared) {
                let message = format!("{label}: {cause}");
                return Ok(judged(
                    subject.to_string(),
                    Verdict::Undecided,
                    Range::default(),
                    message,
                ));
            }
            (label, selection)
        }
    };
    // Commits for each transaction would say nothing.
    let in_total = in_total || (metric == Metric::Commits && workload.operations.is_none());
    let figure = Figure { metric, in_total, selection };
    let (now, was) = (figure.of(workload), compared.map(|before| figure.of(before)));
    let from = was.unwrap_or_default();
    let excess = now.low - bound.allows(from.high) * SLACK;
    let (verdict, doubt) = if now.high <= bound.allows(from.low) * SLACK {
        (Verdict::Pass, String::new())
    } else if excess <= 0.0 {
        (Verdict::Undecided, format!(". {HIDDEN_DATA}"))
    } else if compared.is_some_and(|before| excess <= figure.owed_to_vacuum(before, workload)) {
        (Verdict::Undecided, format!(". {CROWDED_PAGES}. {}", vacuum::REMEDY))
    } else {
        (Verdict::Fail, String::new())
    };
    let course = was.map_or(show(metric, now), |was| {
        let change = metric.show_change(was.mid, now.mid);
        format!("{} -> {} ({change})", show(metric, was), show(metric, now))
    });
    let (scope, budget) = (figure.scope(workload), bound.show(metric));
    let message = format!("{label}{scope}: {course}, budget {budget}{doubt}");
    Ok(Judgement {
        baseline: was.map(|was| was.mid),
        allowed: bound.allows(from.mid),
        ..judged(subject.to_string(), verdict, now, message)
    })
}

/// Why a table's budget cannot be judged, if it cannot.
fn missing_names(
    is_selected: bool,
    run: &Run,
    baseline: Option<&Workload>,
) -> Option<&'static str> {
    Some(if run.catalog.relations.is_empty() && !is_selected {
        "relation names are missing. Give -d or --catalog"
    } else if !is_selected {
        "it may be among the relations that have no name. Keep them and their database until the run has ended"
    } else if baseline.is_some_and(|baseline| !baseline.has_names()) {
        "the baseline has no relation names. Record it again with -d or --catalog"
    } else {
        return None;
    })
}

pub fn of_rule(rule: &str, findings: &[Finding]) -> Judgement {
    let place = |found: &Finding| match &found.relation {
        Some(relation) => format!("{} on {relation}", found.rule),
        None => found.rule.clone(),
    };
    let found = findings.iter().filter(|found| rule == ALL_RULES || found.rule == rule);
    let places: Vec<_> = found.map(place).collect();
    let (verdict, message) = match places.is_empty() {
        true => (Verdict::Pass, format!("no findings ({rule})")),
        false => (Verdict::Fail, format!("findings of {}", places.join(", "))),
    };
    judged(format!("finding:{rule}"), verdict, Range::exact(places.len() as f64), message)
}

/// With no baseline, and nothing allowed.
fn judged(budget: String, verdict: Verdict, value: Range, message: String) -> Judgement {
    let Range { low, mid, high } = value;
    Judgement { budget, verdict, baseline: None, value: mid, low, high, allowed: 0.0, message }
}

fn show(metric: Metric, range: Range) -> String {
    let [low, mid, high] = [range.low, range.mid, range.high].map(|value| metric.show(value));
    if low == high { mid } else { format!("~{mid} [{low} to {high}]") }
}
