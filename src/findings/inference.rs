//! Ties relations to their tables without a catalog, as far as their counts and file numbers allow.

use std::ops::RangeInclusive;

use super::tables::{ENTRIES, INDEXED_ROWS, Table, UPDATES};
use crate::report::activity::Work;
use crate::report::{RelationRow, ratio};

/// Counts that the window's edges, or splits of upper pages, could have set apart.
const SAME_COUNT: u64 = 2;
/// With more tables than this that fit it, nothing is said of an index's table.
const MOST_CLAIMANTS: usize = 4;
/// A value's chunks are 2 kB each, except for its last.
const CHUNK_RECORD_BYTES: RangeInclusive<f64> = 500.0..=2100.0;

/// A table that could own an index.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Owner {
    /// Each of its indexes takes an entry for each of these.
    indexed_rows: u64,
    table: usize,
}

/// `rows` are those of one database.
pub fn tables(mut rows: Vec<&RelationRow>) -> Vec<Table<'_>> {
    rows.sort_by_cached_key(|row| file(row));
    let (mut tables, mut owners, mut indexes) = (Vec::<Table<'_>>::new(), Vec::new(), Vec::new());
    let mut rows = rows.into_iter().peekable();
    while let Some(row) = rows.next() {
        if let entries @ 1.. = entries(row) {
            indexes.push((row, entries));
        } else if let Some(&Owner { table, .. }) = owners.last()
            && let Some(index) = rows.next_if(|next| is_toast_with_index(row, next))
        {
            // A TOAST table is created right after its table.
            tables[table].toast.extend([row, index]);
        } else {
            let indexed_rows = row.activity.of(INDEXED_ROWS).count;
            if indexed_rows > 0 || !row.activity.of(UPDATES).is_empty() {
                owners.push(Owner { indexed_rows, table: tables.len() });
            }
            tables.push(Table { heaps: vec![row], ..Table::default() });
        }
    }
    owners.sort_unstable();
    for (index, entries) in indexes {
        match claimants(&owners, entries) {
            [owner] => tables[owner.table].indexes.push(index),
            several => {
                if several.len() <= MOST_CLAIMANTS {
                    several.iter().for_each(|owner| tables[owner.table].doubtful.push(index));
                }
                tables.push(Table { indexes: vec![index], ..Table::default() });
            }
        }
    }
    tables
}

fn file(row: &RelationRow) -> u32 {
    row.locator.map_or(0, |locator| locator.file)
}

fn entries(row: &RelationRow) -> u64 {
    row.activity.of(ENTRIES).count
}

/// A TOAST table is never updated, and its index has the next number, or on 13 the one after.
/// Between any other table and its first index lie the numbers of its two types.
fn is_toast_with_index(row: &RelationRow, next: &RelationRow) -> bool {
    if file(next) - file(row) > 2 {
        return false;
    }
    let chunks = row.activity.of(&[Work::Insert]);
    row.activity.of(UPDATES).is_empty()
        && CHUNK_RECORD_BYTES.contains(&ratio(chunks.plain_bytes, chunks.count))
        && entries(next).abs_diff(chunks.count) <= SAME_COUNT + chunks.count / 100
}

/// The owners whose count is nearest to `entries`, if that is within a hundredth of it.
fn claimants(owners: &[Owner], entries: u64) -> &[Owner] {
    let below = |count: u64| owners.partition_point(|owner| owner.indexed_rows < count);
    let neighbours = owners[below(entries).saturating_sub(1)..].iter().take(2);
    let nearest = neighbours.map(|owner| owner.indexed_rows.abs_diff(entries)).min();
    match nearest.filter(|&distance| distance <= entries / 100) {
        Some(distance) => {
            let reach = distance + SAME_COUNT;
            &owners[below(entries.saturating_sub(reach))..below(entries + reach + 1)]
        }
        None => &[],
    }
}
