//! Updates that write a large value anew, however little of it changed.

use super::case::{Case, lines, roughly};
use super::tables::{Table, UPDATES, bytes_of, work_in};
use crate::report::activity::Work;
use crate::report::{Finding, ratio};
use crate::units::{count, size};

pub fn find(case: &Case<'_>, table: &Table<'_>) -> Option<Finding> {
    if table.toast.is_empty() {
        return None;
    }
    let [updates, inserts, deletes] =
        [UPDATES, &[Work::Insert], &[Work::Delete]].map(|kinds| table.work(kinds).count);
    let [written, removed] =
        [Work::Insert, Work::Delete].map(|kind| work_in(&table.toast, &[kind]).count);
    if deletes > updates {
        return None;
    }
    // Deleted rows take their values with them. Only the chunks that they cannot explain count.
    let replaced = (removed as f64 - deletes as f64 * ratio(written, inserts)).max(0.0);
    // A value may grow as it is replaced, but one that is set for the first time replaces nothing.
    let growth = if inserts == 0 { 2.0 } else { 1.0 };
    let chunks = (growth * replaced).min(written as f64);
    let bytes = bytes_of(&table.toast) as f64 * chunks / written.max(1) as f64;
    let error = if inserts + deletes == 0 { 0.05 } else { 0.3 };
    let saving = case.saving(roughly(bytes, error), 0)?;
    let heaps = table.heaps_with(|activity| activity.of(UPDATES).count)?;
    Some(Finding {
        message: format!(
            "{} updates wrote large values anew, at {} an update.",
            count(updates),
            size(bytes / updates as f64)
        ),
        evidence: vec![format!(
            "In TOAST, {} chunks were deleted and {} inserted.",
            count(removed),
            count(written)
        )],
        candidates: lines([
            "a small change, such as jsonb_set or an append, to a large value",
            "a client that sends back every column, changed or not",
        ]),
        statement: case.likely_statement(&heaps, &["UPDATE", "INSERT", "MERGE"]),
        fix: "Move the part that changes to a column or table of its own, and leave unchanged \
              large columns out of SET."
            .into(),
        risk: "Readers must put the value together again. If all of it changes, nothing is saved."
            .into(),
        ..heaps.finding(saving)
    })
}
