//! The page of `waltax whatif`.

use super::{breakdown, coverage, scenarios};
use crate::render::document::{Cell, Depth, Document, Tone};
use crate::report::{Scenario, TableRow, WhatIf};
use crate::units::{self, bytes, count, significant};

pub fn page(report: &WhatIf, depth: Depth) -> Document {
    let mut document = coverage::open(&report.coverage);
    let Some(best) = report.scenarios.first().filter(|_| report.totals.records > 0) else {
        return document;
    };
    let is_ranking = report.scenarios.len() > 1;
    document.say(Tone::Lead, verdict(report, best));

    document.heading("Predicted WAL: ~ marks a prediction");
    scenarios::table(&mut document, &report.scenarios, report.totals, true);
    scenarios::caveats(&mut document, &report.scenarios);
    scenarios::curve(&mut document, &report.curve, report.totals);
    tables(&mut document, report, depth);
    limits(&mut document, &report.scenarios);

    document.heading("Costs and risks");
    for scenario in &report.scenarios {
        let prefix =
            if is_ranking { format!("{}: ", scenarios::label(scenario)) } else { String::new() };
        if !scenario.risks.is_empty() {
            document.say(Tone::Plain, format!("{prefix}{}", scenario.risks.join(" ")));
        }
    }
    report.scenarios.iter().for_each(|scenario| side_effects(&mut document, scenario));

    document.heading("What the predictions rest on");
    scenarios::assumptions(&mut document, &report.scenarios);
    document
}

fn verdict(report: &WhatIf, best: &Scenario) -> String {
    let observed = report.totals.bytes;
    let saves = |scenario: &Scenario| scenario.bytes < observed;
    if report.scenarios.len() > 1 && !saves(best) {
        return format!("Observed {}; no remedy would make it smaller.", bytes(observed));
    }
    let outcome = |scenario: &Scenario| {
        let (label, change) =
            (scenarios::label(scenario), scenarios::change(observed, scenario.bytes));
        format!("{label} would make it ~{} ({change})", bytes(scenario.bytes))
    };
    let safe = report
        .scenarios
        .iter()
        .find(|scenario| !scenario.settings.contains_key("full_page_writes"))
        .filter(|stock| stock.name != best.name && saves(stock))
        .map(|stock| format!(" Safe on stock PostgreSQL: {}.", outcome(stock)));
    format!("Observed {}; {}.{}", bytes(observed), outcome(best), safe.unwrap_or_default())
}

fn tables(document: &mut Document, report: &WhatIf, depth: Depth) {
    const MAX_COLUMNS: usize = 5;
    // These two have the same WAL as fpw_off, or all but its hint records.
    let repeats = |scenario: &&Scenario| {
        report.scenarios.len() > 1 && ["pushdown", "doublewrite"].contains(&scenario.name.as_str())
    };
    let shown: Vec<_> = report
        .scenarios
        .iter()
        .filter(|scenario| !repeats(scenario))
        .take(MAX_COLUMNS)
        .map(|scenario| scenario.name.as_str())
        .collect();
    let several =
        breakdown::has_several(report.tables.iter().filter_map(|row| row.database.as_deref()));
    let row = |name: String, tables: &[TableRow]| {
        let observed = tables.iter().map(|table| table.totals.bytes).sum();
        let predicted = shown.iter().map(|&scenario| {
            let sum: Option<u64> = tables.iter().map(|table| table.predicted.get(scenario)).sum();
            sum.map_or(Cell::none(), |sum| Cell::Predicted(bytes(sum)))
        });
        [Cell::Text(name), Cell::bytes(observed)].into_iter().chain(predicted).collect()
    };
    let (leading, others) = breakdown::split(&report.tables, depth.top);
    let rows = leading.iter().map(|table| {
        let name = breakdown::qualified(table.database.as_deref(), table.table.as_deref(), several);
        row(name, std::slice::from_ref(table))
    });
    let rows = rows.chain(others.map(|(name, others)| row(name, others)));
    document.heading("By table, with indexes and TOAST");
    document.table(&[&["Table", "Observed"], &shown[..]].concat(), rows);
}

fn limits(document: &mut Document, all: &[Scenario]) {
    if all.iter().all(|scenario| scenario.budget.is_none()) {
        let ceiling = all.iter().map(|scenario| scenario.throughput_ceiling).fold(0.0, f64::max);
        return document.say(
            Tone::Aside,
            format!(
                "Throughput could change by at most {}x, and only if WAL bandwidth is its sole limit. \
                 --wal-bandwidth and --sync-rate show which limit comes first.",
                significant(ceiling)
            ),
        );
    }
    document.heading("Commits a second that the limits allow (bounds, not a forecast)");
    let rate =
        |rate: Option<f64>| rate.map_or(Cell::none(), |rate| Cell::Predicted(significant(rate)));
    let rows = all.iter().filter_map(|scenario| {
        let budget = scenario.budget.as_ref()?;
        let demand = budget.demand.zip(budget.exceeded).map(|(demand, over)| {
            format!("{} {}", significant(demand), if over { "EXCEEDS it" } else { "fits" })
        });
        let first = Cell::text(budget.first_limit.replace("wal_", "WAL ").replace('_', " "));
        Some(vec![
            Cell::Text(scenarios::label(scenario)),
            rate(budget.bandwidth_limit),
            rate(budget.sync_limit),
            first,
            Cell::Text(demand.unwrap_or_default()),
        ])
    });
    document.table(&["Remedy", "By bandwidth", "By syncs", "First limit", "Load"], rows);
    document.say(
        Tone::Aside,
        "The sync limit takes one flush a commit. Past it, commits share flushes and wait longer.",
    );
}

fn side_effects(document: &mut Document, scenario: &Scenario) {
    let Some(mut text) = scenarios::side_effect(scenario) else { return };
    if let Some(storage) = &scenario.storage {
        text += &format!(
            " The range is {} to {} images.",
            count(storage.images.low),
            count(storage.images.high)
        );
    }
    if let Some((buffer, writes)) = scenario.doublewrite.as_ref().zip(scenario.page_writes) {
        text += &format!(
            " Batches of {} pages take ~{}, and a buffer of {} needs ~{} of data-file syncs.",
            buffer.batch_pages,
            units::counted(buffer.batch_syncs, "sync"),
            bytes(buffer.buffer_bytes),
            units::counted(buffer.data_sync_rounds, "round")
        );
        if !buffer.measured {
            text += &format!(
                " Under the observed checkpoints: ~{} writes ({} to {}).",
                count(writes.estimate),
                count(writes.low),
                count(writes.high)
            );
        }
    }
    document.say(Tone::Plain, text);
}
