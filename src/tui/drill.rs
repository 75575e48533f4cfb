//! A list that is drilled into, one dimension at a time, down to its records.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::snapshot::{Entry, Place};
use crate::report::{Totals, ratio};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dimension {
    Table,
    Relation,
    RecordType,
}

impl Dimension {
    fn of(self, entry: &Entry) -> &str {
        match self {
            Dimension::Table => &entry.table,
            Dimension::Relation => &entry.relation,
            Dimension::RecordType => entry.record_type,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Name,
    Rate,
    Bytes,
    Records,
    Images,
}

impl Sort {
    pub fn next(self) -> Sort {
        [Sort::Rate, Sort::Bytes, Sort::Records, Sort::Images, Sort::Name][self as usize]
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Row<'a> {
    pub name: &'a str,
    pub totals: Totals,
    pub recent_bytes: u64,
}

pub struct Drill {
    dimensions: &'static [Dimension],
    /// The rows that were opened on the way here.
    pub path: Vec<String>,
    /// By name, so that it stays on its row when a refresh changes the order. `None` is the first.
    selected: Option<String>,
    pub search: String,
}

impl Drill {
    pub fn new(dimensions: &'static [Dimension]) -> Drill {
        Drill { dimensions, path: Vec::new(), selected: None, search: String::new() }
    }

    /// `None` at the bottom, where records are listed.
    pub fn dimension(&self) -> Option<Dimension> {
        self.dimensions.get(self.path.len()).copied()
    }

    fn within<'a>(&self, entries: &'a [Entry]) -> impl Iterator<Item = &'a Entry> {
        entries.iter().filter(|entry| {
            self.path
                .iter()
                .zip(self.dimensions)
                .all(|(name, dimension)| dimension.of(entry) == name)
        })
    }

    pub fn places(&self, entries: &[Entry]) -> Vec<Place> {
        self.within(entries).map(|entry| entry.place).collect()
    }

    pub fn matches(&self, text: &str) -> bool {
        self.search.is_empty() || text.to_lowercase().contains(&self.search.to_lowercase())
    }

    pub fn rows<'a>(&self, entries: &'a [Entry], sort: Sort) -> Vec<Row<'a>> {
        let Some(dimension) = self.dimension() else { return Vec::new() };
        let mut rows = HashMap::<&str, (Row<'a>, bool)>::default();
        for entry in self.within(entries) {
            let name = dimension.of(entry);
            let (row, is_found) = rows
                .entry(name)
                .or_insert_with(|| (Row { name, ..Row::default() }, self.matches(name)));
            row.totals += entry.totals;
            row.recent_bytes += entry.recent_bytes;
            // The name of an index finds its table.
            *is_found = *is_found || dimension == Dimension::Table && self.matches(&entry.relation);
        }
        let mut rows: Vec<_> =
            rows.into_values().filter_map(|(row, is_found)| is_found.then_some(row)).collect();
        rows.sort_unstable_by_key(|Row { name, totals, recent_bytes }| {
            let rank = match sort {
                Sort::Name => (0, 0),
                Sort::Rate => (*recent_bytes, totals.bytes),
                Sort::Bytes => (totals.bytes, 0),
                Sort::Records => (totals.records, totals.bytes),
                Sort::Images => {
                    ((1e4 * ratio(totals.fpi_bytes, totals.bytes)) as u64, totals.bytes)
                }
            };
            (Reverse(rank), *name)
        });
        rows
    }

    pub fn position(&self, rows: &[Row<'_>]) -> usize {
        rows.iter().position(|row| Some(row.name) == self.selected.as_deref()).unwrap_or(0)
    }

    pub fn step(&mut self, rows: &[Row<'_>], step: isize) {
        let at = self.position(rows).saturating_add_signed(step).min(rows.len().saturating_sub(1));
        self.selected = rows.get(at).map(|row| row.name.to_owned());
    }

    pub fn open(&mut self, rows: &[Row<'_>]) {
        if let Some(row) = rows.get(self.position(rows)) {
            self.path.push(row.name.to_owned());
            self.selected = None;
            self.search.clear();
        }
    }

    /// Ends a search, or else goes up a level.
    pub fn back(&mut self) {
        if std::mem::take(&mut self.search).is_empty() && !self.path.is_empty() {
            self.selected = self.path.pop();
        }
    }
}
