//! Index builds and table rewrites, which log every page whatever the checkpoints do.

use super::case::{Case, lines};
use super::places::Places;
use super::tables::Table;
use crate::analysis::range::Range;
use crate::report::activity::Work;
use crate::report::{Finding, RelationRow};
use crate::units::{bytes, counted};

/// What such a statement may also write in the system catalogs, images included.
const CATALOG_BYTES: f64 = 262_144.0;

fn logged_whole(row: &RelationRow) -> u64 {
    row.activity.of(&[Work::Bulk]).bytes
}

pub fn shows(table: &Table<'_>) -> bool {
    table.members().any(|row| logged_whole(row) > 0)
}

pub fn find(case: &Case<'_>, table: &Table<'_>) -> Option<Finding> {
    let total: u64 = table.members().map(logged_whole).sum();
    let saved = Range { high: total as f64 + CATALOG_BYTES, ..Range::exact(total as f64) };
    let saving = case.saving(saved, 0)?;
    let rewritten = Places::of(table.members(), logged_whole)?;
    Some(Finding {
        message: format!(
            "Builds or rewrites logged {} whole, in {}. No checkpoint setting changes that.",
            counted(rewritten.rows().count() as u64, "relation"),
            bytes(total)
        ),
        candidates: lines([
            "CREATE INDEX or REINDEX",
            "VACUUM FULL, CLUSTER or SET TABLESPACE",
            "an ALTER TABLE that rewrites, REFRESH MATERIALIZED VIEW, or TRUNCATE and a reload",
        ]),
        fix: "If it recurs, do it less often: plain VACUUM for VACUUM FULL, an ALTER TABLE that \
              needs no rewrite, or an unlogged table. The saving is that of leaving it out."
            .into(),
        risk: "Bloat stays; an unlogged table is emptied by a crash and is missing on standbys."
            .into(),
        ..rewritten.finding(saving)
    })
}
