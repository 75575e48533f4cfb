//! Whole old rows that are logged for logical decoding.

use super::case::{Case, roughly};
use super::sql;
use super::tables::Table;
use crate::report::activity::Work;
use crate::report::{Finding, ratio};
use crate::units::{count, size};

/// A delete would still log the row's key: this much for a bigint.
const KEY_BYTES: u64 = 14;

pub fn shows(table: &Table<'_>) -> bool {
    table.total(|activity| activity.old_rows.bytes) > 0
}

pub fn find(case: &Case<'_>, table: &Table<'_>) -> Option<Finding> {
    let rows = table.total(|activity| activity.old_rows.count);
    let bytes = table.total(|activity| activity.old_rows.bytes);
    let keys = KEY_BYTES * table.work(&[Work::Delete]).count.min(rows);
    let saving = case.saving(roughly(bytes.saturating_sub(keys) as f64, 0.05), 0)?;
    let heaps = table.heaps_with(|activity| activity.old_rows.bytes)?;
    Some(Finding {
        message: format!(
            "REPLICA IDENTITY FULL made {} updates and deletes log the whole old row, at {} each.",
            count(rows),
            size(ratio(bytes, rows))
        ),
        statement: case.likely_statement(&heaps, &["UPDATE", "DELETE", "MERGE"]),
        fix: "Identify rows by the primary key, or by a unique index.".into(),
        // On a partitioned table it would not reach the partitions.
        sql: sql::for_each(heaps.rows(), |heap| {
            format!("ALTER TABLE {} REPLICA IDENTITY DEFAULT;", sql::name(heap, "the_table"))
        }),
        risk: "Subscribers no longer get the old values. Without a primary key, a published table \
               refuses updates and deletes."
            .into(),
        ..heaps.finding(saving)
    })
}
