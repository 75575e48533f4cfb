//! What was done to each relation.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::slot::SlotKey;
use super::transactions::{Outcome, Usage};
use super::{Slot, Summary};
use crate::report::activity::{Activity, Tally, Work};
use crate::report::{NamedRow, Totals};
use crate::wal::image::Cause;
use crate::wal::rmgr::heap::{LockMode, RowOp};
use crate::wal::{Fork, Kind, Rmgr};

/// The main data of an update and of a delete, before any old row.
const UPDATE_FIELDS: u64 = 14;
const DELETE_FIELDS: u64 = 8;

/// The activity in the slots at `indexes`, which are all of one relation.
pub fn of(summary: &Summary, indexes: &[usize]) -> Activity {
    let mut activity = Activity::default();
    let mut by_kind = BTreeMap::<Kind, Totals>::new();
    let mut idle_locks = BTreeMap::<LockMode, u64>::new();
    for &index in indexes {
        let slot = &summary.slots[index];
        let usage = |outcome| summary.transactions.usage(outcome, index);
        let work = work_of(slot.key);
        // Who wrote a record can make it another kind of work.
        let (other_work, other) = match slot.key.lock_mode() {
            Some(mode) => {
                let idle = usage(Outcome::LockOnly);
                *idle_locks.entry(mode).or_default() += idle.references;
                activity.lock_only_commits += idle.led;
                (Work::IdleLock, idle)
            }
            None => (Work::Bulk, written_by_rewrite(summary, index)),
        };
        let rest =
            tally(slot, slot.totals.references - other.references, slot.totals.bytes - other.bytes);
        for (work, tally) in [(other_work, part(slot, other)), (work, rest)] {
            if !tally.is_empty() {
                *activity.work.entry(work).or_default() += tally;
            }
        }
        activity.single_row_commits += usage(Outcome::SingleInsert).led;
        activity.aborts += usage(Outcome::Aborted).led;
        activity.aborted += part(slot, usage(Outcome::Aborted));
        activity.old_rows += old_rows(slot);
        *by_kind.entry(slot.key.kind()).or_default() += slot.measured();
    }
    let commonest = idle_locks.into_iter().filter(|locks| locks.1 > 0).max_by_key(|locks| locks.1);
    activity.lock_only_mode = commonest.map(|(mode, _)| mode.name().to_owned());
    let named = |(kind, totals)| NamedRow {
        name: Some(Kind::name(kind, summary.layout.version).into()),
        totals,
    };
    activity.record_types = by_kind.into_iter().map(named).collect();
    activity.record_types.sort_by_key(|row| Reverse(row.totals.bytes));
    activity
}

/// Some rewrites fill their new file row by row, in the transaction that puts it in the old one's place.
fn written_by_rewrite(summary: &Summary, index: usize) -> Usage {
    let file = summary.slots[index].key.locator();
    let replaces = file.is_some_and(|file| summary.replacements.contains(&file));
    let written = summary.transactions.creators.by_slot.get(index);
    written.filter(|_| replaces).copied().unwrap_or_default()
}

fn part(slot: &Slot, usage: Usage) -> Tally {
    Tally { plain_bytes: usage.plain, ..tally(slot, usage.references, usage.bytes) }
}

/// Some of a slot's references, taken to be like its others.
fn tally(slot: &Slot, references: u64, bytes: u64) -> Tally {
    let share = references as f64 / slot.totals.references.max(1) as f64;
    let image_bytes = share * (slot.image_cost() as f64 - slot.displaced.mid);
    let count = match slot.key.row_op() {
        Some(_) => (share * slot.totals.rows as f64).round() as u64,
        None if slot.key.leads_record() => references,
        None => 0,
    };
    Tally {
        count,
        bytes,
        fpi_count: if slot.totals.images.is_some() { references } else { 0 },
        plain_bytes: (bytes as f64 - image_bytes).round() as u64,
    }
}

fn old_rows(slot: &Slot) -> Tally {
    if !slot.key.logs_old_row() {
        return Tally::default();
    }
    let count = slot.totals.rows;
    let fields =
        if slot.key.row_op() == Some(RowOp::Delete) { DELETE_FIELDS } else { UPDATE_FIELDS };
    let bytes = slot.totals.main_bytes.saturating_sub(fields * count);
    Tally { count, bytes, fpi_count: 0, plain_bytes: bytes }
}

fn work_of(key: SlotKey) -> Work {
    match key.row_op() {
        Some(RowOp::Insert | RowOp::MultiInsert) => Work::Insert,
        Some(RowOp::Delete) => Work::Delete,
        Some(RowOp::HotUpdate) => Work::HotUpdate,
        Some(RowOp::Update) if key.moves_row() => Work::MovingUpdate,
        Some(RowOp::Update) => Work::SamePageUpdate,
        Some(RowOp::Lock | RowOp::LockUpdated) => match key.lock_mode() {
            Some(LockMode::KeyShare) => Work::KeyShareLock,
            Some(LockMode::Multixact) => Work::MultixactLock,
            _ => Work::OtherLock,
        },
        None => work_beside_rows(key),
    }
}

fn work_beside_rows(key: SlotKey) -> Work {
    let kind = key.kind();
    match (kind.rmgr(), kind.opcode()) {
        _ if key.cause() == Some(Cause::Hint) && key.fork() == Some(Fork::Main) => Work::Hint,
        _ if kind == Kind::FPI => Work::Bulk,
        _ if kind == Kind::VISIBLE => Work::Vacuum,
        // From 17, the pruning of VACUUM's first pass; before, its freezing.
        (Rmgr::HEAP2, 0x20 | 0x30) => Work::Vacuum,
        (Rmgr::BTREE, 0x00 | 0x50)
        | (Rmgr::HASH, 0x20)
        | (Rmgr::GIST, 0x00)
        | (Rmgr::SPGIST, 0x10)
        | (Rmgr::GIN, 0x20 | 0x60) => Work::IndexEntry,
        (Rmgr::BTREE, 0x30 | 0x40) => Work::IndexSplit,
        _ => Work::Other,
    }
}
