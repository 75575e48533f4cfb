//! Ingestion at a commit for each row.

use super::case::{Case, roughly};
use super::sql;
use super::tables::Table;
use crate::report::activity::Work;
use crate::report::{Finding, ratio};
use crate::units::{count, percent, size};

const BATCH: u64 = 100;
/// Slower rows, or a smaller share of the commits, are an application at work rather than ingestion.
const LEAST_ROWS_A_SECOND: f64 = 20.0;
const LEAST_SHARE_OF_COMMITS: f64 = 0.25;
/// A row's own record is this much longer than its part of one that COPY writes for a page.
const RECORD_OVERHEAD: f64 = 46.0;

pub fn find(case: &Case<'_>, table: &Table<'_>) -> Option<Finding> {
    let rows = table.total(|activity| activity.single_row_commits);
    let share = ratio(rows, case.report.totals.commits);
    if share < LEAST_SHARE_OF_COMMITS || !case.keeps_pace(rows as f64, LEAST_ROWS_A_SECOND) {
        return None;
    }
    let commits = rows - rows.div_ceil(BATCH);
    let batching = commits as f64 * case.commit_bytes();
    let saving = case.saving(roughly(batching, 0.05), commits)?;
    let heaps = table.heaps_with(|activity| activity.single_row_commits)?;
    let inserts = table.work(&[Work::Insert]);
    let rows_a_page = (8192.0 / ratio(inserts.plain_bytes, inserts.count)).max(1.0);
    let copying = batching + rows as f64 * RECORD_OVERHEAD * (1.0 - 1.0 / rows_a_page);
    let savings = format!(
        "Batches of {BATCH} would save ~{}, and COPY of as many rows ~{}.",
        size(batching),
        size(copying)
    );
    Some(Finding {
        message: format!(
            "{} transactions ({} of commits) inserted one row each.",
            count(rows),
            percent(share)
        ),
        evidence: [case.sync_budget(rows), vec![savings]].concat(),
        statement: case.likely_statement(&heaps, &["INSERT"]),
        fix: format!("Insert {BATCH} rows in each transaction, or use COPY."),
        sql: vec![format!("COPY {} FROM STDIN;", sql::table(heaps.largest()))],
        risk: "Rows wait in the client until their batch is full, and one bad row fails them all."
            .into(),
        ..heaps.finding(saving)
    })
}
