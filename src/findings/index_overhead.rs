//! Tables whose indexes cost more than their rows, and indexes that no query has used.

use super::case::{Case, roughly};
use super::places::Places;
use super::tables::{ENTRIES, INDEXED_ROWS, Table, bytes_of, work_in};
use super::{indexes, sql};
use crate::report::activity::Work;
use crate::report::{Finding, RelationRow, ratio};
use crate::units::{count, percent, size};

/// A primary key and one more index are no overhead. Partial indexes make this a fraction.
const LEAST_ENTRIES_A_ROW: f64 = 2.5;
const LEAST_SHARE_OF_TABLE: f64 = 0.4;
const MOST_LISTED: usize = 12;

pub fn find<'a>(case: &Case<'a>, table: &Table<'a>) -> Option<Finding> {
    let rows = Some(table.work(INDEXED_ROWS).count).filter(|&rows| rows > 0)?;
    let written = table.indexes.iter().copied().filter(|file| file.activity.of(ENTRIES).count > 0);
    let mut indexes = indexes::gather(case, written);
    indexes.sort_by_cached_key(|files| std::cmp::Reverse(upkeep(files)));
    let of_all = upkeep(&indexes.concat());
    let share = ratio(of_all, of_all + upkeep(&table.heaps));
    let is_heavy = ratio(work_in(&table.indexes, ENTRIES).count, rows) >= LEAST_ENTRIES_A_ROW
        && share >= LEAST_SHARE_OF_TABLE;
    let is_unused = |files: &[&RelationRow]| files.iter().all(|file| case.is_unused_index(file));
    let saving_of = |files: &[_]| case.saving(roughly(upkeep(files) as f64, 0.05), 0);

    let unused: Vec<_> =
        indexes.iter().filter(|files| is_unused(files)).flatten().copied().collect();
    let (fix, to_drop) = match saving_of(&unused) {
        Some(_) => ("Drop the indexes that were never scanned.", &unused),
        None if is_heavy => (
            "Drop the indexes that queries do not need; the saving is that of the dearest. \
             pg_stat_user_indexes.idx_scan counts their use.",
            indexes.iter().find(|files| !is_key(case, table, files))?,
        ),
        None => return None,
    };
    let saving = saving_of(to_drop)?;
    let places = Places::of(to_drop.iter().copied(), |file| upkeep(&[file]))?;
    let listed = indexes.iter().take(MOST_LISTED).map(|files| {
        let name = case.catalog_entry(files[0]).map(|index| indexes::whole_name(index).to_owned());
        format!(
            "{}: {} a row{}.",
            name.or(files[0].label()).unwrap_or_default(),
            size(ratio(upkeep(files), rows)),
            if is_unused(files) { ", never scanned" } else { "" }
        )
    });
    let heap = table.heaps.first()?;
    let is_pooled = table
        .heaps
        .iter()
        .any(|other| (&other.database, &other.table) != (&heap.database, &heap.table));
    Some(Finding {
        message: format!(
            "The indexes of {}{} wrote {} for each of {} rows, {} of the WAL there; {} a row can go.",
            places.largest().table.clone().or(heap.label())?,
            if is_pooled { " and the tables like it" } else { "" },
            size(ratio(of_all, rows)),
            count(rows),
            percent(share),
            size(ratio(upkeep(to_drop), rows))
        ),
        evidence: listed.collect(),
        fix: fix.into(),
        sql: sql::for_each(places.rows(), |file| drop_statement(case, file)),
        risk: "An index may enforce a constraint, or serve a rare query or a standby, whose scans \
               the primary does not count. A drop without CONCURRENTLY locks the table."
            .into(),
        ..places.finding(saving)
    })
}

/// What they wrote, builds aside.
fn upkeep(rows: &[&RelationRow]) -> u64 {
    bytes_of(rows).saturating_sub(work_in(rows, &[Work::Bulk]).bytes)
}

/// Without a catalog, the table's oldest index is taken to be its primary key.
fn is_key(case: &Case<'_>, table: &Table<'_>, files: &[&RelationRow]) -> bool {
    files.iter().any(|file| match case.catalog_entry(file) {
        Some(index) => index.enforces,
        None => table.indexes.iter().all(|other| file.locator <= other.locator),
    })
}

/// A partition's index goes only with the partitioned one, and that cannot go concurrently.
fn drop_statement(case: &Case<'_>, file: &RelationRow) -> String {
    match case.catalog_entry(file).and_then(|index| index.parent_index.as_ref()) {
        Some(parent) => format!("DROP INDEX {};", sql::quoted(parent)),
        None => format!("DROP INDEX CONCURRENTLY {};", sql::name(file, "the_index")),
    }
}
