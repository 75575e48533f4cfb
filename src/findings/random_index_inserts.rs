//! Scattered keys, which image a different leaf page for many of their rows.

use super::case::{Case, lines, roughly};
use super::places::Places;
use super::tables::{ENTRIES, NON_HOT_UPDATES, Table, bytes_of, database_of, work_in};
use super::{indexes, sql};
use crate::report::activity::Work;
use crate::report::{Finding, RelationRow, ratio};
use crate::units::{count, significant, size};

/// Ascending keys image one leaf after each checkpoint; a few runs of them image a few.
const LEAST_IMAGES_A_CYCLE: u64 = 10;
/// Below this, a leaf's image is spread over so many entries that order would change little.
const LEAST_IMAGES_AN_ENTRY: f64 = 0.01;
/// What page splits and upper pages add to ascending entries.
const ORDERED_OVERHEAD: f64 = 1.07;

pub fn find<'a>(case: &Case<'a>, table: &Table<'a>) -> Option<Finding> {
    let cycles = case.report.schedule.checkpoints + 1;
    let is_scattered = |index: &&RelationRow| {
        let entries = index.activity.of(&[Work::IndexEntry]);
        entries.fpi_count >= LEAST_IMAGES_A_CYCLE * cycles
            && ratio(entries.fpi_count, entries.count) >= LEAST_IMAGES_AN_ENTRY
            && is_btree(index)
    };
    let scattered = indexes::gather(case, table.indexes.iter().copied().filter(is_scattered));
    let files = scattered.into_iter().max_by_key(|files| bytes_of(files))?;
    let (leaves, all) = (work_in(&files, &[Work::IndexEntry]), work_in(&files, ENTRIES));
    if could_come_from_updates(case, table, files[0], all.count) {
        return None;
    }
    let ordered = ORDERED_OVERHEAD * ratio(leaves.plain_bytes, leaves.count) * all.count as f64
        + (cycles * files.len() as u64) as f64 * ratio(leaves.image_bytes(), leaves.fpi_count);
    let saving = case.saving(roughly(all.bytes as f64 - ordered, 0.1), 0)?;
    let places = Places::of(files, |file| file.totals.bytes)?;
    let has_uuidv7 = case.report.coverage.postgres_major >= 18;
    let default = format!(
        "ALTER TABLE {} ALTER COLUMN the_key SET DEFAULT uuidv7();",
        sql::table(places.largest())
    );
    Some(Finding {
        message: format!(
            "{} new keys were scattered over the index: one in {} imaged a leaf page.",
            count(all.count),
            significant(ratio(all.count, all.fpi_count))
        ),
        evidence: vec![format!(
            "An entry costs {}; in ascending order it would cost ~{}.",
            size(ratio(all.bytes, all.count)),
            size(ordered / all.count as f64)
        )],
        candidates: lines([
            "random UUIDs or hashes as the key",
            "a leading column, such as a customer's id, whose values arrive in no order",
        ]),
        statement: case.likely_statement(&places, &["INSERT"]),
        fix: "Use keys that ascend with time, such as UUIDv7 or a bigint identity, or sort each \
              batch by the key."
            .into(),
        sql: Vec::from_iter(has_uuidv7.then_some(default)),
        risk: "Such keys reveal when a row was made, and all inserts meet on one leaf page.".into(),
        ..places.finding(saving)
    })
}

fn is_btree(index: &RelationRow) -> bool {
    index.activity.record_types.iter().any(|row| row.name.as_deref() == Some("Btree/INSERT_LEAF"))
}

/// Updates scatter entries over any index, whatever its keys.
fn could_come_from_updates(
    case: &Case<'_>,
    table: &Table<'_>,
    index: &RelationRow,
    entries: u64,
) -> bool {
    if !table.heaps.is_empty() {
        return table.work(NON_HOT_UPDATES).count > table.work(&[Work::Insert]).count;
    }
    let mut others =
        case.report.relations.iter().filter(|row| database_of(row) == database_of(index));
    others.any(|row| row.activity.of(NON_HOT_UPDATES).count > entries / 2)
}
