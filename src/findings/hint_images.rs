//! Reads that write WAL: with checksums or wal_log_hints, a page's first hint bit logs its image.

use super::case::{Case, lines};
use super::sql;
use super::tables::{ROW_CHANGES, Table};
use crate::analysis::range::Range;
use crate::report::activity::Work;
use crate::report::{Finding, ratio};
use crate::units::{bytes, count};

/// The record with which VACUUM marks a page all-visible.
const VISIBLE_BYTES: f64 = 59.0;

/// The pages that were imaged for a hint and nothing else, if those are most of the hinted ones.
fn only_read(table: &Table<'_>) -> Option<u64> {
    let hinted = Some(table.work(&[Work::Hint]).count).filter(|&pages| pages > 0)?;
    // A page that is about to be changed or vacuumed would have been imaged anyway.
    let changes = [table.work(ROW_CHANGES), table.work(&[Work::Vacuum])];
    let spared: u64 = changes.iter().map(|work| work.count.saturating_sub(work.fpi_count)).sum();
    hinted.checked_sub(spared).filter(|&pages| 2 * pages >= hinted)
}

pub fn shows(table: &Table<'_>) -> bool {
    only_read(table).is_some()
}

pub fn find(case: &Case<'_>, table: &Table<'_>) -> Option<Finding> {
    let (only_read, hints) = (only_read(table)?, table.work(&[Work::Hint]));
    let each = ratio(hints.bytes, hints.count) - VISIBLE_BYTES;
    let pages =
        Range { low: 0.9 * only_read as f64, mid: only_read as f64, high: hints.count as f64 };
    let saving = case.saving(pages.scale(each), 0)?;
    let heaps = table.heaps_with(|activity| activity.of(&[Work::Hint]).bytes)?;
    Some(Finding {
        message: format!(
            "Reads wrote {} of WAL: {} pages were imaged only to set hint bits.",
            bytes(hints.bytes),
            count(only_read)
        ),
        evidence: lines([
            "With data checksums or wal_log_hints, the first read of rows that were written \
             before the last checkpoint logs their page.",
        ]),
        candidates: lines([
            "the first scan, ANALYZE or dump after a load",
            "reads of rows that are inserted steadily and seldom vacuumed",
        ]),
        statement: case.likely_statement(&heaps, &["SELECT"]),
        fix: "VACUUM the table right after loading it, before the next checkpoint, or load it \
              with COPY FREEZE. For steady inserts, lower autovacuum_vacuum_insert_scale_factor."
            .into(),
        sql: sql::for_each(heaps.rows(), |heap| {
            format!("VACUUM {};", sql::name(heap, "the_table"))
        }),
        risk: "A VACUUM that comes after the next checkpoint writes the same images itself.".into(),
        ..heaps.finding(saving)
    })
}
