//! Work that was rolled back. Its WAL is written, shipped and replayed all the same.

use super::case::{Case, lines, roughly};
use super::tables::Table;
use crate::analysis::range::Range;
use crate::report::activity::Tally;
use crate::report::{Finding, ratio};
use crate::units::{bytes, count, counted};

pub fn shows(table: &Table<'_>) -> bool {
    table.members().any(|row| row.activity.aborted.bytes > 0)
}

pub fn find(case: &Case<'_>, table: &Table<'_>) -> Option<Finding> {
    let wasted: Tally = table.members().map(|row| row.activity.aborted).sum();
    let aborts: u64 = table.members().map(|row| row.activity.aborts).sum();
    let endings = case.record_type("Transaction/ABORT");
    let records = wasted.plain_bytes as f64 + aborts as f64 * ratio(endings.bytes, endings.records);
    // The table's committed changes would take over some of the images.
    let share = ratio(wasted.bytes, table.members().map(|row| row.totals.bytes).sum());
    let images = wasted.image_bytes() as f64;
    let saved = roughly(records, 0.1) + Range { low: 0.0, mid: share * images, high: images };
    let saving = case.saving(saved, 0)?;
    let heaps = table.heaps_with(|activity| activity.aborted.bytes)?;
    Some(Finding {
        message: format!("Transactions that were rolled back wrote {} here.", bytes(wasted.bytes)),
        evidence: vec![format!(
            "{} began here, of {} in all.",
            counted(aborts, "rollback"),
            count(case.report.transactions.aborted)
        )],
        candidates: lines([
            "inserts that fail on a duplicate key, which is found after the row is written",
            "serialization failures, deadlocks or timeouts, and their retries",
            "ROLLBACK, a rolled-back savepoint or a PL/pgSQL exception block",
        ]),
        fix: "Check before writing: ON CONFLICT DO NOTHING writes nothing for a duplicate. The \
              server's log names the errors."
            .into(),
        risk: "A duplicate then raises no error, so the client must look at the row count.".into(),
        ..heaps.finding(saving)
    })
}
