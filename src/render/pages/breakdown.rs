//! The table that every breakdown is shown in.

use crate::render::chart::{Amount, Bar, Plot, Split};
use crate::render::document::{Cell, Document};
pub use crate::report::workload::NO_RELATION;
use crate::report::{Totals, ratio};
use crate::units;

/// The checkpoint cycle whose redo point lies before the window.
pub const FIRST_CYCLE: &str = "[before the first]";
pub const HEADERS: [&str; 5] = ["Records", "Bytes", "Share", "Images", "█ images ░ rest"];

const MOST_BARS: usize = 10;

/// The cells under [`HEADERS`]. Bars are drawn against `largest`.
pub fn cells(totals: Totals, all_bytes: u64, largest: u64) -> [Cell; 5] {
    [
        Cell::count(totals.records),
        Cell::bytes(totals.bytes),
        Cell::percent(ratio(totals.bytes, all_bytes)),
        Cell::percent(ratio(totals.fpi_bytes, totals.bytes)),
        Cell::Bar { all: ratio(totals.bytes, largest), images: ratio(totals.fpi_bytes, largest) },
    ]
}

/// The name and totals of a table's first rows, and of the others summed in one.
pub struct Leading(Vec<(String, Totals)>);

impl Leading {
    /// Only the rows that are shown get a `name`, as there can be many thousands.
    pub fn of<Row>(
        rows: &[Row],
        top: usize,
        name: impl Fn(&Row) -> String,
        totals: impl Fn(&Row) -> Totals,
    ) -> Leading {
        let (shown, others) = split(rows, top);
        let others = others.map(|(name, others)| (name, others.iter().map(&totals).sum()));
        Leading(shown.iter().map(|row| (name(row), totals(row))).chain(others).collect())
    }

    pub fn bars(&self) -> Plot {
        let bar = |(label, totals): &(String, Totals)| Bar {
            label: label.clone(),
            figure: units::bytes(totals.bytes),
            amount: Amount::Split(Split {
                all: totals.bytes as f64,
                images: totals.fpi_bytes as f64,
            }),
        };
        Plot::Bars(self.0.iter().take(MOST_BARS).map(bar).collect())
    }

    pub fn table(self, document: &mut Document, what: &str) {
        let all_bytes = self.0.iter().map(|row| row.1.bytes).sum();
        let largest = self.0.iter().map(|row| row.1.bytes).max().unwrap_or(0);
        let row = |(name, totals)| {
            [Cell::Text(name)].into_iter().chain(cells(totals, all_bytes, largest)).collect()
        };
        document.table(&[&[what], &HEADERS[..]].concat(), self.0.into_iter().map(row));
    }
}

/// The first `top` rows, and the others with a name for their sum. A row for one other would save nothing.
pub fn split<Row>(rows: &[Row], top: usize) -> (&[Row], Option<(String, &[Row])>) {
    match rows.split_at_checked(top) {
        Some((shown, others @ [_, _, ..])) => {
            (shown, Some((format!("[{} others]", units::count(others.len() as u64)), others)))
        }
        _ => (rows, None),
    }
}

/// A relation or table by name, with its database where more than one has named rows.
pub fn qualified(database: Option<&str>, name: Option<&str>, several_databases: bool) -> String {
    match (database, name) {
        (Some(database), Some(name)) if several_databases => format!("{database}: {name}"),
        (_, name) => name.unwrap_or(NO_RELATION).to_owned(),
    }
}

pub fn has_several<'a>(mut databases: impl Iterator<Item = &'a str>) -> bool {
    databases.next().is_some_and(|first| databases.any(|other| other != first))
}
