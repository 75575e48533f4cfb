//! Each table with its indexes and TOAST: by the catalog, or else by inference.

use super::places::Places;
use super::{grouped, inference, names};
use crate::analysis::range::Range;
use crate::catalog::RelationKind;
use crate::report::RelationRow;
use crate::report::activity::{Activity, Tally, Work};

pub const UPDATES: &[Work] = &[Work::HotUpdate, Work::SamePageUpdate, Work::MovingUpdate];
pub const NON_HOT_UPDATES: &[Work] = &[Work::SamePageUpdate, Work::MovingUpdate];
/// The work that gives a row an entry in each index.
pub const INDEXED_ROWS: &[Work] = &[Work::Insert, Work::SamePageUpdate, Work::MovingUpdate];
pub const ENTRIES: &[Work] = &[Work::IndexEntry, Work::IndexSplit];
/// The work that changes a page that was already there.
pub const ROW_CHANGES: &[Work] = &[
    Work::Delete,
    Work::HotUpdate,
    Work::SamePageUpdate,
    Work::MovingUpdate,
    Work::IdleLock,
    Work::KeyShareLock,
    Work::MultixactLock,
    Work::OtherLock,
];

/// An index that could not be tied to a table stands alone, with no heap.
#[derive(Default)]
pub struct Table<'a> {
    /// More than one for partitions, and for a table that was rewritten.
    pub heaps: Vec<&'a RelationRow>,
    pub indexes: Vec<&'a RelationRow>,
    /// Its TOAST tables and their indexes.
    pub toast: Vec<&'a RelationRow>,
    /// Indexes whose counts fit this table, but another as well. They also stand alone.
    pub doubtful: Vec<&'a RelationRow>,
}

impl<'a> Table<'a> {
    /// Several tables, as if they were the partitions of one.
    pub fn merged(tables: &[&Table<'a>]) -> Table<'a> {
        let mut merged = Table::default();
        for table in tables {
            merged.heaps.extend(&table.heaps);
            merged.indexes.extend(&table.indexes);
            merged.toast.extend(&table.toast);
            merged.doubtful.extend(&table.doubtful);
        }
        merged
    }

    pub fn members(&self) -> impl Iterator<Item = &'a RelationRow> {
        self.heaps.iter().chain(&self.indexes).chain(&self.toast).copied()
    }

    /// This work in its heaps.
    pub fn work(&self, kinds: &[Work]) -> Tally {
        work_in(&self.heaps, kinds)
    }

    pub fn total(&self, figure: impl Fn(&Activity) -> u64) -> u64 {
        self.heaps.iter().map(|heap| figure(&heap.activity)).sum()
    }

    /// The heaps that have some of `figure`, if any has.
    pub fn heaps_with(&self, figure: impl Fn(&Activity) -> u64) -> Option<Places<'a>> {
        Places::of(self.heaps.iter().copied(), |heap| figure(&heap.activity))
    }

    /// What is saved by doing without some row locks. A page is imaged for whichever change comes
    /// first, so other changes to the table would take over some of their images.
    pub fn cost_of_locks(&self, kinds: &[Work]) -> Range {
        let (locks, all) = (self.work(kinds), self.work(ROW_CHANGES).count);
        let share = locks.count as f64 / all.max(1) as f64;
        let images = (locks.image_bytes() + self.work(&[Work::Hint]).bytes) as f64;
        let certain = if locks.count == all { locks.image_bytes() as f64 } else { 0.0 };
        Range::exact(locks.plain_bytes as f64)
            + Range { low: certain, mid: images * share, high: images }
    }
}

pub fn work_in(rows: &[&RelationRow], kinds: &[Work]) -> Tally {
    rows.iter().map(|row| row.activity.of(kinds)).sum()
}

pub fn bytes_of(rows: &[&RelationRow]) -> u64 {
    rows.iter().map(|row| row.totals.bytes).sum()
}

/// Users' tables; PostgreSQL's own catalogs are not theirs to fix.
pub fn group(relations: &[RelationRow]) -> Vec<Table<'_>> {
    let of_users = relations.iter().filter(|row| {
        row.locator.is_some_and(|locator| !locator.is_builtin())
            && row.table.as_ref().is_none_or(|table| !table.starts_with("pg_catalog."))
    });
    let mut tables = Vec::new();
    // The relations of a database that have no name fall into one group.
    for rows in grouped(of_users, |&row| (database_of(row), &row.table)) {
        match rows[0].table {
            Some(_) => tables.push(by_kind(rows)),
            None => tables.extend(inference::tables(rows)),
        }
    }
    tables
}

fn by_kind(rows: Vec<&RelationRow>) -> Table<'_> {
    let mut table = Table::default();
    for row in rows {
        match row.kind {
            Some(RelationKind::Index) => table.indexes.push(row),
            Some(RelationKind::Toast | RelationKind::ToastIndex) => table.toast.push(row),
            _ => table.heaps.push(row),
        }
    }
    table
}

pub fn database_of(row: &RelationRow) -> Option<u32> {
    row.locator.map(|locator| locator.database)
}

/// The tables whose names differ only in their database, schema and numbers.
pub fn alike<'t, 'a>(tables: &'t [Table<'a>]) -> Vec<Vec<&'t Table<'a>>> {
    let stem = |table: &&Table<'a>| Some(names::stem(table.members().next()?.table.as_ref()?));
    let mut groups = grouped(tables, stem);
    groups.retain(|group| group.len() > 1 && stem(&group[0]).is_some());
    groups
}
