//! What a changed relation is and why it changed, as far as its record types can tell.

use std::collections::BTreeMap;

use super::compare::keys;
use super::rates::{LOCK, Rates};
use crate::catalog::RelationKind;
use crate::report::comparison::Metric;
use crate::report::workload::{NO_RELATION, RelationUse, Workload};

const KEY_SHARE_LOCK: &str = "Heap/LOCK (FOR KEY SHARE)";
/// A shift of this much in the share of HOT updates is named before anything else.
const HOT_SHIFT: f64 = 0.1;

/// A workload before and after.
pub struct Reasons<'a> {
    sides: [&'a Workload; 2],
    tables: [BTreeMap<&'a str, Rates<'a>>; 2],
}

impl<'a> Reasons<'a> {
    pub fn new(before: &'a Workload, after: &'a Workload) -> Reasons<'a> {
        Reasons { sides: [before, after], tables: [before, after].map(Rates::by_table) }
    }

    /// Such as `new index public.orders_status_idx`.
    pub fn subject(&self, name: &str) -> String {
        let [old, new] = self.sides.map(|side| side.relations.get(name));
        let Some(RelationUse { kind: Some(kind), table: Some(table), .. }) = new.or(old) else {
            let commits = "commits and other records of no relation";
            return if name == NO_RELATION { commits } else { name }.to_owned();
        };
        // A side knows every index of the tables that it wrote to, and nothing of the others.
        let lacks_index = |side: usize| {
            self.tables[side].contains_key(table.as_str()) && !knows(self.sides[side], name)
        };
        let noun = match kind {
            RelationKind::Index if lacks_index(0) => "new index",
            RelationKind::Index if lacks_index(1) => "dropped index",
            RelationKind::Index => "index",
            RelationKind::Sequence => "sequence",
            RelationKind::MaterializedView => "materialized view",
            RelationKind::Table | RelationKind::Toast | RelationKind::ToastIndex => "table",
        };
        format!("{noun} {name}")
    }

    pub fn reason(&self, name: &str) -> Option<String> {
        let [old, new] = self.sides.map(|side| Rates::of(side, side.relations.get(name)));
        self.woken_by_updates(name).or_else(|| by_types(&old, &new, self.sides[1].unit_name()))
    }

    /// The reason for an index that was there before and grew when its table lost HOT updates.
    fn woken_by_updates(&self, name: &str) -> Option<String> {
        let [before, after] = self.sides;
        let index =
            after.relations.get(name).filter(|used| used.kind == Some(RelationKind::Index))?;
        let table = index.table.as_deref()?;
        let (was, is) = hot_shift(self.tables[0].get(table)?, self.tables[1].get(table)?)?;
        let fewer = if is > 0.0 { "less often" } else { "no longer" };
        (knows(before, name) && is < was).then(|| format!("updates of {table} are {fewer} HOT"))
    }
}

/// Whether the relation was written, or is an index of a table that was.
pub fn knows(workload: &Workload, name: &str) -> bool {
    workload.relations.contains_key(name) || workload.idle_indexes.contains(name)
}

/// The shares of updates that were and are HOT, if they differ much.
fn hot_shift(old: &Rates<'_>, new: &Rates<'_>) -> Option<(f64, f64)> {
    old.hot_share().zip(new.hot_share()).filter(|(old, new)| (old - new).abs() >= HOT_SHIFT)
}

/// Explains the record type that did most to move the bytes the way they went.
fn by_types(old: &Rates<'_>, new: &Rates<'_>, unit: &str) -> Option<String> {
    if let Some((old, new)) = hot_shift(old, new) {
        let [old, new] = [old, new].map(|share| 100.0 * share);
        return Some(format!("HOT updates went from {old:.0}% to {new:.0}% of updates"));
    }
    let direction = (new.bytes() - old.bytes()).signum();
    let growth = |name: &str| direction * (new.get(name).bytes - old.get(name).bytes);
    let name =
        *keys(&old.types, &new.types).into_iter().max_by(|a, b| growth(a).total_cmp(&growth(b)))?;
    let (before, after) = (old.get(name), new.get(name));
    let more_records = after.records - before.records;
    let more_lock_only = new.lock_only_commits - old.lock_only_commits;
    let (old_size, new_size) = (before.size(), after.size());
    Some(if name.starts_with(LOCK) && more_records > 0.0 && more_lock_only > more_records / 2.0 {
        "commits that only lock a row, as a no-op upsert or an idle SELECT FOR UPDATE does".into()
    } else if name == KEY_SHARE_LOCK && more_records > 0.0 {
        "key-share row locks, as a foreign key to it takes".into()
    } else if name.contains("/INSERT") && (old.types.is_empty() || new.types.is_empty()) {
        return None;
    } else if before.records == 0.0 || after.records == 0.0 {
        format!("{} {name} records", if direction > 0.0 { "new" } else { "no more" })
    } else if (more_records * old_size).abs() < ((new_size - old_size) * after.records).abs() {
        format!("{name} records went from {old_size:.0} B to {new_size:.0} B each")
    } else {
        let [old, new] = [before, after].map(|rate| Metric::OwnRecords.show(rate.records));
        format!("{name} records went from {old} to {new} per {unit}")
    })
}
