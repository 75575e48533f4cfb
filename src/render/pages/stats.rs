//! The page of `waltax stats`.

use super::{breakdown, coverage};
use crate::render::document::{Cell, Depth, Document, Tone};
use crate::report::{Group, Stats, Totals};

pub fn page(stats: &Stats, depth: Depth) -> Document {
    let mut document = coverage::open(&stats.coverage);
    let (shown, hidden) = breakdown::split(&stats.groups, depth.top);
    let largest = shown.iter().map(|group| group.totals.bytes).max().unwrap_or(0);
    // Beside several dimensions there is no room for the bar.
    let figures = if stats.by.len() > 1 { 4 } else { 5 };
    let row = |mut names: Vec<String>, totals: Totals, largest: u64| {
        names.resize(stats.by.len(), String::new());
        names
            .into_iter()
            .map(Cell::Text)
            .chain(breakdown::cells(totals, stats.totals.bytes, largest).into_iter().take(figures))
            .collect()
    };
    let mut rows: Vec<Vec<Cell>> =
        shown.iter().map(|group| row(names(group), group.totals, largest)).collect();
    if let Some((name, groups)) = &hidden {
        rows.push(row(vec![name.clone()], groups.iter().map(|group| group.totals).sum(), 0));
    }
    if !rows.is_empty() {
        rows.push(row(vec!["[total]".to_owned()], stats.totals, 0));
    }
    let titles: Vec<_> =
        stats.by.iter().map(|name| name[..1].to_uppercase() + &name[1..]).collect();
    let headers: Vec<_> = titles
        .iter()
        .map(String::as_str)
        .chain(breakdown::HEADERS.into_iter().take(figures))
        .collect();
    document.table(&headers, rows);
    if hidden.is_some() {
        document.say(Tone::Aside, "--top N shows more rows; --format json or csv gives them all.");
    }
    if depth.full {
        coverage::span(&mut document, &stats.coverage);
    }
    document
}

fn names(group: &Group) -> Vec<String> {
    let absent = |dimension: &str| match dimension {
        "cause" => "[no image]",
        "checkpoint" => breakdown::FIRST_CYCLE,
        "time" => "[unknown]",
        _ => breakdown::NO_RELATION,
    };
    group
        .keys
        .iter()
        .map(|(dimension, value)| value.as_str().unwrap_or(absent(dimension)).to_owned())
        .collect()
}
