//! The report of `analyze`, from a summary.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::staircase::Staircase;
use super::transactions::Outcome;
use super::whatif::{Context, Predictor};
use super::{Slot, Summary, relations, replay, timeline, workload};
use crate::catalog::Catalog;
use crate::report::{
    Backup, Diagnosis, ImageRow, LockRow, NamedRow, SCHEMA_VERSION, ShapeRow, Totals, Transactions,
};
use crate::wal::Compression;
use crate::wal::image::Cause;
use crate::wal::rmgr::heap::LockMode;

/// Everything but the findings, which are drawn from the result.
pub fn report(summary: &Summary, catalog: &Catalog, context: &Context<'_>) -> Diagnosis {
    let predictor = Predictor::new(summary, context);
    let predictions = predictor.remedies(true);
    let relations = relations::relations(summary, catalog, &predictions);
    let version = summary.layout.version;
    Diagnosis {
        schema_version: SCHEMA_VERSION,
        coverage: summary.coverage.clone(),
        time: summary.period(),
        totals: summary.totals(),
        findings: Vec::new(),
        record_types: sum_by(
            summary,
            |slot| slot.key.kind(),
            |kind| Some(kind.name(version).into()),
        ),
        tables: relations::tables(&relations),
        databases: relations::databases(&relations),
        relations,
        forks: sum_by(summary, |slot| slot.key.fork(), |fork| fork.map(|fork| fork.to_string())),
        image_causes: image_causes(summary),
        image_compression: image_compression(summary),
        backups: summary
            .backups
            .spans
            .iter()
            .map(|span| Backup { start_lsn: span.start, end_lsn: span.end })
            .collect(),
        checkpoints: timeline::cycles(summary),
        image_wave: timeline::image_wave(summary),
        rules: timeline::rules(summary),
        timeline: timeline::buckets(summary),
        transactions: transactions(summary),
        workload: workload::measure(summary, catalog),
        schedule: predictor.schedule(),
        scenarios: predictions.into_iter().map(|prediction| prediction.scenario).collect(),
        curve: predictor.curve(),
        page_sample: summary.pages.weight,
        replay: replay::rows(summary, &[context.threshold]),
        server: context.server.cloned(),
    }
}

fn sum_by<K: Ord>(
    summary: &Summary,
    key: impl Fn(&Slot) -> K,
    name: impl Fn(K) -> Option<String>,
) -> Vec<NamedRow> {
    let mut sums = BTreeMap::<K, Totals>::new();
    summary.slots.iter().for_each(|slot| *sums.entry(key(slot)).or_default() += slot.measured());
    let mut rows: Vec<_> =
        sums.into_iter().map(|(key, totals)| NamedRow { name: name(key), totals }).collect();
    rows.sort_by_key(|row| Reverse(row.totals.bytes));
    rows
}

fn empty_row(name: &str) -> ImageRow {
    ImageRow { name: name.to_owned(), fpi_count: 0, fpi_bytes: 0 }
}

/// Every cause, also with no image.
fn image_causes(summary: &Summary) -> Vec<ImageRow> {
    let mut rows = Cause::ALL.map(|cause| empty_row(cause.name()));
    for slot in &summary.slots {
        let Some(cause) = slot.key.cause() else { continue };
        let (all, in_backup) = (slot.measured(), slot.in_backup);
        rows[cause as usize].fpi_count += all.fpi_count - in_backup.references;
        rows[cause as usize].fpi_bytes += all.fpi_bytes - in_backup.image_bytes;
        rows[Cause::Backup as usize].fpi_count += in_backup.references;
        rows[Cause::Backup as usize].fpi_bytes += in_backup.image_bytes;
    }
    rows.into()
}

fn image_compression(summary: &Summary) -> Vec<ImageRow> {
    let mut rows = Compression::ALL.map(|method| empty_row(method.name()));
    for slot in &summary.slots {
        rows[slot.key.compression() as usize].fpi_count += slot.measured().fpi_count;
        rows[slot.key.compression() as usize].fpi_bytes += slot.measured().fpi_bytes;
    }
    rows.into_iter().filter(|row| row.fpi_count > 0).collect()
}

fn transactions(summary: &Summary) -> Transactions {
    let followed = &summary.transactions;
    let count = |outcome| followed.classes(outcome).map(|class| class.transactions).sum::<u64>();
    let mut shapes: Vec<_> = followed
        .shapes
        .iter()
        .map(|(&shape, totals)| ShapeRow {
            shape: shape.name(summary.layout.version),
            transactions: totals.transactions,
            bytes: totals.bytes,
        })
        .collect();
    shapes.sort_by_key(|row| Reverse((row.transactions, row.bytes)));
    Transactions {
        committed: count(Outcome::Committed)
            + count(Outcome::LockOnly)
            + count(Outcome::SingleInsert),
        lock_only: count(Outcome::LockOnly),
        aborted: count(Outcome::Aborted),
        aborted_bytes: followed.classes(Outcome::Aborted).map(|class| class.bytes).sum(),
        rolled_back_savepoints: followed.rolled_back_savepoints,
        cut_at_start: followed.cut_at_start,
        cut_at_end: count(Outcome::Unfinished),
        bytes: Staircase::from(&followed.bytes).distribution(),
        records: Staircase::from(&followed.records).distribution(),
        shapes,
        locks: locks(summary),
    }
}

fn locks(summary: &Summary) -> Vec<LockRow> {
    let mut rows = LockMode::ALL.map(|mode| LockRow {
        mode: mode.name().to_owned(),
        records: 0,
        lock_only_records: 0,
        in_lock_only_transactions: 0,
        bytes: 0,
    });
    for (index, slot) in summary.slots.iter().enumerate() {
        let Some(mode) = slot.key.lock_mode() else { continue };
        let (row, records) = (&mut rows[mode as usize], slot.measured().records);
        row.records += records;
        row.lock_only_records += if slot.key.is_lock_only() { records } else { 0 };
        row.in_lock_only_transactions +=
            summary.transactions.usage(Outcome::LockOnly, index).references.min(records);
        row.bytes += slot.totals.bytes;
    }
    rows.into_iter().filter(|row| row.records > 0).collect()
}
