//! The gate's metric: what the workload's own transactions write.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::Summary;
use super::range::Range;
use super::slot::SlotKey;
use super::transactions::{Outcome, Shape};
use crate::catalog::{Catalog, Relation, RelationKind};
use crate::report::ratio;
use crate::report::workload::{CATALOGS, NO_RELATION, RelationUse, UNNAMED, Workload};
use crate::wal::{Kind, Locator, Version};

const COMMITTED: [Outcome; 3] = [Outcome::Committed, Outcome::LockOnly, Outcome::SingleInsert];
const KEPT_SHAPES: usize = 20;

/// What some transactions wrote in one slot.
struct Own {
    key: SlotKey,
    records: u64,
    bytes: Range,
    led: u64,
}

pub fn measure(summary: &Summary, catalog: &Catalog) -> Workload {
    let version = summary.layout.version;
    let count = |outcome| summary.transactions.class(outcome, true).transactions;
    let mut relations = BTreeMap::<Cow<str>, (RelationUse, Range)>::new();
    let mut own_records = 0;
    for outcome in COMMITTED.into_iter().chain([Outcome::Aborted]) {
        for own in own_writes(summary, outcome) {
            let (name, relation) = stable_name(own.key.locator(), catalog);
            let (used, bytes) = relations.entry(name).or_insert_with(|| {
                let kind = relation.map(|relation| relation.kind);
                let table = relation.map(|relation| relation.table.clone());
                (RelationUse { kind, table, ..RelationUse::default() }, Range::default())
            });
            used.lock_only_commits += if outcome == Outcome::LockOnly { own.led } else { 0 };
            let of_type = used.record_types.entry(type_name(own.key, version)).or_default();
            of_type.records += own.records;
            of_type.own_bytes += own.bytes.mid.round() as u64;
            *bytes = *bytes + own.bytes;
            own_records += own.records;
        }
    }
    let own_bytes = relations.values().map(|(_, bytes)| *bytes).sum::<Range>().into();
    let relations = relations
        .into_iter()
        .map(|(name, (used, bytes))| {
            (name.into_owned(), RelationUse { own_bytes: bytes.into(), ..used })
        })
        .collect();
    let commits = COMMITTED.into_iter().map(count).sum();
    let unfinished: Range = own_writes(summary, Outcome::Unfinished).map(|own| own.bytes).sum();
    Workload {
        postgres_major: summary.coverage.postgres_major,
        wal_level: summary.wal_level().map(str::to_owned),
        operations: None,
        transactions: commits + count(Outcome::Aborted),
        commits,
        lock_only_commits: count(Outcome::LockOnly),
        own_bytes,
        own_records,
        unfinished_own_bytes: unfinished.mid.round() as u64,
        vacuumed: was_vacuumed(summary),
        total_bytes: summary.totals().bytes,
        fpi_bytes: summary.totals().fpi_bytes,
        idle_indexes: idle_indexes(&relations, catalog),
        relations,
        shapes: commonest_shapes(summary),
    }
}

/// The catalogs' files that have ordinary numbers, as they do after VACUUM FULL.
pub fn rewritten_catalogs(catalog: &Catalog) -> HashSet<Locator> {
    let files = catalog.relations.iter().filter(|(_, relation)| is_catalog(relation));
    files.map(|(&locator, _)| locator).filter(|locator| !locator.is_builtin()).collect()
}

fn is_catalog(relation: &Relation) -> bool {
    relation.table.starts_with("pg_catalog.") && relation.name != "pg_catalog.pg_largeobject"
}

/// Vacuum shows by the pages that it marks as visible to all.
fn was_vacuumed(summary: &Summary) -> bool {
    let marks = summary.slots.iter().map(|slot| slot.key).filter(|key| key.kind() == Kind::VISIBLE);
    let marked: HashSet<_> =
        marks.filter_map(SlotKey::locator).filter(|file| !file.is_builtin()).collect();
    let mut writes = COMMITTED.into_iter().flat_map(|outcome| own_writes(summary, outcome));
    writes.any(|own| own.key.locator().is_some_and(|file| marked.contains(&file)))
}

fn own_writes(summary: &Summary, outcome: Outcome) -> impl Iterator<Item = Own> {
    let usages = &summary.transactions.class(outcome, true).by_slot;
    (summary.slots.iter().zip(usages))
        .filter(|(slot, usage)| usage.references > 0 && !slot.key.kind().is_maintenance())
        .map(|(slot, usage)| {
            let share = ratio(usage.references, slot.totals.references);
            Own {
                key: slot.key,
                records: if slot.key.leads_record() { usage.references } else { 0 },
                bytes: Range::exact(usage.plain as f64) + slot.plain_correction().scale(share),
                led: usage.led,
            }
        })
}

/// A name that another run of the same schema would also give, which a TOAST relation's own is not.
fn stable_name(locator: Option<Locator>, catalog: &Catalog) -> (Cow<'_, str>, Option<&Relation>) {
    let Some(locator) = locator else { return (NO_RELATION.into(), None) };
    let relation = catalog.relation(locator);
    if locator.is_builtin() || relation.is_some_and(is_catalog) {
        return (CATALOGS.into(), None);
    }
    let name = relation.map_or(UNNAMED.into(), |relation| match relation.kind {
        RelationKind::Toast => format!("{} (TOAST)", relation.table).into(),
        RelationKind::ToastIndex => format!("{} (TOAST index)", relation.table).into(),
        _ => relation.name.as_str().into(),
    });
    (name, relation)
}

fn type_name(key: SlotKey, version: Version) -> String {
    let name = key.kind().without_init().name(version);
    match key.lock_mode() {
        Some(mode) => format!("{name} ({})", mode.name()),
        None => name.into(),
    }
}

/// These tell an index that is new from one that was there and is now written.
fn idle_indexes(written: &BTreeMap<String, RelationUse>, catalog: &Catalog) -> BTreeSet<String> {
    let tables: HashSet<&String> =
        written.values().filter_map(|used| used.table.as_ref()).collect();
    (catalog.relations.values())
        .filter(|relation| relation.kind == RelationKind::Index && tables.contains(&relation.table))
        .filter(|index| !written.contains_key(&index.name))
        .map(|index| index.name.clone())
        .collect()
}

fn commonest_shapes(summary: &Summary) -> BTreeMap<String, u64> {
    let mut shapes: Vec<_> = (summary.transactions.shapes.iter())
        .filter(|(_, totals)| totals.in_workload > 0)
        .map(|(&shape, totals)| (shape, totals.in_workload))
        .collect();
    shapes.sort_by_key(|&(_, transactions)| Reverse(transactions));
    let named =
        |(shape, transactions): (Shape, u64)| (shape.name(summary.layout.version), transactions);
    shapes.into_iter().take(KEPT_SHAPES).map(named).collect()
}
