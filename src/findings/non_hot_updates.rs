//! Updates that write index entries, because an indexed column changed or the page was full.

use super::case::{Case, lines, roughly};
use super::places::Places;
use super::sql;
use super::tables::{ENTRIES, INDEXED_ROWS, NON_HOT_UPDATES, Table, bytes_of, work_in};
use crate::analysis::range::Range;
use crate::report::activity::Work;
use crate::report::{Finding, ratio};
use crate::units::{count, percent};

const LEAST_SHARE_OF_UPDATES: f64 = 0.2;
/// Fewer updates than this that stayed on their page say nothing of the others.
const ENOUGH: u64 = 10;
/// An update on one page logs only the changed part of the row; this is one for a short column.
const SHORT_UPDATE_BYTES: f64 = 75.0;
/// The lock that an update takes on the old version while it looks for another page.
const LOCK_BYTES: f64 = 54.0;

pub fn find(case: &Case<'_>, table: &Table<'_>) -> Option<Finding> {
    let [hot, stayed, moved] = [Work::HotUpdate, Work::SamePageUpdate, Work::MovingUpdate]
        .map(|kind| table.work(&[kind]).count);
    let (non_hot, all) = (stayed + moved, hot + stayed + moved);
    if ratio(non_hot, all) < LEAST_SHARE_OF_UPDATES
        || (table.indexes.is_empty() && table.doubtful.is_empty())
    {
        return None;
    }
    // An update that had room and still was not HOT proves that an indexed column changed.
    let changes_index = stayed >= ENOUGH && ratio(stayed, stayed + hot) >= LEAST_SHARE_OF_UPDATES;
    let entries = cost_of_entries(table).scale(ratio(non_hot, table.work(INDEXED_ROWS).count));
    let saved = if changes_index {
        entries.scale(share_spared(table, stayed, moved))
    } else {
        entries + cost_of_moves(case, table)
    };
    let saving = case.saving(saved, 0)?;
    let heaps = table.heaps_with(|activity| activity.of(NON_HOT_UPDATES).count)?;
    let found = Finding {
        message: format!(
            "{} of {} updates were not HOT and wrote index entries",
            percent(ratio(non_hot, all)),
            count(all)
        ),
        evidence: vec![format!(
            "{} were HOT, {} had room on their page and still were not, and {} moved to another page.",
            count(hot),
            count(stayed),
            count(moved)
        )],
        statement: case.likely_statement(&heaps, &["UPDATE", "MERGE"]),
        ..heaps.finding(saving)
    };
    Some(if changes_index {
        indexed_column(found)
    } else {
        full_page(found, &heaps, hot >= ENOUGH)
    })
}

fn cost_of_entries(table: &Table<'_>) -> Range {
    let doubtful = bytes_of(&table.doubtful) as f64;
    roughly(bytes_of(&table.indexes) as f64, 0.15)
        + Range { low: 0.0, mid: doubtful, high: doubtful }
}

/// The share of the updates' index bytes that goes with one index. The updates that moved still
/// write to the others, and a few of them are enough to image most of the same leaves.
fn share_spared(table: &Table<'_>, stayed: u64, moved: u64) -> f64 {
    let entries = work_in(&[&table.indexes[..], &table.doubtful].concat(), ENTRIES);
    let indexes = ratio(entries.count, table.work(INDEXED_ROWS).count).max(1.0);
    let leaves = (entries.fpi_count as f64 / indexes).max(1.0);
    let images = ratio(entries.image_bytes(), entries.bytes);
    let of_the_others =
        (1.0 - images) * ratio(stayed, stayed + moved) + images * (-(moved as f64) / leaves).exp();
    (1.0 + (indexes - 1.0) * of_the_others) / indexes
}

/// What the updates that moved wrote beyond what they would have on their own page.
fn cost_of_moves(case: &Case<'_>, table: &Table<'_>) -> Range {
    let moved = table.work(&[Work::MovingUpdate]);
    let stayed = table.work(&[Work::HotUpdate, Work::SamePageUpdate]);
    let whole = ratio(moved.plain_bytes, moved.count);
    let logs_whole_rows =
        case.report.rules.iter().any(|period| period.rules.wal_level.as_deref() == Some("logical"));
    let in_place = match stayed.count {
        ENOUGH.. => ratio(stayed.plain_bytes, stayed.count),
        _ if logs_whole_rows => whole,
        _ => SHORT_UPDATE_BYTES,
    };
    let locks = LOCK_BYTES * moved.count as f64;
    let shortened = (whole - in_place).max(0.0) * moved.count as f64;
    let certain = if stayed.count >= ENOUGH { 0.7 * shortened } else { 0.0 };
    Range { low: 0.5 * locks + certain, mid: locks + shortened, high: locks + shortened }
}

fn indexed_column(found: Finding) -> Finding {
    Finding {
        message: found.message + ", as an indexed column changed.",
        fix: "Drop the index on the column that changes, or stop changing that column in most \
              updates. Columns in an index's WHERE or INCLUDE count too."
            .into(),
        risk: "The queries that use that index become slower.".into(),
        ..found
    }
}

fn full_page(found: Finding, heaps: &Places<'_>, is_proven: bool) -> Finding {
    let doubts = lines([
        "full pages alone",
        "full pages and a changed indexed column, which a lower fillfactor would then reveal",
    ]);
    Finding {
        message: found.message + ", as their pages were full.",
        candidates: if is_proven { Vec::new() } else { doubts },
        fix: "Leave room on each page with a lower fillfactor: 80 for scattered updates, unless \
              already lower, or under 50 if one transaction updates every row of a page."
            .into(),
        // A partitioned table takes no fillfactor; each partition does.
        sql: sql::for_each(heaps.rows(), |heap| {
            let name = sql::name(heap, "the_table");
            format!("ALTER TABLE {name} SET (fillfactor = 80);\nVACUUM FULL {name};")
        }),
        risk: "The table grows, and its present pages get the room only from a rewrite, which \
               locks it and logs all of it once."
            .into(),
        ..found
    }
}
