//! The page of `diff`, whose sections `check` shares.

use super::coverage::{problem_line, remarks};
use crate::render::chart::{self, Bar, Chart, Plot, Unit};
use crate::render::document::{Cell, Depth, Document, Tone};
use crate::report::comparison::{
    Amount, Change, Comparison, Diff, Figure, Metric, ShapeChange, relative_change,
};

const OWN: &str = "Own bytes and records are those of the workload's transactions, without maintenance and as \
                       if there were no page images. Images and total bytes move with checkpoints.";

pub fn page(report: &Diff, depth: Depth) -> Document {
    let sides = [&report.before, &report.after];
    // Two windows of one path are told apart by where they start.
    let labels = sides.map(|side| match side.coverage.as_ref().and_then(|read| read.start_lsn) {
        Some(start) if report.before.path == report.after.path => {
            format!("{} from {start}", side.path)
        }
        _ => side.path.clone(),
    });
    let mut document = Document::new(labels.join(" -> "));
    for (side, label) in sides.into_iter().zip(&labels) {
        if let Some(problem) = side.coverage.iter().flat_map(|coverage| &coverage.problems).next() {
            document.say(Tone::Warning, format!("INCOMPLETE: {label}. {}", problem_line(problem)));
        }
        for remark in side.coverage.iter().flat_map(remarks) {
            document.say(Tone::Aside, format!("{label}: {remark}"));
        }
    }
    let comparison = &report.comparison;
    if let Some(Figure { metric, before, after }) = comparison.own_bytes() {
        let (old, new) = (each(metric, before), each(metric, after));
        let change = metric.show_change(before.each, after.each);
        document.say(
            Tone::Lead,
            format!("Own bytes per {}: {old} -> {new} ({change})", comparison.unit),
        );
    }
    notes(&mut document, comparison);
    causes(&mut document, comparison, depth);
    figures(&mut document, comparison, true);
    details(&mut document, comparison, depth);
    document
}

pub fn notes(document: &mut Document, comparison: &Comparison) {
    comparison.notes.iter().for_each(|note| document.say(Tone::Plain, note));
}

pub fn causes(document: &mut Document, comparison: &Comparison, depth: Depth) {
    let causes: Vec<_> = comparison.causes().collect();
    if causes.is_empty() {
        return;
    }
    document.heading("What changed, largest first");
    let (shown, rest) = causes.split_at(depth.top.min(causes.len()));
    shown.iter().for_each(|change| document.say(Tone::Plain, &change.message));
    if !rest.is_empty() {
        document.say(Tone::Aside, format!("--top shows the other {}.", rest.len()));
    }
    let bars = |change: &&Change| {
        [("before", change.before), ("after", change.after)].map(|(side, bytes)| Bar {
            label: format!("{}, {side}", change.name),
            figure: Metric::OwnBytes.show(bytes),
            amount: chart::Amount::Measured(bytes),
        })
    };
    let title = format!("Own bytes per {}", comparison.unit);
    let rows = shown.iter().map(|change| change_row(change));
    document.chart(Chart {
        name: "changes",
        title: title.clone(),
        unit: Unit::Bytes,
        plot: Plot::Bars(shown.iter().flat_map(bars).collect()),
    });
    document.appendix(&title, &["Name", "Before", "After", "Change"], rows);
}

pub fn figures(document: &mut Document, comparison: &Comparison, explained: bool) {
    document.heading(format!("Per {}, and in total", comparison.unit));
    let totals = |cell: &dyn Fn(u64) -> Cell, before: u64, after: u64| {
        [cell(before), cell(after), Cell::Measured(relative_change(before as f64, after as f64))]
    };
    let row = |&Figure { metric, before, after }: &Figure| {
        let change = metric.show_change(before.each, after.each);
        let per_unit = [each(metric, before), each(metric, after), change].map(Cell::Measured);
        let cell = if metric.is_size() { Cell::bytes } else { Cell::count };
        [Cell::text(metric.label())]
            .into_iter()
            .chain(per_unit)
            .chain(totals(&cell, before.total, after.total))
            .collect()
    };
    let transactions = [Cell::text("transactions"), Cell::none(), Cell::none(), Cell::none()]
        .into_iter()
        .chain(totals(&Cell::count, comparison.transactions_before, comparison.transactions_after));
    document.table(
        &["Figure", "Before", "After", "Change", "Total before", "Total after", "Change"],
        comparison.figures.iter().map(row).chain([transactions.collect()]),
    );
    if explained {
        document.say(Tone::Aside, OWN);
    }
}

/// The record types and shapes that changed.
pub fn details(document: &mut Document, comparison: &Comparison, depth: Depth) {
    if !comparison.record_types.is_empty() && !comparison.relations.is_empty() {
        document.heading(format!("Own bytes per {}, by record type", comparison.unit));
        let rows = comparison.record_types.iter().take(depth.top).map(change_row);
        document.table(&["Record type", "Before", "After", "Change"], rows);
    }
    if !comparison.shapes.is_empty() {
        document.heading("Share of transactions, by shape");
        let row = |change: &ShapeChange| {
            vec![
                Cell::percent(change.before),
                Cell::percent(change.after),
                Cell::text(&change.shape),
            ]
        };
        document.table(
            &["Before", "After", "Shape"],
            comparison.shapes.iter().take(depth.top).map(row),
        );
    }
}

fn change_row(change: &Change) -> Vec<Cell> {
    let figures = [
        Metric::OwnBytes.show(change.before),
        Metric::OwnBytes.show(change.after),
        change.show_growth(),
    ];
    [Cell::text(&change.name)].into_iter().chain(figures.map(Cell::Measured)).collect()
}

fn each(metric: Metric, amount: Amount) -> String {
    format!("{}{}", if amount.estimated { "~" } else { "" }, metric.show(amount.each))
}
