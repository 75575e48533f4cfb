//! Transactions that lock a row, log no change and commit.

use super::case::{Case, lines};
use super::sql;
use super::tables::Table;
use crate::analysis::range::Range;
use crate::report::activity::Work;
use crate::report::{Finding, RelationRow};
use crate::units::{count, percent};
use crate::wal::rmgr::heap::LockMode;

/// WAL cannot show this one, and the lock may well be needed for it.
const UNLOGGED: &str = "a lock that guards a change to an unlogged or temporary table";

pub fn shows(table: &Table<'_>) -> bool {
    table.total(|activity| activity.lock_only_commits) > 0
}

pub fn find(case: &Case<'_>, table: &Table<'_>) -> Option<Finding> {
    let commits = table.total(|activity| activity.lock_only_commits);
    let commit_records = Range::exact(commits as f64 * case.commit_bytes());
    let saving = case.saving(table.cost_of_locks(&[Work::IdleLock]) + commit_records, commits)?;
    let heaps = table.heaps_with(|activity| activity.lock_only_commits)?;
    let heap = heaps.largest();
    let mode = heap.activity.lock_only_mode.as_deref()?;
    // A statement that wrote WAL for no row is the surest sign; the nearest in calls is the next.
    let statement =
        case.statements(&heaps, &["INSERT", "SELECT", "UPDATE"]).min_by_key(|statement| {
            (statement.rows >= statement.calls, statement.calls.abs_diff(commits))
        });
    let found = Finding {
        message: format!(
            "{} transactions ({} of commits) locked a row, logged no change and committed.",
            count(commits),
            percent(saving.commit_share)
        ),
        evidence: [case.sync_budget(commits), vec![format!("The locks are {mode}.")]].concat(),
        statement: statement.and_then(|statement| statement.query.clone()),
        ..heaps.finding(saving)
    };
    let could_be_upsert =
        [LockMode::NoKeyUpdate, LockMode::Update].map(LockMode::name).contains(&mode);
    Some(if could_be_upsert { upsert(found, heap, mode) } else { shared_lock(found) })
}

fn upsert(found: Finding, heap: &RelationRow, mode: &str) -> Finding {
    let name = sql::table(heap);
    Finding {
        candidates: vec![
            "an INSERT ... ON CONFLICT DO UPDATE whose WHERE is false: it locks the row first".into(),
            format!("a SELECT ... {mode} with no change after it"),
            "an UPDATE that a BEFORE trigger suppressed, or that lost a race and failed its recheck"
                .into(),
            UNLOGGED.into(),
        ],
        fix: "For an upsert with a WHERE, use INSERT ... DO NOTHING plus a guarded UPDATE, which \
              locks only the rows that it changes. Otherwise read first, and lock only to write."
            .into(),
        sql: vec![
            "-- Put in your own columns for key and value.".into(),
            "WITH inserted AS (".into(),
            format!("  INSERT INTO {name} (key, value) VALUES ($1, $2)"),
            "  ON CONFLICT (key) DO NOTHING RETURNING 1)".into(),
            format!("UPDATE {name} SET value = $2"),
            "WHERE key = $1 AND value IS DISTINCT FROM $2 -- the upsert's own guard".into(),
            "  AND NOT EXISTS (SELECT FROM inserted);".into(),
        ],
        risk: "The rewrite has a race: if a concurrent transaction deletes the row between the two \
               steps, or inserts it after the statement began, the write is lost without an error."
            .into(),
        ..found
    }
}

fn shared_lock(found: Finding) -> Finding {
    Finding {
        candidates: lines([
            "a SELECT ... FOR SHARE or FOR KEY SHARE with no change after it",
            "the foreign-key check of a row in an unlogged table",
            UNLOGGED,
        ]),
        fix: "Read without the lock, or take an advisory lock, which writes no WAL.".into(),
        risk: "Without the row lock, others can change or delete the row meanwhile.".into(),
        ..found
    }
}
